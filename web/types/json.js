import { sendExact, url } from '../lib/api.js';
import { h, render, renderOnChange } from '../lib/dom.js';
import { formatBytes, plural, shorten } from '../lib/format.js';
import { isContainer, pretty } from '../lib/json.js';
import { openAction, openEdit, openRemoval } from '../ui/action.js';
import { copyButton, jsonBlock, jsonToken, requestNote } from '../ui/code.js';
import { icon } from '../ui/icons.js';
import { button, empty, iconButton, named, rowActions, toolbar } from '../ui/parts.js';
import { searchForm } from './search-form.js';

/** @typedef {import('./index.js').Context} Context */

// In the server's memory. A larger document is only queried.
const LARGEST_READ = 32 * 1024 * 1024;
const CHILDREN_AT_A_TIME = 100;
const OPEN_DEPTH = 2;
const LONGEST_OPEN = 20;

/**
 * @param {string} key
 * @param {object[]} operations Of a JSON Patch, which runs whole or not at all.
 */
function patch(key, ...operations) {
  return { method: 'PATCH', path: url`/json/${key}`, body: operations };
}

/**
 * @param {string} pointer
 * @param {string} name
 */
function below(pointer, name) {
  return `${pointer}/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`;
}

/**
 * @param {string} key
 * @param {string} path A pointer.
 * @param {unknown} value
 */
function openReplace(key, path, value) {
  openEdit(
    `Edit ${named(path || key)}`,
    [{ name: 'value', label: 'Value, as JSON', kind: 'json', value }],
    (edited) => patch(key, { op: 'replace', path, value: edited.value }),
    (call) => patch(key, { op: 'test', path, value }, ...call.body),
  );
}

/**
 * @param {string} key
 * @param {string} pointer
 * @param {object} container
 */
function openInsert(key, pointer, container) {
  /** @type {import('../ui/fields.js').Field} */
  const field = {
    name: 'value',
    label: 'Value, as JSON',
    kind: 'json',
    placeholder: '"text", 42, true, [] or {}',
  };
  openAction({
    title: `Add to ${named(pointer || key)}`,
    verb: 'Add',
    fields: Array.isArray(container) ? [field] : [{ name: 'name', label: 'Name' }, field],
    call: ({ name, value }) => {
      if (name !== undefined && Object.hasOwn(container, name))
        throw new Error('There is already a member of that name.');
      return patch(key, { op: 'add', path: below(pointer, name ?? '-'), value });
    },
    done: () => 'Saved.',
  });
}

/**
 * @param {Context} context
 * @param {(document: unknown) => import('../lib/dom.js').Child[]} draw
 * @returns {import('./index.js').View}
 */
function documentView({ key, signal }, draw) {
  const element = h('div');
  const redraw = renderOnChange(element);
  const call = { path: url`/json/${key}` };
  return {
    element,
    async update({ bytes }) {
      if (bytes > LARGEST_READ) {
        redraw('too large', () => [
          empty(
            `This document takes over ${formatBytes(LARGEST_READ)}. Read parts of it under Query.`,
          ),
        ]);
        return;
      }
      const value = await sendExact(call, signal);
      redraw([value], () => [
        toolbar(
          button('Edit', () => openReplace(key, '', value), 'writes', 'edit'),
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
   * @param {string} name
   * @param {any} value
   * @param {string} pointer
   * @param {number} depth
   * @returns {HTMLElement}
   */
  function drawNode(name, value, pointer, depth) {
    const item = h('li');
    const where = pointer || 'the document';
    const remove = () =>
      openRemoval(
        named(pointer),
        patch(key, { op: 'test', path: pointer, value }, { op: 'remove', path: pointer }),
      );
    const actions = rowActions(where, {
      edit: () => openReplace(key, pointer, value),
      remove: pointer ? remove : undefined,
    });
    const label = h('bdi', 'json-name', named(name));
    if (!isContainer(value)) {
      item.append(
        h('div', 'json-row', label, jsonToken(shorten(JSON.stringify(value), 500)), actions),
      );
      return item;
    }
    actions.prepend(
      iconButton('add', `Add to ${named(where)}`, () => openInsert(key, pointer, value)),
    );
    const names = Object.keys(value);
    const size = Array.isArray(value)
      ? `[ ${plural(names.length, 'item')} ]`
      : `{ ${plural(names.length, 'member')} }`;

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
      const children = names
        .slice(0, count)
        .map((child) => drawNode(child, value[child], below(pointer, child), depth + 1));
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
            names.length > count && h('li', {}, button('Show more', choose(2 * count), 'quiet')),
          ),
      );
    }
    const startsOpen = !depth || (depth <= OPEN_DEPTH && names.length <= LONGEST_OPEN);
    show(choices.get(pointer) ?? (startsOpen ? CHILDREN_AT_A_TIME : 0));
    return item;
  }
  return documentView(context, (value) => [h('ul', 'json-tree', drawNode('$', value, '', 0))]);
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
      const values = (await form.answer(() => sendExact(call, signal)))?.values;
      if (!values) return redraw('refused', () => []);
      redraw([call, values], () => [
        values.length ? jsonBlock(pretty(values)) : empty('Nothing matches.'),
        requestNote(call),
      ]);
    },
  };
}
