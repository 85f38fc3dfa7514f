// A stream's consumer groups. Nothing here reads as a consumer, so looking delivers nothing.
import { readJson, url } from '../lib/api.js';
import { fromWire } from '../lib/bytes.js';
import { h, renderOnChange } from '../lib/dom.js';
import { formatNumber } from '../lib/format.js';
import { seenGroup } from '../lib/seen.js';
import { POLL_INTERVAL } from '../lib/server.js';
import { every } from '../lib/timing.js';
import { openAction, openRemoval } from '../ui/action.js';
import { requestNote } from '../ui/code.js';
import { button, datum, empty, named, rowActions, table, toolbar } from '../ui/parts.js';
import { deadLetters } from './dead-letters.js';
import { pendingView } from './pending.js';

/** @param {string} key */
function openNewGroup(key) {
  openAction({
    title: 'Add a group',
    verb: 'Add',
    fields: [
      { name: 'group', label: 'Name' },
      { name: 'start', label: 'Delivers', choices: ['every entry', 'new entries only'] },
    ],
    call: ({ group, start }) => ({
      method: 'PUT',
      path: url`/stream/${key}/groups/${group}`,
      body: { start: start === 'every entry' ? '0' : '$' },
    }),
    done: ({ added }) => (added ? 'Added.' : 'The group was there already.'),
  });
}

/**
 * @param {import('./index.js').Context} context
 * @returns {import('./index.js').View}
 */
export function groupsView(context) {
  const { key, signal, refresh } = context;
  const summary = h('div');
  const redraw = renderOnChange(summary);
  const call = { path: url`/stream/${key}/groups` };
  let chosen = '';

  const pending = pendingView(context, () => chosen);
  const dead = deadLetters(context);
  const jobs = h('div', {}, pending.element, dead.element);

  /**
   * @param {{group: string, consumers: number, pending: number, delayed: number, lag: number | null,
   *   last_id: string}} each
   */
  function groupRow(each) {
    const { group, consumers, delayed, lag, last_id, pending: count } = each;
    const choose = () => {
      chosen = group;
      pending.restart();
    };
    const path = url`/stream/${key}/groups/${group}`;
    const remove = () =>
      openRemoval(`the group ${named(group)}`, { method: 'DELETE', path }, seenGroup(path, each));
    return [
      h(
        'button',
        { class: 'link', 'aria-pressed': String(group === chosen), onclick: choose },
        h('bdi', 'datum', named(group)),
      ),
      datum(last_id),
      ...[consumers, count, delayed].map(formatNumber),
      lag === null ? 'unknown' : formatNumber(lag),
      rowActions(group, { remove }),
    ];
  }

  // Deliveries and acknowledgements are not changes of the key, and idle times grow by themselves.
  every(POLL_INTERVAL, refresh, signal);
  return {
    element: h(
      'div',
      {},
      toolbar(button('Add a group', () => openNewGroup(key), 'writes', 'add')),
      summary,
      jobs,
    ),
    async update() {
      /** @type {Parameters<typeof groupRow>[0][]} */
      const groups = (await readJson(call, signal)).groups;
      for (const each of groups) each.group = fromWire(each.group);
      if (!groups.some(({ group }) => group === chosen)) chosen = groups[0]?.group ?? '';
      redraw([groups, chosen], () =>
        groups.length
          ? [
              table(
                ['Group', 'Last delivered', '#Consumers', '#Pending', '#Delayed', '#Lag', ''],
                groups.map(groupRow),
                'unbroken stacked',
              ),
            ]
          : [
              empty(
                'No groups yet. A group shares the entries among workers, and remembers which are done.',
              ),
              requestNote(call),
            ],
      );
      if (chosen) await Promise.all([pending.update(), dead.update(chosen)]);
      jobs.hidden = !chosen;
    },
  };
}
