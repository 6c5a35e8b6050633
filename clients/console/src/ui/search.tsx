import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface Props {
  label: string;
  text?: string;
  onSearch(text: string): void;
}

export function Search({ label, text = "", onSearch }: Props): VNode {
  const input = useRef<HTMLInputElement>(null);
  // The field follows the URL, but no other render may undo what is being typed.
  useLayoutEffect(() => void (input.current!.value = text), [text]);
  return (
    <form
      class="search"
      role="search"
      onSubmit={(event) => {
        event.preventDefault();
        onSearch(String(new FormData(event.currentTarget).get("text")));
      }}
    >
      <input
        ref={input}
        type="search"
        name="text"
        aria-label={label}
        placeholder={label}
        autocomplete="off"
        autocapitalize="none"
        spellcheck={false}
      />
      <button>Find</button>
    </form>
  );
}
