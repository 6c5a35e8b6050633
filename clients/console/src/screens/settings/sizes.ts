// Sizes as people write them, such as "10 GB" or "1,5 gib".

const UNITS = { TiB: 2 ** 40, TB: 1e12, GiB: 2 ** 30, GB: 1e9, MiB: 2 ** 20, MB: 1e6, KiB: 2 ** 10, kB: 1e3, B: 1 };

/** The shortest way to write it that loses nothing. */
export function sizeText(bytes: number): string {
  const exact = Object.entries(UNITS).filter(([, size]) => bytes >= size && ((bytes % size) * 100) % size === 0);
  const texts = exact.map(([unit, size]) => `${bytes / size} ${unit}`);
  return texts.reduce((best, text) => (text.length < best.length ? text : best), texts[0] ?? "0 B");
}

/** Returns the bytes, or a sentence that says what is wrong. */
export function parseSize(text: string): number | string {
  const bare = text.replace(/\s/g, "").toLowerCase();
  // Any other number needs its unit, or someone who meant 500 MB would get 500 bytes.
  if (bare === "0") return 0;
  const [, digits, prefix = ""] = /^([\d.,]*\d)(?=[a-z])([kmgt]i?)?(?:b|bytes?)?$/.exec(bare) ?? [];
  if (digits === undefined) return "Write a number and a unit, such as 500 MB or 10 GB.";
  // Whether "1,500" is a thousand and a half, or one and a half, depends on the country.
  if (/^[1-9]\d{0,2}[.,]\d{3}$/.test(digits))
    return `${digits} could be read in two ways. Leave out the separator, or use another unit.`;
  const isGrouped = /^\d{1,3}([.,])\d{3}(\1\d{3})+$/.test(digits);
  const number = Number(isGrouped ? digits.replace(/\D/g, "") : digits.replace(",", "."));
  const [, size] = Object.entries(UNITS).find(([unit]) => unit.toLowerCase() === `${prefix}b`)!;
  const bytes = Math.round(number * size);
  if (Number.isNaN(bytes)) return `${digits} is not a number. Use one decimal separator at most.`;
  return Number.isSafeInteger(bytes) ? bytes : "That is too large. Leave it empty for no limit.";
}
