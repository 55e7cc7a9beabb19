import { InvalidArgumentError } from "commander";
import type { StackOptions } from "../pulumi";
import { exportState, stackCommand } from "../stack-state";

const USUAL_PAUSE_SECONDS = 3;
const LONGEST_PAUSE_SECONDS = 3600;

async function show(options: StackOptions & { json?: boolean; watch?: number | true }): Promise<void> {
  const [state, { showOnce, watch }] = await Promise.all([exportState(options), import("../status/show.js")]);
  if (!options.watch) return showOnce({ ...options, state });
  await watch({ ...options, state }, options.watch === true ? USUAL_PAUSE_SECONDS : options.watch);
}

function seconds(typed: string): number {
  if (Number(typed) >= 1 && Number(typed) <= LONGEST_PAUSE_SECONDS) return Number(typed);
  throw new InvalidArgumentError(`Give a number of seconds from 1 to ${LONGEST_PAUSE_SECONDS}.`);
}

export const status = stackCommand("status")
  .description("show hosts, rails, models and their endpoints, and exit with 1 if any is unwell")
  .option("--json", "for programs")
  .option(
    "-w, --watch [seconds]",
    `look again every ${USUAL_PAUSE_SECONDS} seconds, or as given, until Ctrl-C`,
    seconds,
  )
  .addHelpText("after", "\nExamples:\n  dgx-spark status --watch\n  dgx-spark status --stack dev --json")
  .action(show);
