const grouped = new Intl.NumberFormat('en', { maximumFractionDigits: 20 });
const rounded = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

/** Orders names as people do: user:9 before user:10. */
export const compareNames = new Intl.Collator('en', { numeric: true }).compare;

export const formatNumber = grouped.format;
export const formatRounded = rounded.format;
export const formatCompact = compact.format;

/** @param {number} milliseconds Since 1970. */
export function formatMoment(milliseconds) {
  return clock.format(milliseconds);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${formatNumber(count)} ${count === 1 ? noun : noun.replace(/ry$/, 'rie') + 's'}`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${formatRounded(bytes / 1024 ** power)} ${units[power]}`;
}

/** @param {number} seconds */
export function formatLatency(seconds) {
  if (seconds >= 1) return `${formatRounded(seconds)} s`;
  return seconds >= 1e-3
    ? `${formatRounded(seconds * 1e3)} ms`
    : `${formatRounded(seconds * 1e6)} µs`;
}

/**
 * The two largest units: 3h 20m.
 * @param {number} seconds
 */
export function formatDuration(seconds) {
  const whole = Math.max(Math.ceil(seconds), 0);
  const counts = [whole / 86400, (whole / 3600) % 24, (whole / 60) % 60, whole % 60].map(
    Math.floor,
  );
  const parts = counts.map((count, at) => count + 'dhms'[at]);
  const first = counts.findIndex(Boolean);
  return first < 0 ? '0s' : parts.slice(first, counts[first + 1] ? first + 2 : first + 1).join(' ');
}

/**
 * Seconds, from "90", "15m" or "1h 30m".
 * @param {string} text
 */
export function parseDuration(text) {
  /** @type {Record<string, number>} */
  const units = { '': 1, s: 1, m: 60, h: 3600, d: 86400 };
  const part = /(\d*\.\d+|\d+)\s*([smhd]?)/g;
  const lower = text.toLowerCase();
  if (lower.replace(part, '').trim()) throw new Error('Write a time as 90, 15m, 2h or 7d.');
  return [...lower.matchAll(part)].reduce(
    (sum, [, count, unit]) => sum + Number(count) * units[unit],
    0,
  );
}

/**
 * @param {string} text
 * @param {number} length
 */
export function shorten(text, length) {
  return text.length > length ? `${[...text.slice(0, length + 1)].slice(0, -1).join('')}…` : text;
}
