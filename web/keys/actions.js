// What can be done to a key of any type.
import { query, url } from '../lib/api.js';
import { formatDuration, plural } from '../lib/format.js';
import { go, here, linkToKey } from '../lib/route.js';
import { openAction } from '../ui/action.js';
import { named } from '../ui/parts.js';
import { escapeGlob } from './glob.js';

/** @type {import('../ui/fields.js').Field} */
export const TTL_FIELD = {
  name: 'ttl',
  label: 'Time to live',
  kind: 'duration',
  optional: true,
  placeholder: '90, 15m, 2h or 7d',
};

/** @param {string} key */
export function openDeleteKey(key) {
  openAction({
    title: `Delete ${named(key)}?`,
    verb: 'Delete',
    warning: 'The key and all that it holds will be gone. This cannot be undone.',
    call: () => ({ method: 'DELETE', path: url`/key/${key}` }),
    done: () => `Deleted ${named(key)}.`,
    after: () => here().parameters.key === key && go(linkToKey()),
  });
}

/** @param {string} prefix */
export function openDeletePrefix(prefix) {
  openAction({
    title: `Delete every key under ${named(prefix)}?`,
    verb: 'Delete all',
    warning:
      'That includes keys that the list does not show, whatever the search. This cannot be undone.',
    call: () => ({ method: 'DELETE', path: `/keys${query({ match: `${escapeGlob(prefix)}*` })}` }),
    done: ({ deleted }) => `Deleted ${plural(deleted, 'key')}.`,
  });
}

/**
 * @param {string} key
 * @param {'Rename' | 'Copy'} verb
 */
export function openMove(key, verb) {
  const path = url`/key/${key}/${verb.toLowerCase()}`;
  openAction({
    title: `${verb} ${named(key)}`,
    verb,
    fields: [{ name: 'to', label: 'New name', value: key }],
    call: ({ to }) => ({ method: 'POST', path, body: { to } }),
    conflict: 'There is already a key of that name.',
    overwrite: ({ to }) => ({ method: 'POST', path, body: { to, overwrite: true } }),
    done: (_, { to }) => `It is now at ${named(to)}.`,
    after: ({ to }) => go(linkToKey(to)),
  });
}

/** @param {import('../lib/api.js').KeyInfo} info */
export function openTtl({ key, deadline }) {
  const path = url`/key/${key}/ttl`;
  const value = deadline ? formatDuration((deadline - Date.now()) / 1000) : undefined;
  openAction({
    title: `Time to live of ${named(key)}`,
    verb: 'Save',
    fields: [
      {
        ...TTL_FIELD,
        value,
        placeholder: `${TTL_FIELD.placeholder}; empty to keep the key for good`,
      },
    ],
    call: ({ ttl }) =>
      ttl === undefined ? { method: 'DELETE', path } : { method: 'PUT', path, body: { ttl } },
    done: (_, { ttl }) => (ttl ? `It expires in ${formatDuration(ttl)}.` : 'It no longer expires.'),
  });
}
