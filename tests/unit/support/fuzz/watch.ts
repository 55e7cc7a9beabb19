import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { folderWith } from "../folders";
import type { Report } from "./fuzzer";

export const FUZZ_SECONDS = Number(process.env.FUZZ_SECONDS ?? 20);
const FUZZ_SEED = Number(process.env.FUZZ_SEED ?? 1);
/** Of processor time, for one input. */
const HANG_SECONDS = 30;
export const FUZZ_TIMEOUT = 1000 * (FUZZ_SECONDS + 600);

export interface Outcome {
  faults: string[];
  answered: number;
  refused: number;
}

/** Fuzzes the target that a file of this folder exports. A crash, a hang, a full heap and work that outgrows its input are faults. */
export async function fuzzed(file: string, seconds = FUZZ_SECONDS, hangSeconds = HANG_SECONDS): Promise<Outcome> {
  const words = [join(__dirname, "fuzzer.ts"), join(__dirname, file), ...[seconds, FUZZ_SEED, hangSeconds].map(String)];
  const child = spawn(process.execPath, ["--max-old-space-size=512", "--import", "tsx", ...words], {
    env: { ...process.env, FUZZ_FOLDER: folderWith({}) },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  const outcome: Outcome = { faults: [], answered: 0, refused: 0 };
  let trying = "";
  for await (const line of createInterface(child.stdout)) {
    const report = JSON.parse(line) as Report;
    if ("trying" in report) trying = report.trying;
    else if ("fault" in report) outcome.faults.push(report.fault);
    else {
      Object.assign(outcome, { answered: report.answered, refused: report.refused });
      if (process.env.FUZZ_SECONDS) console.log(file, report);
    }
  }
  const [status, signal] = await closed;
  if (status !== 0) outcome.faults.push(`${trying} ${signal === "SIGUSR2" ? "hung" : "ended the process"}`);
  return outcome;
}
