// A client of the served model.
import { labApiKey, managementAddress } from "../../lab";
import { eventually } from "./hosts";

/** What the stand-in says to any chat. */
export const STAND_IN_ANSWER = "The capital of France is Paris.";

export interface RankReport {
  rank: number;
  hostname: string;
  pid: number;
  uid: number;
  argv: string[];
  env: Record<string, string>;
  commit: string;
  marker: string;
  startedAt: number;
}

export class Api {
  constructor(
    private readonly host = "spark-1",
    private readonly port = 8000,
    private readonly key = labApiKey,
  ) {}

  request(path: string, body?: object, seconds = 60): Promise<Response> {
    return fetch(`http://${managementAddress(this.host)}:${this.port}${path}`, {
      method: body ? "POST" : "GET",
      // Hosts reboot under these tests, so no connection is kept.
      headers: { Authorization: `Bearer ${this.key}`, "Content-Type": "application/json", Connection: "close" },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(seconds * 1000),
    });
  }

  async json(path: string, body?: object, seconds?: number) {
    const response = await this.request(path, body, seconds);
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
    return JSON.parse(await response.text());
  }

  async chat(content = "Hello", more: object = {}, seconds?: number): Promise<string> {
    const body = { model: "main", messages: [{ role: "user", content }], ...more };
    return (await this.json("/v1/chat/completions", body, seconds)).choices[0].message.content;
  }

  /** The names that it answers to. */
  async names(): Promise<string[]> {
    return (await this.json("/v1/models")).data.map(({ id }: { id: string }) => id);
  }

  /** Only the stand-in has this route. */
  ranks(): Promise<RankReport[]> {
    return this.json("/lab/ranks", undefined, 5);
  }

  /** Stays the same for as long as no rank is restarted. */
  async incarnation(): Promise<number[]> {
    return (await this.ranks()).map(({ startedAt }) => startedAt);
  }

  /** Waits until every rank is newer than it was, and the model answers. */
  async restartsAfter(before: number[], seconds?: number): Promise<void> {
    const isNew = async () => {
      const now = await this.incarnation();
      return now.length === before.length && now.every((at) => at > Math.max(...before)) && this.chat("Hello", {}, 5);
    };
    await eventually("all ranks had restarted and the model answered", isNew, seconds);
  }
}
