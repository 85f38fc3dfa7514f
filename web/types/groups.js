// A stream's consumer groups. Nothing here reads as a consumer, so looking delivers nothing.
import { command, query, readAll, send, url } from '../lib/api.js';
import { fromWire } from '../lib/bytes.js';
import { h, renderOnChange } from '../lib/dom.js';
import { formatDuration, formatNumber } from '../lib/format.js';
import { POLL_INTERVAL } from '../lib/server.js';
import { every } from '../lib/timing.js';
import { openAction, openRemoval } from '../ui/action.js';
import { requestNote } from '../ui/code.js';
import { button, datum, empty, named, rowActions, table, toolbar } from '../ui/parts.js';
import { PAGE_SIZE, pagedView } from './paging.js';

/** @typedef {{id: string, consumer: import('../lib/bytes.js').WireBytes, idle: number, deliveries: number}} Pending */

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
 * @param {string} key
 * @param {string} group
 * @param {Pending} pending
 */
function pendingRow(key, group, { id, consumer, idle, deliveries }) {
  const acknowledge = () =>
    openAction({
      title: `Acknowledge ${id}?`,
      verb: 'Acknowledge',
      warning: 'It counts as done, and this group will not get it again.',
      call: () => ({
        method: 'POST',
        path: url`/stream/${key}/groups/${group}/ack`,
        body: { ids: [id] },
      }),
      done: ({ acked }) => (acked ? 'Acknowledged.' : 'It was no longer pending.'),
    });
  const claim = () =>
    openAction({
      title: `Claim ${id}`,
      verb: 'Claim',
      fields: [{ name: 'to', label: 'For the consumer' }],
      call: ({ to }) => command('XCLAIM', key, group, to, 0, id, 'JUSTID'),
      done: ({ result }, { to }) =>
        result.length ? `It is now with ${named(to)}.` : 'It was no longer pending.',
    });
  const buttons = h(
    'span',
    'writes',
    button('Acknowledge', acknowledge, 'quiet'),
    button('Claim', claim, 'quiet'),
  );
  for (const each of buttons.children) each.setAttribute('aria-label', `${each.textContent} ${id}`);
  return [
    datum(id),
    datum(fromWire(consumer)),
    formatDuration(idle),
    formatNumber(deliveries),
    buttons,
  ];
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

  const title = h('h3');
  const pending = pagedView(context, {
    tools: [title],
    items: 'pending',
    call: ({ cursor }) => ({
      path: url`/stream/${key}/groups/${chosen}/pending` + query({ limit: PAGE_SIZE, cursor }),
    }),
    read: async ({ path }) => (await readAll([path], signal))[0] ?? { pending: [] },
    draw: (/** @type {{pending: Pending[]}} */ page) =>
      page.pending.length
        ? table(
            ['Entry', 'Consumer', '#Idle', '#Deliveries', ''],
            page.pending.map((each) => pendingRow(key, chosen, each)),
            'unbroken',
          )
        : empty('Everything that was delivered has been acknowledged.'),
  });

  /** @param {{group: string, consumers: number, pending: number, lag: number | null, last_id: string}} each */
  function groupRow({ group, consumers, lag, last_id, pending: count }) {
    const choose = () => {
      chosen = group;
      pending.restart();
    };
    const remove = () =>
      openRemoval(`the group ${named(group)}`, {
        method: 'DELETE',
        path: url`/stream/${key}/groups/${group}`,
      });
    return [
      h(
        'button',
        { class: 'link', 'aria-pressed': String(group === chosen), onclick: choose },
        h('bdi', 'datum', named(group)),
      ),
      datum(last_id),
      ...[consumers, count].map(formatNumber),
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
      pending.element,
    ),
    async update() {
      /** @type {Parameters<typeof groupRow>[0][]} */
      const groups = (await send(call, signal)).groups;
      for (const each of groups) each.group = fromWire(each.group);
      if (!groups.some(({ group }) => group === chosen)) chosen = groups[0]?.group ?? '';
      redraw([groups, chosen], () =>
        groups.length
          ? [
              table(
                ['Group', 'Last delivered', '#Consumers', '#Pending', '#Lag', ''],
                groups.map(groupRow),
                'unbroken',
              ),
            ]
          : [
              empty(
                'No groups yet. A group shares the entries among workers, and remembers which are done.',
              ),
              requestNote(call),
            ],
      );
      title.textContent = `Pending in ${named(chosen)}`;
      if (chosen) await pending.update();
      pending.element.hidden = !chosen;
    },
  };
}
