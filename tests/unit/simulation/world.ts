// Hosts in memory, in place of the SSH sessions that the provider opens. A test file that uses it mocks with `MOCKS`.
import { OwnerError } from "../../../common/errors";
import { Unreachable } from "../../../ssh/login-faults";
import { LOOK_SECONDS, type Loose, MemoryHost } from "./host";
import { STORAGE_CALLS } from "./storage";
import { serving, superviseOnce } from "./supervisors";

export class CutOff extends OwnerError {}

const READS = new Set([
  "facts",
  "records",
  "machine",
  "listFolder",
  "bytesAtHand",
  "inspectDataDir",
  "readInPlace",
  "isJobRunning",
  "readJournal",
  "neighbours",
]);
const FOLDER = [{ path: "config.json", size: 2, time: "1" }];

export class World {
  static current: World;
  /** The calls so far that can change something or let time pass, and the steps within them. */
  steps = 0;
  /** The run is cut off once it has made this many. */
  limit = Infinity;
  isCutOff = false;
  now = 1e12;

  constructor(readonly hosts = ["a", "b"].map((name) => new MemoryHost(name))) {}

  /** Of hosts with one letter each, in the order of the cables. */
  static inRing(order: string): World {
    const hosts = [...order].map((name, index) => {
      const neighbours = [order[(index + 1) % order.length], order.at(index - 1)];
      return Object.assign(new MemoryHost(name), { neighbours });
    });
    return new World(hosts.sort((one, other) => one.name.localeCompare(other.name)));
  }

  copy(): World {
    return new World(this.hosts.map((host) => host.copy()));
  }

  host(name: string): MemoryHost {
    return this.hosts.find((host) => host.name === name)!;
  }

  get serving(): Loose[] {
    return serving(this.hosts);
  }

  leftovers(): string[] {
    return this.hosts.flatMap((host) => host.leftovers().map((one) => `${host.name}: ${one}`));
  }

  /** The hosts do what they would with nobody connected. */
  letTimePass(): this {
    for (const host of this.hosts) host.undoNetwork();
    for (let round = 0; round < 3; round++) superviseOnce(this.hosts);
    return this;
  }

  private step(): void {
    if (this.steps >= this.limit) this.isCutOff = true;
    if (this.isCutOff) throw new CutOff("The run was cut off.");
    this.steps++;
  }

  call(name: string, call: string, args: Loose): unknown {
    if (this.host(name).isOff) throw new Unreachable(`${name}: cannot be reached.`);
    const isRead =
      READS.has(call) || (call === "run" && ["cat", "test", "ping", "docker", "id"].includes(args.argv[0]));
    if (this.isCutOff || !isRead) this.step();
    const host = this.host(name);
    host.betweenSteps = () => this.step();
    if (["revision", "orderStart", "watchStart"].includes(call)) superviseOnce(this.hosts);
    if (call === "records") return host.inventory(args);
    if (call === "listFolder") return { path: args.path, files: FOLDER, config: null };
    if (call === "neighbours" && host.neighbours) {
      const [next, last] = host.neighbours.map((other) => `machine-of-${other}`);
      return { enp1s0f0np0: [`${next}/enp1s0f1np1`], enp1s0f1np1: [`${last}/enp1s0f0np0`] };
    }
    if (call === "neighbours") {
      const heard = (on: string) =>
        this.hosts.flatMap((other) => (other === host ? [] : `machine-of-${other.name}/${on}`));
      return Object.fromEntries(args.interfaces.map((on: string) => [on, heard(on)]));
    }
    if (call in STORAGE_CALLS) return STORAGE_CALLS[call]!(host, args) ?? null;
    if (call === "machine") return `machine-of-${name}`;
    if (call === "bytesAtHand") return 0;
    if (call === "readJournal") return "";
    if (call === "lock" || call === "installAgent") return null;
    if (call === "orderStart" && args.isRestart) for (const one of this.hosts) one.ranks.delete(args.generation);
    if (call === "watchStart") pass(LOOK_SECONDS * 1000);
    if (!(call in host)) throw new Error(`No host in memory answers ${call}.`);
    return (host as Loose)[call](args) ?? null;
  }
}

class Session {
  readonly isOpen = true;
  constructor(private readonly connection: { address: string }) {}
  call = async (call: string, args: Loose) => World.current.call(this.connection.address, call, args);
  close(): void {}
}

/** Waiting costs nothing, and moves the clock. */
function pass(milliseconds: number): void {
  if ((World.current.now += milliseconds) > 1e12 + 3600e3) throw new Error("The run waited for an hour.");
}

export const MOCKS = {
  session: () => ({ ...jest.requireActual("../../../ssh/session"), Session }),
  ssh: () => ({ realAddress: async ({ address }: Loose) => address }),
  timers: () => ({ setTimeout: async (milliseconds: number) => pass(milliseconds) }),
};
