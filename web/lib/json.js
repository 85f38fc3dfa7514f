// A user's JSON stays text. Parsing it would round 64-bit numbers, and put members with names such
// as "7" first. Every function but `checkJson` and `isDocument` needs valid JSON.
import { toWire } from './bytes.js';

// A string, an empty container, punctuation or white space. The rest is numbers and words.
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{[]\s*[}\]]|[{}[\],:]|\s+/g;

/** Part of a request's body that is sent as it stands. */
export class JsonText {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }
}

/**
 * Throws if it is not JSON.
 * @param {string} text
 */
export function checkJson(text) {
  JSON.parse(text);
  return new JsonText(text.trim());
}

/**
 * The JSON of a request's body. A Map is an object that keeps its order.
 * @param {unknown} value
 * @returns {string}
 */
export function stringify(value) {
  if (value instanceof JsonText) return value.text;
  if (typeof value === 'string') return JSON.stringify(toWire(value));
  // The server reads digits alone as a 64-bit integer.
  if (typeof value === 'number' && Math.abs(value) >= 2 ** 63) return value.toExponential();
  if (Array.isArray(value)) return `[${value.map(stringify).join()}]`;
  if (typeof value !== 'object' || !value) return JSON.stringify(value);
  const members = (value instanceof Map ? [...value] : Object.entries(value))
    .filter(([, member]) => member !== undefined)
    .map(([name, member]) => `${JSON.stringify(name)}:${stringify(member)}`);
  return `{${members.join()}}`;
}

/** @param {string} text */
export function isContainer(text) {
  return /^\s*[{[]/.test(text);
}

/**
 * Whether it spells an object or an array.
 * @param {string} text
 */
export function isDocument(text) {
  try {
    return isContainer(text) && Boolean(checkJson(text));
  } catch {
    return false;
  }
}

/** @param {string} text */
export function compact(text) {
  return text.replace(TOKEN, (token) => (token[0] === '"' ? token : token.replace(/\s/g, '')));
}

/** @param {string} text */
export function pretty(text) {
  let depth = 0;
  const newLine = (step = 0) => `\n${'  '.repeat((depth += step))}`;
  return compact(text).replace(TOKEN, (token) => {
    if (token === '{' || token === '[') return token + newLine(1);
    if (token === '}' || token === ']') return newLine(-1) + token;
    return token === ',' ? token + newLine() : token === ':' ? ': ' : token;
  });
}

/**
 * The members of an object, or the elements of an array under their indexes.
 * @param {string} text
 * @returns {[name: string, text: string][]}
 */
export function childrenOf(text) {
  /** @type {[string, string][]} */
  const children = [];
  let [depth, start] = [0, 0];
  /** @type {string | undefined} */
  let name;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === '{' || token === '[') {
      if (!depth++) start = index + 1;
    } else if (token === '}' || token === ']' ? !--depth : token === ',' && depth === 1) {
      children.push([name ?? String(children.length), text.slice(start, index).trim()]);
      start = index + 1;
    } else if (token === ':' && depth === 1) {
      name = JSON.parse(text.slice(start, index));
      start = index + 1;
    }
  }
  return children;
}

/**
 * The value that the names lead to, or null if there is none.
 * @param {string | null} text
 * @param {string[]} names
 */
export function textAt(text, ...names) {
  for (const name of names) text = text && (new Map(childrenOf(text)).get(name) ?? null);
  return text;
}
