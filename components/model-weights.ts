import * as pulumi from "@pulumi/pulumi";
import { weightsShape } from "../core/config/model";
import { section } from "../core/config/problems";
import type { WeightsInputs } from "../core/inputs";
import { weightsFolder } from "../core/serving/command-lines";
import { checked } from "./arguments";
import { connectionOf, namesOf, type PlacementArgs, SparkComponent } from "./base";

export interface WeightsArgs {
  /** A Hub id, or a folder as HOST:/path. */
  model: string;
  /** A branch, tag or commit on the Hub. It is resolved once, and stays. Default: main. */
  revision?: string;
}

export interface ModelWeightsArgs extends PlacementArgs, WeightsArgs {}

/** A model's files, downloaded once, copied over the link and verified by hash on every host. */
export class ModelWeights extends SparkComponent {
  readonly weightsName: string;
  readonly model: string;
  /** Where they are on each host. */
  readonly folder: pulumi.Output<string>;

  constructor(
    name: string,
    { hosts, link, ...args }: ModelWeightsArgs,
    options?: pulumi.ComponentResourceOptions,
    naming: "take" | "generate" = "take",
  ) {
    const wish = { ...checked(section(weightsShape), args, name), hosts: namesOf(hosts) };
    const connection = connectionOf(name, hosts);
    const own = connection.names.weights[naming](name);
    super("ModelWeights", name, connection, options);
    const inputs = connection.survey((wishes) => (wishes.weights[own] = wish)).then(({ weights }) => weights[own]);
    const keys: (keyof WeightsInputs)[] = ["key", "hosts", "model", "revision", "commit"];
    this.declare("Weights", inputs, { name: own, keys, after: [...hosts, link] });
    this.weightsName = own;
    this.model = wish.model;
    this.folder = pulumi.output(inputs.then((found) => weightsFolder(found?.key)));
    this.registerOutputs();
  }
}
