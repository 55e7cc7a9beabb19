import { error, OwnerError } from "../errors";
import { runtimeTree, treeName } from "../layout";
import { OK, stateOf, treeRecord } from "../records";
import { planBuild } from "../runtime/build-plan";
import { findingsOfBuilder, findingsOfBuilt, mustRebuild } from "../runtime/toolkit";
import type { Check } from "./scene";

export const buildsHaveAHost: Check = ({ facts, surveyed }) =>
  Object.entries(surveyed.runtimes).flatMap(([name, runtime]) => {
    const tree = runtimeTree(runtime.key);
    const isMade = [...facts.values()].some(({ records }) => stateOf(treeRecord(records, tree)) === OK);
    const isUnderWay = [...facts.values()].some(({ jobs }) => jobs.includes(treeName(tree)));
    if (!runtime.source || isUnderWay) return [];
    if (isMade && !mustRebuild(runtime, facts)) return findingsOfBuilt(name, runtime, facts);
    try {
      return findingsOfBuilder(name, planBuild(name, runtime, facts).host, runtime, facts);
    } catch (fault) {
      if (!(fault instanceof OwnerError)) throw fault;
      return [error("build-host", fault.message)];
    }
  });
