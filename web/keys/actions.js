// What can be done to a key of any type.
import { query, url, walkKeys } from '../lib/api.js';
import { h, render } from '../lib/dom.js';
import { formatDuration, plural } from '../lib/format.js';
import { go, here, linkToKey } from '../lib/route.js';
import { absentKey, readSeenKey, seenType } from '../lib/seen.js';
import { openAction, openAfter, seenBlock } from '../ui/action.js';
import { toast } from '../ui/dialog.js';
import { named, reportingTo } from '../ui/parts.js';
import { escapeGlob } from './glob.js';

const COUNTED_AT_A_TIME = 10_000;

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
  openAfter(readSeenKey(key), (seen) => {
    if (seen.text === null) return toast(h('span', {}, `${named(key)} has already gone.`));
    openAction({
      title: `Delete ${named(key)}?`,
      verb: 'Delete',
      warning: 'The key and all that it holds will be gone. This cannot be undone.',
      lead: seenBlock(seen),
      // The second try asks less, or a key that never stops changing could not be deleted.
      seen: () => ({ ...seen, reread: () => readSeenKey(key, false) }),
      override: 'Delete anyway',
      call: () => ({ method: 'DELETE', path: url`/key/${key}` }),
      done: () => `Deleted ${named(key)}.`,
      after: () => here().parameters.key === key && go(linkToKey()),
    });
  });
}

/**
 * The tree may show only some of the keys, so they are counted first.
 * @param {string} prefix
 */
export function openDeletePrefix(prefix) {
  const match = `${escapeGlob(prefix)}*`;
  const tally = h('strong', { role: 'status' }, 'Counting…');
  const trouble = h('div');
  const { element, confirm } = openAction({
    title: `Delete every key under ${named(prefix)}?`,
    verb: 'Delete all',
    warning: 'That is all of them, whatever the search shows. This cannot be undone.',
    lead: h('div', {}, tally, trouble),
    call: () => ({ method: 'DELETE', path: `/keys${query({ match })}` }),
    done: ({ deleted }) =>
      deleted ? `Deleted ${plural(deleted, 'key')}.` : 'Nothing was deleted: they had all gone.',
  });
  const closing = new AbortController();
  element.addEventListener('close', () => closing.abort());
  confirm.disabled = true;
  reportingTo(trouble, closing.signal, async () => {
    let count = 0;
    for await (const { keys } of walkKeys({ match, limit: COUNTED_AT_A_TIME }, closing.signal))
      render(tally, `Counting… ${plural((count += keys.length), 'key')}`);
    render(tally, `${plural(count, 'key')} will be deleted, and any that is added before then.`);
    confirm.disabled = false;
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
    seen: ({ to }) => absentKey(to),
    override: 'Overwrite',
    call({ to }, seen) {
      if (to === key) throw new Error('Give it another name.');
      return { method: 'POST', path, body: { to, overwrite: seen?.text ? true : undefined } };
    },
    done: (_, { to }) => `${verb === 'Copy' ? 'Copied' : 'Renamed'} to ${named(to)}.`,
    after: ({ to }) => go(linkToKey(to)),
  });
}

/** @param {import('../lib/api.js').KeyInfo} info */
export function openTtl(info) {
  const { key, deadline } = info;
  const path = url`/key/${key}/ttl`;
  const value = deadline ? formatDuration((deadline - Date.now()) / 1000, Infinity) : undefined;
  const placeholder = `${TTL_FIELD.placeholder}; empty to keep the key for good`;
  openAction({
    title: `Time to live of ${named(key)}`,
    verb: 'Save',
    fields: [{ ...TTL_FIELD, value, placeholder }],
    isEdit: true,
    seen: () => seenType(info),
    override: 'Save anyway',
    call: ({ ttl }) =>
      ttl === undefined ? { method: 'DELETE', path } : { method: 'PUT', path, body: { ttl } },
    done: ({ ttl }) =>
      ttl === null ? 'It no longer expires.' : `It expires in ${formatDuration(ttl, Infinity)}.`,
  });
}
