// The tree on the screen. Only the rows in sight exist, and only their sizes are asked for.
import { describeKeys } from '../lib/api.js';
import { h, render } from '../lib/dom.js';
import { formatBytes, formatNumber } from '../lib/format.js';
import { changes, missedChanges } from '../lib/live.js';
import { go, linkToKey } from '../lib/route.js';
import { canWrite } from '../lib/server.js';
import { throttled } from '../lib/timing.js';
import { icon } from '../ui/icons.js';
import { badge, countdown, named } from '../ui/parts.js';
import { openDeleteKey, openDeletePrefix } from './actions.js';
import { Folder } from './tree.js';

/** @typedef {import('./tree.js').Row} Row */

const ROW_HEIGHT = 30;
const SPARE_ROWS = 8;
const FEW_KEYS = 25;
const KEPT_ENDING = 10;

/** @param {Row} row */
function idOf({ node, parent }) {
  return node instanceof Folder
    ? `folder ${node.prefix}`
    : node
      ? `key ${node.key}`
      : `more ${parent.prefix}`;
}

/**
 * A name that is too long for its row loses its middle.
 * @param {string} name
 * @param {string} whole With its folders.
 */
function rowName(name, whole) {
  const characters = [...named(name)];
  const ending = characters.length > 2 * KEPT_ENDING && characters.splice(-KEPT_ENDING).join('');
  const attributes = { class: 'row-name', title: named(whole, 500) };
  return h('bdi', attributes, h('span', {}, characters.join('')), ending);
}

export class KeyList {
  #sheet = h('div', 'tree-sheet');
  element = h(
    'div',
    { class: 'tree', role: 'tree', 'aria-label': 'Keys', tabindex: 0 },
    this.#sheet,
  );

  #root = new Folder();
  /** @type {Row[]} */
  #rows = [];
  /** @type {Map<string, boolean>} The folders that the user has opened or closed. */
  #choices = new Map();
  /** @type {Map<string, number>} How many children they list, where the user has asked for more. */
  #rooms = new Map();
  /** @type {Map<string, import('../lib/api.js').KeyInfo | null>} */
  #details = new Map();
  /** @type {Set<string>} The keys whose details are current. */
  #current = new Set();
  /** @type {string | undefined} */
  #selected;
  // While rows still arrive, the cursor keeps to the selected key, until the user takes over.
  #isSeeking = false;
  #cursor = 0;
  #describeSoon;

