// How to add to each kind of key. A first addition is also how a key is made.
import { url } from '../lib/api.js';

/**
 * @typedef {object} Addition
 * @property {string} label The kind's name.
 * @property {import('../ui/fields.js').Field[]} fields
 * @property {(key: string, values: import('../ui/fields.js').Values) => import('../lib/api.js').Call} call
 * @property {true} [mayReplace] The call's path names a member, which may exist already.
 * @property {string} [view] For a kind that is a way of reading another type.
 */

/**
 * For a route whose body is just the form's values.
 * @param {string} method
 * @param {string} type
 * @param {string} [action]
 * @returns {Addition['call']}
 */
function withBody(method, type, action = '') {
  return (key, body) => ({ method, path: url`/${type}/${key}` + action, body });
}

/**
 * For a route that has the member in its path.
 * @param {string} type
 * @returns {Addition['call']}
 */
function atMember(type) {
  return (key, { member, ...body }) => ({
    method: 'PUT',
    path: url`/${type}/${key}/${member}`,
    body,
  });
}

/** @type {import('../ui/fields.js').Field[]} */
const [MEMBER, MEMBERS, FIELDS] = [
  { name: 'member', label: 'Member' },
  { name: 'members', label: 'Members', kind: 'lines', placeholder: 'One on each line' },
  { name: 'fields', label: 'Fields', kind: 'pairs', placeholder: 'name = Ana\ncity = Lisbon' },
];

/** @type {Record<string, Addition>} */
export const ADDITIONS = {
  string: {
    label: 'String',
    fields: [{ name: 'value', label: 'Value', kind: 'text' }],
    call: withBody('PUT', 'string'),
  },
  hash: { label: 'Hash', fields: [FIELDS], call: withBody('PATCH', 'hash') },
  list: {
    label: 'List',
    fields: [{ ...MEMBERS, name: 'values', label: 'Values' }],
    call: withBody('POST', 'list', '/push'),
  },
  set: { label: 'Set', fields: [MEMBERS], call: withBody('POST', 'set', '/add') },
  zset: {
    label: 'Sorted set',
    fields: [MEMBER, { name: 'score', label: 'Score', kind: 'number' }],
    call: atMember('zset'),
    mayReplace: true,
  },
  stream: { label: 'Stream', fields: [FIELDS], call: withBody('POST', 'stream') },
  json: {
    label: 'JSON',
    fields: [{ name: 'document', label: 'Document', kind: 'json', placeholder: '{"name": "Ana"}' }],
    call: (key, { document, ttl }) => ({
      method: 'PUT',
      path: ttl === undefined ? url`/json/${key}` : url`/json/${key}?ttl=${ttl}`,
      body: document,
    }),
  },
  bitmap: {
    label: 'Bitmap',
    view: 'bits',
    fields: [{ name: 'member', label: 'Offset', kind: 'number' }],
    call: (key, values) => atMember('bitmap')(key, { ...values, bit: 1 }),
  },
  hll: {
    label: 'HyperLogLog',
    view: 'estimate',
    fields: [MEMBERS],
    call: withBody('POST', 'hll', '/add'),
  },
  geo: {
    label: 'Geo',
    view: 'map',
    fields: [
      MEMBER,
      { name: 'lon', label: 'Longitude', kind: 'number', placeholder: '-9.14' },
      { name: 'lat', label: 'Latitude', kind: 'number', placeholder: '38.72' },
    ],
    call: atMember('geo'),
    mayReplace: true,
  },
  vector: {
    label: 'Vector set',
    fields: [
      MEMBER,
      { name: 'vector', label: 'Vector', kind: 'vector', placeholder: '0.6, 0.8, 0.1' },
      {
        name: 'attributes',
        label: 'Attributes',
        kind: 'json',
        optional: true,
        placeholder: '{"year": 1999}',
      },
    ],
    call: atMember('vector'),
    mayReplace: true,
  },
};
