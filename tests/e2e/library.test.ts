// The example of the components in an owner's own program, with the package installed from a git URL.
import { cpSync, mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as lab from "../lab";
import { installFromGit } from "../lab/installed";
import { attempt } from "../lab/shell";
import { stateDir } from "../lab/state";
import { Api, STAND_IN_ANSWER } from "./support/api";
import { idleHosts, leftovers, sh } from "./support/hosts";
import { changesIn, Stack, succeeds } from "./support/stack";

const folder = mkdtempSync(join(stateDir, "project-"));
const write = (path: string, text: string | Buffer) => writeFileSync(join(folder, path), text);
let hosts: string[];
let stack: Stack;

const raylets = () => Promise.all(hosts.map((host) => sh(host, "pgrep --count --exact raylet || true")));

beforeAll(async () => {
  const packages = join(await installFromGit(), "node_modules");
  cpSync(join(packages, "pulumi-dgx-spark/examples/own-program"), folder, { recursive: true });
  symlinkSync(packages, join(folder, "node_modules"));
  mkdirSync(join(folder, "state"));
  hosts = await idleHosts(2);
  const { hosts: addresses, mirrors } = lab.labConfig(hosts);
  // The first test checks the types, so that each run need not.
  stack = new Stack({ folder, write }, "dev", { PULUMI_NODEJS_TRANSPILE_ONLY: "true" });
  await stack.init({ hosts: addresses, mirrors, apiKey: lab.labApiKey });
});

test("its types pass the example, and refuse a wrong argument", async () => {
  write(
    "wrong.ts",
    'import { RoceLink } from "pulumi-dgx-spark";\nnew RoceLink("link", { hosts: [], mtu: "jumbo" });\n',
  );
  const flags = ["--ignoreConfig", "--noEmit", "--strict", "--module", "node16", "--types", "node"];
  const { stdout } = await attempt(["node_modules/.bin/tsc", ...flags, "index.ts", "wrong.ts"], { cwd: folder });
  expect(stdout).toMatch(/^wrong.ts\(2,\d+\): error TS2322: .*\n$/);
});

test("a RayCluster with no model runs by itself, on the link's addresses", async () => {
  await stack.up();
  expect(await raylets()).toEqual(["1", "1"]);
  expect(await sh("spark-2", "pgrep --list-full --exact raylet")).toContain("--gcs-address=192.168.177.11:6379");
  expect(await sh("spark-1", "journalctl --identifier ray-nodes")).toContain("Ray has 2 nodes, each with its GPU");
  expect(await sh("spark-1", "tail -1 /run/lab/nvidia-smi.log")).toBe("-lgc 200,2150");
  await stack.isSettled();
});

test("given to a model, it becomes that model's", async () => {
  stack.config.model = "lab/tiny";
  expect(changesIn(await stack.up())).toEqual(["Model main created", "Ray ray deleted", "Weights main created"]);
  expect(await new Api().chat()).toBe(STAND_IN_ANSWER);
  expect((await new Api().ranks())[1]!.env.RAY_ADDRESS).toMatch(/^192\.168\.177\.11:/);
  expect(await succeeds(stack.cli("status"))).toContain("main");
  expect(await raylets()).toEqual(["1", "1"]);
});

test("`destroy` takes all of it away, and lifts the clock cap", async () => {
  await stack.destroy();
  expect(await Promise.all(hosts.map(leftovers))).toEqual([[], []]);
  expect(await sh("spark-1", "tail -1 /run/lab/nvidia-smi.log")).toBe("-rgc");
});
