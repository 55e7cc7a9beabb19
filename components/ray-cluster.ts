import type * as pulumi from "./pulumi";
import { section } from "../common/config/problems";
import { yesOrNo } from "../common/config/scalars";
import type { RaySettings } from "../contracts/deployment";
import { rayShape, servingShape } from "../resources/model/config";
import type { RayArgs } from "./argument-types";
import { checked, runError } from "./arguments";
import { connectionOf, namesOf } from "./base";
import { type DeploymentArgs, DeploymentComponent } from "./deployment";

const USUAL_PORT = 6379;

export interface RayClusterArgs extends DeploymentArgs, RayArgs {
  /** Whether it runs by itself when no model takes it at once. Set `false` to make the model after an `await`. Default: true. */
  standalone?: boolean;
}

const schema = section({
  ...rayShape,
  standalone: yesOrNo.default(true),
  env: servingShape.env,
  enabled: servingShape.enabled,
  supervision: servingShape.supervision,
});

/**
 * One Ray on the link's addresses, with a token. Given to a ServedModel, it starts and stops with that model, which
 * rules out stale workers and environments. Otherwise it runs by itself.
 */
export class RayCluster extends DeploymentComponent {
  private readonly settings: RaySettings;
  private readonly env: Record<string, string>;
  private readonly hostNames: string[];
  private state: "undecided" | "with a model" | "by itself" = "undecided";

  constructor(
    name: string,
    { hosts, link, runtime, ...args }: RayClusterArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const { env, enabled, standalone, supervision, ...settings } = checked(schema, args, name);
    super("RayCluster", name, connectionOf(name, hosts), options);
    [this.settings, this.env, this.hostNames] = [settings, env, namesOf(hosts)];
    // By then the program has made the model that uses it, if there is one.
    queueMicrotask(() => {
      if (standalone && this.state === "undecided") {
        this.state = "by itself";
        const ray = { ...settings, port: settings.port ?? USUAL_PORT };
        const wanted = {
          name,
          hosts: this.hostNames,
          runtime: runtime.runtimeName,
          env,
          ray,
          enabled,
          takeOver: false,
        };
        this.declareDeployment("Ray", wanted, { supervision }, [...hosts, link, runtime]);
      }
      this.registerOutputs();
    });
  }

  /** @internal */
  joinModel(model: string, hosts: string[]): { ray: RaySettings; env: Record<string, string> } {
    if (this.state === "with a model")
      throw runError(`${model}.ray already runs with a model. Make each model's RayCluster separately.`);
    if (this.state === "by itself") {
      throw runError(
        `${model}.ray already runs by itself, since an \`await\` came before its model. Give the RayCluster \`standalone: false\`.`,
      );
    }
    if (hosts.join() !== this.hostNames.join()) throw runError(`${model}.ray must have the model's own hosts.`);
    this.state = "with a model";
    return { ray: this.settings, env: this.env };
  }
}
