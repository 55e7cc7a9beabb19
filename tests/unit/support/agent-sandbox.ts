import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { folderWith } from "./folders";

export interface SandboxOutcome {
  result: unknown;
  error: string | null;
  isOutsideUntouched: boolean;
}

/** Runs Python with the names of agent_sandbox.py, and gives what it leaves in `result`. */
export function inSandbox(python: string): SandboxOutcome {
  const margin = /^\n( *)/.exec(python)?.[1] ?? "";
  const input = python.replaceAll(`\n${margin}`, "\n");
  const argv = ["-IBS", join(__dirname, "agent_sandbox.py"), folderWith({})];
  const printed = execFileSync("python3", argv, { input, encoding: "utf8", timeout: 60_000 });
  return JSON.parse(printed.trimEnd().split("\n").at(-1) ?? "") as SandboxOutcome;
}

export const safely = (result: unknown): SandboxOutcome => ({ result, error: null, isOutsideUntouched: true });
