// Runtimes from images, under real Docker and from a real registry.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as lab from "../lab";
import * as server from "../lab/servers/client";
import { Api, STAND_IN_ANSWER } from "./support/api";
import { expectTextToArriveExactly } from "./support/awkward-text";
import { eventually, freshHosts, leftovers, sh } from "./support/hosts";
import { openPorts } from "./support/ports";
import { changesIn, Stack } from "./support/stack";

const api = new Api();
// Docker wants TLS of any registry that is not on its own host.
const PRIVATE_IMAGE = "127.0.0.1:5000/team/vllm:latest";
let hosts: string[];
let stack: Stack;

const containerOn = async (host: string) =>
  JSON.parse(await sh(host, "docker inspect $(docker ps -q --filter name=vllm)"))[0];

async function startRegistry(): Promise<void> {
  const config = {
    version: 0.1,
    storage: { filesystem: { rootdirectory: "/var/tmp/lab-registry" } },
    http: { addr: "127.0.0.1:5000" },
    auth: { htpasswd: { realm: "lab", path: "/etc/htpasswd" } },
  };
  await sh("spark-1", "cat >/etc/registry.yaml", JSON.stringify(config));
  await sh(
    "spark-1",
    `perl -e 'print "team:", crypt("registry-secret", q($2y$05$abcdefghijklmnopqrstuu))' >/etc/htpasswd`,
  );
  await sh(
    "spark-1",
    "systemd-run --unit=registry -E OTEL_TRACES_EXPORTER=none docker-registry serve /etc/registry.yaml",
  );
  await eventually("the registry took a login", () =>
    sh("spark-1", "docker login -u team --password-stdin 127.0.0.1:5000", "registry-secret"),
  );
}

beforeAll(async () => {
  hosts = await freshHosts(2);
  await sh(
    "spark-1",
    "apt-get update && apt-get install --yes python3-venv docker-registry && systemctl disable --now docker-registry",
  );
  await sh(
    "spark-1",
    `bash -s vllm-node ${server.standInPypiUrl} ${server.standInTorchUrl}`,
    readFileSync(join(__dirname, "support/make-image.sh"), "utf8"),
  );
  stack = await Stack.serving(hosts);
  stack.project.write(
    "mod/run.sh",
    'echo \'MARKER = "modded"\' >"$(python3 -c "import vllm.marker as m; print(m.__file__)")"\n',
  );
  stack.config.runtimes.default = { image: "vllm-node", mods: ["mod"] };
});

test("an image that one host has gets Ray and a mod, is streamed to the other, and serves under Ray", async () => {
  const original = await sh("spark-1", "docker images --quiet vllm-node");
  await stack.up();
  expect(await api.chat()).toBe(STAND_IN_ANSWER);
  const ranks = await api.ranks();
  expect(ranks).toMatchObject(
    hosts.map((hostname) => ({ hostname, marker: "modded", env: { PREPARED: "by-the-entrypoint" } })),
  );
  expect(ranks.map(({ uid }) => uid)).not.toContain(0);
  expect(await sh("spark-1", "docker images --quiet vllm-node")).toBe(original);
  expect(await Promise.all(hosts.map(openPorts))).toEqual([[22, 8000], [22]]);
  await stack.isSettled();
});

test("its containers have the host's network, the GPU, RDMA and locked memory, no privileges, and vLLM as main process", async () => {
  const { HostConfig, State } = await containerOn("spark-1");
  expect(HostConfig).toMatchObject({ NetworkMode: "host", Privileged: false, RestartPolicy: { Name: "no" } });
  expect(HostConfig.DeviceRequests).toMatchObject([{ Count: -1, Capabilities: [["gpu"]] }]);
  expect(HostConfig.Devices).toMatchObject(
    ["/dev/nvidia-uvm", "/dev/nvidia-uvm-tools", "/dev/infiniband"].map((PathOnHost) => ({ PathOnHost })),
  );
  expect(HostConfig.Ulimits).toContainEqual({ Name: "memlock", Soft: -1, Hard: -1 });
  expect(await sh("spark-1", `ps -o args= ${State.Pid}`)).toContain("bin/vllm serve");
});

