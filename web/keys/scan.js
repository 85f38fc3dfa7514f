// The keys that match a search: read a page at a time, then kept current by the event stream.
import { describeKeys, walkKeys } from '../lib/api.js';
import { changes, missedChanges } from '../lib/live.js';
import { here } from '../lib/route.js';
import { Topic, successive } from '../lib/signal.js';
import { globOf, globToRegExp } from './glob.js';
import { Folder } from './tree.js';

// Small enough to be sorted in between two frames.
const PAGE = 2500;
const KEYS_READ_UNASKED = 100_000;

export class KeyScan {
  root = new Folder();
  /** @type {'scanning' | 'partial' | 'complete' | 'failed'} */
  state = 'scanning';
  /** @type {unknown} */
  error;
  updates = new Topic();

  #budget = KEYS_READ_UNASKED;
  // While reading again, the old tree stays on the screen and this one grows behind it.
  #growing = this.root;
  #isStale = false;
  /** @type {Set<string>} A page of keys can arrive after the news that one of them has gone. */
  #goneWhileReading = new Set();
  #filter;
  #pattern;
  #restart;

  /**
   * @param {{search?: string, type?: string}} filter
   * @param {AbortSignal} until
   */
  constructor({ search, type }, until) {
    this.#filter = { match: search && globOf(search), type, limit: PAGE };
    this.#restart = successive(until);
    this.#pattern = globToRegExp(this.#filter.match ?? '*');
    changes.listen((all) => {
      for (const change of all) this.#apply(change);
      this.updates.tell();
    }, until);
    missedChanges.listen(
      () => (this.state === 'scanning' ? (this.#isStale = true) : this.read()),
      until,
    );
    this.read();
  }

  /** @param {import('../lib/live.js').Change} change */
  #apply({ key, type, isGone }) {
    if (!this.#pattern.test(key)) return;
    const belongs = !isGone && type === (this.#filter.type ?? type);
    if (belongs) this.#goneWhileReading.delete(key);
    else if (this.state === 'scanning') this.#goneWhileReading.add(key);
    for (const tree of new Set([this.root, this.#growing])) {
      if (!belongs) tree.remove(key);
      else if (tree.count < 2 * this.#budget) tree.add({ key, type });
      else if (this.state === 'complete') this.state = 'partial';
    }
  }

  readAll() {
    this.#budget = Infinity;
    this.read(this.root);
  }

  stop() {
    this.#restart();
    this.#budget = Math.max(this.root.count, KEYS_READ_UNASKED);
    this.#growing = this.root;
    this.state = 'partial';
    this.updates.tell();
  }

  /** @param {Folder} [tree] */
  async read(tree = this.root.count ? new Folder() : this.root) {
    const signal = this.#restart();
    this.#growing = tree;
    this.#isStale = false;
    this.#goneWhileReading.clear();
    this.state = 'scanning';
    try {
      let isComplete = false;
      for await (const { keys, isLast } of walkKeys(this.#filter, signal)) {
        for (const leaf of keys) if (!this.#goneWhileReading.has(leaf.key)) tree.add(leaf);
        isComplete = isLast;
        this.updates.tell();
        if (tree.count >= this.#budget) break;
      }
      const { key } = here().parameters;
      const [open] = key && !isComplete ? await describeKeys([key], signal) : [];
      if (open) this.#apply({ ...open, isGone: false });
      this.root = tree;
      this.state = isComplete ? 'complete' : 'partial';
    } catch (error) {
      if (signal.aborted) return;
      this.state = 'failed';
      this.error = error;
    }
    this.updates.tell();
    if (this.#isStale) this.read();
  }
}
