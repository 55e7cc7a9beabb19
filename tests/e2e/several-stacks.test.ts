import * as lab from "../lab";
import { Api, STAND_IN_ANSWER } from "./support/api";
import { idleHosts, leftovers } from "./support/hosts";
import { changesIn, fails, Stack } from "./support/stack";

const api = new Api();
const half = { executor: "native", args: { "gpu-memory-utilization": 0.45 } };
let hosts: string[];
let dev: Stack;

beforeAll(async () => {
  hosts = await idleHosts(2);
  dev = await Stack.serving(hosts, { ...half, executor: "ray" });
});

describe("two models in one stack", () => {
  const second = new Api("spark-1", 8001);

  test("are refused where their shares of memory do not allow both", async () => {
    dev.config.models.small = { model: "lab/other", port: 8001 };
    expect(await dev.refusedPreview()).toMatch(/small and main both want the memory of spark-1 .*adds up to 1.37/);
  });

  test("serve side by side, each under its own Ray, started one after the other", async () => {
    const slow = { env: { LAB_VLLM_START_SECONDS: 2 } };
    Object.assign(dev.main, slow);
    Object.assign(dev.config.models.small, { args: half.args }, slow);
    await dev.up();
    expect(await api.chat()).toBe(STAND_IN_ANSWER);
    expect(await second.chat("Hello", { model: "small" })).toBe(STAND_IN_ANSWER);
    expect([await api.names(), await second.names()]).toEqual([
      ["main", "lab/tiny"],
      ["small", "lab/other"],
    ]);
    const rays = await Promise.all([api, second].map(async (model) => (await model.ranks())[1]!.env.RAY_ADDRESS));
    expect(new Set(rays).size).toBe(2);
    const [one = 0, other = 0] = await Promise.all([api, second].map(async (model) => (await model.incarnation())[0]));
    expect(Math.abs(one - other)).toBeGreaterThan(2000);
  });

  test("change one at a time", async () => {
    const before = await api.incarnation();
    Object.assign(dev.config.models.small, { executor: "native", env: {} });
    expect(changesIn(await dev.up())).toEqual(["Model small updated"]);
    expect(await api.incarnation()).toEqual(before);
  });

  test("hand the memory and the port from one to the other in one run", async () => {
    dev.main.enabled = false;
    Object.assign(dev.config.models.small, { port: 8000, args: {} });
    await dev.up();
    await dev.isSettled();
    expect(await api.names()).toEqual(["small", "lab/other"]);
  });
});

describe("stacks of one model each", () => {
  let tiny: Stack;
  let other: Stack;

  beforeAll(async () => {
    dev.config.models = {};
    await dev.up();
    dev.project.write("stacks/tiny.yaml", "model: lab/tiny\nexecutor: native\n");
    dev.project.write("stacks/other.yaml", "model: lab/other\nexecutor: native\n");
    tiny = await new Stack(dev.project, "tiny").init();
    other = await new Stack(dev.project, "other").init();
  });

  test("one that is named after a model file needs no config", async () => {
    expect(changesIn(await tiny.up())).toEqual(["Model main created", "Weights main created"]);
    expect(await tiny.outputs()).toMatchObject({ endpoint: "http://10.77.0.11:8000/v1", apiKey: lab.labApiKey });
    expect(await api.names()).toEqual(["main", "lab/tiny"]);
    await dev.isSettled();
  });

  test("a second that wants the same port, or the link, is refused in preview with the name of the first", async () => {
    expect(await other.refusedPreview()).toMatch(
      /main of stack spark\/tiny holds: port 8000 on spark-1. Set `takeOver: true`/,
    );
    const rival = await new Stack(dev.project, "rival").init({ hosts: dev.config.hosts, apiKey: "none" });
    expect(await rival.refusedPreview()).toMatch(/its link belongs to stack spark\/dev.*`cluster: dev`/);
  });

  test("under another passphrase it is told why the cluster's secrets cannot be read", async () => {
    const stranger = new Stack(dev.project, "stranger", { PULUMI_CONFIG_PASSPHRASE: "another" });
    await stranger.init({ cluster: "dev", models: { main: "other" } });
    expect(await stranger.refusedPreview()).toMatch(/secrets of stack dev cannot be read.*passphrase/);
  });

  test("a take-over that fails is undone, and one that works keeps the endpoint and the key", async () => {
    other.config = { takeOver: true, models: { main: { use: "other", env: { LAB_VLLM_FAIL: "crash" } } } };
    expect(await other.failedUp()).toContain("main of stack spark/tiny is serving again");
    expect(await api.names()).toEqual(["main", "lab/tiny"]);
    other.config = { takeOver: true };
    await other.up();
    expect(await api.names()).toEqual(["main", "lab/other"]);
    expect(await tiny.up()).toContain("main was displaced by main of stack spark/other");
    expect(await api.names()).toEqual(["main", "lab/other"]);
  });

  test("the first takes it back, and the other's `destroy` then leaves it alone", async () => {
    tiny.config = { takeOver: true };
    await tiny.up();
    const before = await api.incarnation();
    await other.destroy();
    await tiny.isSettled();
    await dev.isSettled();
    expect(await api.incarnation()).toEqual(before);
  });

  test("the cluster's stack names the stacks that need an `up` after it changes", async () => {
    const before = await api.incarnation();
    dev.config.runtimes.default = { package: "0.33.0" };
    expect(await dev.up()).toMatch(/main of stack spark\/tiny keeps its old runtime/);
    expect(await api.incarnation()).toEqual(before);
    expect(changesIn(await tiny.up())).toEqual(["Model main updated"]);
  });

  test("the cluster's stack refuses to destroy what another's model uses", async () => {
    const before = await api.incarnation();
    expect(await fails(dev.pulumi("destroy", "--yes", "--skip-preview"))).toContain(
      "is still used by main of stack spark/tiny",
    );
    expect(await api.chat()).toBe(STAND_IN_ANSWER);
    expect(await api.incarnation()).toEqual(before);
    await tiny.destroy();
    await dev.destroy();
    expect(await Promise.all(hosts.map(leftovers))).toEqual([[], []]);
  });
});
