import type { Command } from "commander";
import type { StackOptions } from "../pulumi";
import { exportState, stackCommand } from "../stack-state";
import type { Action } from "../stop-start";

async function act(action: Action, names: string[], options: StackOptions): Promise<void> {
  const [state, { actOnModels }] = await Promise.all([exportState(options), import("../stop-start.js")]);
  await actOnModels({ ...options, state }, names, action === "start" && names.length === 0 ? "resume" : action);
}

const command = (action: Action, description: string): Command =>
  stackCommand(action)
    .description(description)
    .argument("[models...]", "default: all of the stack's")
    .addHelpText("after", `\nExample:\n  dgx-spark ${action} main --stack dev`)
    .action((names: string[], options: StackOptions) => act(action, names, options));

export const stop = command("stop", "stop models until `start`, through reboots and `pulumi up`");
export const start = command("start", "start stopped models, and wait for an answer");
export const restart = command("restart", "stop models and start them again, one at a time");
export const switchCommand = stackCommand("switch")
  .description("start a model that stands by, and stop those in its way once their requests have ended")
  .argument("<model>")
  .addHelpText("after", "\nExample:\n  dgx-spark switch coder --stack dev")
  .action((name: string, options: StackOptions) => act("switch", [name], options));
