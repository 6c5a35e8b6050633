// `<imgpress-upload>`: a form's field for photos. Importing this module defines it.

import type { Imgpress, SubmitOptions } from "../index.js";
import { Field, type Settings } from "./field.js";
import { listenForGestures } from "./gestures.js";
import { type Messages, sayWith } from "./messages.js";
import type { Photo, PhotoState } from "./photo.js";
import css from "./styles.css";

export { ENGLISH as messages, type Messages } from "./messages.js";
export type { PhotoState, Status } from "./photo.js";

const TAG = "imgpress-upload";
const [DEFAULT_MAX, HIGHEST_MAX] = [100, 200];
const TEXTS = { name: "name", preset: "preset", max: "max", defaultValue: "value" };
const FLAGS = ["shrink", "required", "disabled"];

declare global {
  interface HTMLElementTagNameMap {
    [TAG]: ImgpressUpload;
  }
}

/** A server that renders the page imports this module too. */
const Base = globalThis.HTMLElement ?? (Object as unknown as typeof HTMLElement);

export class ImgpressUpload extends Base {
  static readonly formAssociated = true;
  static readonly observedAttributes = ["name", "value", "max", "crop", "required"];

  declare name: string;
  declare preset: string;
  declare max: string | number;
  /** The attribute `value`: the ids that it starts with. */
  declare defaultValue: string;
  declare shrink: boolean;
  declare required: boolean;
  declare disabled: boolean;

  static {
    // React and Vue set a property where there is one, and would otherwise write `disabled="false"`.
    const reflect = (name: string, accessors: PropertyDescriptor & ThisType<HTMLElement>): unknown =>
      Object.defineProperty(this.prototype, name, { configurable: true, ...accessors });
    for (const [property, name] of Object.entries(TEXTS)) {
      reflect(property, {
        get(): string {
          return this.getAttribute(name) ?? "";
        },
        set(value: unknown): void {
          this.setAttribute(name, String(value ?? ""));
        },
      });
    }
    for (const name of FLAGS) {
      reflect(name, {
        get(): boolean {
          return this.hasAttribute(name);
        },
        set(value: unknown): void {
          this.toggleAttribute(name, value === "" || Boolean(value));
        },
      });
    }
  }

  readonly #internals = this.attachInternals();
  readonly #field: Field;
  #options: SubmitOptions = {};
  #messages: Partial<Messages> = {};
  #client?: Imgpress;
  #onClient!: () => void;
  readonly #hasClient = new Promise<void>((resolve) => (this.#onClient = resolve));
  #isDisabled = false;
  /** The value that the app last set. */
  #given: string[] = [];
  /** The value that the app last knew. */
  #reported = "";
  #whileConnected?: AbortController;

