import type { GroupInputs } from "../../core/inputs";
import { clearAway } from "../../remote/clearing";
import { revisionsOn } from "../../remote/revisions";
import { withMemoryOf } from "../../remote/turns";
import { NOBODY } from "../../core/lost-records";
import type { Resource } from "../resource";
import { observeGroup } from "./group-observation";
import { refuseFloorAboveFree } from "./group-refusals";
import { Switch } from "./group-switch";
import { groupIdOf } from "../../core/serving/group";

const groupResource = (isModel: boolean): Resource<GroupInputs> => ({
  observe: observeGroup,

  refuse: refuseFloorAboveFree,

  apply: (inputs, hosts, operation) =>
    withMemoryOf([...hosts, ...operation.leaving], () => new Switch(inputs, operation).run()),

  release: (_, { owner, leaving }) =>
    withMemoryOf(leaving, async () => {
      const isDoomed = (one: { group: string; owner: typeof owner }): boolean =>
        one.group === groupIdOf(owner, isModel) || one.owner.stack === NOBODY.stack;
      await clearAway(
        (await revisionsOn(leaving)).filter(({ record }) => isDoomed(record)),
        leaving,
      );
    }),
});

export const model = groupResource(true);
/** One that serves no model. */
export const ray = groupResource(false);
