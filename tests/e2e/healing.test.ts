// Faults with nobody connected: no `pulumi` runs between a fault and the next answer.
import { createServer } from "node:http";
import * as lab from "../lab";
import { Api, STAND_IN_ANSWER } from "./support/api";
import { eventually, headState, idleHosts, phaseOn, sh } from "./support/hosts";
import { changesIn, Stack, succeeds } from "./support/stack";

const api = new Api();
const events: { event: string; text: string }[] = [];
const webhook = createServer(async (request, response) => {
  events.push(JSON.parse(Buffer.concat(await request.toArray()).toString()));
  response.end();
});
// Failures are forgiven at once, so that one test's do not slow the next one's restart.
// Ray connects in silence, and takes long over that while another lab builds on the same cores.
const supervision = { stallSeconds: 5, startSilenceSeconds: 90, stableSeconds: 1, maxRestarts: 5 };
let hosts: string[];
let stack: Stack;

async function survives(fault: () => Promise<unknown>): Promise<void> {
  const before = await api.incarnation();
  await fault();
  await api.restartsAfter(before);
}

const killRank = async (rank: number) => sh(hosts[rank]!, `kill -9 ${(await api.ranks())[rank]!.pid}`);
const ranksRunning = (host: string) => sh(host, "pgrep --count --uid dgx-spark --full 'vllm|VLLM|ray' || true");

/** SSH answers before the link and the units are up. */
async function rebootFully(host: string): Promise<void> {
  await lab.reboot(host);
  await sh(host, "systemctl is-system-running --wait || true");
  for (const third of [177, 178])
    await eventually("the link was up", () => sh("spark-1", `ping -c1 -W1 192.168.${third}.12`));
}

beforeAll(async () => {
  hosts = await idleHosts(2);
  await new Promise<void>((listening) => webhook.listen(8099, "10.77.0.1", listening));
  stack = await Stack.serving(hosts, { supervision });
  await stack.setSecret("notify", "http://10.77.0.1:8099/hook");
});

afterAll(async () => {
  webhook.close();
  await stack.destroy();
});

describe.each(["ray", "native"])("under %s, all ranks restart together and the model answers after", (executor) => {
  beforeAll(async () => {
    stack.main.executor = executor;
    await stack.up();
  });

  test("a killed worker, of which the webhook hears", async () => {
    events.length = 0;
    await survives(() => killRank(1));
    await eventually("the webhook heard of the recovery", () => events.length === 2);
    expect(events.map(({ event }) => event)).toEqual(["outage", "recovery"]);
    expect(events[0]?.text).toMatch(/^main of stack spark\/dev is down: rank \d/);
  });

  test(executor === "ray" ? "a dead Ray node" : "a killed server", () =>
    survives(() =>
      executor === "ray" ? sh("spark-2", "pkill -9 --exact raylet") : sh("spark-1", "pkill -9 -f 'bin/vll[m] serve'"),
    ),
  );

  test("a power cut of both hosts, with the worker back first", () =>
    survives(async () => {
      await Promise.all(hosts.map(lab.powerOff));
      await lab.powerOn("spark-2");
      await lab.powerOn("spark-1");
    }));

  test("a reboot of one host", () => survives(() => lab.reboot(executor === "ray" ? "spark-2" : "spark-1")));

  test("a cable pulled and put back, which uses up no restart", () =>
    survives(async () => {
      await eventually("earlier failures were forgiven", async () => (await headState("spark-1")).failures === 0);
      await lab.unplug("spark-2");
      await eventually("the head waited for its peer", async () => (await phaseOn("spark-1")) === "waiting for a host");
      await eventually("the worker had stopped", async () => (await ranksRunning("spark-2")) === "0");
      expect((await api.request("/health")).status).toBe(503);
      expect((await headState("spark-1")).failures).toBe(0);
      await lab.plug("spark-2");
    }));

  test("a stall that /health does not show", async () => {
    await survives(async () => {
      await sh("spark-2", "mkdir -p /var/tmp/lab-vllm; touch /var/tmp/lab-vllm/stall");
      await eventually("the stall was noticed", async () => (await phaseOn("spark-1")) !== "serving");
      await sh("spark-2", "rm /var/tmp/lab-vllm/stall");
    });
    expect((await headState("spark-1")).fault?.summary).toContain("had a request and made no progress");
  });
});

test("the drift alarm stays quiet after all that", () => stack.isSettled());

test("a killed supervisor comes back, with its ranks", () =>
  survives(() => sh("spark-2", "pkill -9 -f 'supervis[e] '")));

