// Getting in, and being told why not.
import { mkdtempSync, readFileSync, watch } from "node:fs";
import { join } from "node:path";
import * as lab from "../lab";
import { sh as locally } from "../lab/shell";
import { hostKey, identityFile } from "../lab/ssh";
import { Api } from "./support/api";
import { idleHosts, leftovers, sh } from "./support/hosts";
import { changesIn, Project, Stack } from "./support/stack";

let hosts: string[];
let stack: Stack;

const logins = () => sh("spark-1", "journalctl --quiet --unit ssh | grep --count Accepted || true");

beforeAll(async () => {
  hosts = await idleHosts(2);
  stack = await Stack.serving(hosts, { executor: "native" });
});

test("bad config is refused before any host is touched, with every fault at once", async () => {
  const good = stack.config;
  const main = { model: "lab/tiny", tensorParalel: 2, args: { port: 1 } };
  stack.config = { ...good, hosts: [...good.hosts, good.hosts[0]], models: { main }, lnk: {} };
  const before = await logins();
  const text = await stack.failedUp();
  stack.config = good;
  expect(text).toContain("lnk is not a known key. Did you mean link?");
  expect(text).toContain("hosts[2] repeats 10.77.0.11");
  expect(text).toContain("models.main.tensorParalel is not a known key. Did you mean tensorParallel?");
  expect(text).toContain("models.main.args.port is set for you");
  expect(await logins()).toBe(before);
});

test("a refused key and a changed host key each get their own message, in one run", async () => {
  const good = stack.config.hosts;
  stack.config.hosts = [
    { ...good[0], user: "nobody" },
    { ...good[1], hostKey: hostKey("spark-3") },
  ];
  const text = await stack.refusedPreview();
  stack.config.hosts = good;
  expect(text).toMatch(/spark-1: 10.77.0.11 refused our SSH key.*ssh-copy-id nobody@10.77.0.11/);
  expect(text).toMatch(/spark-2: the host key of 10.77.0.12 has changed/);
});

test("a missing and a wrong sudo password each get their own message", async () => {
  await lab.requireSudoPassword("spark-2", true);
  expect(await stack.refusedPreview()).toContain("spark-2: sudo needs a password, and none is set");
  await stack.setSecret("sudoPassword", "guess");
  expect(await stack.refusedPreview()).toContain("spark-2: sudo refused the password");
  await lab.requireSudoPassword("spark-2", false);
});

test("the survey's faults come together, and under --skip-preview still before any change", async () => {
  await sh(
    "spark-1",
    "systemd-run --unit=owners-server python3 -m http.server 8000; until ss -Hltn | grep -q :8000; do sleep .1; done",
  );
  const good = structuredClone(stack.config);
  stack.config.runtimes.typo = { source: { ...good.runtimes.default.source, ref: "v0.33" } };
  stack.config.models.second = { model: "lab/gated", port: 8001, enabled: false };
  const text = await stack.failedUp();
  stack.config = good;
  await sh("spark-1", "systemctl stop owners-server");
  expect(text).toContain("has no tag or branch v0.33. Did you mean v0.33.0?");
  expect(text).toContain("lab/gated is gated");
  expect(text).toMatch(/spark-1: port 8000, which main needs, is held by python3/);
  expect(await leftovers("spark-1")).toEqual([]);
});

describe("a serving stack", () => {
  const api = new Api();
  let before: number[];

  beforeAll(async () => {
    await stack.up();
    before = await api.incarnation();
  });

  test("restarts nothing for hosts given by their ssh aliases, and then by other names and a key from the config", async () => {
    stack.config.hosts = ["nvidia@spark-1", "spark-2"];
    expect(changesIn(await stack.up())).toEqual([]);
    expect((await stack.outputs()).endpoint).toBe("http://10.77.0.11:8000/v1");
    await stack.setSecret("sshPrivateKey", readFileSync(identityFile, "utf8").replaceAll("\n", "\r\n"));
    stack.config.hosts = lab
      .labConfig(hosts)
      .hosts.map(({ identityFile, ...host }, index) => ({ ...host, name: `node${index}` }));
    stack.main.hosts = ["node0", "node1"];
    // A folder of its own, since runs in another lab keep their keys in /tmp.
    const temporary = mkdtempSync(join(stack.project.folder, "tmp-"));
    const made: string[] = [];
    const watcher = watch(temporary, (_, name) => made.push(String(name)));
    stack.env.TMPDIR = temporary;
    await stack.up().finally(() => watcher.close());
    await stack.isSettled();
    expect(await api.incarnation()).toEqual(before);
    expect(made).toContainEqual(expect.stringMatching(/^dgx-spark-/));
    expect(await locally(["find", temporary, "-name", "identity"])).toBe("");
  });

  test("with a host at a new address names it as unreachable, and takes the new one without a restart", async () => {
    // A failed change of weights leaves a Delete pending, which must find the host at its new address too.
    const good = stack.main;
    stack.config.models.main = { ...good, model: "lab/other", env: { LAB_VLLM_FAIL: "crash" } };
    await stack.failedUp();
    stack.config.models.main = good;
    before = await api.incarnation();
    await lab.moveHost("spark-2", "10.77.0.99");
    expect(await stack.refusedPreview()).toMatch(/node1: cannot be reached at 10.77.0.12/);
    stack.config.hosts[1].address = "10.77.0.99";
    expect(changesIn(await stack.up()).filter((change) => !change.startsWith("Weights"))).toEqual([]);
    await stack.isSettled();
    expect(await api.incarnation()).toEqual(before);
  });

  test("whose state is lost is taken over and not restarted, and the old state can then delete nothing", async () => {
    const old = stack;
    stack = await Stack.serving(hosts, {}, new Project());
    stack.config = old.config;
    expect(await stack.up()).toMatch(
      /Taking this over from a run that this state does not know of, last applied by root@/,
    );
    await old.destroy();
    await stack.isSettled();
    expect(await api.incarnation()).toEqual(before);
  });

  test("goes on without a host that is dead for good, and lets it be removed unvisited", async () => {
    await lab.powerOff("spark-2");
    stack.config.hosts[1].offline = true;
    expect(await stack.refusedPreview()).toContain("needs node1, which is offline");
    stack.main.hosts = ["node0"];
    await stack.up();
    expect(await api.ranks()).toHaveLength(1);
    stack.config.hosts.pop();
    await stack.destroy();
    expect(await leftovers("spark-1")).toEqual([]);
  });
});
