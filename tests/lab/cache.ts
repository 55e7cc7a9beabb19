import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";

export const cacheDir = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "pulumi-dgx-spark");

/** Tells this checkout's things from those of others that share the cache. */
export const checkoutKey = createHash("sha256").update(__dirname).digest("hex").slice(0, 12);

/**
 * The folder that `make` filled for this recipe, now or on an earlier run.
 * `make` works in the final path, since some things cannot be moved; a marker beside it says that it finished.
 */
export async function cached(
  name: string,
  recipe: unknown,
  announcement: string,
  make: (dir: string) => Promise<void>,
): Promise<string> {
  const key = createHash("sha256")
    .update(JSON.stringify([recipe]))
    .digest("hex")
    .slice(0, 12);
  const dir = join(cacheDir, `${name}-${key}`);
  const marker = `${dir}.complete`;
  const isComplete = () => existsSync(marker) && existsSync(dir);
  if (isComplete()) return dir;

  return alone(`${name}-${key}`, async () => {
    if (isComplete()) return dir;
    console.error(`lab: ${announcement}`);
    const started = Date.now();
    await rm(marker, { force: true });
    await rm(dir, { recursive: true, force: true });
    await mkdir(dir);
    await make(dir);
    await writeFile(marker, "");
    console.error(`lab: ${name} took ${Math.round((Date.now() - started) / 1000)} s and is kept in ${dir}`);
    return dir;
  });
}

/** Waits until no other process that shares the cache is at work on `name`. */
export async function alone<T>(name: string, work: () => Promise<T>): Promise<T> {
  await mkdir(cacheDir, { recursive: true });
  const unlock = await lock(join(cacheDir, `${name}.lock`));
  try {
    return await work();
  } finally {
    unlock();
  }
}

/** `cat` holds the lock while its stdin is open, so a killed run leaves none behind. */
function lock(path: string): Promise<() => void> {
  const holder = spawn("flock", [path, "cat"], { stdio: ["pipe", "pipe", "inherit"] });
  return new Promise((resolve, reject) => {
    holder.on("error", reject).on("exit", () => reject(new Error(`Could not lock ${path}`)));
    holder.stdout.once("data", () => resolve(() => holder.stdin.end()));
    holder.stdin.on("error", reject).write("\n");
  });
}
