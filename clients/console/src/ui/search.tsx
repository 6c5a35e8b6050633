import type { VNode } from "preact";

interface Props {
  label: string;
  text?: string;
  onSearch(text: string): void;
}

export function Search({ label, text = "", onSearch }: Props): VNode {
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
        ref={(input) => void (input && input.defaultValue !== text && (input.value = input.defaultValue = text))}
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
