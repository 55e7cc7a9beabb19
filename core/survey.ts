import type { LinkSettings } from "./config/link";
import type { RaySettings } from "./config/model";
import type { RuntimeConfig } from "./config/runtime";
import type { GroupContent, LinkInputs, RuntimeInputs, RuntimeUse, WeightsInputs } from "./inputs";

/** The components say what they want by names; the survey resolves that into their resources' inputs. */
export const SURVEY = "dgxspark:index:survey";

/** Paths of patches and mods are absolute. */
export type RuntimeWish = RuntimeConfig & { hosts: string[] };

export interface WeightsWish {
  hosts: string[];
  model: string;
  revision?: string;
}

export interface GroupWish {
  name: string;
  /** By rank. */
  hosts: string[];
  runtime: string;
  env: Record<string, string>;
  ray?: RaySettings;
  /** Names its weights as `Wishes.weights` does, and its files by their absolute paths. */
  model?: Omit<NonNullable<GroupContent["model"]>, "files"> & { files: string[] };
  enabled: boolean;
  takeOver: boolean;
}

/** One container of a side service, on its host's network. */
export interface ServiceWish {
  /** The config key that asks for it. */
  service: string;
  container: string;
  host: string;
  port: number;
  /** Whether the service's `port` sets it. */
  isPage: boolean;
  memoryMib: number;
  /** The hosts that it connects to. */
  reaches: string[];
}

/** The config of a Docker provider. */
export interface DockerLogin {
  host: string;
  sshOpts: string[];
}

export interface ServicesOnHost {
  login: DockerLogin;
  /** The names of the containers that are up. */
  running: string[];
  /** The address at which it finds each host that its services connect to. */
  addresses: Record<string, string>;
}

/** What another stack has made, and this one only uses. */
export interface Borrowed {
  stack: string;
  link?: LinkInputs;
  runtimes: Record<string, RuntimeUse>;
}

export interface Wishes {
  link?: { hosts: string[]; settings: LinkSettings };
  runtimes: Record<string, RuntimeWish>;
  weights: Record<string, WeightsWish>;
  groups: Record<string, GroupWish>;
  services?: ServiceWish[];
  borrowed?: Borrowed;
  /** Codes of checks to leave out. */
  waive: string[];
}

export interface Surveyed {
  /** PROJECT/STACK as the hosts know it, which stays the same when the stack is renamed. */
  stack: string;
  hosts: Record<string, { machine: string; address: string }>;
  link?: LinkInputs;
  runtimes: Record<string, RuntimeInputs>;
  /** How a group uses each runtime, borrowed ones too. */
  uses: Record<string, RuntimeUse>;
  weights: Record<string, WeightsInputs>;
  groups: Record<string, GroupContent>;
  /** By host. */
  services?: Record<string, ServicesOnHost>;
}
