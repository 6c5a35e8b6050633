import type { TargetedSubmitEvent, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { useLocation } from "preact-iso/router";

import { asked } from "../service/questions.js";
import { isDeliberate } from "./change-button.js";

export function QuestionDialog(): VNode {
  const [dialog, question, { url }] = [useRef<HTMLDialogElement>(null), asked.value, useLocation()];
  useEffect(() => question && dialog.current?.showModal(), [question]);
  // The browser's Back button works behind a dialog, and takes away what it asks about.
  useEffect(() => dialog.current?.close(), [url]);

  const finish = (): void => {
    question?.answer();
    asked.value = undefined;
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
