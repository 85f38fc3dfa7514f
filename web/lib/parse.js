// Reads what people type. What could mean two things is refused, with the reason.
import { JsonText, checkJson, childrenOf } from './json.js';

/** @type {Record<string, number>} */
const SECONDS_IN = { s: 1, m: 60, h: 3600, d: 86400 };
const GROUPED = /^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/;
const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const hasDecimalComma = (0.5).toLocaleString().includes(',');

/** @param {string} text */
export function parseNumber(text) {
  let bare = text.trim();
  if (/^[+-]?inf$/i.test(bare)) return bare.toLowerCase().replace('+', '');
  if (GROUPED.test(bare) && !hasDecimalComma) bare = bare.replaceAll(',', '');
  if (bare.includes(',')) throw new Error(`${text} is unclear. Write decimals with a point.`);
  if (!DECIMAL.test(bare) || !Number.isFinite(Number(bare)))
    throw new Error(`${text} is not a number.`);
  // As text, an integer keeps the digits that a double would drop.
  return /^-?\d{16,}$/.test(bare) ? bare : Number(bare);
}

/** @param {string} text */
export function parseVector(text) {
  if (/\d,\d/.test(text) && /\d,? +[-.\d]/.test(text))
    throw new Error('The commas are unclear. Write decimals with a point: 0.6, 0.8.');
  return (text.match(/[^\s,[\]]+/g) ?? []).map(parseNumber);
}

/**
 * Seconds, from "90", "15m" or "1h 30m".
 * @param {string} text
 */
export function parseDuration(text) {
  const part = /(\d*\.\d+|\d+)\s*([smhd])/g;
  const lower = text.trim().toLowerCase();
  const spelled = /^[\d.]+$/.test(lower) ? `${lower}s` : lower;
  if (spelled.replace(part, '').trim())
    throw new Error('Write a time as 90, 15m, 1h 30m or 7d. Each of several parts needs its unit.');
  return [...spelled.matchAll(part)].reduce(
    (sum, [, count, unit]) => sum + Number(count) * SECONDS_IN[unit],
    0,
  );
}

/** @param {string} text */
export function parseLines(text) {
  return text.split('\n').filter((line) => line.trim());
}

/**
 * `name = value` or `name: value`, whichever sign comes first.
 * @param {string} line
 * @returns {[string, string]}
 */
function parsePair(line) {
  const [, name, sign, value] =
    /^(.*?)( *=|: )(.*)$/.exec(line) ?? /^(.*?)(:)(.*)$/.exec(line) ?? [];
  if (!name?.trim()) throw new Error('Write one name = value on each line, or a JSON object.');
  if (sign === '=' && name.includes(':'))
    throw new Error(`The name in ${line} may end at : or at =. Put spaces around the = after it.`);
  return [name.trim(), value.trim()];
}

/**
 * Names and values, from lines or from a JSON object.
 * @param {string} text
 */
export function parsePairs(text) {
  /** @type {Map<string, string | JsonText>} */
  const pairs = new Map();
  const isJson = text.trim().startsWith('{');
  const typed = isJson ? childrenOf(checkJson(text).text) : parseLines(text).map(parsePair);
  for (const [name, value] of typed) {
    if (pairs.has(name)) throw new Error(`${name} is given twice.`);
    if (isJson && value === 'null') throw new Error(`${name} is null, which no field can hold.`);
    pairs.set(name, isJson ? new JsonText(value) : value);
  }
  if (!pairs.size) throw new Error('There is no field.');
  return pairs;
}
