// Running commands as the hosts' owner would: on the control network, with the lab's `pulumi` and `ssh`.
import { delimiter, join } from "node:path";
import { inNamespace } from "./network/namespaces";
import { hubUrl } from "./servers/client";
import { attempt, type Outcome, type ShellOptions } from "./shell";
import { binDir, checkout, readState, stateDir } from "./state";

export const backendDir = join(stateDir, "pulumi-backend");

/** A whole environment, to be used inside the control network. */
export function labEnvironment(): NodeJS.ProcessEnv {
  const path = [binDir, join(checkout, "node_modules/.bin"), ...(process.env.PATH ?? "").split(delimiter)];
  return {
    ...process.env,
    PATH: [...new Set(path)].join(delimiter),
    PULUMI_HOME: join(stateDir, "pulumi-home"),
    PULUMI_BACKEND_URL: `file://${backendDir}`,
    PULUMI_CONFIG_PASSPHRASE: "spark-lab",
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
    HF_ENDPOINT: hubUrl,
    // No proxy can be reached from the control network.
    no_proxy: "*",
    NO_PROXY: "*",
    // Nor can a server that needs this machine's own certificates, which every Node process would spend 50 ms reading.
    NODE_EXTRA_CA_CERTS: undefined,
  };
}

export async function run(argv: string[], options: ShellOptions = {}): Promise<Outcome> {
  readState(); // refuses when the lab is down
  return attempt(inNamespace("control", argv), {
    ...options,
    cwd: options.cwd ?? checkout,
    env: { ...labEnvironment(), ...options.env },
  });
}
