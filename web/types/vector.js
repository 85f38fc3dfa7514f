import { ApiError, query, readJson, readTexts, url } from '../lib/api.js';
import { fromWire } from '../lib/bytes.js';
import { h, renderOnChange } from '../lib/dom.js';
import { plural } from '../lib/format.js';
import { JsonText, textAt } from '../lib/json.js';
import { parseVector } from '../lib/parse.js';
import { seenAt } from '../lib/seen.js';
import { ADDITIONS } from '../keys/additions.js';
import { addButton } from '../keys/create.js';
import { openEdit, openRemoval } from '../ui/action.js';
import { requestNote } from '../ui/code.js';
import { bar, datum, empty, named, rowActions, table } from '../ui/parts.js';
import { PAGE_SIZE, pagedView } from './paging.js';
import { searchForm } from './search-form.js';

const NEIGHBOURS = 10;
const [, ...ITEM_FIELDS] = ADDITIONS.vector.fields;

/** @param {string} item The reply to a read of one member. */
function attributesOf(item) {
  const text = textAt(item, 'attributes');
  return text && text !== 'null' ? text : undefined;
}

/**
 * @param {string} key
 * @param {string} member
 * @param {string} item
 */
function actions(key, member, item) {
  const path = url`/vector/${key}/${member}`;
  const seen = () => seenAt(path, new JsonText(item));
  const values = [JSON.parse(item).vector, attributesOf(item)];
  const edit = () =>
    openEdit(
      `Edit ${named(member)}`,
      ITEM_FIELDS.map((field, at) => ({ ...field, value: values[at] })),
      seen(),
      ({ vector, attributes = null }) => ({ method: 'PUT', path, body: { vector, attributes } }),
    );
  const remove = () => openRemoval(named(member), { method: 'DELETE', path }, seen());
  return rowActions(member, { edit, remove });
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
      { name: 'like', label: 'Like', optional: true, placeholder: 'A member, or 0.6, 0.8, 0.1' },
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
    items: 'members',
    call: ({ cursor }) => ({ path: url`/vector/${key}` + query({ limit: PAGE_SIZE, cursor }) }),
    read: async (call) => {
      const page = await readJson(call, signal);
      firstMember = fromWire(page.members[0] ?? '');
      return page;
    },
    draw: (/** @type {{members: import('../lib/bytes.js').WireBytes[]}} */ page) =>
      h('div', 'chips', ...page.members.map(fromWire).map(link)),
  });

  /** @param {string[]} names */
  const readItems = (names) =>
    readTexts(
      names.map((name) => url`/vector/${key}/${name}`),
      signal,
    );

  async function showNeighbours() {
    const { like = firstMember, filter } = form.values ?? {};
    const [isMember] = await readItems([like]);
    if (!isMember && like && form.values?.like === undefined)
      throw new ApiError(404, `There is no member ${named(like)}.`, 'not_found');
    if (!isMember && !/^\[|^[-+.\de]+[\s,]+[-+.\d]/.test(like.trim()))
      return redraw(like, () => [empty(`There is no member ${named(like)}.`)]);
    const origin = isMember ? { member: like } : { vector: parseVector(like) };
    const body = { ...origin, filter, limit: NEIGHBOURS };
    const call = { method: 'POST', path: url`/vector/${key}/search`, body };
    /** @type {{member: import('../lib/bytes.js').WireBytes, score: number}[]} */
    const found = (await readJson(call, signal)).members;
    const names = found.map(({ member }) => fromWire(member));
    const items = await readItems(names);
    redraw([call, found, items], () => {
      const rows = items.flatMap((item, at) => {
        if (!item) return [];
        const attributes = attributesOf(item);
        return [
          [
            h('div', {}, link(names[at]), attributes && h('div', 'muted', datum(attributes))),
            bar(found[at].score, found[at].score.toFixed(3), 'vector'),
            actions(key, names[at], item),
          ],
        ];
      });
      const size =
        items[0] &&
        h('span', 'muted', ` · ${plural(JSON.parse(items[0]).vector.length, 'dimension')}`);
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
