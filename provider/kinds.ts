import type { ResourceInputs } from "../core/inputs";
import type { Resource } from "./resource";
import { container } from "./resources/container";
import { model, ray } from "./resources/group";
import { host } from "./resources/host";
import { link } from "./resources/link";
import { runtime } from "./resources/runtime";
import { weights } from "./resources/weights";

/** Each comes before those that it may depend on, which is the order in which they can be removed. */
export const RESOURCES: Record<string, Resource<ResourceInputs>> = {
  Container: container,
  Model: model,
  Ray: ray,
  Weights: weights,
  Runtime: runtime,
  Link: link,
  Host: host,
};
