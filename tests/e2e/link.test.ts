import * as lab from "../lab";
import { Api, STAND_IN_ANSWER } from "./support/api";
import { eventually, idleHosts, leftovers, phaseOn, sh } from "./support/hosts";
import { changesIn, Stack } from "./support/stack";

const api = new Api();
const TWINS: Record<string, string[]> = {
  "spark-1": ["enp1s0f1np1", "enP2p1s0f1np1"],
  "spark-2": ["enp1s0f0np0", "enP2p1s0f0np0"],
};
const OWNERS_FILE = "/etc/netplan/40-cx7.yaml";
let stack: Stack;

const addressesOf = (host: string) =>
  sh(host, "ip -brief -4 address | grep '^en.*np[01]' | grep -o '[0-9.]*/[0-9]*' | sort | xargs");

async function serve(count: number, cabling: lab.Cabling, model: object = {}): Promise<void> {
  stack = await Stack.serving(await idleHosts(count, cabling), { executor: "native", ...model });
}

describe("a link of ours", () => {
  beforeAll(() => serve(2, "direct"));
  afterAll(() => stack.destroy());

  test("avoids a subnet that a host uses, and never disturbs the management link", async () => {
    await sh("spark-2", "ip route add 192.168.177.0/25 dev enP7s7");
    await sh(
      "spark-1",
      "systemd-run --unit=watch -p StandardOutput=truncate:/tmp/changes ip monitor address dev enP7s7",
    );
    await stack.up();
    await sh("spark-2", "ip route del 192.168.177.0/25");
    expect(await addressesOf("spark-1")).toBe("192.168.178.11/24 192.168.179.11/24");
    expect(await sh("spark-1", "systemctl stop watch; grep Deleted /tmp/changes || true")).toBe("");
  });

  test("that was changed by hand is named by host and field, and mended with no restart", async () => {
    const before = await api.incarnation();
    await sh("spark-2", "ip link set enP2p1s0f0np0 mtu 1500; ip address flush enP2p1s0f0np0");
    await sh("spark-1", "echo '# mine' >>/etc/netplan/95-dgx-spark.yaml");
    const preview = await stack.preview();
    expect(preview).toMatch(/enP2p1s0f0np0: \{\s+~ address: "none" => "192.168.179.12\/24"\s+~ mtu +: 1500 => 9000/);
    expect(preview).toContain("changed or missing: /etc/netplan/95-dgx-spark.yaml");
    expect(changesIn(await stack.up())).toEqual(["Link link updated"]);
    await stack.isSettled();
    expect(await api.incarnation()).toEqual(before);
  });

  test("keeps its old addresses until no model uses them, so a failed move can go back", async () => {
    stack.config.link = { subnets: ["10.9.1.0/24", "10.9.2.0/24"] };
    stack.main.env = { LAB_VLLM_FAIL: "crash" };
    expect(await stack.failedUp()).toContain("is serving again");
    expect((await api.ranks())[0]?.env.VLLM_HOST_IP).toBe("192.168.178.11");
    stack.main.env = {};
    await stack.up();
    await stack.isSettled();
    expect(await addressesOf("spark-2")).toBe("10.9.1.12/24 10.9.2.12/24");
    expect((await api.ranks()).map(({ env }) => env.VLLM_HOST_IP)).toEqual(["10.9.1.11", "10.9.1.12"]);
    expect(await api.chat()).toBe(STAND_IN_ANSWER);
  });

  test("whose change cuts us off undoes itself", async () => {
    // Once the new address is there, SSH gets no answer. No ping passes until then, or `up` could outrun the loop.
    const sets = "set cut { type ipv4_addr; }; set open { type ipv4_addr; };";
    const rules = "ip saddr @cut drop; ip saddr 10.9.3.11 ip saddr != @open drop;";
    const trap = `table inet trap { ${sets} chain in { type filter hook input priority 0; ${rules} }; }`;
    const cut = "nft add element inet trap cut {10.77.0.1}; nft add element inet trap open {10.9.3.11}";
    // By the file, since the address may come and go while netplan applies it.
    const lift = "grep -q 10.9.3 /etc/netplan/95-dgx-spark.yaml || nft flush set inet trap cut";
    const follow = `while :; do if ip address | grep -q 10.9.3; then ${cut}; else ${lift}; fi; sleep 0.02; done`;
    await sh("spark-2", `nft '${trap}'; systemd-run --unit=trap bash -c '${follow}'`);
    const { link } = stack.config;
    stack.config.link = { subnets: ["10.9.3.0/24", "10.9.4.0/24"] };
    expect(await stack.failedUp()).toContain("undoes itself within 60 s");
    stack.config.link = link;
    await eventually(
      "the timer had undone it",
      async () => (await addressesOf("spark-2")) === "10.9.1.12/24 10.9.2.12/24",
    );
    await sh("spark-2", "systemctl stop trap; nft delete table inet trap");
    expect(await addressesOf("spark-1")).toBe("10.9.1.11/24 10.9.2.11/24");
    await eventually("the model answered", () => api.chat());
    await stack.isSettled();
  });

  test("takes in a second cable", async () => {
    await lab.recable("two-cables");
    expect(await stack.refusedPreview()).toContain("The link needs 4 free subnets");
    delete stack.config.link;
    await stack.up();
    expect((await addressesOf("spark-1")).split(" ")).toHaveLength(4);
    // The ranks stay on one cable's two rails, since a second cable shares their PCIe links.
    expect((await api.ranks()).map(({ env }) => env.NCCL_IB_HCA?.split(",").length)).toEqual([2, 2]);
    expect(await api.chat()).toBe(STAND_IN_ANSWER);
    await stack.isSettled();
  });
});

test("an owner's link is used as it is, extended to a new host, and left byte for byte", async () => {
  await serve(3, "switch", { hosts: ["spark-1", "spark-3"] });
  for (const [index, [host, twins]] of Object.entries(TWINS).entries()) {
    const devices = twins.map(
      (name, twin) => `    ${name}:\n      addresses: [192.168.${100 + twin}.${10 + index}/24]\n      dhcp4: no\n`,
    );
    await sh(
      host,
      `umask 077; cat >${OWNERS_FILE}; netplan apply`,
      `network:\n  version: 2\n  ethernets:\n${devices.join("")}`,
    );
    await eventually("the owner's link was up", async () => (await addressesOf(host)).split(" ").length === 2);
  }
  const files = () =>
    Promise.all(Object.keys(TWINS).map((host) => sh(host, "cd /etc/netplan; stat -c '%n %y' *; sha256sum *")));
  const before = await files();
  await sh("spark-2", "ip link set enP2p1s0f0np0 mtu 1400");
  expect(await stack.refusedPreview()).toMatch(/MTUs differ: .*spark-2 enP2p1s0f0np0 has 1400/);
  await sh("spark-2", "ip link set enP2p1s0f0np0 mtu 1500");

  await stack.up();
  expect((await api.ranks()).map(({ env }) => env.VLLM_HOST_IP)).toEqual(["192.168.100.10", "192.168.100.12"]);
  await stack.isSettled();
  expect(await files()).toEqual(before);
  await stack.destroy();
  expect(await files()).toEqual(before);
  expect(await addressesOf("spark-1")).toBe("192.168.100.10/24 192.168.101.10/24");
  for (const host of Object.keys(TWINS)) await sh(host, `rm ${OWNERS_FILE}; netplan generate; nmcli connection reload`);
});

test("three hosts in a ring get a subnet for each rail, and NCCL's settings for a ring", async () => {
  await serve(3, "ring", { pipelineParallel: 3 });
  stack.config.link = { topology: "switch" };
  expect(await stack.refusedPreview()).toContain("link.topology says switch, and the cabling is ring");
  stack.config.link = { topology: "ring" };
  await stack.up();
  const hosts = ["spark-1", "spark-2", "spark-3"];
  const addresses = (await Promise.all(hosts.map(addressesOf))).join(" ").split(" ");
  expect(new Set(addresses).size).toBe(12);
  expect(new Set(addresses.map((address) => address.replace(/\d+\/24/, ""))).size).toBe(6);
  const ranks = await api.ranks();
  for (const { env, hostname } of ranks) {
    expect(env).toMatchObject({ NCCL_IB_SUBNET_AWARE_ROUTING: "1", NCCL_IB_MERGE_NICS: "0" });
    expect(env.NCCL_IB_HCA?.split(",")).toHaveLength(4);
    for (const peer of ranks) await sh(hostname, `ping -c1 -W2 -I ${env.VLLM_HOST_IP} ${peer.env.VLLM_HOST_IP}`);
  }
  await stack.isSettled();

  await lab.unplug("spark-3");
  expect(await stack.refusedPreview()).toMatch(
    /spark-1: enp1s0f0np0 reaches spark-2 enp1s0f1np1; enp1s0f1np1 has no cable/,
  );
  await eventually("the head waited", async () => (await phaseOn("spark-1")) === "waiting for a host");
  await lab.plug("spark-3");
  await api.restartsAfter(ranks.map(({ startedAt }) => startedAt));
  await stack.destroy();
  expect(await Promise.all(hosts.map(leftovers))).toEqual([[], [], []]);
});