  constructor() {
    super();
    const root = this.attachShadow({ mode: "open", delegatesFocus: true });
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(css);
    root.adoptedStyleSheets = [sheet];
    // Outside, these would look like changes of the value.
    root.addEventListener("input", (event) => event.stopPropagation());
    this.#internals.role = "group";
    this.#field = new Field({
      root,
      client: () => this.#hasClient.then(() => this.#client!),
      settings: () => this.#settings(),
      onChange: (photo) => this.#report(photo),
    });
  }

  /** Photos wait until it is set. */
  get client(): Imgpress | undefined {
    return this.#client;
  }

  set client(client: Imgpress | undefined) {
    this.#client = client ?? this.#client;
    if (client) this.#onClient();
  }

  /** Upload fields for the photos that are added or retried from now on. */
  get options(): SubmitOptions {
    return this.#options;
  }

  set options(options: SubmitOptions | undefined) {
    this.#options = options ?? {};
  }

  /** Words to use in place of the English ones. */
  get messages(): Partial<Messages> {
    return this.#messages;
  }

  set messages(messages: Partial<Messages> | undefined) {
    this.#messages = messages ?? {};
    this.#refresh();
  }

  /** `true` offers a crop of any shape. A ratio, such as `1` or `"4/5"`, offers one of that shape. */
  get crop(): boolean | string {
    return this.getAttribute("crop") || this.hasAttribute("crop");
  }

  set crop(crop: boolean | number | string | undefined) {
    if (crop || crop === "") this.setAttribute("crop", crop === true ? "" : String(crop));
    else this.removeAttribute("crop");
  }

  /** The ids of the finished files, in the order shown. Setting it deletes no file. */
  get value(): string[] {
    return this.#field.ids;
  }

  set value(ids: readonly string[] | string | null | undefined) {
    this.#field.ids = this.#given = [...new Set(String(ids ?? "").match(/[^\s,;]+/g))];
    this.#reported = this.value.join();
    this.#refresh();
  }

  get form(): HTMLFormElement | null {
    return this.#internals.form;
  }

  get validity(): ValidityState {
    return this.#internals.validity;
  }

  get validationMessage(): string {
    return this.#internals.validationMessage;
  }

  checkValidity(): boolean {
    return this.#internals.checkValidity();
  }

  reportValidity(): boolean {
    return this.#internals.reportValidity();
  }

  /** Adds files as if the user had chosen them. */
  add(files: Iterable<File>): void {
    this.#field.add([...files]);
  }

  /** From now on, removing one of the finished photos does not delete its file. Submitting the form calls this. */
  markSaved(): void {
    for (const photo of this.#field.photos) photo.markSaved();
  }

  connectedCallback(): void {
    // A property that was set before this class was defined hides its setter.
    for (const [name, value] of Object.entries(this)) {
      if (!Object.hasOwn(ImgpressUpload.prototype, name)) continue;
      Reflect.deleteProperty(this, name);
      Reflect.set(this, name, value);
    }
    const { signal } = (this.#whileConnected = new AbortController());
    const field = this.#field;
    const [add, move] = [field.add.bind(field), field.move.bind(field)];
    listenForGestures({ host: this, dropZone: field.chooser, tiles: () => field.tiles, add, move }, signal);
    this.#markSavedWhenFormIsRead(signal);
    const warn = (event: Event): void =>
      void (field.photos.some(({ needsPage }) => needsPage) && event.preventDefault());
    addEventListener("beforeunload", warn, { signal });
    this.#refresh();
  }

  disconnectedCallback(): void {
    this.#whileConnected?.abort();
  }

  attributeChangedCallback(name: string, before: string | null, after: string | null): void {
    if (name !== "value" || (before ?? "") === (after ?? "")) return this.#refresh();
    this.value = after;
    this.markSaved();
  }

  formDisabledCallback(isDisabled: boolean): void {
    this.#isDisabled = isDisabled;
    this.#refresh();
  }

  /**
   * It deletes no finished file, since apps reset a form after saving it. It goes back to the value that the app last
   * set, since React resets a form after each action and does not set the value again.
   */
  formResetCallback(): void {
    this.#field.reset(this.#given);
    this.#report();
  }

  /** The browser gives back the value when the user returns to the page. */
  formStateRestoreCallback(state: string): void {
    this.#field.ids = state.split(",").filter(Boolean);
    this.#report();
  }

  /**
   * An app that reads its form while handling an edit is validating or autosaving. It will hear of a removal too, so that
   * read does not count.
   */
  #markSavedWhenFormIsRead(signal: AbortSignal): void {
    const [root, options] = [this.getRootNode(), { signal, capture: true }];
    let lastEdit: Event | undefined;
    const onRead = ({ type, target }: Event): void => {
      const isDuringEdit = type === "formdata" && lastEdit !== undefined && lastEdit.eventPhase !== Event.NONE;
      if (target === this.form && !isDuringEdit) this.markSaved();
    };
    for (const type of ["input", "change"]) root.addEventListener(type, (edit) => (lastEdit = edit), options);
    for (const type of ["submit", "formdata"]) root.addEventListener(type, onRead, options);
  }

  #settings(): Settings {
    const [across, down = 1] = String(this.crop).split(/[/:x]/i).map(Number);
    const aspectRatio = across! / down;
    const max = Math.floor(Number(this.max));
    return {
      max: max > 0 ? Math.min(max, HIGHEST_MAX) : DEFAULT_MAX,
      offersCrop: Boolean(this.crop),
      aspectRatio: aspectRatio > 0 && aspectRatio < Infinity ? aspectRatio : undefined,
      isDisabled: this.#isDisabled,
      options: { preset: this.preset || undefined, shrink: this.shrink, ...this.options },
      say: sayWith(this.messages),
    };
  }

  #refresh(): void {
    this.#field.draw();
    this.#updateForm();
  }

  #updateForm(): void {
    const [{ name, value }, entries] = [this, new FormData()];
    for (const id of name ? value : []) entries.append(name, id);
    this.#internals.setFormValue(entries, value.join());

    const isBusy = this.#field.photos.some(({ isOnItsWay }) => isOnItsWay);
    const valueMissing = !isBusy && this.required && value.length === 0;
    const message = sayWith(this.messages)(isBusy ? "busy" : "required");
    this.#internals.setValidity({ customError: isBusy, valueMissing }, message, this.#field.chooser);
  }

  #report(photo?: Photo): void {
    this.#updateForm();
    const value = this.value.join();
    if (value !== this.#reported) {
      this.#reported = value;
      for (const type of ["input", "change"]) this.dispatchEvent(new Event(type, { bubbles: true }));
    }
    if (photo) this.dispatchEvent(new CustomEvent<PhotoState>("status", { detail: photo, bubbles: true }));
  }
}

if (globalThis.customElements && !customElements.get(TAG)) customElements.define(TAG, ImgpressUpload);
