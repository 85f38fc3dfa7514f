import { query, url } from '../lib/api.js';
import { fromWire } from '../lib/bytes.js';
import { compareNames, plural } from '../lib/format.js';
import { addButton } from '../keys/create.js';
import { openRemoval } from '../ui/action.js';
import { datum, empty, named, rowActions, table } from '../ui/parts.js';
import { PAGE_SIZE, pagedView, searchBox } from './paging.js';

/**
 * In the body, where the empty member can be named too.
 * @param {'set' | 'zset'} type
 * @param {string} key
 * @param {string} member
 * @param {import('../lib/seen.js').Seen} [seen]
 */
export function openMemberRemoval(type, key, member, seen) {
  const call = { method: 'POST', path: url`/${type}/${key}/remove`, body: { members: [member] } };
  openRemoval(named(member), call, member ? seen : undefined);
}

/** @param {import('./index.js').Context} context */
export function setView(context) {
  const { key } = context;
  const find = searchBox('Find a member by its whole name', () => view.restart());
  const view = pagedView(context, {
    tools: [
      addButton('set', key, 'Add members', {
        done: ({ added }) => (added ? `Added ${plural(added, 'member')}.` : 'None was new.'),
      }),
      find,
    ],
    items: 'members',
    call: ({ cursor }) =>
      find.value
        ? { method: 'POST', path: url`/set/${key}/contains`, body: { members: [find.value] } }
        : { path: url`/set/${key}` + query({ limit: PAGE_SIZE, cursor }) },
    draw: ({ members, contains }) => {
      /** @type {string[]} */
      const names = members?.map(fromWire).sort(compareNames) ?? (contains[0] ? [find.value] : []);
      if (!names.length) return empty('No member here.');
      const rows = names.map((name) => [
        datum(name),
        rowActions(name, { remove: () => openMemberRemoval('set', key, name) }),
      ]);
      return table(['Member', ''], rows);
    },
  });
  return view;
}
