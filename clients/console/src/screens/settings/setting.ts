import type { Imgpress, List } from "imgpress";
import type { FunctionComponent } from "preact";

import type { Outcome } from "../../service/changes.js";
import { all } from "../../service/reads.js";
import { client } from "../../service/session.js";

/** What a form's fields hold, by their names in the API. */
export type Values = Record<string, string>;

export interface Field {
  name: string;
  label: string;
  /** What an empty field means. */
  empty?: string;
  hint?: string;
  /** Each value, and its label. */
  choices?: Record<string, string>;
  /** It makes the field a slider for a share. */
  range?: [least: number, most: number];
  isLong?: boolean;
}

/** A kind of named thing that a project has a list of. */
export interface Setting<T extends { name: string }> {
  noun: string;
  about: string;
  list(client: Imgpress): List<T>;
  describe(item: T): string;
  fields: Field[];
  /** With no item, the values of a new one. */
  valuesOf(item?: T): Values;
  /** Whether the key may save these values. Without it, Save is always offered. */
  maySave?(values: Values): boolean;
  save(name: string, values: Values, before?: T): Promise<Outcome | undefined>;
  remove?(item: T): Promise<Outcome | undefined>;
  Preview?: FunctionComponent<{ values: Values }>;
}

/** What the service has under that name now. */
export async function current<T extends { name: string }>(setting: Setting<T>, name: string): Promise<T | undefined> {
  return (await all(setting.list(client()))).find((item) => item.name === name);
}

export function choicesOf(...values: string[]): Record<string, string> {
  return Object.fromEntries(values.map((value) => [value, value]));
}

/** The fields that are not empty. The API reads a number or a flag from text, and names a field that it cannot read. */
export function filledIn<Options>(values: Values): Options {
  return Object.fromEntries(Object.entries(values).filter(([, text]) => text.trim())) as Options;
}

export function asText(fields: object = {}): Values {
  const text = (value: unknown): string => (typeof value === "object" ? JSON.stringify(value, null, 2) : String(value));
  return Object.fromEntries(
    Object.entries(fields).flatMap(([name, value]) => (value === null ? [] : [[name, text(value)]])),
  );
}
