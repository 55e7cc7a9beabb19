import { settleAll } from "../../core/errors";
import type { FactsByHost } from "../../core/facts";
import type { RuntimeInputs } from "../../core/inputs";
import { recordFile, runtimeTree, treeName } from "../../core/layout";
import { imagePin, sourcePin } from "../../core/pins";
import { OK, treeRecord } from "../../core/records";
import { mustRebuild, refusedToolkitOf } from "../../core/runtime/toolkit";
import type { Host } from "../../remote/host";
import { spreadTree } from "../../remote/trees";
import type { FactsByMachine, Operation, Resource } from "../resource";
import { environmentSpread, factsOf } from "./runtime-environment";
import { imageSpread } from "./runtime-image";
import { verify } from "./runtime-trials";
import { observeTree } from "./trees";

const byName = ({ hosts }: RuntimeInputs, facts: FactsByMachine): FactsByHost =>
  new Map(
    Object.entries(hosts).flatMap(([name, { machine }]) => {
      const found = facts.get(machine);
      return found ? [[name, found] as const] : [];
    }),
  );

/** With no record the runtime counts as missing, and is built. Every copy's record goes, or that copy would be spread. */
async function forgetIfRefused(inputs: RuntimeInputs, { fleet }: Operation): Promise<void> {
  const tree = runtimeTree(inputs.key);
  const atFirst = await fleet.firstFacts();
  if (!mustRebuild(inputs, atFirst) || !mustRebuild(inputs, await factsOf(fleet.online))) return;
  const holders = fleet.online.filter(({ name }) => treeRecord(atFirst.get(name)?.records ?? [], tree));
  await settleAll(holders.map((host) => host.call("remove", { paths: [recordFile(treeName(tree))] })));
}

export const runtime: Resource<RuntimeInputs> = {
  observe(saved, facts) {
    const all = byName(saved, facts);
    const ifExamined = mustRebuild(saved, all)
      ? `built with CUDA ${refusedToolkitOf(saved, all)}, which is too new`
      : OK;
    const hosts = observeTree(saved.hosts, facts, runtimeTree(saved.key), (record) =>
      record.runtime ? ifExamined : "not verified",
    );
    return { ...saved, hosts };
  },

  async apply(inputs, hosts, operation) {
    if (inputs.source) await forgetIfRefused(inputs, operation);
    const spread = (inputs.image ? imageSpread : environmentSpread)(inputs, hosts, operation);
    const onceWhole = (host: Host): Promise<void> => verify(host, inputs, operation);
    await spreadTree({ ...spread, onceWhole }, hosts, operation.fleet.online, operation.progress);
  },

  // It took long to make, and stays.
  release: () => Promise.resolve(),

  pins: ({ source, image }) => ({
    ...(source && { [sourcePin(source)]: source.commit }),
    ...(image && { [imagePin(image.name)]: image.digest }),
  }),
};
