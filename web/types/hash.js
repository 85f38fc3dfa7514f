import { NOT_IMPLEMENTED, batchOf, command, query, readJson, send, url } from '../lib/api.js';
import { decodeFields, toBase64 } from '../lib/bytes.js';
import { compareNames } from '../lib/format.js';
import { seenAt, seenTogether } from '../lib/seen.js';
import { canWrite, latestInfo } from '../lib/server.js';
import { ADDITIONS } from '../keys/additions.js';
import { addButton } from '../keys/create.js';
import { openEdit, openRemoval } from '../ui/action.js';
import { countdown, datum, empty, named, rowActions, table } from '../ui/parts.js';
import { PAGE_SIZE, pagedView, searchBox } from './paging.js';

/** @typedef {{pairs: string[][], deadlines: number[]}} Page A deadline below 0 is none. */

/** @type {boolean | undefined} Whether the server can be told to keep a field's time to live. */
let canKeepTtl;

/**
 * HGETEX came with that ability, and without options it changes nothing. Undefined if the server
 * would not say.
 * @param {string} key
 * @param {AbortSignal} signal
 */
async function probeKeepTtl(key, signal) {
  if (latestInfo().backend === 'embedded') return true;
  if (!canWrite()) return undefined;
  const { responses } = await send(batchOf([command('HGETEX', key, 'FIELDS', 1, '')]), signal);
  const { status } = responses[0];
  return status === 200 || (status === NOT_IMPLEMENTED ? false : undefined);
}

/**
 * A write that leaves the field's time to live alone. Redis 7.4 cannot, and so refuses it.
 * @param {string} key
 * @param {string} field
 * @param {unknown} value
 * @param {boolean} mayExpire
 */
function putField(key, field, value, mayExpire) {
  const keep_ttl = canKeepTtl || mayExpire || undefined;
  return { method: 'PUT', path: url`/hash/${key}/${field}`, body: { value, keep_ttl } };
}

/**
 * @param {string} key
 * @param {string} field
 * @param {string} value
 * @param {boolean} expires
 */
function actions(key, field, value, expires) {
  const what = `the field ${named(field)}`;
  // No path can name the empty field.
  if (!field)
    return rowActions(field, { remove: () => openRemoval(what, command('HDEL', key, '')) });
  const path = url`/hash/${key}/${field}`;
  const edit = () =>
    openEdit(
      `Edit ${named(field)}`,
      [{ name: 'value', label: 'Value', kind: 'text', value }],
      seenAt(path, { value }),
      (edited) => putField(key, field, edited.value, expires),
    );
  const remove = () => openRemoval(what, { method: 'DELETE', path }, seenAt(path, { value }));
  return rowActions(field, { edit, remove });
}

/**
 * @param {string} key
 * @param {string[]} fields
 * @param {AbortSignal} signal
 * @returns {Promise<number[]>} None from an upstream whose fields cannot expire.
 */
async function readDeadlines(key, fields, signal) {
  if (!fields.length) return [];
  const call = command('HPEXPIRETIME', key, 'FIELDS', fields.length, ...fields);
  const { responses } = await send(batchOf([call]), signal);
  return responses[0].body.result ?? [];
}

/** @param {import('./index.js').Context} context */
export function hashView(context) {
  const { key } = context;
  const find = searchBox('Find a field by its whole name', () => view.restart());
  let canExpire = false;

  const setFields = addButton('hash', key, 'Set fields', {
    seen({ fields }) {
      const names = [...fields.keys()];
      if (names.includes('')) throw new Error('A field needs a name.');
      const absent = names.map((field) => seenAt(url`/hash/${key}/${field}`, null));
      return seenTogether(names, absent);
    },
    call: (values, seen) =>
      seen?.text
        ? [...values.fields].map(([field, value]) => putField(key, field, value, canExpire))
        : ADDITIONS.hash.call(key, values),
  });

  const view = pagedView(context, {
    tools: [setFields, find],
    items: 'pairs',
    call: ({ cursor, encoding }) => {
      const which = find.value
        ? { field: encoding ? toBase64(find.value) : find.value }
        : { limit: PAGE_SIZE, cursor };
      return { path: url`/hash/${key}` + query({ encoding, ...which }) };
    },
    async read(call, signal) {
      const { fields, next } = await readJson(call, signal);
      const pairs = decodeFields(fields).sort(([a], [b]) => compareNames(a, b));
      const names = pairs.map(([field]) => field);
      const deadlines = await readDeadlines(key, names, signal);
      canExpire ||= deadlines.length > 0;
      canKeepTtl ??= await probeKeepTtl(key, signal);
      return { pairs, next, deadlines };
    },
    draw(/** @type {Page} */ { pairs, deadlines }) {
      if (!pairs.length) return empty('No field here.');
      const someExpire = deadlines.some((deadline) => deadline > 0);
      const rows = pairs.map(([field, value], at) => [
        datum(field),
        datum(value, `value of ${field}`),
        ...(someExpire ? [deadlines[at] > 0 ? countdown(deadlines[at]) : 'never'] : []),
        actions(key, field, value, deadlines[at] > 0),
      ]);
      const headings = ['Field', 'Value', ...(someExpire ? ['#Expires in'] : []), ''];
      return table(headings, rows, 'named-rows');
    },
  });
  return view;
}
