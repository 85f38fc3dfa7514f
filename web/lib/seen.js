// What the user has seen of the thing that a write is about. The write runs only if that still
// holds; if not, the thing is read again, for the user to see before deciding.
import { describeKeys, isOutdated, readAll, readText, readTexts, url } from './api.js';
import { decodeFields, fromWire } from './bytes.js';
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

// In bytes. A larger key is known by its type and size alone.
const LARGEST_COMPARED = 256 * 1024;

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

/** @param {import('./bytes.js').WireBytes[]} names */
const listed = (names) => names.map(fromWire).join(', ');

/** @type {Record<string, (reply: any, text: string) => string>} A key's content, by type. */
const SUMMARIES = {
  string: ({ value }) => fromWire(value),
  hash: ({ fields }) => listed(decodeFields(fields).map((pair) => pair.join(' = '))),
  list: ({ values }) => listed(values),
  set: ({ members }) => listed(members),
  zset: ({ members }) =>
    listed(members.map((/** @type {any} */ { member, score }) => `${fromWire(member)} = ${score}`)),
  json: (_, text) => text,
  vector: ({ members }) => listed(members),
};

/**
 * What tells a key from another of the same type and size, unless it is too large to read.
 * @param {import('./api.js').KeyInfo} info
 * @returns {Promise<{summary: string, condition: Condition} | undefined>}
 */
async function readContent({ key, type, size, bytes }) {
  if (type === 'stream') {
    // Entries never change, and their IDs only grow.
    const path = url`/stream/${key}?encoding=base64&order=desc&limit=1`;
    const { last_id } = JSON.parse(await readText({ path }));
    return { summary: `up to ${last_id}`, condition: { path, body: { last_id } } };
  }
  if (!SUMMARIES[type] || Math.max(size, bytes) > LARGEST_COMPARED) return;
  const path = url`/${type}/${key}` + (type === 'hash' ? '?encoding=base64' : '');
  const text = await readText({ path });
  const summary = SUMMARIES[type](JSON.parse(text), text);
  return { summary, condition: { path, equals: new JsonText(text) } };
}

/**
 * A whole key: its type, its size and the first page of its content. A second try requires only the
 * type, or a busy key could never be written.
 * @param {string} key
 * @param {boolean} [isStrict] False to require only the type.
 * @returns {Promise<Seen>}
 */
export async function readSeenKey(key, isStrict = true) {
  const [info] = await describeKeys([key]);
  if (!info) return absentKey(key);
  const { type, size } = info;
  const seen = seenType(info);
  const content = await readContent(info).catch((error) => {
    // It has just been removed or replaced, which the first condition will notice.
    if (!isOutdated(error)) throw error;
  });
  if (content) seen.text += `: ${content.summary}`;
  if (!isStrict) return seen;
  return {
    text: seen.text,
    conditions: [
      { path: url`/key/${key}`, body: { type, size } },
      ...(content ? [content.condition] : []),
    ],
    reread: seen.reread,
  };
}

/**
 * A consumer group, by how far it has got. A second try requires only that it exists.
 * @param {string} path
 * @param {{last_id: string, pending: number, delayed: number} | null} group
 * @returns {Seen}
 */
export function seenGroup(path, group, isStrict = true) {
  const reread = async () => seenGroup(path, (await readAll([path]))[0], false);
  if (!group) return { text: null, conditions: [{ path, status: 404 }], reread };
  const { last_id, pending, delayed } = group;
  return {
    text: `A group with ${plural(pending, 'pending job')} and ${plural(delayed, 'delayed job')}, delivered up to ${last_id}`,
    conditions: [isStrict ? { path, body: { last_id, pending, delayed } } : { path, status: 200 }],
    reread,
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
