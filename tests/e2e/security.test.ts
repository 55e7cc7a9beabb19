import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import * as lab from "../lab";
import * as server from "../lab/servers/client";
import { commandLinesInLab } from "../lab/network/namespaces";
import { sh as locally } from "../lab/shell";
import { Api } from "./support/api";
import { expectTextToArriveExactly } from "./support/awkward-text";
import { eventually, forgetWeights, idleHosts, ROOT, sh } from "./support/hosts";
import { openPorts } from "./support/ports";
import { changesIn, Stack, succeeds } from "./support/stack";

const marked = (text: string) => `${text}${randomBytes(8).toString("hex")}`;
const secrets = {
  apiKey: marked(`k"$'\\;{#`),
  notify: marked("http://10.77.0.1:8099/"),
  hfToken: server.hubToken,
  gitToken: server.gitToken,
  sudoPassword: marked("$ '"),
};
const decoy = marked("decoy-");
const OWNERS_RULES = "table inet owners { chain input { type filter hook input priority 0; tcp dport 9 drop; }; }";
let api = new Api("spark-1", 8000, secrets.apiKey);
let hosts: string[];
let stack: Stack;
let commandLines = "";

beforeAll(async () => {
  hosts = await idleHosts(2);
  for (const host of hosts) await lab.requireSudoPassword(host, true);
  for (const host of hosts) await sh(host, "chpasswd", `nvidia:${secrets.sudoPassword}`);
  await sh("spark-1", `nft '${OWNERS_RULES}'; systemd-run --unit=owners-server python3 -m http.server 8090`);
  await forgetWeights(hosts);
  stack = await Stack.serving(hosts, { model: "lab/gated", args: { "chat-template": decoy } });
  Object.assign(stack.config.runtimes.default.source, {
    repo: server.privateStandInRepoUrl,
    env: { AFRESH: marked("") },
  });
  for (const [key, value] of Object.entries(secrets)) await stack.setSecret(key, value);
  await stack.preview(); // which prints every input
  const running = stack.startUp();
  await eventually(
    "`up` ended",
    async () => {
      commandLines += await commandLinesInLab();
      return running.child.exitCode !== null;
    },
    500,
  );
  await succeeds(running.ended);
});

afterAll(async () => {
  await stack.destroy();
  const rules = await sh("spark-1", "nft list ruleset; nft delete table inet owners; systemctl stop owners-server");
  for (const host of hosts) await sh(host, "chpasswd", "nvidia:spark-lab");
  for (const host of hosts) await lab.requireSudoPassword(host, false);
  expect(rules).toContain("tcp dport 9 drop");
});

test("from the management network only SSH, the API and the owner's own server answer", async () => {
  expect(await sh("spark-1", "ss -Hltnp | grep -E '(\\*|0.0.0.0):[0-9]+ ' | grep -cE 'gcs_server|raylet'")).not.toBe(
    "0",
  );
  expect(await openPorts("spark-1")).toEqual([22, 8000, 8090]);
  expect(await openPorts("spark-2")).toEqual([22]);
});

test("a flushed ruleset gets our table back", async () => {
  await sh("spark-2", "nft flush ruleset");
  await eventually("it was back", async () => (await sh("spark-2", "nft list ruleset")).includes("reject"), 10);
  expect(await openPorts("spark-2")).toEqual([22]);
});

test("Ray wants its token even on the link", async () => {
  const { env } = (await api.ranks())[1]!;
  const client = `HOME=/tmp RAY_USAGE_STATS_ENABLED=0 RAY_AUTH_MODE=disabled ${env.PATH!.split(":")[0]}/ray health-check --address ${env.RAY_ADDRESS}`;
  expect(
    (await lab.onHost("spark-2", client.replace("=disabled", `=token RAY_AUTH_TOKEN_PATH=${env.RAY_AUTH_TOKEN_PATH}`)))
      .code,
  ).toBe(0);
  expect((await lab.onHost("spark-2", client)).code).not.toBe(0);
});

test("no route but /health answers without the key", async () => {
  const stranger = new Api("spark-1", 8000, secrets.apiKey.slice(0, -1));
  expect((await stranger.request("/health")).status).toBe(200);
  for (const path of ["/v1/models", "/metrics", "/version", "/health/x", "//metrics", "/health/..%2fmetrics"]) {
    expect([path, (await stranger.request(path)).status]).toEqual([path, 401]);
  }
  expect((await stranger.request("/invocations", { prompt: "Hi" })).status).toBe(401);
  expect((await api.request("/invocations", { prompt: "Hi" })).status).toBe(200);
});

