// Asks before a change is made.

import { signal } from "@preact/signals";
import type { TargetedSubmitEvent, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { useLocation } from "preact-iso/router";

import { isDeliberate } from "./change-button.js";

export interface Question {
  title: string;
  detail: string;
  /** The label of the button that goes ahead. */
  action: string;
  /** Something that must be typed first. `problemWith` returns an empty string if the text will do. */
  field?: { label: string; problemWith(text: string): string };
}

const open = signal<(Question & { answer(text?: string): void }) | undefined>();

/** Resolves with the field's text, or with undefined if the person declines. */
export function ask(question: Question): Promise<string | undefined> {
  return new Promise((answer) => (open.value = { ...question, answer }));
}

export async function isConfirmed(question: Question): Promise<boolean> {
  return (await ask(question)) !== undefined;
}

export function QuestionDialog(): VNode {
  const [dialog, question, { url }] = [useRef<HTMLDialogElement>(null), open.value, useLocation()];
  useEffect(() => question && dialog.current?.showModal(), [question]);
  // The browser's Back button works behind a dialog, and takes away what it asks about.
  useEffect(() => dialog.current?.close(), [url]);

  const finish = (): void => {
    question?.answer();
    open.value = undefined;
  };
  const submit = ({ currentTarget: form }: TargetedSubmitEvent<HTMLFormElement>): void =>
    question?.answer(String(new FormData(form).get("answer") ?? "").trim());
  const check = (input: HTMLInputElement, text = input.value.trim()): void =>
    input.setCustomValidity(text ? (question?.field?.problemWith(text) ?? "") : "Fill in this field.");

  return (
    <dialog ref={dialog} aria-labelledby="question" aria-describedby="question-detail" onClose={finish}>
      {question && (
        <form
          class="card"
          method="dialog"
          onSubmit={submit}
          onClick={(click) => isDeliberate(click) || click.preventDefault()}
        >
          <h2 id="question">{question.title}</h2>
          <p id="question-detail">{question.detail}</p>
          {question.field && (
            <label>
              {question.field.label}
              <input name="answer" required autocomplete="off" onInput={(event) => check(event.currentTarget)} />
            </label>
          )}
          <div class="row end">
            <button type="button" onClick={() => dialog.current?.close()}>
              Back
            </button>
            <button class="danger">{question.action}</button>
          </div>
        </form>
      )}
    </dialog>
  );
}
