// Keys, grouped by `:`. A key that is alone under its prefix stays a leaf, so that user:1:name to
// user:999999:name cost no folders. Only the first children of a folder are kept in order,
// folders before keys: adding a key takes a look-up for each level and, as a rule, one comparison.
import { compareNames } from '../lib/format.js';

/** @typedef {{key: string, type: string}} Leaf */
/** @typedef {Leaf | Folder} TreeNode */
/**
 * A line of the list. With `hidden`, it stands for that many more children of `parent`.
 * @typedef {{node?: TreeNode, hidden?: number, parent: Folder, depth: number}} Row
 */

const DEEPEST = 12;
const FIRST_SHOWN = 200;
// Browsers limit the height of an element.
const MOST_SHOWN = 51_200;

export class Folder {
  /** @type {Map<string, TreeNode>} By the next segment, with its `:` if it has one. */
  children = new Map();
  /** @type {string[]} The first of those segments, in order. */
  shown = [];
  room = FIRST_SHOWN;
  count = 0;

  /**
   * @param {string} prefix
   * @param {number} depth
   */
  constructor(prefix = '', depth = 0) {
    this.prefix = prefix;
    this.depth = depth;
  }

  /** @param {string} key */
  #segmentOf(key) {
    const colon = this.depth < DEEPEST ? key.indexOf(':', this.prefix.length) : -1;
    return key.slice(this.prefix.length, colon < 0 ? undefined : colon + 1);
  }

  /**
   * @param {string} one
   * @param {string} other
   */
  #compare(one, other) {
    const rank = (/** @type {string} */ segment) =>
      segment.endsWith(':') && this.children.get(segment) instanceof Folder ? 0 : 1;
    return rank(one) - rank(other) || compareNames(one, other);
  }

  /** @param {string} segment */
  #hide(segment) {
    const at = this.shown.indexOf(segment);
    if (at >= 0) this.shown.splice(at, 1);
    return at >= 0;
  }

  /**
   * @param {string} segment
   * @param {boolean} mayBeLast False if some hidden child could come before it.
   */
  #show(segment, mayBeLast) {
    const { shown } = this;
    const hasRoom = mayBeLast && shown.length < this.room;
    if (!hasRoom && (!shown.length || this.#compare(segment, shown[shown.length - 1]) >= 0)) return;
    let low = 0;
    for (let high = shown.length; low < high;) {
      const middle = (low + high) >> 1;
      if (this.#compare(shown[middle], segment) < 0) low = middle + 1;
      else high = middle;
    }
    shown.splice(low, 0, segment);
    if (shown.length > this.room) shown.pop();
  }

  #reorder() {
    this.shown = [];
    for (const segment of this.children.keys()) this.#show(segment, true);
  }

  get canShowMore() {
    return this.shown.length < MOST_SHOWN;
  }

  showMore(room = Math.min(this.room * 4, MOST_SHOWN)) {
    this.room = room;
    this.#reorder();
  }

  /**
   * @param {string} prefix
   * @returns {Folder | undefined}
   */
  find(prefix) {
    if (prefix === this.prefix) return this;
    const child = this.children.get(this.#segmentOf(prefix));
    return child instanceof Folder ? child.find(prefix) : undefined;
  }

  /**
   * @param {Leaf} leaf
   * @returns {boolean} Whether the key is new.
   */
  add(leaf) {
    const segment = this.#segmentOf(leaf.key);
    let child = this.children.get(segment);
    if (!child) {
      this.#show(segment, this.shown.length === this.children.size);
      this.children.set(segment, leaf);
    } else if (!(child instanceof Folder) && child.key === leaf.key) {
      child.type = leaf.type;
      return false;
    } else {
      if (!(child instanceof Folder)) {
        const first = child;
        this.children.set(segment, (child = new Folder(this.prefix + segment, this.depth + 1)));
        child.add(first);
        this.#show(segment, this.#hide(segment));
      }
      if (!child.add(leaf)) return false;
    }
    this.count++;
    return true;
  }

  /**
   * @param {string} key
   * @returns {boolean} Whether it was there.
   */
  remove(key) {
    const segment = this.#segmentOf(key);
    const child = this.children.get(segment);
    if (child instanceof Folder ? !child.remove(key) : child?.key !== key) return false;
    this.count--;
    if (child instanceof Folder && child.count) return true;
    this.children.delete(segment);
    this.#hide(segment);
    if (!this.shown.length) this.#reorder();
    return true;
  }

  /**
   * @param {(folder: Folder, parent: Folder) => boolean} isOpen
   * @param {string} [pinned] A key that is listed even if it is not among the first.
   * @param {Row[]} [rows] To add to.
   */
  rows(isOpen, pinned, rows = []) {
    const { depth, shown } = this;
    const extra = pinned?.startsWith(this.prefix) && this.#segmentOf(pinned);
    const listed =
      extra && this.children.has(extra) && !shown.includes(extra) ? [...shown, extra] : shown;
    for (const segment of listed) {
      const node = this.children.get(segment);
      rows.push({ node, parent: this, depth });
      if (node instanceof Folder && isOpen(node, this)) node.rows(isOpen, pinned, rows);
    }
    const hidden = this.children.size - listed.length;
    if (hidden) rows.push({ hidden, parent: this, depth });
    return rows;
  }
}
