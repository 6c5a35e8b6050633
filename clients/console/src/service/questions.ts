// Asks before a change is made.

import { signal } from "@preact/signals";

export interface Question {
  title: string;
  detail: string;
  /** The label of the button that goes ahead. */
  action: string;
  /** Something that must be typed first. `problemWith` returns an empty string if the text will do. */
  field?: { label: string; problemWith(text: string): string };
}

export const asked = signal<(Question & { answer(text?: string): void }) | undefined>();

/** Resolves with the field's text, or with undefined if the person declines. */
export function ask(question: Question): Promise<string | undefined> {
  return new Promise((answer) => (asked.value = { ...question, answer }));
}

export async function isConfirmed(question: Question): Promise<boolean> {
  return (await ask(question)) !== undefined;
}
