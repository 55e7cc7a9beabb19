// The real provider on two hosts in memory, of which one is cut off by its new addresses.
import "./simulation/mocks";
import { NETPLAN_FILE } from "../../contracts/paths";
import { Unreachable } from "../../ssh/login-faults";
import type { Loose } from "./simulation/host";
import { Stack } from "./simulation/stack";
import { World } from "./simulation/world";

class CutAfterPings extends World {
  private hasPinged = false;

  override call(name: string, call: string, args: Loose): unknown {
    const isPing = call === "run" && args.argv[0] === "ping";
    if (name === "b" && this.hasPinged && !isPing && this.host("b").files.has(NETPLAN_FILE)) {
      // Its timer has undone the change by the time that it can be reached again.
      this.host("b").undoNetwork();
      throw new Unreachable("b: the connection was lost.");
    }
    this.hasPinged ||= isPing;
    return super.call(name, call, args);
  }
}

test("a cut that comes as the pings pass is told with its likely cause, and no host keeps the change", async () => {
  const stack = new Stack(new CutAfterPings());
  await expect(stack.up({ models: { main: {} } })).rejects.toThrow(/undoes itself within 60 s.*management address/);
  expect(stack.world.hosts.map(({ files }) => files.has(NETPLAN_FILE))).toEqual([false, false]);
});