test("the front passes a long prompt, and each token as it comes", async () => {
  expect((await api.json("/tokenize", { prompt: "x".repeat(20e6) })).count).toBe(1);
  const body = { model: "main", prompt: "Hi", max_tokens: 1000, stream: true, lab_token_seconds: 1 };
  const reader = (await api.request("/v1/completions", body)).body!.getReader();
  expect(
    Buffer.from((await reader.read()).value!)
      .toString()
      .match(/^data:/gm)!.length,
  ).toBeLessThan(5);
  await reader.cancel();
});

test("no secret is in a command line, a journal, a file that others can read, Pulumi's output or its state", async () => {
  await stack.preview();
  await succeeds(stack.pulumi("refresh", "--yes"));
  const folders = `/etc/systemd /etc/netplan /run/dgx-spark* /tmp ${ROOT}`;
  const readable = `find ${folders} -type f -readable -size -200k -not -path '*/runtimes/*' -not -path '*/cache/*'`;
  const places: Record<string, string> = {
    commandLines,
    output: stack.transcript,
    state: await locally(["find", "state", "-type", "f", "-exec", "cat", "{}", "+"], { cwd: stack.project.folder }),
  };
  for (const host of hosts) {
    await sh(
      host,
      `echo ${decoy} | systemd-cat; journalctl --sync; echo ${decoy} >${ROOT}/decoy; chmod 644 ${ROOT}/decoy`,
    );
    places[`${host}'s journal`] = await sh(host, "journalctl --all");
    // From root's home, which nobody may enter, find runs no command.
    places[`${host}'s files`] = await sh(
      host,
      `cd /; runuser -u nobody -- ${readable} -exec cat {} + 2>/dev/null; true`,
    );
    await sh(host, `rm ${ROOT}/decoy`);
  }
  expect(commandLines).toContain("hf download");
  // The decoy is no secret and is in every place, so a search that misses it has looked at nothing.
  const forms = [...Object.values(secrets), decoy].map((text) => text.slice(-16));
  for (const [place, text] of Object.entries(places)) {
    expect([place, forms.filter((form) => text.includes(form))]).toEqual([place, [decoy.slice(-16)]]);
  }
});

test("a new key and TLS are taken up with no restart", async () => {
  const before = await api.incarnation();
  await stack.setSecret("apiKey", "second-key");
  expect(changesIn(await stack.up())).toEqual(["Model main updated"]);
  await eventually("the old key was refused", async () => (await api.request("/v1/models")).status === 401, 10);
  api = new Api("spark-1", 8000, "second-key");
  expect(await api.incarnation()).toEqual(before);

  const subject = ["-subj", "/CN=spark-1", "-addext", "subjectAltName=IP:10.77.0.11"];
  await locally(
    ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "key", "-out", "crt", ...subject],
    { cwd: stack.project.folder },
  );
  const [key, ca] = ["key", "crt"].map((name) => readFileSync(join(stack.project.folder, name), "utf8"));
  await stack.setSecret("tlsKey", key);
  await stack.setSecret("tlsCertificate", ca);
  await stack.up();
  const url = `${(await stack.outputs()).endpoint}/models`;
  const status = await new Promise((resolve, reject) => {
    request(url, { ca, headers: { Authorization: "Bearer second-key" } }, (response) =>
      resolve(response.resume().statusCode),
    )
      .on("error", reject)
      .end();
  });
  expect(status).toBe(200);
  await stack.setSecret("tlsKey", undefined);
  await stack.setSecret("tlsCertificate", undefined);
  await stack.up();
  expect(await api.incarnation()).toEqual(before);
});

test("while the model loads the front answers 503 with Retry-After, and the native executor opens no port either", async () => {
  Object.assign(stack.main, { executor: "native", env: { LAB_VLLM_START_SECONDS: 3 } });
  const running = stack.startUp();
  await eventually("it said when to retry", async () => {
    const response = await api.request("/v1/models");
    return response.status === 503 && response.headers.has("Retry-After");
  });
  await succeeds(running.ended);
  expect(await openPorts("spark-1")).toEqual([22, 8000, 8090]);
});

test("owners' text reaches vLLM exactly, through ssh and systemd", async () => {
  stack.main.executor = "native"; // so that every rank has a command line
  await expectTextToArriveExactly(stack, api);
});
