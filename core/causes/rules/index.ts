import { anyOf, type Rule } from "../rule";
import { BUILD_RULES } from "./builds";
import { HOST_RULES } from "./hosts";
import { KERNEL_RULES } from "./kernels";
import { MEMORY_RULES } from "./memory";
import { MODEL_RULES } from "./models";
import { NETWORK_RULES } from "./network";
import { PACKAGE_RULES } from "./packages";
import { RAY_RULES } from "./ray";
import { REQUEST_RULES } from "./requests";
import { SETTING_RULES } from "./settings";
import { SYMPTOM_RULES } from "./symptoms";

/** The first that matches a line has it, so the narrow come before the broad. */
export const RULES: Rule[] = [
  ...RAY_RULES,
  ...NETWORK_RULES,
  ...MEMORY_RULES,
  ...SETTING_RULES,
  ...MODEL_RULES,
  ...REQUEST_RULES,
  ...KERNEL_RULES,
  ...PACKAGE_RULES,
  ...HOST_RULES,
  ...BUILD_RULES,
  ...SYMPTOM_RULES,
];

const QUIET_RULES = RULES.filter((rule) => rule.isQuiet);
/** Nearly every line of a long log is an ordinary one, which this turns away in one pass. */
const ANY_QUIET_RULE = anyOf(...QUIET_RULES.map(({ pattern }) => pattern));

export function ruleFor(message: string, among: "any" | "quiet"): Rule | undefined {
  if (among === "quiet" && !ANY_QUIET_RULE.test(message)) return undefined;
  return (among === "quiet" ? QUIET_RULES : RULES).find(({ pattern }) => pattern.test(message));
}
