// What can be done to a key of any type.
import { batchOf, query, url, walkKeys } from '../lib/api.js';
import { h, render } from '../lib/dom.js';
import { formatDuration, plural } from '../lib/format.js';
import { go, here, linkToKey } from '../lib/route.js';
import { absentKey, readSeenKey, seenType } from '../lib/seen.js';
import { openAction, openAfter, seenBlock } from '../ui/action.js';
import { toast } from '../ui/dialog.js';
import { named, reportingTo } from '../ui/parts.js';
import { escapeGlob } from './glob.js';

const COUNTED_AT_A_TIME = 10_000;
// A folder with more keys than this, or with more characters in their names, is deleted by its prefix.
const MOST_NAMED = 10_000;
const LONGEST_NAMED = 1_000_000;

/** @type {import('../ui/fields.js').Field} */
export const TTL_FIELD = {
  name: 'ttl',
  label: 'Time to live',
  kind: 'duration',
  optional: true,
  placeholder: '90, 15m, 2h or 7d',
};

/**
 * Opens a dialog that shows a whole key, and whose write is held to it.
 * @param {string} key
 * @param {(seen: import('../lib/seen.js').Seen) => import('../ui/action.js').Action} actionFor
 */
export function openKeyAction(key, actionFor) {
  openAfter(readSeenKey(key), (seen) => {
    if (seen.text === null) return toast(h('span', {}, `${named(key)} has already gone.`));
    const action = actionFor(seen);
    openAction({
      lead: seenBlock(seen),
      seen: () => seen,
      override: `${action.verb} anyway`,
      ...action,
    });
  });
}

/** @param {string} key */
export function openDeleteKey(key) {
  if (!key) return toast(h('span', {}, 'No path can name this key. In the console, run DEL "".'));
  openKeyAction(key, () => ({
    title: `Delete ${named(key)}?`,
    verb: 'Delete',
    warning: 'The key and all that it holds will be gone. This cannot be undone.',
    call: () => ({ method: 'DELETE', path: url`/key/${key}` }),
    done: () => `Deleted ${named(key)}.`,
    after: () => here().parameters.key === key && go(linkToKey()),
  }));
}

/** @param {any} reply To one deletion, or to a batch of them. */
function deletionReport(reply) {
  /** @type {{deleted?: number, detail?: string}[]} */
  const bodies = reply.responses?.map((/** @type {any} */ { body }) => body) ?? [reply];
  const total = bodies.reduce((sum, { deleted = 0 }) => sum + deleted, 0);
  const refused = bodies.filter(({ deleted }) => deleted === undefined);
  const done = `Deleted ${plural(total, 'key')}.`;
  if (refused.length)
    return `${done} ${plural(refused.length, 'key')} failed: ${refused[0].detail}`;
  return total ? done : 'Nothing was deleted: they had all gone.';
}

/**
 * The tree may show only some of the keys, so they are counted first. Those are then deleted by
 * name, which spares any that is added meanwhile.
 * @param {string} prefix
 */
export function openDeletePrefix(prefix) {
  const match = `${escapeGlob(prefix)}*`;
  const tally = h('strong', { role: 'status' }, 'Counting…');
  const trouble = h('div');
  /** @type {import('../lib/api.js').Call} */
  let call = { method: 'DELETE', path: `/keys${query({ match })}` };
  const { element, form, confirm } = openAction({
    title: `Delete every key under ${named(prefix)}?`,
    verb: 'Delete all',
    warning: 'That is all of them, whatever the search shows. This cannot be undone.',
    lead: h('div', {}, tally, trouble),
    call: () => call,
    done: deletionReport,
  });
  const closing = new AbortController();
  element.addEventListener('close', () => closing.abort());
  confirm.disabled = true;
  reportingTo(trouble, closing.signal, async () => {
    let count = 0;
    const paths = new Set();
    for await (const { keys } of walkKeys({ match, limit: COUNTED_AT_A_TIME }, closing.signal)) {
      render(tally, `Counting… ${plural((count += keys.length), 'key')}`);
      if (count <= MOST_NAMED) for (const { key } of keys) paths.add(url`/key/${key}`);
    }
    if (count <= MOST_NAMED && [...paths].join('').length <= LONGEST_NAMED) {
      call = batchOf([...paths].map((path) => ({ method: 'DELETE', path })));
      form.dispatchEvent(new Event('input'));
      render(
        tally,
        `${plural(paths.size, 'key')} will be deleted, and none that is added from now on.`,
      );
    } else {
      render(tally, `${plural(count, 'key')} will be deleted, and any that is added before then.`);
    }
    confirm.disabled = false;
  });
}

/**
 * @param {string} key
 * @param {'Rename' | 'Copy'} verb
 */
export function openMove(key, verb) {
  const path = url`/key/${key}/${verb.toLowerCase()}`;
  openKeyAction(key, (source) => ({
    title: `${verb} ${named(key)}`,
    verb,
    fields: [{ name: 'to', label: 'New name', value: key }],
    seen: ({ to }) => [source, absentKey(to)],
    override: [`${verb} anyway`, 'Overwrite'],
    call({ to }, _, target) {
      if (to === key) throw new Error('Give it another name.');
      return { method: 'POST', path, body: { to, overwrite: target.text ? true : undefined } };
    },
    done: (_, { to }) => `${verb === 'Copy' ? 'Copied' : 'Renamed'} to ${named(to)}.`,
    after: ({ to }) => go(linkToKey(to)),
  }));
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
