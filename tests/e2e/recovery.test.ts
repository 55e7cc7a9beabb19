// Lost records and refused files, with the real agent and nginx. tests/unit/cut-off-runs.test.ts has every step of them.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as lab from "../lab";
import { sh as locally } from "../lab/shell";
import { Api, STAND_IN_ANSWER } from "./support/api";
import { idleHosts, leftovers, ROOT, sh } from "./support/hosts";
import { fails, Stack, succeeds } from "./support/stack";

const SECOND_KEY = "the-second-key";
let api = new Api();
const SHARE = { executor: "native", args: { "gpu-memory-utilization": 0.12 } };
let hosts: string[];
let stack: Stack;

const emptyRecords = (names: string) =>
  Promise.all(hosts.map((host) => sh(host, `truncate --no-create --size=0 ${ROOT}/records/${names}*`)));

beforeAll(async () => {
  hosts = await idleHosts(2);
  stack = await Stack.serving(hosts, SHARE);
  await stack.up();
});

test("the port answers over IPv6, and tells a wrong key from none", async () => {
  const ask = `import sys, urllib.request as r; print(r.urlopen(r.Request("http://[::1]:8000/v1/models", headers={"Authorization": "Bearer " + input()})).status)`;
  expect(await sh("spark-1", `python3 -c '${ask}'`, lab.labApiKey)).toBe("200");
  const wrong = await new Api("spark-1", 8000, "wrong").request("/v1/models");
  const none = await fetch(`http://${lab.managementAddress("spark-1")}:8000/v1/models`);
  expect([wrong.status, none.status]).toEqual([401, 401]);
  expect(await wrong.json()).toMatchObject({ error: { message: expect.stringContaining("This API key is wrong") } });
  expect(await none.json()).toMatchObject({ error: { message: expect.stringContaining("Send the API key") } });
});

test("a certificate that nginx refuses changes nothing, on a new port too", async () => {
  const before = await api.incarnation();
  const request = "req -x509 -newkey rsa:1024 -nodes -keyout key -out crt -subj /CN=spark-1";
  await locally(["openssl", ...request.split(" ")], { cwd: stack.project.folder });
  await stack.setSecret("tlsKey", readFileSync(join(stack.project.folder, "key"), "utf8"));
  await stack.setSecret("tlsCertificate", readFileSync(join(stack.project.folder, "crt"), "utf8"));
  stack.main.port = 8001;
  expect(await stack.failedUp()).toMatch(/spark-1: nginx refuses the config for port 8001: .*key too small/);
  expect(await api.incarnation()).toEqual(before);
  expect(await sh("spark-1", `find ${ROOT}/fronts /run/dgx-spark -name '*.pem' -o -name '*8001*'`)).toBe("");
  delete stack.main.port;
  for (const key of ["tlsKey", "tlsCertificate"]) await stack.setSecret(key, undefined);
});

test("with every record but the trees' emptied, one up rotates the key, writes them again and restarts nothing", async () => {
  const before = await api.incarnation();
  await emptyRecords("{claim,revision,group,front,link,setup}");
  await stack.setSecret("apiKey", SECOND_KEY);
  await stack.up();
  expect((await api.request("/v1/models")).status).toBe(401);
  api = new Api("spark-1", 8000, SECOND_KEY);
  expect(await api.incarnation()).toEqual(before);
  await stack.isSettled();
});

test("a revision whose record is lost is rolled back to, with its own settings", async () => {
  await emptyRecords("revision");
  await Promise.all(hosts.map((host) => lab.setAvailableMemory(host, 16)));
  Object.assign(stack.main, { env: { NOTE: "new" }, supervision: { minFreeMemoryGib: 20 } });
  expect(await stack.failedUp()).toMatch(/supervision.minFreeMemoryGib[^]*is serving again/);
  expect((await api.ranks()).map(({ env }) => env.NOTE)).toEqual([undefined, undefined]);
  expect(await sh("spark-1", `cat ${ROOT}/groups/*/settings.json`)).toContain('"minFreeMemoryGib": 1,');
  Object.assign(stack.main, { env: {}, supervision: {} });
  await Promise.all(hosts.map((host) => lab.setAvailableMemory(host, 118)));
});

test("a proxy that hangs is not called serving, and up restarts it", async () => {
  stack.config.models.second = { model: "lab/other", port: 8001, ...SHARE };
  await stack.up();
  await sh("spark-1", "systemctl kill --signal=STOP dgx-spark-front-8000");
  expect(await fails(stack.cli("status"))).toContain("port 8000 gives no answer over IPv4");
  await stack.up();
  expect(await api.chat()).toBe(STAND_IN_ANSWER);
});

test("when one of two models fails in `restart`, the other is restarted and neither is left stopped", async () => {
  const second = new Api("spark-1", 8001, SECOND_KEY);
  const before = await second.incarnation();
  await sh("spark-1", `sed -i 's/"serve"/"no-such-command"/' $(grep -l '"28000"' ${ROOT}/revisions/*/vllm.json)`);
  expect(await fails(stack.cli("restart"))).toContain("main did not reach a good answer");
  expect(Math.min(...(await second.incarnation()))).toBeGreaterThan(Math.max(...before));
  expect(await sh("spark-1", `find ${ROOT}/groups -name stopped`)).toBe("");
  await fails(stack.cli("status"));
  await stack.up();
  await succeeds(stack.cli("status"));
});

test("a record of a later format is refused in a sentence, and destroy needs no record at all", async () => {
  await sh("spark-2", `echo '{"format": 2, "units": 7}' >${ROOT}/records/setup.json`);
  expect(await stack.refusedPreview()).toMatch(/spark-2: a later release wrote its records .*\[newer-records\]/);
  await emptyRecords("{claim,revision,group,front,link,setup}");
  await stack.destroy();
  expect(await Promise.all(hosts.map(leftovers))).toEqual([[], []]);
});
