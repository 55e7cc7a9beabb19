import { settleAll } from "../../core/errors";
import type { HostInputs } from "../../core/inputs";
import { recordsOf } from "../../core/records";
import { describeOwner, groupId } from "../../core/serving/group";
import { holdersOfPort, type Revision } from "../../core/serving/tenancy";
import { keyOfFront, rekeyFront } from "../../remote/fronts";
import type { Host } from "../../remote/host";
import type { Operation } from "../resource";

/** A model's stack copies the cluster's key to its own port, where a rotation must reach it too. */

interface Port {
  port: number;
  holders: Revision[];
  /** Whether a model of this run sets its key. */
  isDeclared: boolean;
}

async function portsOn(host: Host, { owner, notes }: Operation): Promise<Port[]> {
  const { records } = await host.firstFacts();
  const declared = notes.groups.map((content) => groupId(owner.stack, content));
  return recordsOf(records, "front").map(({ port }) => {
    const holders = holdersOfPort(records, port);
    return { port, holders, isDeclared: holders.every(({ group }) => declared.includes(group)) };
  });
}

/** The first release did not save the key with the hosts, so there it is read from the stack's own ports. */
async function lastKeys(before: HostInputs | undefined, operation: Operation): Promise<string[]> {
  if (before?.lentApiKey !== undefined) return [before.lentApiKey];
  const keys = operation.fleet.online.map(async (host) => {
    const own = (await portsOn(host, operation)).filter(({ isDeclared }) => isDeclared);
    return Promise.all(own.map(({ port }) => keyOfFront(host, port)));
  });
  return (await settleAll(keys)).flat();
}

/** Those with another key than the one that is lent now. */
async function portsBehind(host: Host, key: string, operation: Operation): Promise<(Port & { key: string })[]> {
  const others = (await portsOn(host, operation)).filter(({ isDeclared }) => !isDeclared);
  const keys = await settleAll(others.map(({ port }) => keyOfFront(host, port)));
  return others.map((one, index) => ({ ...one, key: keys[index] ?? "" })).filter((one) => one.key !== key);
}

const describe = ({ port, holders }: Port, host: Host): string =>
  `${host.name}: port ${port}, of ${holders.map(({ owner }) => describeOwner(owner)).join(" and ")},`;

/** Whether the run that first saves the key also rotates it under a port that borrowed it. */
export async function rotatesUnsavedKey(host: Host, key: string, operation: Operation): Promise<boolean> {
  const behind = await portsBehind(host, key, operation);
  const old = behind.length > 0 ? await lastKeys(undefined, operation) : [];
  for (const one of old.length === 0 ? behind : []) {
    const fix = "If it borrowed an earlier key of this stack, run `pulumi up` in that stack. Later rotations reach it.";
    operation.voice.warn(`${describe(one, host)} has another API key than this stack. ${fix}`);
  }
  return behind.some((one) => old.includes(one.key));
}

export async function rotateLentKey(
  host: Host,
  { lentApiKey: key }: HostInputs,
  operation: Operation<HostInputs>,
): Promise<void> {
  const { before, voice } = operation;
  if (key === undefined || !before || before.lentApiKey === key) return;
  const others = (await portsOn(host, operation)).filter(({ isDeclared }) => !isDeclared);
  // The new key counts too, since a run may have been cut off between writing it and the reload.
  const lent = others.length > 0 ? [key, ...(await lastKeys(before, operation))] : [];
  for (const one of others) {
    if (!lent.includes(await keyOfFront(host, one.port))) continue;
    await rekeyFront(host, one.port, key);
    voice.warn(`${describe(one, host)} now takes the new API key alone. Run \`pulumi up\` there to renew its outputs.`);
  }
}
