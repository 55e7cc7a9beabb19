import { mapValues } from "../../common/collections";
import { settleAll } from "../../common/errors";
import { type Facts, ipv4Addresses, mtuOf } from "../../contracts/facts";
import { OK, recordsOf, stateOf } from "../../contracts/records";
import type { Host } from "../../ssh/host";
import { ranksOf } from "../model/deployment";
import { refuseWhileOthersServe, retainedOn } from "../model/tenants";
import { LINK_PIN } from "../pins";
import { observeHosts, type Operation, type Resource } from "../resource";
import { type Planned, proveWithFullSizePing, setAddresses } from "./addresses";
import { isLinkFrozen } from "./frozen";
import { firewallWarnings } from "./host-firewalls";
import { withoutSpareLinkLocal } from "./link-local";
import { interfacesOf } from "./ranks";
import { applyRoutes, removeRoutes, stateOfRoutes } from "./routing";
import { type LinkInputs, linkInputsSchema, type LinkInterface } from "./schema";

function liveInterface(facts: Facts, name: string, saved: LinkInterface): LinkInterface {
  const [record] = recordsOf(facts.records, "link");
  const kept = record?.interfaces[name]?.addresses.filter((address) => !record.planned.includes(address)) ?? [];
  const addresses = ipv4Addresses(facts, name).filter((address) => !kept.includes(address));
  return {
    ...saved,
    address: (saved.adopted ? withoutSpareLinkLocal(addresses) : addresses).join(" and ") || "none",
    mtu: mtuOf(facts, name),
  };
}

const stateOfAddresses = ({ records }: Facts, interfaces: Record<string, LinkInterface>): string =>
  Object.values(interfaces).every(({ adopted }) => adopted) ? OK : stateOf(recordsOf(records, "link")[0]);

const ownedOn = (inputs: LinkInputs, host: string): Planned =>
  Object.fromEntries(
    interfacesOf(inputs, host).flatMap(({ name, adopted, address, mtu }) =>
      adopted ? [] : [[name, { address, mtu }]],
    ),
  );

/** Those of the leaving hosts that lose their addresses. This throws if another stack's model needs one. */
async function hostsToUnlink(operation: Operation): Promise<Host[]> {
  const { leaving, owner } = operation;
  const unlinked = leaving.map(async (host) => {
    const records = await host.records();
    const links = recordsOf(records, "claim").filter(({ kind }) => kind === "Link");
    // As when the resource was renamed.
    if (links.some(({ stack, name }) => stack !== owner.stack || name !== owner.name)) return [];
    refuseWhileOthersServe(host, records, owner.stack);
    return retainedOn(records, operation).some(({ content }) => ranksOf(content).length > 1) ? [] : [host];
  });
  return (await settleAll(unlinked)).flat();
}

export const link: Resource<LinkInputs> = {
  schema: linkInputsSchema,
  holdsHost: true,
  // While a host is switched off, the ports that face it have no carrier, and so no address.
  observe: (saved, facts) =>
    Object.values(saved.hosts).some(({ machine }) => !facts.has(machine))
      ? saved
      : {
          hosts: observeHosts(saved.hosts, facts, (found, { interfaces, routes }) => ({
            state:
              [stateOfAddresses(found, interfaces), stateOfRoutes(found.records, routes)].find((one) => one !== OK) ??
              OK,
            interfaces: mapValues(interfaces, (one, name) => liveInterface(found, name, one)),
          })),
        },

  async refuse(_, __, operation) {
    await hostsToUnlink(operation);
  },

  async apply(inputs, hosts, { progress, logger, before, fleet }) {
    if (isLinkFrozen(Object.keys(inputs.hosts), before, fleet)) return;
    const ends = hosts.flatMap((host) => interfacesOf(inputs, host.name).map((one) => ({ ...one, host })));
    const pairs = ends.flatMap((from) =>
      ends.filter((to) => to !== from && to.rail === from.rail).map((to) => ({ from, to })),
    );
    for (const host of hosts) progress(host.name, "setting and testing the rails");
    await setAddresses(new Map(hosts.map((host) => [host, ownedOn(inputs, host.name)])), async () => {
      // One broken rail fails many pairs, which would all say the same.
      await Promise.all(pairs.map(({ from, to }) => proveWithFullSizePing(from, to)));
      // A host may have sent its last answer as the change cut us off, and other calls would wait to reconnect.
      await Promise.all(hosts.map((host) => host.callOnce("machine", {})));
      await applyRoutes(inputs, hosts);
    });
    for (const warning of await firewallWarnings(pairs)) logger.warn(warning);
  },

  pins: ({ hosts }) => ({
    [LINK_PIN]: JSON.stringify({ hosts: mapValues(hosts, (host) => ({ ...host, state: OK })) }),
  }),

  async release(_, operation) {
    const hosts = await hostsToUnlink(operation);
    await settleAll(hosts.map(removeRoutes));
    await setAddresses(new Map(hosts.map((host) => [host, {}])));
  },
};
