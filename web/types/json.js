import { readText, url } from '../lib/api.js';
import { h, render, renderOnChange } from '../lib/dom.js';
import { formatBytes, plural, shorten } from '../lib/format.js';
import { childrenOf, isContainer, pretty, textAt } from '../lib/json.js';
import { copyButton, jsonBlock, jsonToken, requestNote } from '../ui/code.js';
import { icon } from '../ui/icons.js';
import { button, empty, iconButton, named, rowActions, toolbar } from '../ui/parts.js';
import { openInsert, openRemove, openReplace, pointerTo } from './json-edits.js';
import { searchForm } from './search-form.js';

/** @typedef {import('./index.js').Context} Context */

// In the server's memory. A larger document is only queried.
const LARGEST_READ = 32 * 1024 * 1024;
const CHILDREN_AT_A_TIME = 100;
const OPEN_DEPTH = 2;
const LONGEST_OPEN = 20;

/**
 * @param {Context} context
 * @param {(document: string) => import('../lib/dom.js').Child[]} draw
 * @returns {import('./index.js').View}
 */
function documentView({ key, signal }, draw) {
  const element = h('div');
  const redraw = renderOnChange(element);
  const call = { path: url`/json/${key}` };
  let isTooLarge = false;
  return {
    element,
    read: () => (isTooLarge ? undefined : call.path),
    async update({ bytes }) {
      isTooLarge = bytes > LARGEST_READ;
      if (isTooLarge) {
        redraw('too large', () => [
          empty(
            `This document takes over ${formatBytes(LARGEST_READ)}. Read parts of it under Query.`,
          ),
        ]);
        return;
      }
      const value = await readText(call, signal);
      redraw([value], () => [
        toolbar(
          button('Edit', () => openReplace(key, value, []), 'writes', 'edit'),
          copyButton('Copy value', () => pretty(value)),
        ),
        ...draw(value),
        requestNote(call),
      ]);
    },
  };
}

/** @param {Context} context */
export function jsonSourceView(context) {
  return documentView(context, (value) => [jsonBlock(pretty(value))]);
}

/** @param {Context} context */
export function jsonTreeView(context) {
  const { key } = context;
  /** @type {Map<string, number>} How many children each pointer shows, where the user has chosen. */
  const choices = new Map();

  /**
   * @param {string} document
   * @param {string[]} place
   * @param {string} value What is there.
   * @returns {HTMLElement}
   */
  function drawNode(document, place, value) {
    const item = h('li');
    const pointer = pointerTo(place);
    const where = pointer || 'the document';
    const actions = rowActions(where, {
      edit: () => openReplace(key, document, place),
      remove: pointer ? () => openRemove(key, document, place) : undefined,
    });
    const label = h('bdi', 'json-name', named(place.at(-1) ?? '$'));
    if (!isContainer(value)) {
      item.append(h('div', 'json-row', label, jsonToken(shorten(value, 500)), actions));
      return item;
    }
    actions.prepend(
      iconButton('add', `Add to ${named(where)}`, () => openInsert(key, document, place)),
    );
    const members = childrenOf(value);
    const size = value.startsWith('[')
      ? `[ ${plural(members.length, 'item')} ]`
      : `{ ${plural(members.length, 'member')} }`;

    /** @param {number} count */
    function show(count) {
      /** @param {number} chosen */
      const choose = (chosen) => () => {
        choices.set(pointer, chosen);
        show(chosen);
      };
      const toggle = {
        class: 'json-toggle',
        'aria-expanded': String(count > 0),
        onclick: choose(count ? 0 : CHILDREN_AT_A_TIME),
      };
      const children = members
        .slice(0, count)
        .map(([name, child]) => drawNode(document, [...place, name], child));
      render(
        item,
        h(
          'div',
          'json-row',
          h('button', toggle, icon('forward'), label),
          h('span', 'muted', size),
          actions,
        ),
        count > 0 &&
          h(
            'ul',
            {},
            ...children,
            members.length > count && h('li', {}, button('Show more', choose(2 * count), 'quiet')),
          ),
      );
    }
    const startsOpen = !pointer || (place.length <= OPEN_DEPTH && members.length <= LONGEST_OPEN);
    show(choices.get(pointer) ?? (startsOpen ? CHILDREN_AT_A_TIME : 0));
    return item;
  }
  return documentView(context, (value) => [h('ul', 'json-tree', drawNode(value, [], value))]);
}

/**
 * @param {Context} context
 * @returns {import('./index.js').View}
 */
export function jsonQueryView({ key, signal, refresh }) {
  const content = h('div');
  const redraw = renderOnChange(content);
  const form = searchForm(
    [{ name: 'path', label: 'JSONPath', placeholder: '$.items[?@.price > 10]' }],
    refresh,
  );
  return {
    element: h('div', {}, form.element, content),
    async update() {
      if (!form.values)
        return redraw('hint', () => [
          empty('$ is the whole document, and $..name is every member called name.'),
        ]);
      const call = { method: 'POST', path: url`/json/${key}/query`, body: form.values };
      const values = textAt((await form.answer(() => readText(call, signal))) ?? null, 'values');
      if (!values) return redraw('refused', () => []);
      redraw([call, values], () => [
        values === '[]' ? empty('Nothing matches.') : jsonBlock(pretty(values)),
        requestNote(call),
      ]);
    },
  };
}