test("a prefill that is longer than stallSeconds is no stall", async () => {
  const before = await api.incarnation();
  expect(await api.chat("Hello", { lab_prefill_seconds: 9 })).toBe(STAND_IN_ANSWER);
  expect(await api.incarnation()).toEqual(before);
});

test("the guard tolerates 3.9 GiB, stops the model at less than 1, and a restart waits for memory", async () => {
  const before = await api.incarnation();
  await sh("spark-2", "touch /dev/shm/the-owners; for d in /dev/shm/dgx-spark-*; do touch $d/psm_stale; done");
  await lab.setAvailableMemory("spark-2", 3.9);
  expect(await api.chat("Hello", { lab_prefill_seconds: 2 })).toBe(STAND_IN_ANSWER);
  expect(await api.incarnation()).toEqual(before);
  await lab.setAvailableMemory("spark-2", 0.6);
  await eventually("the restart waited", () => sh("spark-1", "grep 'waiting for memory' /run/dgx-spark/*/status.json"));
  expect((await headState("spark-1")).fault?.summary).toContain("0.6 GiB of memory left");
  expect(await ranksRunning("spark-2")).toBe("0");
  await lab.setAvailableMemory("spark-2", 118);
  await api.restartsAfter(before);
  expect(await sh("spark-2", "find /dev/shm -name psm_stale -o -name the-owners")).toBe("/dev/shm/the-owners");
});

test("a start that is slower than startSilenceSeconds is left to finish while it logs", async () => {
  stack.main.supervision = { ...supervision, startSilenceSeconds: 5 };
  stack.main.env = { LAB_VLLM_START_SECONDS: 9 };
  await stack.up();
  expect((await headState("spark-1")).fault).toBeNull();
});

test("restarts are capped, across a reboot too; preview gives the reason, and `up` starts afresh", async () => {
  Object.assign(stack.main, { env: {}, supervision: { maxRestarts: 2 } });
  await stack.up();
  events.length = 0;
  await sh("spark-2", "mkdir -p /var/tmp/lab-vllm; touch /var/tmp/lab-vllm/crash");
  await killRank(1);
  await eventually("it gave up", async () => (await phaseOn("spark-1")) === "gave up");
  await eventually("the webhook heard of it", () => events.at(-1)?.event === "gave-up");
  await sh("spark-2", "rm /var/tmp/lab-vllm/crash");
  await rebootFully("spark-1");
  expect(await stack.preview()).toMatch(/health: "gave up after 3 failures; last fault on spark-\d: vllm exited/);
  expect(await ranksRunning("spark-1")).toBe("0");
  expect(changesIn(await stack.up())).toEqual(["Model main updated"]);
  expect(await headState("spark-1")).toMatchObject({ failures: 0 });
  expect(await api.chat()).toBe(STAND_IN_ANSWER);
});

test("a host that freezes under the model uses up a restart", async () => {
  await survives(() => lab.powerOff("spark-1").then(() => lab.powerOn("spark-1")));
  expect(await headState("spark-1")).toMatchObject({
    failures: 1,
    fault: { summary: expect.stringContaining("froze") },
  });
});

describe("a model that is told to stop", () => {
  async function expectStopped(): Promise<void> {
    await eventually("the supervisor said so", async () => (await phaseOn("spark-1")) === "stopped");
    expect(await Promise.all(hosts.map(ranksRunning))).toEqual(["0", "0"]);
    await sh("spark-1", "ping -c1 -W5 192.168.177.12");
  }

  test("by `dgx-spark stop` stays so through a reboot and an `up`, until `start`", async () => {
    await succeeds(stack.cli("stop"));
    expect(await Promise.all(hosts.map(ranksRunning))).toEqual(["0", "0"]);
    await rebootFully("spark-1");
    await stack.isSettled();
    stack.main.env = { STAGED: "while stopped" };
    expect(await stack.up()).toContain("stays stopped until `dgx-spark start`");
    await expectStopped();
    await succeeds(stack.cli("start", "main"));
    expect((await api.ranks()).map(({ env }) => env.STAGED)).toEqual(["while stopped", "while stopped"]);
    await stack.isSettled();
  });

  test("by `enabled: false` stays so through a reboot, until that is taken back", async () => {
    stack.main.enabled = false;
    await stack.up();
    await rebootFully("spark-2");
    await stack.isSettled();
    await expectStopped();
    stack.main.enabled = true;
    await stack.up();
    expect((await api.ranks()).map(({ hostname }) => hostname)).toEqual(hosts);
    expect(await api.chat()).toBe(STAND_IN_ANSWER);
  });
});
