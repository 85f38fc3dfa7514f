import { query, readAll, readJson, url } from '../lib/api.js';
import { fromWire } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { formatNumber } from '../lib/format.js';
import { seenAt } from '../lib/seen.js';
import { addButton } from '../keys/create.js';
import { openEdit } from '../ui/action.js';
import { bar, datum, empty, named, rowActions, table } from '../ui/parts.js';
import { PAGE_SIZE, pagedView, searchBox } from './paging.js';
import { openMemberRemoval } from './set.js';

/** @typedef {{member: import('../lib/bytes.js').WireBytes, score: number | 'inf' | '-inf'}} Scored */

/**
 * @param {string} key
 * @param {string} member
 * @param {Scored['score']} score
 */
function actions(key, member, score) {
  const path = url`/zset/${key}/${member}`;
  const seen = seenAt(path, { score });
  const edit = () =>
    openEdit(
      `Edit ${named(member)}`,
      [{ name: 'score', label: 'Score', kind: 'number', value: score }],
      seen,
      (body) => ({ method: 'PUT', path, body }),
    );
  return rowActions(member, {
    edit: member ? edit : undefined,
    remove: () => openMemberRemoval('zset', key, member, seen),
  });
}

/**
 * @param {string} key
 * @param {Scored[]} members
 * @param {number} offset
 */
function board(key, members, offset) {
  const finite = members.map(({ score }) => score).filter((score) => typeof score === 'number');
  const [low, high] = [Math.min(0, ...finite), Math.max(0, ...finite)];
  const rows = members.map(({ member, score }, at) => [
    formatNumber(offset + at + 1),
    datum(fromWire(member)),
    typeof score === 'number'
      ? bar(
          (score - low) / (high - low || 1),
          /e/.test(String(score)) ? String(score) : formatNumber(score),
          'zset',
        )
      : bar(Number(score === 'inf'), score, 'zset'),
    actions(key, fromWire(member), score),
  ]);
  return table(['#Place', 'Member', '#Score', ''], rows, 'numbered with-bars');
}

/** @param {import('./index.js').Context} context */
export function zsetView(context) {
  const { key } = context;
  const find = searchBox('Find a member by its whole name', () => view.restart());
  const order = h(
    'select',
    { 'aria-label': 'Order', onchange: () => view.restart() },
    h('option', { value: 'desc' }, 'Highest first'),
    h('option', { value: 'asc' }, 'Lowest first'),
  );
  const view = pagedView(context, {
    tools: [addButton('zset', key, 'Add a member'), order, find],
    items: 'members',
    isIndexed: true,
    call: ({ offset }) => ({
      path: find.value
        ? url`/zset/${key}/${find.value}`
        : url`/zset/${key}` + query({ order: order.value, start: offset, limit: PAGE_SIZE }),
    }),
    read: async (call, signal) =>
      find.value ? { found: (await readAll([call.path], signal))[0] } : readJson(call, signal),
    draw: ({ members, found }, offset) => {
      if (found) return board(key, [found], order.value === 'asc' ? found.rank : found.rank_desc);
      return members?.length ? board(key, members, offset) : empty('No member here.');
    },
  });
  return view;
}
