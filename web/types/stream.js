import { query, url } from '../lib/api.js';
import { decodeFields } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { formatMoment } from '../lib/format.js';
import { openKeyAction } from '../keys/actions.js';
import { addButton } from '../keys/create.js';
import { openRemoval } from '../ui/action.js';
import { button, datum, empty, rowActions, table } from '../ui/parts.js';
import { PAGE_SIZE, pagedView } from './paging.js';

// An ID between these, 2001 and 2286, was made from the clock.
const [EARLIEST, LATEST] = [1e12, 1e13];

/** @param {string} id */
function entryName(id) {
  const time = parseInt(id);
  return h(
    'div',
    'entry-id',
    h('span', 'datum', id),
    time > EARLIEST && time < LATEST && h('small', 'muted', formatMoment(time)),
  );
}

/** @param {string[][]} fields */
export function entryFields(fields) {
  const pairs = fields.map(([name, value]) =>
    h('span', 'pair', h('span', 'muted', datum(name)), datum(value)),
  );
  return h('div', 'pairs', ...pairs);
}

/** @param {string} key */
function openTrim(key) {
  openKeyAction(key, () => ({
    title: 'Trim the stream',
    verb: 'Trim',
    warning: 'The older entries will be gone, whether or not they have been read.',
    fields: [{ name: 'max_len', label: 'Entries to keep', kind: 'number' }],
    call: (body) => ({ method: 'POST', path: url`/stream/${key}/trim`, body }),
    done: ({ removed }) => `Entries removed: ${removed}.`,
  }));
}

/**
 * Newest first, so that the first page is the tail.
 * @param {import('./index.js').Context} context
 */
export function streamView(context) {
  const { key } = context;
  const follow = h('input', { type: 'checkbox', checked: true, onchange: () => view.restart() });
  /** @type {Set<string> | undefined} */
  let shownIds;
  /** @type {string | undefined} The newest entry shown while following. */
  let newest;

  /** @param {{id: string, fields: Record<string, string>}} entry */
  function row({ id, fields }) {
    const name = entryName(id);
    name.classList.toggle('fresh', follow.checked && shownIds?.has(id) === false);
    const remove = () =>
      openRemoval(`entry ${id}`, { method: 'DELETE', path: url`/stream/${key}/entries/${id}` });
    return [name, entryFields(decodeFields(fields)), rowActions(`entry ${id}`, { remove })];
  }

  const view = pagedView(context, {
    tools: [
      addButton('stream', key, 'Add an entry'),
      button('Trim', () => openTrim(key), 'writes'),
      h('label', 'switch', follow, 'Follow new entries'),
    ],
    items: 'entries',
    call: ({ cursor, encoding }) => {
      const before = follow.checked
        ? undefined
        : newest?.replace(/\d+$/, (sequence) => String(BigInt(sequence) + 1n));
      return {
        path:
          url`/stream/${key}` +
          query({ encoding, order: 'desc', limit: PAGE_SIZE, before, cursor }),
      };
    },
    draw: (/** @type {{entries: Parameters<typeof row>[0][]}} */ { entries }, offset) => {
      const rows = entries.map(row);
      shownIds = offset ? undefined : new Set(entries.map(({ id }) => id));
      if (follow.checked && !offset) newest = entries[0]?.id;
      return rows.length ? table(['ID', 'Fields', ''], rows, 'entries') : empty('No entry here.');
    },
  });
  // As events, a stream's read would send entries and not its page.
  return { ...view, read: undefined };
}
