// The stand-in vLLM as a repository and as a wheel, and the indexes that it is built and installed from.
import { mkdir, readFile, rename, rm, rmdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { cached } from "../cache";
import { cudaLayer } from "../hosts/image/cuda";
import { sh } from "../shell";
import type { Catalog } from "./catalog";
import { requireCompiler } from "./compiler";
import { copySource, fingerprint, listFiles } from "./files";
import { commitTree, createRepo, git, gitEnv } from "./git";
import { madeUpModels } from "./made-up-models";
import { pinnedWheels, rayWheel, runPacker, runTool } from "./wheels";

const KERNELS = ["flashinfer-jit-cache-sm100a", "flashinfer-jit-cache-sm120f"];

const MADE_UP_WHEELS: { index: string; source: string; project: string; version: string; requires?: string[] }[] = [
  { index: "torch", source: "torch", project: "torch", version: "2.14.0+cu130" },
  // A trap: like PyPI's on some platforms, this one has no CUDA.
  { index: "pypi", source: "torch", project: "torch", version: "2.14.0" },
  { index: "pypi", source: "flashinfer", project: "flashinfer-python", version: "0.7.2" },
  { index: "pypi", source: "flashinfer", project: "flashinfer-python", version: "0.7.3" },
  // Precompiled kernels, for 0.7.2 alone.
  ...["flashinfer-jit-cache", ...KERNELS].map((project) => ({
    ...{ index: "flashinfer", source: project.replaceAll("-", "_"), project, version: "0.7.2+cu130" },
    requires: KERNELS.includes(project) ? [] : KERNELS,
  })),
];

export async function standInContent(): Promise<Catalog> {
  const [pinned, ray, madeUp, repo, models] = await Promise.all([
    pinnedWheels("stand-in"),
    rayWheel(),
    madeUpWheels(),
    standInRepo(),
    madeUpModels(),
  ]);
  return {
    indexes: {
      "stand-in/pypi": [pinned, ray, join(madeUp, "pypi"), await prebuiltWheel(repo)],
      "stand-in/torch": [join(madeUp, "torch")],
      "stand-in/flashinfer": [join(madeUp, "flashinfer")],
    },
    repos: { "vllm-stand-in": repo },
    models,
  };
}

/** A PYTHONPATH entry with the made-up CUDA torch, which is all that a setup.py of vLLM needs of torch. */
export async function madeUpTorch(): Promise<string> {
  return join(await madeUpWheels(), "torch/torch-2.14.0+cu130-py3-none-any.whl");
}

function madeUpWheels(): Promise<string> {
  const recipe = [MADE_UP_WHEELS, fingerprint("made-up", "packing/pack_made_up.py", "packing/wheel_writer.py")];
  return cached("made-up-wheels", recipe, "packing the made-up wheels", async (dir) => {
    for (const { index, source, project, version, requires = [] } of MADE_UP_WHEELS) {
      await mkdir(join(dir, index), { recursive: true });
      await runPacker(
        "pack_made_up.py",
        join(__dirname, "made-up", source),
        project,
        version,
        join(dir, index),
        ...requires,
      );
    }
  });
}

function standInRepo(): Promise<string> {
  const recipe = fingerprint("stand-in", "stand-in-content.ts", "git.ts");
  return cached("stand-in-repo", recipe, "committing the stand-in vLLM", async (repo) => {
    const tree = join(repo, "tree");
    await createRepo(repo);

    copySource("stand-in", tree);
    await useOldLayout(tree);
    await commitTree(repo, tree, "Release 0.19.1");
    // One annotated tag and one plain: `git ls-remote` lists them differently.
    await git(repo, ["tag", "--annotate", "--message=Release 0.19.1", "v0.19.1"]);
    await rm(tree, { recursive: true });

    copySource("stand-in", tree);
    await commitTree(repo, tree, "Release 0.33.0");
    await git(repo, ["tag", "v0.33.0"]);
    await rm(tree, { recursive: true });
  });
}

async function useOldLayout(tree: string): Promise<void> {
  await rename(join(tree, "requirements/build/cuda.txt"), join(tree, "requirements/build.txt"));
  await rmdir(join(tree, "requirements/build"));
  for (const file of listFiles(tree).map((path) => join(tree, path))) {
    await writeFile(file, (await readFile(file, "utf8")).replaceAll("_C_stable_libtorch", "_C"));
  }
}

/** Like the official wheel, it has sm_120 and no sm_121. */
function prebuiltWheel(repo: string): Promise<string> {
  return cached("stand-in-wheel", repo, "building the stand-in's wheel", async (dir) => {
    await requireCompiler();
    const tree = join(dir, "tree");
    await sh(["git", "clone", repo, tree], { env: gitEnv });
    await runTool(["python", "setup.py", "bdist_wheel", `--dist-dir=${dir}`, "--py-limited-api=cp38"], {
      cwd: tree,
      env: {
        PYTHONPATH: await madeUpTorch(),
        CUDA_HOME: join(await cudaLayer(), "usr/local/cuda"),
        TORCH_CUDA_ARCH_LIST: "12.0",
        LAB_BUILD_LOG: "/dev/null",
      },
    });
    await rm(tree, { recursive: true });
  });
}