  /** @param {AbortSignal} until */
  constructor(until) {
    this.#describeSoon = throttled(150, () => this.#describe(until));
    this.element.addEventListener('scroll', () => this.#paint());
    this.element.addEventListener('keydown', (event) => this.#press(event));
    for (const name of ['keydown', 'pointerdown', 'wheel'])
      this.element.addEventListener(name, () => (this.#isSeeking = false), { passive: true });
    const resizes = new ResizeObserver(() => this.#paint());
    resizes.observe(this.element);
    until.addEventListener('abort', () => resizes.disconnect());
    changes.listen((all) => all.forEach(({ key }) => this.#current.delete(key)), until);
    missedChanges.listen(() => this.#current.clear(), until);
  }

  /** @param {Folder} root */
  show(root = this.#root) {
    // An unused cursor stays at the top, and does not sink with the row that arrived first.
    const isUsed = this.#cursor > 0 || document.activeElement === this.element;
    const cursorId = isUsed && this.#rows[this.#cursor] && idOf(this.#rows[this.#cursor]);
    this.#root = root;
    for (const [prefix, room] of this.#rooms) {
      const folder = root.find(prefix);
      if (folder && folder.room < room) folder.showMore(room);
    }
    this.#rows = root.rows((folder, parent) => this.#isOpen(folder, parent), this.#selected);
    const moved = this.#rows.findIndex((row) => idOf(row) === cursorId);
    this.#cursor = moved < 0 ? Math.max(Math.min(this.#cursor, this.#rows.length - 1), 0) : moved;
    this.element.hidden = !this.#rows.length;
    this.#sheet.style.height = `${this.#rows.length * ROW_HEIGHT}px`;
    this.#paint();
  }

  /**
   * @param {string | undefined} key
   * @param {boolean} isSettled Whether the tree has been read.
   */
  select(key, isSettled) {
    if (key !== this.#selected) {
      this.#selected = key;
      this.#isSeeking = true;
      for (const { index } of key?.slice(0, 1000).matchAll(/:/g) ?? []) {
        this.#choices.set(/** @type {string} */ (key).slice(0, index + 1), true);
      }
      this.show();
    }
    if (!this.#isSeeking) return;
    const at = this.#rows.findIndex((row) => idOf(row) === `key ${key}`);
    if (at >= 0) this.#moveTo(at);
    this.#isSeeking = key !== undefined && (at < 0 || !isSettled);
  }

  /**
   * @param {Folder} folder
   * @param {Folder} parent
   */
  #isOpen(folder, parent) {
    return (
      this.#choices.get(folder.prefix) ??
      (this.#root.count <= FEW_KEYS || parent.children.size === 1)
    );
  }

  #inSight() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    return {
      first,
      rows: this.#rows.slice(
        first,
        Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS,
      ),
    };
  }

  #paint() {
    const { first, rows } = this.#inSight();
    render(this.#sheet, ...rows.map((row, at) => this.#drawRow(row, first + at)));
    if (rows[this.#cursor - first])
      this.element.setAttribute('aria-activedescendant', `row-${this.#cursor}`);
    else this.element.removeAttribute('aria-activedescendant');
    this.#describeSoon();
  }

  /** @param {AbortSignal} signal */
  async #describe(signal) {
    const inSight = this.#inSight().rows.flatMap(({ node }) =>
      node && 'key' in node ? [node.key] : [],
    );
    const keys = inSight.filter((key) => !this.#current.has(key));
    if (!keys.length) return;
    const kept = inSight.filter((key) => this.#details.has(key));
    this.#details = new Map(kept.map((key) => [key, this.#details.get(key) ?? null]));
    this.#current = new Set(inSight);
    // The header says when the server is away, and its return makes every key stale again.
    const found = await describeKeys(keys, signal).catch(() => []);
    for (const [at, key] of keys.slice(0, found.length).entries()) {
      this.#details.set(key, found[at]);
      // While the page is polling, no event tells of a key that has gone.
      if (!found[at] && key && this.#current.has(key)) this.#root.remove(key);
    }
    this.show();
  }

  /** @param {Row} row */
  #contentOf({ node, parent, hidden = 0 }) {
    if (!node) {
      const advice = parent.canShowMore ? 'show more' : 'search to reach them';
      return [h('span', 'row-name muted', `${formatNumber(hidden)} more: ${advice}`)];
    }
    if (node instanceof Folder) {
      const onclick = (/** @type {Event} */ event) => {
        event.stopPropagation();
        openDeletePrefix(node.prefix);
      };
      return [
        icon('forward'),
        rowName(node.prefix.slice(parent.prefix.length, -1), node.prefix),
        h(
          'span',
          { class: 'row-delete writes', title: 'Delete these keys', onclick },
          icon('remove'),
        ),
        h('span', 'row-size', formatNumber(node.count)),
      ];
    }
    const info = this.#details.get(node.key);
    return [
      badge(node.type),
      rowName(node.key.slice(parent.prefix.length), node.key),
      info?.deadline ? countdown(info.deadline) : null,
      h('span', 'row-size', info && formatBytes(info.bytes)),
    ];
  }

  /**
   * @param {Row} row
   * @param {number} at
   */
  #drawRow(row, at) {
    const { node, parent, depth } = row;
    const attributes = {
      id: `row-${at}`,
      class: at === this.#cursor ? 'row cursor' : 'row',
      role: 'treeitem',
      'aria-level': depth + 1,
      'aria-selected': String(
        this.#selected !== undefined && idOf(row) === `key ${this.#selected}`,
      ),
      'aria-expanded': node instanceof Folder && String(this.#isOpen(node, parent)),
      style: { top: `${at * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px`, '--depth': depth },
      // The rows may have moved while this one was pressed.
      onclick: () => this.#activate(this.#rows.findIndex((each) => idOf(each) === idOf(row))),
    };
    return h('div', attributes, ...this.#contentOf(row));
  }

  /** @param {number} at */
  #activate(at) {
    if (!this.#rows[at]) return;
    const { node, parent } = this.#rows[at];
    this.#cursor = at;
    if (node instanceof Folder) this.#choices.set(node.prefix, !this.#isOpen(node, parent));
    else if (node) go(linkToKey(node.key));
    else if (parent.canShowMore) {
      parent.showMore();
      this.#rooms.set(parent.prefix, parent.room);
    }
    // The row that stood for more has moved on, and the cursor stays with the first of the new.
    if (!node) this.#rows = [];
    this.show();
  }

  /** @param {number} at */
  #moveTo(at) {
    this.#cursor = Math.max(Math.min(at, this.#rows.length - 1), 0);
    const top = this.#cursor * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.element;
    this.element.scrollTop = Math.min(Math.max(scrollTop, top + ROW_HEIGHT - clientHeight), top);
    this.#paint();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const at = this.#cursor;
    if (!this.#rows[at]) return;
    const { node, parent } = this.#rows[at];
    const isOpen = node instanceof Folder && this.#isOpen(node, parent);
    const page = Math.floor(this.element.clientHeight / ROW_HEIGHT);
    /** @type {Record<string, () => unknown>} */
    const responses = {
      ArrowDown: () => this.#moveTo(at + 1),
      ArrowUp: () => this.#moveTo(at - 1),
      PageDown: () => this.#moveTo(at + page),
      PageUp: () => this.#moveTo(at - page),
      Home: () => this.#moveTo(0),
      End: () => this.#moveTo(Infinity),
      ArrowRight: () => (isOpen ? this.#moveTo(at + 1) : this.#activate(at)),
      ArrowLeft: () =>
        isOpen
          ? this.#activate(at)
          : parent.depth && this.#moveTo(this.#rows.findIndex((row) => row.node === parent)),
      Enter: () => this.#activate(at),
      Delete: () =>
        canWrite() &&
        (node instanceof Folder ? openDeletePrefix(node.prefix) : node && openDeleteKey(node.key)),
    };
    if (!responses[event.key] || event.altKey) return;
    event.preventDefault();
    responses[event.key]();
  }
}
