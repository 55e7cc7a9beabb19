// What a client is told while its model is away. The sequences behind it are in tests/unit/supervisors.
import { Api, STAND_IN_ANSWER } from "./support/api";
import { eventually, idleHosts, phaseOn, ROOT, sh } from "./support/hosts";
import { fails, Stack, succeeds } from "./support/stack";

const api = new Api();
const SUPERVISOR = "$(systemctl list-units --all --plain --no-legend 'dgx-spark-main-*-supervisor.*' | cut -d' ' -f1)";
const POLL = /GET \/(health|metrics) /;
let stack: Stack;

async function told(): Promise<[state: string | undefined, retryAfter: string | null]> {
  const response = await api.request("/v1/chat/completions", { model: "main", messages: [] });
  const { error } = JSON.parse(await response.text());
  expect([response.status, error.code]).toEqual([503, 503]);
  return [error.state, response.headers.get("Retry-After")];
}

const isTold = (state: string) => eventually(`the 503 said ${state}`, async () => (await told())[0] === state);
const answers = () => eventually("it answered", async () => (await api.chat("Hello", {}, 5)) === STAND_IN_ANSWER);
const sendKillingRequest = () => expect(api.chat("Hello", { lab_token_seconds: "x" })).rejects.toThrow(/answered 5/);

beforeAll(async () => {
  const model = { executor: "native", env: { LAB_VLLM_START_SECONDS: 3 }, supervision: { maxRestarts: 1 } };
  stack = await Stack.serving(await idleHosts(2), model);
  await stack.up();
});

afterAll(() => stack.destroy());

test("the logs leave out our own polls, and count the other lines", async () => {
  const journal = "journalctl --output=cat --lines=4 --unit='dgx-spark-main-*-vllm.service'";
  await eventually("polls filled the journal", async () =>
    (await sh("spark-1", journal)).split("\n").every((line) => POLL.test(line)),
  );
  const onLaptop = (await succeeds(stack.cli("logs", "--lines", "4"))).match(/^spark-1 \| .*/gm) ?? [];
  const onHost = (await sh("spark-1", "dgx-spark logs --lines 4")).split("\n");
  for (const lines of [onLaptop, onHost]) {
    expect(lines).toHaveLength(4);
    expect(lines.filter((line) => POLL.test(line))).toEqual([]);
  }
  const following = sh("spark-1", "timeout 4 dgx-spark logs --lines 1 --follow; true");
  await eventually("it followed", () => sh("spark-1", "pgrep --full 'journalctl.*--follo[w]'"));
  await api.json("/v1/models");
  expect((await following).split("\n")).toEqual([onHost.at(-1), expect.stringContaining("GET /v1/models")]);
});

test("requests that kill the engine make it give up, say so, and come back by itself", async () => {
  await sendKillingRequest();
  await isTold("restarting");
  expect(await told()).toEqual(["restarting", "10"]);
  await answers();
  await sendKillingRequest();
  await isTold("gave up");
  expect(await told()).toEqual(["gave up", "60"]);
  expect(await fails(stack.cli("status", "--json"))).toMatch(/gave up after 2 failures.*the next try is at [\d:]+ UTC/);
  // As if the pause had passed.
  const age = `sed -i -E 's/"failedAt": [0-9.]+/"failedAt": 1/' ${ROOT}/revisions/*/state*.json`;
  await sh("spark-1", `systemctl stop ${SUPERVISOR}; ${age}; systemctl start ${SUPERVISOR}`);
  await answers();
});

test("a supervisor that is stopped or killed lets no request in before the next start is proven", async () => {
  stack.main.supervision = { maxRestarts: 5 };
  await stack.up();
  for (const verb of ["restart", "kill --signal=KILL"]) {
    expect(await sh("spark-1", "ls /run/dgx-spark/open")).toBe("8000");
    await sh("spark-1", `systemctl ${verb} ${SUPERVISOR}`);
    await eventually("it was starting", async () => (await phaseOn("spark-1")) === "starting");
    expect(await sh("spark-1", "ls /run/dgx-spark/open")).toBe("");
    await answers();
  }
  await sh("spark-1", `systemctl stop ${SUPERVISOR}`);
  expect(await sh("spark-1", "find /run/dgx-spark/open /run/dgx-spark/notices -type f")).toBe("");
  await sh("spark-1", `systemctl start ${SUPERVISOR}`);
  await answers();
});

test("a stopped model promises no return, and a destroyed one leaves no notice or lock", async () => {
  await succeeds(stack.cli("stop"));
  await isTold("stopped");
  expect(await told()).toEqual(["stopped", null]);
  expect(await sh("spark-1", "ls /run/dgx-spark/locks")).toContain(".occupied");
  await stack.destroy();
  expect(await sh("spark-1", "find /run/dgx-spark -type f | grep -E '/(locks|notices|open)/' || true")).toBe("");
});
