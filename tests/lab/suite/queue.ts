// Hands out a run's files as what they need comes to be there.
import type { Extra } from "./files";
import type { Job } from "./plan";

export class Queue {
  private readonly waiting: Job[];
  private readonly underWay = new Map<Extra, Promise<unknown>>();
  private readonly failures = new Map<Extra, Error>();

  /** Starts to fetch what the jobs need, and nothing else. */
  constructor(jobs: Job[], fetch: (extra: Extra) => Promise<unknown>) {
    this.waiting = [...jobs];
    for (const extra of new Set(jobs.flatMap(({ needs }) => needs))) {
      const fetching = fetch(extra).catch((fault: Error) => this.failures.set(extra, fault));
      this.underWay.set(
        extra,
        fetching.then(() => this.underWay.delete(extra)),
      );
    }
  }

  /** The first that need not wait. `lacks` says why it cannot run. */
  async next(): Promise<{ job: Job; lacks?: Error } | undefined> {
    while (this.waiting.length > 0) {
      const index = this.waiting.findIndex(({ needs }) => !needs.some((extra) => this.underWay.has(extra)));
      const [job] = index < 0 ? [] : this.waiting.splice(index, 1);
      if (job) return { job, lacks: job.needs.map((extra) => this.failures.get(extra)).find(Boolean) };
      await Promise.race(this.underWay.values());
    }
    return undefined;
  }

  clear(): void {
    this.waiting.length = 0;
  }
}
