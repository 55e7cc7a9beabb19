// Pulumi's own verbs and options, with the real engine. tests/unit/plans.test.ts has their combinations.
import * as lab from "../lab";
import { Api, STAND_IN_ANSWER } from "./support/api";
import { eventually, idleHosts, leftovers, sh } from "./support/hosts";
import { changesIn, fails, Project, Stack, succeeds } from "./support/stack";

const PROGRAM = `
const pulumi = require("@pulumi/pulumi");
const spark = require("pulumi-dgx-spark");
const config = new pulumi.Config();
const [hosts, mirrors, models] = ["hosts", "mirrors", "models"].map((key) => config.requireObject(key));
const apiKey = config.requireSecret("apiKey");
const serving = { executor: "native", args: { "gpu-memory-utilization": 0.3 } };

module.exports = async () => {
  if (config.getBoolean("asCluster")) {
    const runtimes = { default: { package: "0.33.0" } };
    const main = { model: "lab/tiny", hosts: hosts.map(({ name }) => name), ...serving };
    return new spark.SparkCluster("sparks", { hosts, mirrors, apiKey, runtimes, models: { main } }).outputs;
  }
  const connection = new spark.SparkConnection("own", { hosts, mirrors });
  const sparks = hosts.map(({ name }) => new spark.SparkHost(name, { connection }));
  const on = { hosts: sparks, link: new spark.RoceLink("link", { hosts: sparks }) };
  const runtime = new spark.VllmPackage("default", { ...on, version: "0.33.0" });
  const weights = new spark.ModelWeights("main", { ...on, model: "lab/tiny" });
  for (const [name, { options, ...model }] of Object.entries(models)) {
    const served = new spark.ServedModel(name, { ...on, runtime, weights, apiKey, ...serving, ...model }, options);
    await new Promise((resolve) => served.endpoint.apply(resolve));
  }
};
`;

const [api, second] = [new Api(), new Api("spark-1", 8001)];
let hosts: string[];
let stack: Stack;

const up = (...flags: string[]) => succeeds(stack.pulumi("up", "--yes", "--skip-preview", ...flags));
const noteOf = async (model: Api) => (await model.ranks())[0]!.env.NOTE;

beforeAll(async () => {
  hosts = await idleHosts(2);
  const { hosts: addresses, mirrors } = lab.labConfig(hosts);
  stack = await new Stack(new Project(PROGRAM)).init({ hosts: addresses, mirrors, models: {}, asCluster: true });
  await stack.setSecret("apiKey", lab.labApiKey);
  await stack.up();
});

test("a program moves from SparkCluster to single components, with two providers and no restart", async () => {
  const before = await api.incarnation();
  Object.assign(stack.config, { asCluster: false, models: { main: {}, second: { port: 8001 } } });
  // The old provider has a Delete of its own to make, under the lock that the new one holds.
  stack.config.hosts[1].name = "worker";
  await stack.up();
  expect(await api.incarnation()).toEqual(before);
  expect(await second.chat("Hello", { model: "second" })).toBe(STAND_IN_ANSWER);
});

test("a model that is declared after an await stays while the one before it changes", async () => {
  const before = await second.incarnation();
  stack.main.env = { NOTE: "await" };
  expect(changesIn(await stack.up())).toEqual(["Model main updated"]);
  expect([await noteOf(api), await second.incarnation()]).toEqual(["await", before]);
});

test("a dropped model stays while --target names another", async () => {
  const before = await second.incarnation();
  stack.config.models = { main: { env: { NOTE: "target" }, options: { protect: true } } };
  await up("--target", "**Model::main");
  expect([await noteOf(api), await second.incarnation()]).toEqual(["target", before]);
});

test("a protected model that is renamed goes on serving, even with --skip-preview", async () => {
  const before = await api.incarnation();
  stack.config.models = { large: {} };
  expect(await stack.failedUp()).toMatch(/large wants what main holds: port 8000.*\[model-kept\]/);
  expect(await api.incarnation()).toEqual(before);
  stack.config.models = { main: {} };
  await stack.up();
});

test("--replace restarts the model, and leaves nothing to do", async () => {
  const before = await api.incarnation();
  await up("--replace", "**:Model::main");
  expect(Math.min(...(await api.incarnation()))).toBeGreaterThan(Math.max(...before));
  await stack.isSettled();
});

test("a renamed stack restarts nothing, answers to the commands, and is destroyed whole", async () => {
  const before = await api.incarnation();
  await stack.rename("prod");
  await stack.up();
  await stack.isSettled();
  expect(await api.incarnation()).toEqual(before);
  expect(await succeeds(stack.cli("status"))).toMatch(/main .*serving/);
  await stack.destroy();
  expect(await Promise.all(hosts.map(leftovers))).toEqual([[], []]);
});

describe("a model's stack on a cluster", () => {
  const model = { model: "lab/other", port: 8001, executor: "native", args: { "gpu-memory-utilization": 0.3 } };
  let tenant: Stack;

  beforeAll(async () => {
    stack = await Stack.serving(hosts, { executor: "native", args: model.args });
    await stack.up();
    // No port has borrowed the key yet, so the hosts' state takes this one with no Update.
    await stack.setSecret("apiKey", "a-lent-key");
    expect(changesIn(await stack.up())).toEqual(["Model main updated"]);
    tenant = await new Stack(stack.project, "tenant").init({ cluster: "dev", models: { main: model } });
  });

  test.each(["Ctrl-C", "kill -9"])("that is cut off by %s in its first start is removed by destroy", async (how) => {
    tenant.config.models.main = { ...model, env: { LAB_VLLM_START_SECONDS: 20 } };
    const running = tenant.startUp();
    await eventually("it was starting", () => sh("spark-1", "pgrep --full 'bin/vll[m] serve.*--port 28001'"));
    if (how === "kill -9") await tenant.kill(running);
    else expect(await fails((running.child.kill("SIGINT"), running.ended))).toContain("Interrupted");
    await tenant.destroy();
    await expect(second.request("/health")).rejects.toThrow("fetch failed");
    for (const host of hosts) {
      expect(await sh(host, "ls /var/lib/dgx-spark/revisions")).toMatch(/^\w{12}$/);
      expect(await sh(host, "grep -l spark/tenant /var/lib/dgx-spark/records/* || true")).toBe("");
    }
  });

  test("loses the cluster's old key in the one up that rotates it", async () => {
    tenant.config.models.main = model;
    await tenant.up();
    const borrower = new Api("spark-1", 8001, "a-lent-key");
    const before = await borrower.incarnation();
    await stack.setSecret("apiKey", "the-second-key");
    expect(await stack.up()).toMatch(/port 8001, of main of stack spark\/tenant, now takes the new API key/);
    expect((await borrower.request("/v1/models")).status).toBe(401);
    expect(await new Api("spark-1", 8001, "the-second-key").incarnation()).toEqual(before);
  });

  test("has the cluster's destroy refused before its model stops", async () => {
    const text = await fails(stack.pulumi("destroy", "--yes", "--skip-preview"));
    expect(text).toContain("is still used by main of stack spark/tenant");
    expect(changesIn(text)).toEqual([]);
    expect(await new Api("spark-1", 8000, "the-second-key").chat()).toBe(STAND_IN_ANSWER);
    await tenant.destroy();
    await stack.destroy();
    expect(await Promise.all(hosts.map(leftovers))).toEqual([[], []]);
  });
});
