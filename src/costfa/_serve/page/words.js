// How amounts, chances, labels and lists are written.
export function money(amount) {
  if (amount && amount < 0.1) return amount.toPrecision(3);
  return amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
}

export function percent(chance) {
  if (chance > 0.9995) return "over 99.9%";
  if (chance < 0.0005) return "under 0.1%";
  return `${(100 * chance).toFixed(1)}%`;
}

/** A label such as 1 would read as a figure, so it gets a word. */
export function labelText(label) {
  return /^([-\d.]+|true|false)$/i.test(label) ? `class ${label}` : label;
}

export const listing = (names) => new Intl.ListFormat("en-GB").format(names);

export const rangeText = ([low, high]) => `${low} to ${high}`;

export const timeText = (time) => new Date(time).toLocaleString([], { weekday: "short", hour: "2-digit", minute: "2-digit" });

export const modelName = (fingerprint) => fingerprint.slice(0, 12);
