// Bringing the lab, and hosts in it, into being and out of it.
import { mkdir } from "node:fs/promises";
import { prepareContent } from "./content";
import { stopDaemon } from "./daemons";
import { linksSettled } from "./faults";
import { isOn, onHost } from "./hosts/access";
import { eraseDisk, hasDisk, installDisk } from "./hosts/disk";
import { imageLayers } from "./hosts/image";
import { powerOn } from "./hosts/power";
import { installMissingTools } from "./machine";
import { type Cabling, defaultCabling, segmentsOf } from "./network/cablings";
import { applyCabling, createFabric, jumboMtu } from "./network/fabric";
import { createManagementNetwork, serveAddresses } from "./network/management";
import { addNamespace, hasNamespace, removeNamespace } from "./network/namespaces";
import { linkPulumi, preparePulumi } from "./pulumi/binary";
import { prepareStack, removeStackFile } from "./pulumi/stack";
import { startServers, stopServers } from "./server-process";
import { sh } from "./shell";
import { setUpSsh, writeSshConfig } from "./ssh";
import { allHosts, binDir, hasState, type LabState, readState, requireHost, stateDir, writeState } from "./state";

export function isUp(): boolean {
  return hasState() && hasNamespace("control"); // the state survives a reboot of the machine; namespaces do not
}

/** With all that any lab needs. */
export function fillCache(): Promise<void> {
  return allDone([imageLayers(), preparePulumi(), prepareContent()]);
}

/** Starts the lab, or makes a running one match. Hosts that it already has keep their disks. */
export async function up(options: { hosts?: number; cabling?: Cabling } = {}): Promise<void> {
  const wanted = plan(options.hosts ?? 2, options.cabling);
  await installMissingTools();
  await fillCache();
  if (!isUp()) await createEmptyLab();
  await linkPulumi();
  await arrange(wanted, { keep: readState().hosts.filter(hasDisk) });
  await allDone([boot(wanted.hosts), startServers(), prepareStack(wanted.hosts)]);
}

export async function down(): Promise<void> {
  await allDone([...allHosts.map(stopDaemon), stopServers(), stopDaemon("dhcp")]);
  for (const place of [...allHosts, "fabric", "control"]) await removeNamespace(place);
  await sh(["rm", "-rf", "--one-file-system", stateDir]);
  await removeStackFile();
}

/** Leaves exactly the first `count` hosts, freshly installed, at their usual addresses. Returns their names. */
export async function useHosts(count: number, cabling?: Cabling): Promise<string[]> {
  const wanted = plan(count, cabling);
  await arrange(wanted, { keep: [] });
  await boot(wanted.hosts);
  return wanted.hosts;
}

/** A fresh install with a new machine id, and the same SSH keys, address and cables. */
export async function reinstall(hosts: string[]): Promise<void> {
  hosts.forEach(requireHost);
  await allDone(hosts.map((host) => retire(host).then(() => installDisk(host))));
  await boot(hosts);
}

function plan(count: number, cabling = defaultCabling(count)): LabState {
  if (!Number.isInteger(count) || count < 1 || count > allHosts.length) {
    throw new Error(`The lab can have 1 to ${allHosts.length} hosts.`);
  }
  const hosts = allHosts.slice(0, count);
  segmentsOf(cabling, hosts); // refuses one that needs more hosts
  return { hosts, cabling, unplugged: [], switchMtu: jumboMtu, moved: {} };
}

async function createEmptyLab(): Promise<void> {
  await down(); // whatever an interrupted start left
  await mkdir(binDir, { recursive: true });
  for (const host of allHosts) await addNamespace(host);
  await allDone([createManagementNetwork(), createFabric(), setUpSsh()]);
  writeState({ ...plan(1), hosts: [] });
}

/** Gets disks, addresses and cables ready for `wanted`. */
async function arrange(wanted: LabState, { keep }: { keep: string[] }): Promise<void> {
  const before = readState();
  await allDone(
    allHosts.map(async (host) => {
      const isWanted = wanted.hosts.includes(host);
      const isKept = isWanted && keep.includes(host);
      if (!isKept || host in before.moved) await retire(host);
      if (!isKept) await (isWanted ? installDisk(host) : eraseDisk(host));
    }),
  );
  writeState(wanted);
  writeSshConfig();
  await allDone([serveAddresses(), applyCabling()]);
}

/** Ends SSH sessions before the power, so that no multiplexed connection is left waiting for a host that is gone. */
async function retire(host: string): Promise<void> {
  if (isOn(host)) await onHost(host, "pkill --exact sshd-session").catch(() => {});
  await stopDaemon(host);
}

async function boot(hosts: string[]): Promise<void> {
  await allDone(hosts.map(powerOn));
  await linksSettled();
}

/** Like Promise.all, but a failure leaves nothing at work behind it. */
export async function allDone(tasks: Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(tasks);
  await Promise.all(tasks);
}
