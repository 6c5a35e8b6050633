// A project's plans, presets, styles and keys. Unless it says otherwise, a call needs an API key with `project:admin`.

import { path } from "../path.js";
import type { Key, List, PageQuery, Plan, PlanLimits, Preset, PresetOptions, Style, StyleOptions } from "../types.js";
import { Resource } from "./resource.js";

export class Plans extends Resource {
  list(query?: PageQuery): List<Plan> {
    return this.api.list("/project/plans", query);
  }

  /** Creates or replaces it. A limit that is left out does not apply. */
  put(name: string, limits: PlanLimits): Promise<Plan> {
    return this.api.call("PUT", path`/project/plans/${name}`, { json: limits });
  }
}

export class Presets extends Resource {
  list(query?: PageQuery): List<Preset> {
    return this.api.list("/project/presets", query);
  }

  get(name: string): Promise<Preset> {
    return this.api.call("GET", path`/project/presets/${name}`);
  }

  /** What it gives an upload. Whoever may upload with it may ask, and it can be a built-in one. */
  options(name: string): Promise<PresetOptions> {
    return this.api.call("GET", path`/project/presets/${name}/options`);
  }

  /** Creates or replaces it. Only later uploads are affected. */
  put(name: string, options: PresetOptions): Promise<Preset> {
    return this.api.call("PUT", path`/project/presets/${name}`, { json: options });
  }

  delete(name: string): Promise<void> {
    return this.api.call("DELETE", path`/project/presets/${name}`);
  }
}

export class Styles extends Resource {
  list(query?: PageQuery): List<Style> {
    return this.api.list("/project/styles", query);
  }

  get(name: string): Promise<Style> {
    return this.api.call("GET", path`/project/styles/${name}`);
  }

  /** Creates or replaces it. Every picture that has it changes. */
  put(name: string, options: StyleOptions): Promise<Style> {
    return this.api.call("PUT", path`/project/styles/${name}`, { json: options });
  }

  delete(name: string): Promise<void> {
    return this.api.call("DELETE", path`/project/styles/${name}`);
  }
}

export class Keys extends Resource {
  /** The names for the `key_id` of a block or a deletion. It needs an API key with `files:read`. */
  list(query?: PageQuery): List<Key> {
    return this.api.list("/project/keys", query);
  }
}
