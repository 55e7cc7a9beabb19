import * as pulumi from "./pulumi";
import { mapValues } from "../common/collections";
import { runError } from "./arguments";
import type { SparkConnection } from "./connection";
import { noteRetention } from "./keeping";
import { orUnknown } from "./unknowns";

/** A host to put things on: a SparkHost, or one that another stack has set up. */
export interface HostRef {
  readonly connection: SparkConnection;
  readonly hostName: string;
}

/** What is on several hosts. */
export interface PlacementArgs {
  hosts: HostRef[];
  /** The RoceLink that joins them, if there is more than one. */
  link?: pulumi.Resource;
}

export function connectionOf(name: string, hosts: HostRef[]): SparkConnection {
  const [connection, ...others] = new Set(hosts.map((host) => host.connection));
  if (!connection || others.length > 0) throw runError(`${name}.hosts must be hosts of one SparkConnection.`);
  return connection;
}

export const namesOf = (hosts: HostRef[]): string[] => hosts.map((host) => host.hostName);

interface Declaration<Inputs> {
  /** Default: the component's. */
  name?: string;
  keys: (keyof Inputs)[];
  known?: pulumi.Inputs;
  after: unknown[];
}

/** Hashes, names and states of ours, which a short secret could equal by chance. A secret `key` would replace. */
const NEVER_SECRET: PropertyKey[] = ["key", "runtime", "engine", "name", "hosts", "machine", "health", "kept"];

/** The SDK formats a stack trace for every input, in case its promise leaks. A model has many inputs. */
function withShortTraces<T>(work: () => T): T {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 1;
  try {
    return work();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** A component around one of the provider's resources. */
export abstract class SparkComponent extends pulumi.ComponentResource {
  private declared?: pulumi.CustomResource;

  constructor(
    type: string,
    private readonly resourceName: string,
    readonly connection: SparkConnection,
    options?: pulumi.ComponentResourceOptions,
  ) {
    super(`dgxspark:components:${type}`, resourceName, {}, options);
    noteRetention(this, options);
  }

  /** Its inputs are those of `keys`, which come from the planner, and those that are `known`. */
  protected declare<Inputs extends object>(
    kind: string,
    plan: Promise<Inputs | undefined>,
    { name = this.resourceName, keys, known = {}, after }: Declaration<Inputs>,
  ): pulumi.CustomResource {
    const marked = (value: unknown, key: PropertyKey): unknown =>
      NEVER_SECRET.includes(key) ? value : this.connection.withSecrets(value);
    const inputs = Object.fromEntries(
      keys.map((key) => [key, orUnknown(plan.then((found) => marked(found?.[key], key)))]),
    );
    const dependsOn = after.filter((one) => pulumi.Resource.isInstance(one));
    const options = { parent: this, provider: this.connection, dependsOn };
    const all = { ...inputs, ...mapValues(known, marked) };
    return (this.declared = withShortTraces(() => new ProviderResource(`dgxspark:index:${kind}`, name, all, options)));
  }

  /** Pulumi shows a component as done once it has registered its outputs, so that waits for its resource. */
  protected override registerOutputs(): void {
    super.registerOutputs(this.declared?.urn.apply(() => ({})));
  }
}

class ProviderResource extends pulumi.CustomResource {}
