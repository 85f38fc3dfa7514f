// What the user has seen of the thing that a write is about. The write runs only if that still
// holds; if not, the thing is read again, for the user to see before deciding.
import { describeKeys, readAll, readTexts, url } from './api.js';
import { fromWire } from './bytes.js';
import { plural } from './format.js';
import { JsonText, stringify, textAt } from './json.js';

/**
 * @typedef {import('./api.js').Condition} Condition
 * @typedef {object} Seen
 * @property {string | null} text What was there, for people to read. Null if nothing was.
 * @property {Condition[]} conditions
 * @property {() => Promise<Seen>} reread
 * @property {boolean} [hasShifted] Its position may now belong to another element.
 */

// The value of a longer string is left out of its key's description.
const LONGEST_COMPARED = 4096;

/** @type {Record<string, string>} What the size of each type counts. */
export const UNITS = {
  string: 'byte',
  hash: 'field',
  list: 'element',
  set: 'member',
  zset: 'member',
  stream: 'entry',
  json: 'item',
  vector: 'vector',
};

/** @type {(reply: any) => [string, object]} */
const byValue = ({ value }) => [fromWire(value), { body: { value } }];

/** @type {Record<string, (reply: any, text: string) => [text: string, expected: object]>} By route. */
const CONTENTS = {
  string: byValue,
  hash: byValue,
  list: byValue,
  stream: () => ['', { status: 200 }], // An entry never changes.
  zset: ({ score }) => [String(score), { body: { score } }],
  geo: ({ lon, lat }) => [`${lon.toFixed(5)}, ${lat.toFixed(5)}`, { body: { lon, lat } }],
  vector: ({ vector }, text) => [
    `${textAt(text, 'attributes')} at ${vector.join(', ')}`,
    { equals: new JsonText(text) },
  ],
};

/**
 * A string, or one member of a collection.
 * @param {string} path
 * @param {object | null} reply To a GET of the path, or the part of it that is the content.
 * @returns {Seen}
 */
export function seenAt(path, reply) {
  const json = stringify(reply);
  const [text, expected] = reply
    ? CONTENTS[path.split('/')[1]](JSON.parse(json), json)
    : [null, { status: 404 }];
  return { text, conditions: [{ path, ...expected }], reread: () => readSeen(path) };
}

/** @param {string} path */
export async function readSeen(path) {
  const [reply] = await readTexts([path]);
  return seenAt(path, reply ? new JsonText(reply) : null);
}

/**
 * Several things, of which `text` lists those that exist.
 * @param {string[]} names
 * @param {Seen[]} parts
 * @returns {Seen}
 */
export function seenTogether(names, parts) {
  const lines = parts.flatMap(({ text }, at) => (text === null ? [] : `${names[at]} = ${text}`));
  return {
    text: lines.join('\n') || null,
    conditions: parts.flatMap(({ conditions }) => conditions),
    reread: async () => seenTogether(names, await Promise.all(parts.map(({ reread }) => reread()))),
  };
}

/**
 * @param {string} key
 * @returns {Seen}
 */
export function absentKey(key) {
  const conditions = [{ path: url`/key/${key}`, status: 404 }];
  return { text: null, conditions, reread: () => readSeenKey(key) };
}

/**
 * A key by its type alone, which a busy key keeps.
 * @param {{key: string, type: string, size: number}} info
 * @returns {Seen}
 */
export function seenType({ key, type, size }) {
  return {
    text: `A ${type} of ${plural(size, UNITS[type] ?? 'item')}`,
    conditions: [{ path: url`/key/${key}`, body: { type } }],
    reread: () => readSeenKey(key, false),
  };
}

/**
 * A whole key: its type and size, and a short string's value.
 * @param {string} key
 * @param {boolean} [isStrict] False to require only the type.
 * @returns {Promise<Seen>}
 */
export async function readSeenKey(key, isStrict = true) {
  const [info] = await describeKeys([key]);
  if (!info) return absentKey(key);
  const { type, size } = info;
  const seen = seenType(info);
  const path = url`/string/${key}`;
  const [string] = type === 'string' && size <= LONGEST_COMPARED ? await readAll([path]) : [];
  if (string) seen.text += `: ${fromWire(string.value)}`;
  if (!isStrict) return seen;
  return {
    text: seen.text,
    conditions: [
      { path: url`/key/${key}`, body: { type, size } },
      ...(string ? seenAt(path, string).conditions : []),
    ],
    reread: () => readSeenKey(key),
  };
}

/**
 * Whether an index can be trusted to mean the same element: all the others are where they were.
 * @param {string[]} before
 * @param {string[]} now
 * @param {number} index
 */
export function isInPlace(before, now, index) {
  return before.length === now.length && before.every((it, at) => at === index || it === now[at]);
}

/**
 * Whether an element's value is enough to tell it from the others.
 * @param {string[]} elements
 * @param {number} index
 */
export function isDistinct(elements, index) {
  return elements.indexOf(elements[index]) === elements.lastIndexOf(elements[index]);
}
