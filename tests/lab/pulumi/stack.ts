// The lab's own stack, which serves a tiny model on all of the lab's hosts.
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { readIfThere } from "../daemons";
import { backendDir, labEnvironment } from "../environment";
import { managementAddress } from "../network/management";
import { serversUrl } from "../server-process";
import { sh } from "../shell";
import { hostKey, identityFile } from "../ssh";
import { checkout, labId } from "../state";

export const labApiKey = "lab-api-key";
const stackFile = join(checkout, `Pulumi.${labId}.yaml`);

/** All of the stack's config but its one secret, `apiKey`. */
export function labConfig(hostNames: string[]) {
  return {
    hosts: hostNames.map((name) => ({
      name,
      address: managementAddress(name),
      user: "nvidia",
      identityFile,
      hostKey: hostKey(name),
    })),
    mirrors: {
      pypi: `${serversUrl}/stand-in/pypi/simple`,
      torch: `${serversUrl}/stand-in/torch/simple`,
      flashinfer: `${serversUrl}/stand-in/flashinfer/simple`,
      hub: `${serversUrl}/hub`,
    },
    runtimes: { default: { source: { repo: `${serversUrl}/git/vllm-stand-in.git`, ref: "v0.33.0" } } },
    models: { main: { model: "lab/tiny", hosts: [...hostNames] } },
  };
}

export async function prepareStack(hostNames: string[], config: object = labConfig(hostNames)): Promise<void> {
  const pulumi = (...args: string[]) =>
    sh(["pulumi", "--non-interactive", ...args], { cwd: checkout, env: labEnvironment() });
  await mkdir(backendDir, { recursive: true });
  await pulumi("stack", "select", "--create", labId);
  const { encryptionsalt } = (parse(readIfThere(stackFile)) ?? {}) as { encryptionsalt?: string };
  await writeFile(stackFile, stringify({ encryptionsalt, config }));
  await pulumi("config", "set", "--secret", "apiKey", labApiKey);
}

export async function removeStackFile(): Promise<void> {
  await rm(stackFile, { force: true });
}
