// Where a running lab keeps things, and what it remembers between commands.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Cabling } from "./network/cablings";

/** "lab", or "lab-NAME" under LAB_NAME. All that a lab has to itself on the machine is named after it. */
export const labId = idOf(process.env.LAB_NAME);
export const checkout = resolve(__dirname, "../..");
export const stateDir = `/var/lib/pulumi-dgx-spark-${labId}`;
export const serverStateDir = join(stateDir, "servers");
/** First on PATH under `run`. */
export const binDir = join(stateDir, "bin");
export const allHosts = ["spark-1", "spark-2", "spark-3", "spark-4"];

export interface LabState {
  /** The hosts that are installed, whether on or off. */
  hosts: string[];
  cabling: Cabling;
  /** Hosts whose QSFP cables are pulled. */
  unplugged: string[];
  switchMtu: number;
  /** Management addresses that differ from the usual ones. */
  moved: Record<string, string>;
}

const stateFile = join(stateDir, "lab.json");

export function idOf(name: string | undefined): string {
  if (!name) return "lab";
  if (/^[a-z0-9]{1,20}$/.test(name)) return `lab-${name}`;
  throw new Error(`LAB_NAME is "${name}". A lab's name is up to 20 lower-case letters and digits.`);
}

export function hasState(): boolean {
  return existsSync(stateFile);
}

export function readState(): LabState {
  if (!hasState()) throw new Error(`The lab "${labId}" is not up. Start it with \`npm run lab -- up\`.`);
  return JSON.parse(readFileSync(stateFile, "utf8")) as LabState;
}

export function writeState(state: LabState): void {
  writeAtomically(stateFile, JSON.stringify(state, null, 2));
}

export function updateState(changes: Partial<LabState>): void {
  writeState({ ...readState(), ...changes });
}

export function writeAtomically(path: string, content: string): void {
  writeFileSync(`${path}.${process.pid}`, content);
  renameSync(`${path}.${process.pid}`, path);
}

export function requireHost(host: string): void {
  const { hosts } = readState();
  if (!hosts.includes(host)) throw new Error(`The lab has no host "${host}". It has ${hosts.join(", ")}.`);
}

export function hostNumber(host: string): number {
  return allHosts.indexOf(host) + 1;
}

export function hostDir(host: string): string {
  return join(stateDir, "hosts", host);
}
