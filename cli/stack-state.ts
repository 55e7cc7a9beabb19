// Choosing a stack and reading its state. This loads little, so that Pulumi can read while the rest of a command loads.
import { Command } from "commander";
import { pulumiOutput, type StackOptions } from "./pulumi";

export interface StackState {
  deployment?: { resources?: { type: string; inputs?: { hosts?: unknown } }[] };
}

/** `state` is for a command that has read it already. */
export type StackChoice = StackOptions & { state?: StackState };

export const stackCommand = (name: string): Command =>
  new Command(name).option("-s, --stack <name>", "the Pulumi stack (default: the selected one)");

export const askPulumi = async <T>(args: string[], options: StackOptions): Promise<T> =>
  JSON.parse(await pulumiOutput([...args, "--show-secrets"], options)) as T;

export const exportState = (options: StackOptions): Promise<StackState> => askPulumi(["stack", "export"], options);
