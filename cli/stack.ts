import { findStackFile, secretsUnder, typedConfig } from "../cluster/stack-file";
import { Problems, suggestion } from "../common/config/problems";
import { OwnerError } from "../common/errors";
import { revealed, secretsIn } from "../common/pulumi-secrets";
import { textsIn } from "../common/secret-values";
import { parseHosts } from "../resources/host/config";
import { type GenerationOnHost, generationsOn } from "../resources/model/generations";
import { type Access, CONNECTION_SECRETS } from "../ssh/connection";
import { Fleet } from "../ssh/fleet";
import { pulumiOutput, type StackOptions } from "./pulumi";
import { askPulumi, exportState, type StackChoice } from "./stack-state";

/** As it is called now, which after `pulumi stack rename` is not what its hosts know it by. */
const nameOfStack = async (options: StackOptions): Promise<string> =>
  (await pulumiOutput(["stack", "--show-name"], options)).trim().split("/").at(-1) ?? "";

/** The stack's config without its keys' namespaces, unchecked, and the values at any depth of it that are secret. */
export async function configOf(
  options: StackOptions,
): Promise<{ name: string; keys: Record<string, unknown>; secrets: string[] }> {
  type Entry = { value: string; objectValue?: unknown; secret: boolean };
  const entries = Object.entries(await askPulumi<Record<string, Entry>>(["config", "--json"], options));
  const name = await nameOfStack(options);
  const keysOf = (some: [string, Entry][]): Record<string, unknown> =>
    Object.fromEntries(some.map(([key, one]) => [key.replace(/^.*?:/, ""), one.objectValue ?? one.value]));
  const secrets = secretsUnder(keysOf(entries.filter(([, { secret }]) => secret)), typedConfig(process.cwd(), name));
  return { name, keys: keysOf(entries), secrets: secrets.map(({ value }) => value) };
}

/** Before the first `up` and after `destroy`, only the config knows the hosts. */
async function accessInConfig(options: StackOptions): Promise<Access> {
  const { name, keys } = await configOf(options);
  if (!keys.hosts) throw new OwnerError("This stack has no hosts yet. Run `pulumi up`, or name the cluster's stack.");
  const problems = new Problems();
  const hosts = parseHosts(keys.hosts, ["hosts"], problems);
  problems.throwIfAny();
  const secrets = Object.fromEntries([...CONNECTION_SECRETS, "sudoPasswords"].map((key) => [key, keys[key]]));
  return { ...secrets, stack: `${findStackFile(process.cwd(), name)?.project}/${name}`, hosts, mirrors: {} };
}

/** From the state, which also holds the connection of an owner's own program. */
export async function accessOf(options: StackChoice): Promise<Access> {
  const { deployment } = options.state ?? (await exportState(options));
  // A program in another language also has a provider with no hosts, which constructs the SparkCluster.
  const provider = deployment?.resources?.find(
    ({ type, inputs }) => type === "pulumi:providers:dgxspark" && inputs?.hosts,
  );
  if (!provider) return accessInConfig(options);
  // Also those that a program gave a resource after its connection was made.
  const ours = deployment?.resources?.filter(({ type }) => type.includes("dgxspark"));
  return { ...revealed<Access>(provider.inputs), secretValues: textsIn(secretsIn(ours)) };
}

export async function withFleet<T>(options: StackChoice, work: (fleet: Fleet) => Promise<T>): Promise<T> {
  const fleet = new Fleet(await accessOf(options));
  try {
    await fleet.callRoll();
    return await work(fleet);
  } finally {
    fleet.close();
  }
}

/** The generations of the stack's models that are named, with their replicas, or of all. */
export async function generationsOf(fleet: Fleet, names: string[]): Promise<GenerationOnHost[]> {
  const [stack, placed] = await Promise.all([fleet.identify(), generationsOn(fleet.online)]);
  const own = placed.filter(({ record }) => record.owner.stack === stack);
  const known = [...new Set(own.map(({ record }) => record.owner.name))];
  if (known.length === 0) throw new OwnerError("This stack has no model on its hosts. Run `pulumi up` first.");
  const unknown = names.find((name) => !known.includes(name));
  if (unknown) throw new OwnerError(`This stack has no model ${unknown}. ${suggestion(unknown, known)}`);
  const isNamed = ({ owner, content }: GenerationOnHost["record"]): boolean =>
    names.includes(owner.name) || names.includes(content.model?.names[0] ?? "");
  return own.filter(({ record }) => names.length === 0 || isNamed(record));
}

/** The ranks of the model's generation that serves, or else of the one that is staged. With no name: `main`, or the only one. */
export async function ranksOfModel(
  fleet: Fleet,
  name: string | undefined,
): Promise<[GenerationOnHost, ...GenerationOnHost[]]> {
  const placed = await generationsOf(fleet, name ? [name] : []);
  const isReplica = ({ record }: GenerationOnHost): boolean =>
    (record.content.model?.names[0] ?? record.owner.name) !== record.owner.name;
  const names = name
    ? [name]
    : [...new Set(placed.filter((one) => !isReplica(one)).map(({ record }) => record.owner.name))];
  if (names.length > 1 && !names.includes("main")) throw new OwnerError(`Name one of the models: ${names.join(", ")}.`);
  const chosen = names.length > 1 ? "main" : names[0];
  const heads = placed.filter(({ record }) => record.owner.name === chosen && record.rank === 0);
  const head = heads.find(({ record }) => record.status?.phase === "serving") ?? heads[0];
  if (!head) throw new OwnerError(`${chosen} is missing from its head. Run \`pulumi up\`.`);
  return [head, ...placed.filter((one) => one !== head && one.record.revision === head.record.revision)];
}
