// Values under `env` and `mirrors` that are marked secret, through the real engine.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import * as lab from "../lab";
import { idleHosts, sh } from "./support/hosts";
import { changesIn, type Loose, Stack, succeeds } from "./support/stack";

const [VARIABLE, PASSWORD] = ["hush-variable-71", "hush-mirror-58"];
let stack: Stack;

const leaksIn = (text: string) => [VARIABLE, PASSWORD].filter((secret) => text.includes(secret));

/** What must hide the secrets has none, and has them all when it is asked to show them. */
async function hides(...command: string[]): Promise<void> {
  const line = `pulumi ${command.join(" ")}`;
  expect(leaksIn(await succeeds(stack.shell(line)))).toEqual([]);
  expect(leaksIn(await succeeds(stack.shell(`${line} --show-secrets`)))).toEqual([VARIABLE, PASSWORD]);
}

/** Gives the encrypted value, as Pulumi wrote it into the stack's file. */
async function marked(path: string, value: string): Promise<Loose> {
  await succeeds(stack.pulumi("config", "set", "--secret", "--path", path, value));
  const { config } = parse(readFileSync(join(stack.project.folder, "Pulumi.dev.yaml"), "utf8"));
  return `spark:${path}`.split(".").reduce((holder, key) => holder[key], config);
}

beforeAll(async () => {
  stack = await new Stack().init(lab.labConfig(await idleHosts(1)));
  stack.config.apiKey = lab.labApiKey;
  stack.config.runtimes.default = { package: "0.33.0", env: { SHARED: VARIABLE } };
  stack.main.env = { TOKEN: VARIABLE, LEVEL: "in-the-open" };
});

test("marking values that serve replaces and restarts nothing, and takes them out of the state", async () => {
  expect(await stack.up()).toContain("Run `pulumi config set --secret apiKey`");
  const started = () => sh("spark-1", "systemctl show 'dgx-spark-*-vllm.service' --property=InvocationID");
  const before = await started();
  expect(before).toMatch(/InvocationID=\w+/);

  const { mirrors, runtimes } = stack.config;
  stack.main.env.TOKEN = await marked("models.main.env.TOKEN", VARIABLE);
  runtimes.default.env.SHARED = stack.main.env.TOKEN;
  mirrors.tiktoken = await marked("mirrors.tiktoken", `${mirrors.hub}/${PASSWORD}/`);
  const text = await stack.up();
  // The engine saves a value that has become secret, and counts that as no change.
  expect(changesIn(text)).toEqual([]);
  expect(leaksIn(text)).toEqual([]);
  expect(await started()).toBe(before);
  await hides("stack", "export");
  await hides("stack", "output", "--json");
});

test("they stay secret through drift, a refresh and a preview, and the model has its variable", async () => {
  const environment = "cat /proc/$(systemctl show 'dgx-spark-*-vllm.service' --property=MainPID --value)/environ";
  expect(await sh("spark-1", environment)).toContain(`TOKEN=${VARIABLE}`);
  await stack.isSettled();

  await sh("spark-1", "echo '# edited' | tee --append /etc/systemd/system/dgx-spark-*-vllm.service");
  expect(leaksIn(await succeeds(stack.pulumi("refresh", "--yes", "--skip-preview", "--diff")))).toEqual([]);
  await hides("stack", "export");
  stack.main.env.LEVEL = "still-open";
  const preview = await stack.preview();
  expect(preview).toMatch(/LEVEL *: "in-the-open" => "still-open"/);
  expect(leaksIn(preview)).toEqual([]);
});

afterAll(() => stack.destroy());
