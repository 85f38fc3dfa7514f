import { readJson, url } from '../lib/api.js';
import { fromWire } from '../lib/bytes.js';
import { formatNumber } from '../lib/format.js';
import { isDistinct, isInPlace, readSeen } from '../lib/seen.js';
import { ADDITIONS } from '../keys/additions.js';
import { addButton } from '../keys/create.js';
import { openAction, openAfter, openEdit, openRemoval, seenBlock } from '../ui/action.js';
import { button, datum, facts, named, rowActions, table } from '../ui/parts.js';
import { PAGE_SIZE, pagedView } from './paging.js';

/** @typedef {{values: import('../lib/bytes.js').WireBytes[], size: number}} Page */

/** @type {(key: string, offset: number) => string} */
const pagePath = (key, offset) => url`/list/${key}?start=${offset}&limit=${PAGE_SIZE}`;

/**
 * A list shifts, so an element is known by its index and its value, or by its whole page where that
 * has equal values.
 * @param {string} key
 * @param {Page} page
 * @param {number} index
 * @returns {import('../lib/seen.js').Seen}
 */
function seenElement(key, page, index) {
  const at = index % PAGE_SIZE;
  const values = page.values.map(fromWire);
  const start = index - at;
  const condition = isDistinct(values, at)
    ? { path: url`/list/${key}/${index}`, body: { value: values[at] } }
    : { path: url`/list/${key}?start=${start}&limit=${values.length}`, body: { values } };
  return {
    text: values[at] ?? null,
    conditions: [condition],
    async reread() {
      /** @type {Page} */
      const now = await readJson({ path: pagePath(key, start) });
      const hasShifted = now.size !== page.size || !isInPlace(values, now.values.map(fromWire), at);
      return { ...seenElement(key, now, index), hasShifted };
    },
  };
}

/**
 * @param {string} key
 * @param {Page} page
 * @param {number} index
 */
function actions(key, page, index) {
  const path = url`/list/${key}/${index}`;
  const edit = () => {
    const seen = seenElement(key, page, index);
    openEdit(
      `Edit element ${index}`,
      [{ name: 'value', label: 'Value', kind: 'text', value: seen.text }],
      seen,
      (body) => ({ method: 'PUT', path, body }),
    );
  };
  // A list removes by value, and an equal element may come earlier. So this one is marked first.
  const remove = () => {
    const body = { value: `removed-${crypto.getRandomValues(new Uint32Array(3)).join('')}` };
    const steps = [
      { method: 'PUT', path, body },
      { method: 'POST', path: url`/list/${key}/remove`, body },
    ];
    openRemoval(`element ${index}`, steps, seenElement(key, page, index));
  };
  return rowActions(`element ${index}`, { edit, remove });
}

/** @param {string} key */
function openPop(key) {
  const ends = [0, -1].map((index) => readSeen(url`/list/${key}/${index}`));
  openAfter(Promise.all(ends), ([left, right]) =>
    openAction({
      title: 'Pop an element',
      verb: 'Pop',
      warning: 'It leaves the list, and no worker will get it.',
      lead: facts(
        [
          ['Left', seenBlock(left)],
          ['Right', seenBlock(right)],
        ],
        'ends',
      ),
      fields: [{ name: 'side', label: 'Side', choices: ['left', 'right'] }],
      seen: ({ side }) => (side === 'left' ? left : right),
      override: 'Pop that instead',
      call: (body) => ({ method: 'POST', path: url`/list/${key}/pop`, body }),
      done: ({ values }) =>
        values.length ? `Popped ${named(fromWire(values[0]))}` : 'The list was empty.',
    }),
  );
}

/** @param {import('./index.js').Context} context */
export function listView(context) {
  const { key } = context;
  const side = { name: 'side', label: 'Side', choices: ['right', 'left'] };
  return pagedView(context, {
    tools: [
      addButton('list', key, 'Push values', { fields: [...ADDITIONS.list.fields, side] }),
      button('Pop', () => openPop(key), 'writes'),
    ],
    items: 'values',
    isIndexed: true,
    call: ({ offset }) => ({ path: pagePath(key, offset) }),
    draw: (/** @type {Page} */ page, offset) =>
      table(
        ['#Index', 'Value', ''],
        page.values.map((value, at) => [
          formatNumber(offset + at),
          datum(fromWire(value)),
          actions(key, page, offset + at),
        ]),
        'numbered',
      ),
  });
}