test("`exec` runs in a container of its own, with the rank's user and environment", async () => {
  // The image has bash, but no coreutils.
  const script = "read -r line; echo $line; ray status; echo /.docker*; echo $UID; exit 3";
  const command = `dgx-spark exec --host spark-2 -- bash -c '${script}' <<<given`;
  const { code, text } = await stack.shell(command);
  expect(text).toMatch(new RegExp(`^given\\n[^]*2.0 GPU[^]*/.dockerenv\\n${(await api.ranks())[1]!.uid}\\n$`));
  expect(code).toBe(3);
});

test("it heals after a dead Ray node in a container", async () => {
  const before = await api.incarnation();
  await sh("spark-2", "pkill -9 --exact raylet");
  await api.restartsAfter(before);
});

test("under the native executor, owners' text reaches vLLM exactly through Docker too", async () => {
  stack.main.executor = "native";
  await expectTextToArriveExactly(stack, api);
});

test("it heals after a power cut, which leaves Docker with dead containers", async () => {
  const before = await api.incarnation();
  await lab.powerOff("spark-2");
  await lab.powerOn("spark-2");
  await api.restartsAfter(before);
});

test("an image that launches in its own way gets flags alone, its rank, its volumes and its privileges", async () => {
  Object.assign(stack.config.runtimes.default, {
    entrypoint: "/launch",
    volumes: ["/srv:/data:ro"],
    privileged: true,
    runAsRoot: true,
    env: { NODE_RANK: "{rank}", HEAD: "{headAddress}" },
  });
  expect(changesIn(await stack.up())).toEqual(["Model main updated"]);
  expect(await api.ranks()).toMatchObject(
    [0, 1].map((rank) => ({ uid: 0, env: { LAUNCHED: `${rank} --model`, HEAD: "192.168.177.11" } })),
  );
  expect((await containerOn("spark-2")).HostConfig).toMatchObject({
    Privileged: true,
    Binds: expect.arrayContaining(["/srv:/data:ro"]),
  });
});

test("a private image is pulled once with its login, pinned by digest, and a failed start on it goes back", async () => {
  await startRegistry();
  const pushed = "docker push $0 && docker rmi $0";
  await sh(
    "spark-1",
    `docker commit --change 'ENV FROM=registry' $(docker create vllm-node x) ${PRIVATE_IMAGE} && bash -c '${pushed}' ${PRIVATE_IMAGE}`,
  );
  stack.config.runtimes.default = { image: PRIVATE_IMAGE };
  expect(await stack.refusedPreview()).toMatch(/its registry does not give it.*registryUser/);

  stack.config.runtimes.default.registryUser = "team";
  await stack.setSecret("registryPassword", "registry-secret");
  stack.main.env = { LAB_VLLM_FAIL: "crash:1" };
  expect(await stack.failedUp()).toMatch(/spark-2 \(rank 1\)[^]*is serving again/);
  stack.main.env = {};
  await stack.up();
  expect((await api.ranks()).map(({ env }) => env.FROM)).toEqual(["registry", "registry"]);
  await sh("spark-1", `docker tag vllm-node ${PRIVATE_IMAGE} && bash -c '${pushed}' ${PRIVATE_IMAGE}`);
  await stack.isSettled();
});

test("a removed image is named in the preview, and comes back from the other host", async () => {
  await sh("spark-1", "systemctl stop registry");
  await sh("spark-2", `docker rmi --force ${(await containerOn("spark-2")).Config.Image}`);
  expect(await stack.preview()).toMatch(/changed or missing: the image dgx-spark\/runtime:/);
  expect(changesIn(await stack.up())).toEqual(["Runtime default updated"]);
  await stack.isSettled();
});

test("`destroy` leaves no container of ours", async () => {
  await stack.destroy();
  for (const host of hosts) {
    expect(await leftovers(host)).toEqual([]);
    expect(await sh(host, "docker ps --all --quiet --filter name=dgx-spark")).toBe("");
  }
});
