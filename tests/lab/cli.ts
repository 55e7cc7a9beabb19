// `npm run lab -- COMMAND`
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import * as lab from ".";
import { build } from "./build";
import { bashOnHost } from "./hosts/access";
import { installFromGit } from "./installed";
import { cablingNames } from "./network/cablings";
import { attempt } from "./shell";
import { checkout, readState } from "./state";
import { planRun } from "./suite/plan";
import { prepareFor, runJobs } from "./suite/run";

async function up(options: { hosts: number; cabling?: lab.Cabling }): Promise<void> {
  await build();
  await lab.up(options);
  const { hosts, cabling } = readState();
  console.error(`lab: up, with ${hosts.join(", ")} (cabling: ${cabling}). Try \`npm run lab -- run pulumi up\`.`);
}

/** Ctrl-C reaches the command from the terminal, and it decides when to end. */
async function passOn(command: Promise<lab.Outcome>): Promise<void> {
  process.on("SIGINT", () => {});
  const { code, stderr } = await command;
  process.stderr.write(stderr);
  process.exitCode = code;
}

async function run(argv: string[]): Promise<void> {
  if (argv.length === 0) throw new Error("Name a command, as in `run pulumi up`.");
  await build();
  await passOn(lab.run(argv, { inherit: true }));
}

async function ssh([host, ...words]: string[]): Promise<void> {
  if (!host) throw new Error("Name a host, as in `ssh spark-1 hostname`.");
  const shell = await bashOnHost(host, words.length > 0 ? ["--norc", "-c", words.join(" ")] : ["--login"]);
  await passOn(attempt(shell, { inherit: true }));
}

function labCount(text: string): number {
  if (!/^[1-9]$/.test(text)) throw new InvalidArgumentError("Give a number from 1 to 9.");
  return Number(text);
}

async function test(given: string[], { all, labs }: { all: boolean; labs: number }): Promise<void> {
  const firstOption = given.findIndex((word) => word.startsWith("-"));
  const words = firstOption < 0 ? given : given.slice(0, firstOption);
  const passed = await runJobs(planRun({ all, words }), labs, given.slice(words.length));
  process.exitCode = passed ? 0 : 1;
}

const program = new Command("npm run lab --").description("Real Linux hosts that stand in for DGX Sparks.");
program
  .command("up")
  .description("boot spark-1 … and prepare the stack `lab`, or make a running lab match")
  .option("--hosts <count>", "1 to 4", Number, 2)
  .addOption(new Option("--cabling <name>", "default: direct for two hosts, switch for more").choices(cablingNames))
  .action(up);
program.command("down").description("remove the lab, keeping its cache").action(lab.down);
program
  .command("is-up")
  .description("exit with 0 if the lab is up, and else with 1")
  .action(() => void (process.exitCode = lab.isUp() ? 0 : 1));
program
  .command("test [files...]")
  .description("run the tests that need hosts. Options that follow the files and are not listed here go to jest")
  .option("--all", "every test, where the default is each main promise once", false)
  .option("--labs <count>", "how many labs work at once", labCount, 2)
  .allowUnknownOption()
  .action(test);
program
  .command("prepare")
  .description("fetch and build what `test` needs, and boot nothing")
  .option("--all", "for `test --all`", false)
  .action(({ all }: { all: boolean }) => prepareFor(planRun({ all, words: [] })));
program
  .command("install")
  .description("install this package as an owner would, which the tests of that cannot do from inside the lab")
  .action(async () => console.log(await installFromGit()));

const faults = [
  ["reboot", "reboot a host and wait for SSH", lab.reboot],
  ["power-off", "cut a host's power", lab.powerOff],
  ["power-on", "boot a host and wait for SSH", lab.powerOn],
  ["unplug", "pull a host's QSFP cables", lab.unplug],
  ["plug", "put them back", lab.plug],
] as const;
for (const [name, description, act] of faults) program.command(`${name} <host>`).description(description).action(act);

// Commander only lists these: their arguments are another program's, and pass by it untouched.
const passThrough = new Map(Object.entries({ run, ssh }));
program.command("run <command...>").description("run a command where the hosts can be reached, with `lab` selected");
program.command("ssh <host> [command...]").description("run a command as root on a host, even one with no network");

async function main(): Promise<void> {
  const check = spawnSync(process.execPath, [join(checkout, "scripts/needs-linux-root.mjs")], { stdio: "inherit" });
  if (check.status !== 0) process.exit(1);
  process.umask(0o022); // hosts' users must be able to read what is made here
  const [name = "", ...rest] = process.argv.slice(2);
  await (passThrough.get(name)?.(rest) ?? program.parseAsync());
}

main().catch((error: Error) => {
  console.error(`lab: ${error.message}`);
  process.exitCode = 1;
});
