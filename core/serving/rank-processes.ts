import type { GroupContent, GroupSettings } from "../inputs";
import { mapValues } from "../keys";
import * as layout from "../layout";
import { type Meeting, rayArguments, serveArguments, weightsFolder } from "./command-lines";
import { COMPILE_RULE } from "./compilers";
import { type ContainerHost, dockerRun, imageTag, launcherOf, wrapped } from "./container";
import { type Environment, LONE_ADDRESS, networkEnvironment, PER_RANK_VARIABLES } from "./environment";
import { homeOf, rayEnvironment, runtimeEnvironment } from "./environment";
import { sliceOf } from "./firewall";
import { memoryShare, ranksOf, revisionId, weightTreesOf } from "./group";
import { meetingPort } from "./ports";

/** All that goes into a revision's files beside its content. */
export interface Staging {
  stack: string;
  agent: string;
  ports: number;
  /** With which the supervisors know each other. */
  secret: string;
  settings: GroupSettings;
  /** For an image. */
  containerHost?: ContainerHost;
  /** The model's own files in base64, by name. */
  files?: Record<string, string>;
}

export type Role = "ray" | "ray-nodes" | "vllm";
type Commands = Partial<Record<Role, string[]>>;

interface Step {
  role: Role;
  ranks: number[];
  /** The next step waits until this port on the head is open. */
  port?: number;
}

/** What starts where, in order. Under Ray, vLLM runs on the head alone, and only once every node is there. */
export function stepsOf(content: GroupContent, meeting: Meeting): Step[] {
  const workers = ranksOf(content).flatMap(({ rank }) => (rank > 0 ? [rank] : []));
  const before: Step[] = content.ray
    ? [
        { role: "ray", ranks: [0], port: meeting.port },
        { role: "ray", ranks: workers },
        { role: "ray-nodes", ranks: [0] },
      ]
    : [{ role: "vllm", ranks: workers }];
  return content.model ? [...before, { role: "vllm", ranks: [0] }] : before;
}

/** What runs for one revision on one of its hosts: each command line, its environment and its folders. */
export class RankProcesses {
  readonly id: string;
  readonly folder: string;
  protected readonly addresses: string[];
  protected readonly meeting: Meeting;
  protected readonly home: string;
  protected readonly scratch: string;
  protected readonly sharedMemory: string;

  constructor(
    protected readonly content: GroupContent,
    protected readonly rank: number,
    protected readonly staging: Staging,
  ) {
    this.id = revisionId(staging.stack, content);
    this.folder = layout.revisionFolder(this.id);
    this.addresses = ranksOf(content).map(({ network }) => network?.address ?? LONE_ADDRESS);
    this.meeting = { address: this.addresses[0] ?? "", port: content.ray?.port ?? meetingPort(staging.ports) };
    this.home = homeOf(content.runtime, content.container);
    // Short, because Ray's socket paths under it must fit in 107 bytes.
    this.scratch = `${layout.ROOT}/tmp/${this.id}`;
    this.sharedMemory = `/dev/shm/dgx-spark-${this.id}`;
  }

  protected get network(): ReturnType<typeof ranksOf>[number]["network"] {
    return ranksOf(this.content)[this.rank]?.network;
  }

  /** Ray's workers inherit their node's environment, so Ray and vLLM get the same one. */
  environment(): Environment {
    const { runtime, device, container, ray, model, env } = this.content;
    const values = {
      rank: String(this.rank),
      headAddress: this.meeting.address,
      weights: weightsFolder(model?.weights),
    };
    return {
      ...runtimeEnvironment(runtime, device, container),
      TMPDIR: this.scratch,
      ...networkEnvironment(this.network, this.meeting.address),
      ...(ray && rayEnvironment(`${this.meeting.address}:${this.meeting.port}`, `${this.scratch}/ray-token`)),
      ...(model?.vocabulary && { TIKTOKEN_ENCODINGS_BASE: weightsFolder(model.vocabulary) }),
      ...mapValues(env, (value) =>
        value.replace(/\{(rank|headAddress|weights)\}/g, (_, name: keyof typeof values) => values[name]),
      ),
    };
  }

