#!/usr/bin/env node
// Takes the place of Docker's plugin. It makes nothing, and like the real one cannot refresh while a host is down.
const { execFileSync } = require("node:child_process");
const { provider } = require("@pulumi/pulumi");

void provider.main(
  {
    create: async (_, inputs) => ({ id: "made", outs: inputs }),
    async read(id, _, props) {
      execFileSync("ssh", ["-o", "ConnectTimeout=2", "spark-2", "true"], { stdio: "ignore" });
      return { id, props };
    },
  },
  process.argv.slice(2),
);
