import * as builds from "./builds";
import * as fabric from "./fabric";
import * as hosts from "./hosts";
import * as models from "./models";
import * as ownership from "./ownership";
import * as platform from "./platform";
import type { Check } from "./scene";
import * as services from "./services";
import * as tenants from "./tenants";

/** Every function that these files export is a check. */
export const CHECKS: Check[] = [hosts, platform, fabric, builds, tenants, ownership, models, services].flatMap((file) =>
  Object.values(file),
);
