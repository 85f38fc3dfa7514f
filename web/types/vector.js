import { atomically, query, readAll, send, sendExact, url } from '../lib/api.js';
import { fromWire } from '../lib/bytes.js';
import { h, renderOnChange } from '../lib/dom.js';
import { plural } from '../lib/format.js';
import { ADDITIONS } from '../keys/additions.js';
import { addButton } from '../keys/create.js';
import { openEdit, openRemoval } from '../ui/action.js';
import { requestNote } from '../ui/code.js';
import { bar, datum, empty, named, rowActions, table } from '../ui/parts.js';
import { PAGE_SIZE, pagedView } from './paging.js';
import { searchForm } from './search-form.js';

/** @typedef {{member: string, vector: unknown[], attributes: unknown}} Item */

const NEIGHBOURS = 10;
const [, ...ITEM_FIELDS] = ADDITIONS.vector.fields;

/**
 * @param {string} key
 * @param {Item} item
 */
function actions(key, { member, vector, attributes }) {
  const path = url`/vector/${key}/${member}`;
  const values = [vector.map((number) => JSON.stringify(number)), attributes ?? undefined];
  const edit = () =>
    openEdit(
      `Edit ${named(member)}`,
      ITEM_FIELDS.map((field, at) => ({ ...field, value: values[at] })),
      (edited) => ({
        method: 'PUT',
        path,
        body: { ...edited, attributes: edited.attributes ?? (attributes ? {} : undefined) },
      }),
      (call) => atomically([{ path, body: { vector, attributes } }], [call]),
    );
  return rowActions(member, {
    edit,
    remove: () => openRemoval(named(member), { method: 'DELETE', path }),
  });
}

/**
 * @param {import('./index.js').Context} context
 * @returns {import('./index.js').View}
 */
export function vectorView(context) {
  const { key, signal, refresh } = context;
  const neighbours = h('div');
  const redraw = renderOnChange(neighbours);
  const form = searchForm(
    [
      { name: 'like', label: 'Like', placeholder: 'A member, or [0.6, 0.8, 0.1]' },
      { name: 'filter', label: 'Filter', optional: true, placeholder: '.price < 10' },
    ],
    refresh,
  );
  const link = (/** @type {string} */ member) =>
    h(
      'button',
      { class: 'link', onclick: () => form.ask({ like: member }) },
      h('bdi', 'datum', named(member)),
    );
  let firstMember = '';

  const members = pagedView(context, {
    tools: [h('h3', {}, 'All members'), addButton('vector', key, 'Add a vector')],
    call: ({ cursor }) => ({ path: url`/vector/${key}` + query({ limit: PAGE_SIZE, cursor }) }),
    read: async (call) => {
      const page = await send(call, signal);
      firstMember = fromWire(page.members[0] ?? '');
      return page;
    },
    draw: (/** @type {{members: import('../lib/bytes.js').WireBytes[]}} */ page) =>
      h('div', 'chips', ...page.members.map(fromWire).map(link)),
  });

  /** @param {string[]} names */
  const readItems = (names) =>
    readAll(
      names.map((name) => url`/vector/${key}/${name}`),
      signal,
      sendExact,
    );

  async function showNeighbours() {
    const { like = firstMember, filter } = form.values ?? {};
    const vector = /^\s*\[.*\]\s*$/s.test(like) ? JSON.parse(like) : undefined;
    if (!vector && !(await readItems([like]))[0])
      return redraw(like, () => [empty(`There is no member ${named(like)}.`)]);
    const body = { ...(vector ? { vector } : { member: like }), filter, limit: NEIGHBOURS };
    const call = { method: 'POST', path: url`/vector/${key}/search`, body };
    /** @type {{member: import('../lib/bytes.js').WireBytes, score: number}[]} */
    const found = (await send(call, signal)).members;
    const names = found.map(({ member }) => fromWire(member));
    const items = await readItems(names);
    redraw([call, found, items], () => {
      const rows = items.flatMap((item, at) => {
        if (!item) return [];
        const attributes = h(
          'div',
          'muted',
          item.attributes && datum(JSON.stringify(item.attributes)),
        );
        return [
          [
            h('div', {}, link(names[at]), attributes),
            bar(found[at].score, found[at].score.toFixed(3), 'vector'),
            actions(key, { ...item, member: names[at] }),
          ],
        ];
      });
      const size =
        items[0] && h('span', 'muted', ` · ${plural(items[0].vector.length, 'dimension')}`);
      return [
        h('h3', {}, `Nearest to ${named(like)}`, size),
        rows.length
          ? table(['Member', '#Similarity', ''], rows, 'with-bars')
          : empty('Nothing matches.'),
        requestNote(call),
      ];
    });
  }

  /** @param {unknown} error */
  function forgetNeighbours(error) {
    redraw(null, () => []);
    throw error;
  }

  return {
    element: h('div', {}, form.element, neighbours, members.element),
    async update() {
      await members.update();
      await form.answer(() => showNeighbours().catch(forgetNeighbours));
    },
  };
}
