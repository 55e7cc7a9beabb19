// Network namespaces: one a host, "control" for the owner's side, and "fabric" for the QSFP cables.
// None is joined to the machine's own network.
import { existsSync, statSync } from "node:fs";
import { readIfThere, signal } from "../daemons";
import { sh } from "../shell";
import { allHosts, labId } from "../state";

export const namespaceName = (place: string) => `spark-${labId}-${place}`;
export const namespacePath = (place: string) => `/run/netns/${namespaceName(place)}`;
export const hasNamespace = (place: string) => existsSync(namespacePath(place));

/** Unlike `ip netns exec`, this leaves /sys alone, so hosts can be booted from within. */
export function inNamespace(place: string, argv: string[]): string[] {
  return ["nsenter", `--net=${namespacePath(place)}`, "--", ...argv];
}

export function ip(place: string, commands: string[]): Promise<string> {
  return sh(inNamespace(place, ["ip", "-json", "-batch", "-"]), { input: commands.join("\n") + "\n" });
}

export async function addNamespace(place: string): Promise<void> {
  await sh(["ip", "netns", "add", namespaceName(place)]);
  await ip(place, ["link set lo up"]);
}

/** Also ends what commands left running in it, such as SSH masters, which would keep it alive. */
export async function removeNamespace(place: string): Promise<void> {
  if (!hasNamespace(place)) return;
  const spared = ancestors(process.pid);
  const inside = (await sh(["ip", "netns", "pids", namespaceName(place)])).split("\n").filter(Boolean).map(Number);
  for (const pid of inside) {
    const isOurs = spared.includes(pid) || ancestors(pid).includes(process.pid);
    if (!isOurs) signal(pid, "SIGKILL");
  }
  await sh(["ip", "netns", "delete", namespaceName(place)]);
}

/** Of every process on this lab's hosts and on its owner's side, and of none in another lab. */
export async function commandLinesInLab(): Promise<string> {
  const ours = new Set(["control", ...allHosts].map((place) => statSync(namespacePath(place)).ino));
  const rows = (await sh(["ps", "-eww", "-o", "netns=,args="])).split(/^/m);
  return rows.filter((row) => ours.has(parseInt(row))).join("");
}

function ancestors(pid: number): number[] {
  const parent = Number(/^PPid:\s*(\d+)/m.exec(readIfThere(`/proc/${pid}/status`))?.[1]);
  return parent ? [pid, ...ancestors(parent)] : [pid];
}
