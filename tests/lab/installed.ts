// This package as an owner has it: installed from a git URL, outside the checkout.
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { alone, cacheDir, checkoutKey } from "./cache";
import { readIfThere } from "./daemons";
import { sh } from "./shell";
import { checkout } from "./state";

const repository = join(cacheDir, `package-${checkoutKey}.git`);
const folder = join(cacheDir, `installed-${checkoutKey}`);

/** For `git commit`, whatever the machine's own config has. */
export const AS_AUTHOR = ["-c", "user.name=lab", "-c", "user.email=lab@example.invalid", "-c", "commit.gpgsign=false"];

/** Commits the working tree as it is, so that what is not yet committed is tested too. Tests are no part of the package. */
async function snapshot(): Promise<{ tree: string; commit: string }> {
  const git = async (...args: string[]) =>
    (await sh(["git", "--git-dir", repository, "--work-tree", checkout, ...args], { cwd: checkout })).trim();
  await sh(["git", "init", "--bare", "--initial-branch=main", repository]);
  await writeFile(join(repository, "info/exclude"), "/node_modules\n/tests\n/shared\n");
  await git("add", "--all");
  await git(...AS_AUTHOR, "commit", "--allow-empty", "--no-verify", "--message", "The working tree");
  return { tree: await git("rev-parse", "HEAD^{tree}"), commit: await git("rev-parse", "HEAD") };
}

/**
 * A folder whose node_modules has it. The first call needs a registry, and leaves in npm's cache all that a later
 * install needs, also inside the lab.
 */
export function installFromGit(): Promise<string> {
  return alone(`installed-${checkoutKey}`, installUnlessCurrent);
}

async function installUnlessCurrent(): Promise<string> {
  const { tree, commit } = await snapshot();
  const stamp = join(folder, "tree");
  if (readIfThere(stamp) === tree) return folder;
  console.error("lab: installing this package from a git URL (about a minute)");
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder);
  const { devDependencies } = JSON.parse(await readFile(join(checkout, "package.json"), "utf8"));
  const dependencies = {
    "pulumi-dgx-spark": `git+file://${repository}#${commit}`,
    typescript: devDependencies.typescript,
  };
  // npm 12 installs and builds from git only what a project allows.
  const allowScripts = { [`git+file://${repository}`]: true };
  await writeFile(join(folder, "package.json"), JSON.stringify({ private: true, dependencies, allowScripts }));
  await sh(["npm", "install", "--prefer-offline", "--no-audit", "--no-fund"], {
    cwd: folder,
    env: { npm_config_allow_git: "root" },
  });
  await writeFile(stamp, tree);
  return folder;
}
