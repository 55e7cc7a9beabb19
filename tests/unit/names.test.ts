// Names that we make up stay out of the way of the owner's, and programs that await between components.
import { parseCluster } from "../../cluster/config";
import { Problems } from "../../common/config/problems";
import {
  ModelWeights,
  RayCluster,
  ReadyHooks,
  RoceLink,
  ServedModel,
  SparkCluster,
  type SparkClusterArgs,
  SparkConnection,
  SparkHost,
  VllmImage,
  VllmPackage,
} from "../../components";
import { configOf, faultsOf, sparks } from "./support/config";
import { MockedEngine, valueOf } from "./support/mocked-engine";

const MODEL = { model: "Qwen/Qwen3-1.7B" };
const WITH_DRAFT = { args: { "speculative-config": { model: "ada/draft" } } };

async function declaring(models: SparkClusterArgs["models"]) {
  const engine = new MockedEngine();
  return { engine, cluster: await engine.run(() => new SparkCluster("sparks", { hosts: sparks(2), models })) };
}

function parts(name = "sparks") {
  const connection = new SparkConnection(name, { hosts: sparks(2) });
  const hosts = connection.hosts.map((host) => new SparkHost(host.name, { connection }));
  const on = { hosts, link: new RoceLink("link", { hosts }) };
  const runtime = new VllmPackage("vllm", { ...on, version: "0.33.0" });
  const weights = new ModelWeights("qwen", { ...on, ...MODEL });
  return { on, ray: { ...on, runtime }, model: { ...on, runtime, weights, apiKey: "key" } };
}

/** The Hub id behind each weights of a model, in the last planner. */
function weightsOf({ planRequests }: MockedEngine, name: string) {
  const { deployments, weights } = planRequests.at(-1)!;
  const { weights: main, draft, vocabulary } = deployments[`Model ${name}`]!.model!;
  return [main, draft, vocabulary].flatMap((one) => (one ? [weights[one]!.model] : []));
}

describe("a runtime that is written out in a model", () => {
  const main = { ...MODEL, runtime: { package: "0.1.0" } };
  const other = { ...MODEL, port: 8001, runtime: "main-runtime" };

  test("leaves the owner's main-runtime alone", () => {
    const runtimes = { "main-runtime": { package: "0.2.0" }, "main-runtime-2": { package: "0.3.0" } };
    const config = configOf({ hosts: sparks(2), runtimes, models: { main, other } });
    const versions = Object.values(config.models).map(({ runtime }) => config.runtimes[runtime]!.package!.version);
    expect(versions).toEqual(["0.1.0", "0.2.0"]);
    expect(Object.keys(config.runtimes)).toHaveLength(3);
  });

  test("keeps its name beside the cluster's main-runtime, unless another model uses that", () => {
    const inherited = { hosts: sparks(2), mirrors: {}, runtimes: { "main-runtime": {} } };
    const namesIn = (models: object) =>
      Object.keys(parseCluster({ models }, (model) => model, new Problems(), inherited).runtimes);
    expect(namesIn({ main })).toEqual(["main-runtime"]);
    expect(namesIn({ main, other })).toEqual(["main-runtime-2"]);
  });
});

test.each(["main-draft", "main-vocabulary"])("a model called %s has its own weights, as main has", async (name) => {
  const main = { model: "openai/gpt-oss-120b", ...WITH_DRAFT };
  const { engine } = await declaring({ main, [name]: { ...MODEL, port: 8001 } });
  expect(weightsOf(engine, name)).toEqual([MODEL.model]);
  expect(weightsOf(engine, "main")).toEqual([main.model, "ada/draft", expect.not.stringMatching(MODEL.model)]);
  expect(engine.inputsOf("Weights", name).model).toBe(MODEL.model);
  expect(new Set(engine.declared).size).toBe(engine.declared.length);
});

test.each([true, false])("so it is in a program, whichever is made first (the owner's: %p)", async (isFirst) => {
  const engine = new MockedEngine();
  await engine.run(() => {
    const { on, model } = parts();
    const steps = [
      () => new ServedModel("main", { ...model, ...WITH_DRAFT }),
      () => {
        const weights = new ModelWeights("main-draft", { ...on, model: "ada/own" });
        return new ServedModel("other", { ...model, weights, port: 8001 });
      },
    ];
    for (const step of isFirst ? steps.toReversed() : steps) step();
  });
  expect(weightsOf(engine, "main")).toEqual([MODEL.model, "ada/draft"]);
  expect(weightsOf(engine, "other")).toEqual(["ada/own"]);
  expect(new Set(engine.declared).size).toBe(engine.declared.length);
});

type Parts = ReturnType<typeof parts>;

