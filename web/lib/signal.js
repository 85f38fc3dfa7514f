/**
 * Something that happens, and those who want to hear of it.
 * @template [T=void]
 */
export class Topic {
  /** @type {Set<(value: T) => unknown>} */
  #listeners = new Set();

  /**
   * @param {(value: T) => unknown} listener
   * @param {AbortSignal} [until]
   */
  listen(listener, until) {
    this.#listeners.add(listener);
    until?.addEventListener('abort', () => this.#listeners.delete(listener));
  }

  /**
   * @param {T} value
   * @returns {unknown[]} What the listeners return.
   */
  tell(value) {
    return [...this.#listeners].map((listener) => listener(value));
  }
}

/**
 * Returns a function that ends whatever it began before, and gives the signal of a new beginning.
 * @param {AbortSignal} [parent] Ends them all.
 */
export function successive(parent) {
  let current = new AbortController();
  parent?.addEventListener('abort', () => current.abort());
  return () => {
    current.abort();
    current = new AbortController();
    if (parent?.aborted) current.abort();
    return current.signal;
  };
}
