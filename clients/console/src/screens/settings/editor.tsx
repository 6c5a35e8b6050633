// The form for one plan, preset or style.

import { ImgpressError } from "imgpress";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useLocation } from "preact-iso/router";

import type { Change } from "../../service/changes.js";
import { sentenceFor } from "../../service/errors.js";
import { ChangeButton, performKeepingFocus } from "../../ui/change-button.js";
import { current, type Field, type Setting, type Values } from "./setting.js";

interface Props<T extends { name: string }> {
  setting: Setting<T>;
  saved?: T;
  /** The list's URL. */
  home: string;
}

export function Editor<T extends { name: string }>({ setting, saved, home }: Props<T>): VNode {
  const { route } = useLocation();
  const form = useRef<HTMLFormElement>(null);
  // Only what has been typed is kept here, so every other field follows a change that is made elsewhere.
  const [edits, setEdits] = useState<Values>({});
  const [fault, setFault] = useState<ImgpressError>();
  const fields = saved ? setting.fields : [{ name: "name", label: "Name" }, ...setting.fields];
  useEffect(() => (form.current?.elements.namedItem(fault?.field ?? "") as HTMLElement | null)?.focus(), [fault]);

  const save: Change = async () => {
    const name = saved?.name ?? (edits.name ?? "").trim().normalize().toLowerCase();
    if (!name) throw new ImgpressError("invalid_request", "It needs a name.", { field: "name" });
    // Saving replaces the whole of it, so it starts from what the service has now.
    const before = await current(setting, name);
    if (before && !saved)
      throw new ImgpressError("conflict", `There is a ${setting.noun} of that name.`, { field: "name" });
    const values = { ...setting.valuesOf(before ?? saved), ...edits };
    delete values.name;
    return setting.save(name, values, before);
  };
  const leavingAfter =
    (change: Change): Change =>
    async () => {
      setFault(undefined);
      try {
        const outcome = await change();
        if (outcome) route(home);
        return outcome;
      } catch (error) {
        if (!(error instanceof ImgpressError && fields.some(({ name }) => name === error.field))) throw error;
        setFault(error);
      }
    };

  const values = { ...setting.valuesOf(saved), ...edits };
  const { remove, Preview } = setting;
  return (
    <div class="columns">
      <form
        ref={form}
        class="card"
        onSubmit={(event) => {
          event.preventDefault();
          void performKeepingFocus(leavingAfter(save));
        }}
      >
        <h2>{saved ? `The ${setting.noun} “${saved.name}”` : `New ${setting.noun}`}</h2>
        <div class="fields">
          {fields.map((field) => (
            <Input
              key={field.name}
              field={field}
              value={values[field.name] ?? ""}
              problem={fault?.field === field.name ? sentenceFor(fault) : undefined}
              onInput={(text) => setEdits((edits) => ({ ...edits, [field.name]: text }))}
            />
          ))}
        </div>
        <div class="row">
          {(setting.maySave?.(values) ?? true) && <button class="primary">Save</button>}
          {saved && remove && <ChangeButton change={leavingAfter(() => remove(saved))}>Delete</ChangeButton>}
          <a href={home}>Leave without saving</a>
        </div>
      </form>
      {Preview && <Preview values={values} />}
    </div>
  );
}

interface InputProps {
  field: Field;
  value: string;
  problem?: string;
  onInput(text: string): void;
}

function Input({ field, value, problem, onInput }: InputProps): VNode {
  const { name, label, empty, hint, choices, range, isLong } = field;
  const common = {
    id: `field-${name}`,
    name,
    "aria-invalid": Boolean(problem),
    "aria-describedby": `about-${name}`,
    onInput: (event: Event) => onInput((event.target as HTMLInputElement).value),
  };
  const control = choices ? (
    <select {...common} value={value}>
      {Object.entries({ ...(empty && { "": empty }), ...choices }).map(([choice, text]) => (
        <option key={choice} value={choice}>
          {text}
        </option>
      ))}
    </select>
  ) : range ? (
    <input {...common} type="range" min={range[0]} max={range[1]} step={0.01} value={value} />
  ) : isLong ? (
    <textarea {...common} value={value} placeholder={empty} rows={5} spellcheck={false} />
  ) : (
    <input {...common} value={value} placeholder={empty} autocomplete="off" autocapitalize="none" spellcheck={false} />
  );
  return (
    <div class={isLong || hint ? "field long" : "field"}>
      <label for={common.id}>{label}</label>
      {control}
      <small id={common["aria-describedby"]} class={problem && "error"} role={problem ? "alert" : undefined}>
        {problem ?? (range ? `${Math.round(Number(value) * 100)}%` : hint)}
      </small>
    </div>
  );
}
