const grouped = new Intl.NumberFormat('en', { maximumFractionDigits: 20 });
// Only decimals are dropped: 1,450 would pass for exact.
const rounded = new Intl.NumberFormat('en', {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 0,
  roundingPriority: 'morePrecision',
});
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

/** @param {number} kilometres */
export function formatDistance(kilometres) {
  return kilometres < 1
    ? `${Math.round(kilometres * 1000)} m`
    : `${kilometres.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: 2 })} km`;
}

/** @param {number} seconds */
export function formatLatency(seconds) {
  if (seconds >= 1) return `${formatRounded(seconds)} s`;
  return seconds >= 1e-3
    ? `${formatRounded(seconds * 1e3)} ms`
    : `${formatRounded(seconds * 1e6)} µs`;
}

/**
 * 3h 20m.
 * @param {number} seconds
 * @param {number} [units] How many of the largest to give.
 */
export function formatDuration(seconds, units = 2) {
  const whole = Math.max(Math.ceil(seconds), 0);
  const counts = [whole / 86400, (whole / 3600) % 24, (whole / 60) % 60, whole % 60].map(
    Math.floor,
  );
  const first = counts.findIndex(Boolean);
  const parts = counts.map((count, at) => count && count + 'dhms'[at]);
  return first < 0
    ? '0s'
    : parts
        .slice(first, first + units)
        .filter(Boolean)
        .join(' ');
}

/**
 * @param {string} text
 * @param {number} length
 */
export function shorten(text, length) {
  return text.length > length ? `${[...text.slice(0, length + 1)].slice(0, -1).join('')}…` : text;
}

/**
 * Keeps both ends, since names often differ only in the last few characters.
 * @param {string} name
 * @param {number} length
 */
export function shortenName(name, length) {
  if (name.length <= length) return name;
  const tail = Math.floor(length / 3);
  return shorten(name, length - tail) + [...name.slice(-tail - 1)].slice(1).join('');
}