// prettier-ignore
test.each<[string, (given: Parts) => unknown]>([
  ["Two runtimes of one SparkConnection are called vllm", ({ on }) => new VllmImage("vllm", { ...on, image: "a" })],
  ["Two ModelWeights of one SparkConnection are called qwen", ({ on }) => new ModelWeights("qwen", { ...on, model: "a/b" })],
  ["Two models of one SparkConnection are called x", ({ model }) => [1, 2].map((port) => new ServedModel("x", { ...model, port }))],
  ["x.weights belongs to another SparkConnection", ({ model }) => new ServedModel("x", { ...model, weights: parts("other").model.weights })],
  ["x.runtime is nowhere, which is no runtime of its", ({ model }) => new ServedModel("x", { ...model, runtime: { runtimeName: "nowhere" } })],
])("it is refused that %s", async (message, declare) => {
  await expect(new MockedEngine().run(() => declare(parts()))).rejects.toThrow(message);
});

test("an unknown runtime is offered each name once", () => {
  const given = { hosts: sparks(2), runtimes: { default: {} }, models: { main: { ...MODEL, runtime: "x" } } };
  expect(faultsOf(given)).toEqual(["models.main.runtime names no runtime. Choose from default."]);
});

test("the models output has each alias, and no endpoint for a model that is not enabled", async () => {
  const { engine, cluster } = await declaring({
    main: { ...MODEL, args: { served_model_name: ["gpt-4", "main"] } },
    spare: { ...MODEL, enabled: false, args: { "served-model-name": 7 } },
  });
  expect(await valueOf(cluster.models)).toMatchObject({
    main: { endpoint: "http://spark-1.example:8000/v1", names: ["main", MODEL.model, "gpt-4"] },
    spare: { endpoint: "", names: ["spare", MODEL.model, "7"] },
  });
  // These are part of the revision's hash.
  expect(engine.inputsOf("Model", "main").model.names).toEqual(["main", MODEL.model]);
});

describe("a program that awaits", () => {
  test("has its second model planned with the first, and hooks that need no third planner", async () => {
    const engine = new MockedEngine();
    await engine.run(async () => {
      const { model } = parts();
      await valueOf(new ServedModel("main", model).endpoint);
      const second = new ServedModel("second", { ...model, port: 8001 });
      await valueOf(second.endpoint);
      await valueOf(new ReadyHooks("ready", { model: second, hooks: ["true"] }).commands);
    });
    expect(engine.planRequests.map(({ deployments }) => Object.keys(deployments))).toEqual([
      ["Model main"],
      ["Model main", "Model second"],
    ]);
    expect(engine.inputsOf("Model", "second").model.port).toBe(8001);
    expect(engine.ofType("command:local:Command")).toHaveLength(1);
  });

  test("is not planned twice at once", async () => {
    const events: string[] = [];
    let secondIsMade = (): void => undefined;
    const made = new Promise<void>((resolve) => (secondIsMade = resolve));
    const engine = new MockedEngine({
      survey: async ({ deployments }) => {
        events.push("begins");
        await made;
        for (let turn = 0; turn < 20; turn++) await new Promise(setImmediate);
        events.push(`ends with ${Object.keys(deployments).length}`);
        return undefined as never;
      },
    });
    await engine.run(async () => {
      const { model } = parts();
      new ServedModel("main", model);
      while (events.length === 0) await new Promise(setImmediate);
      const second = new ServedModel("second", { ...model, port: 8001 });
      secondIsMade();
      await valueOf(second.endpoint);
    });
    expect(events).toEqual(["begins", "ends with 1", "begins", "ends with 2"]);
  });

  test("between a RayCluster that is not standalone and its model changes nothing", async () => {
    const deploymentsWith = async ({ isPaused }: { isPaused: boolean }) => {
      const engine = new MockedEngine();
      await engine.run(async () => {
        const { ray, model } = parts();
        const cluster = new RayCluster("ray", { ...ray, port: 6400, ...(isPaused && { standalone: false }) });
        if (isPaused) await new Promise(setImmediate);
        return new ServedModel("main", { ...model, ray: cluster });
      });
      return engine.resources.filter(({ type }) => /:(Ray|Model|Deployment)$/.test(type));
    };
    const expected = await deploymentsWith({ isPaused: false });
    expect(expected).toHaveLength(1);
    expect(await deploymentsWith({ isPaused: true })).toEqual(expected);
  });

  test("between any other RayCluster and its model is told what to set", async () => {
    const program = async () => {
      const { ray, model } = parts();
      const cluster = new RayCluster("ray", ray);
      await new Promise(setImmediate);
      return new ServedModel("main", { ...model, ray: cluster });
    };
    await expect(new MockedEngine().run(program)).rejects.toThrow(
      /main.ray already runs by itself.*`await`.*`standalone: false`/,
    );
  });
});
