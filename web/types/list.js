import { atomically, url } from '../lib/api.js';
import { fromWire } from '../lib/bytes.js';
import { formatNumber } from '../lib/format.js';
import { addButton } from '../keys/create.js';
import { openAction, openEdit, openRemoval } from '../ui/action.js';
import { button, datum, named, rowActions, table } from '../ui/parts.js';
import { PAGE_SIZE, pagedView } from './paging.js';

/**
 * A list shifts, so each write first checks that the index still holds what was shown.
 * @param {string} key
 * @param {number} index
 * @param {string} value
 */
function actions(key, index, value) {
  const path = url`/list/${key}/${index}`;
  const unchanged = [{ path, body: { value } }];
  const edit = () =>
    openEdit(
      `Edit element ${index}`,
      [{ name: 'value', label: 'Value', kind: 'text', value }],
      (body) => ({ method: 'PUT', path, body }),
      (call) => atomically(unchanged, [call]),
    );
  // A list removes by value, and an equal element may come earlier. So this one is marked first.
  const remove = () => {
    const body = { value: `removed-${crypto.getRandomValues(new Uint32Array(3)).join('')}` };
    const steps = [
      { method: 'PUT', path, body },
      { method: 'POST', path: url`/list/${key}/remove`, body },
    ];
    openRemoval(`element ${index}`, atomically(unchanged, steps));
  };
  return rowActions(`element ${index}`, { edit, remove });
}

/** @param {string} key */
function openPop(key) {
  openAction({
    title: 'Pop an element',
    verb: 'Pop',
    warning: 'It leaves the list, and no worker will get it. Left is the top of the table.',
    fields: [{ name: 'side', label: 'Side', choices: ['left', 'right'] }],
    call: (body) => ({ method: 'POST', path: url`/list/${key}/pop`, body }),
    done: ({ values }) =>
      values.length ? `Popped ${named(fromWire(values[0]))}` : 'The list was empty.',
  });
}

/** @param {import('./index.js').Context} context */
export function listView(context) {
  const { key } = context;
  return pagedView(context, {
    tools: [
      addButton('list', key, 'Push values', [
        { name: 'side', label: 'Side', choices: ['right', 'left'] },
      ]),
      button('Pop', () => openPop(key), 'writes'),
    ],
    call: ({ offset }) => ({ path: url`/list/${key}?start=${offset}&limit=${PAGE_SIZE}` }),
    draw: (/** @type {{values: import('../lib/bytes.js').WireBytes[]}} */ { values }, offset) =>
      table(
        ['#Index', 'Value', ''],
        values
          .map(fromWire)
          .map((value, at) => [
            formatNumber(offset + at),
            datum(value),
            actions(key, offset + at, value),
          ]),
        'numbered',
      ),
  });
}