  commands(): Commands {
    const { ray, model } = this.content;
    const address = this.addresses[this.rank] ?? "";
    const awaitNodes = `${layout.agentFolder(this.staging.agent)}/await_ray_nodes.py`;
    const all: Commands = {
      ray: ray && ["ray", ...rayArguments(ray, this.rank, address, this.meeting, this.scratch)],
      "ray-nodes": ["python3", "-P", awaitNodes, ...this.addresses],
      vllm: model && ["vllm", ...serveArguments(model, this.rank, this.meeting, `${this.folder}/files`)],
    };
    const steps = stepsOf(this.content, this.meeting).filter((step) => step.ranks.includes(this.rank));
    return Object.fromEntries(steps.map(({ role }) => [role, this.inRuntime(role, all[role] ?? [])]));
  }

  /** What the agent's launcher reads, for one of the commands. */
  protected launchOf(argv: string[]): object {
    const { container, env } = this.content;
    const homeFiles = Object.values(this.homeFiles()).map(({ at, text }) => [`${this.home}/${at}`, text] as const);
    return {
      argv,
      // Docker's client is root, and must not read the container's environment.
      env: container ? {} : this.environment(),
      files: Object.fromEntries(homeFiles),
      compile: "MAX_JOBS" in env ? undefined : { ...COMPILE_RULE, share: memoryShare(this.content) },
    };
  }

  private inRuntime(role: Role, command: string[]): string[] {
    const { runtime, device, container: settings } = this.content;
    const host = this.staging.containerHost;
    const [program, ...words] = command;
    if (!settings || !host) return [`${layout.treeFolder(layout.runtimeTree(runtime))}/bin/${program}`, ...words];
    const readOnly = [
      ...weightTreesOf(this.content).map(layout.treeFolder),
      this.folder,
      layout.agentFolder(this.staging.agent),
    ];
    const volumes = [
      ...[this.home, this.scratch].map((path) => `${path}:${path}`),
      `${this.sharedMemory}:/dev/shm`,
      ...[...readOnly.map((path) => `${path}:${path}`), ...this.homeBinds()].map((bind) => `${bind}:ro`),
    ];
    const options = [
      `--name=${this.containerName(role)}`,
      `--cidfile=${this.containerIdFile(role)}`,
      `--cgroup-parent=${sliceOf(this.id)}`,
      ...(this.network ? ["--device=/dev/infiniband"] : []),
    ];
    const launcher = role === "vllm" && launcherOf(settings, host);
    const inside = launcher ? [...launcher, "--model", ...words.slice(1)] : wrapped(command, settings, host);
    const container = { image: imageTag(runtime), device, settings, host, env: this.environment(), volumes, options };
    return dockerRun(container, inside);
  }

  protected containerName(role: string): string {
    return `dgx-spark-${this.content.name}-${this.id}-${role}`;
  }

  protected containerIdFile(role: string): string {
    return `${layout.RUN}/${this.id}/${role}.container`;
  }

  /** What it leaves on the host, beside its units. */
  paths(): string[] {
    return [this.folder, this.scratch, this.sharedMemory, `${layout.RUN}/${this.id}`];
  }

  /** Files that Ray and vLLM look for in the home folder, by their name in the revision's. */
  protected homeFiles(): Record<string, { at: string; text: string }> {
    if (!this.content.ray) return {};
    return {
      // Its presence is what keeps Ray's head from asking the cloud metadata services where it is.
      "ray-bootstrap.yaml": { at: "ray_bootstrap_config.yaml", text: "{}\n" },
      "per-rank-variables.json": {
        at: ".config/vllm/ray_non_carry_over_env_vars.json",
        text: layout.asJson(PER_RANK_VARIABLES),
      },
    };
  }

  protected homeBinds(): string[] {
    return Object.entries(this.homeFiles()).map(([name, { at }]) => `${this.folder}/${name}:${this.home}/${at}`);
  }
}
