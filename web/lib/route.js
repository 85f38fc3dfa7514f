// Where the user is, kept in the address so that it survives a reload: #/keys?key=user:42&view=hex
import { query } from './api.js';
import { percentDecode } from './bytes.js';
import { Topic } from './signal.js';

/** @typedef {Record<string, string | undefined>} Parameters */

export const moves = new Topic();
addEventListener('hashchange', () => moves.tell());

/** @returns {{page: string, parameters: Parameters}} */
export function here() {
  const [page, search = ''] = location.hash.slice(2).split('?');
  const pairs = search.split('&').filter(Boolean);
  return {
    page,
    parameters: Object.fromEntries(pairs.map((pair) => pair.split('=').map(percentDecode))),
  };
}

/**
 * @param {string} page
 * @param {Parameters} [parameters]
 */
export function linkTo(page, parameters = {}) {
  return `#/${page}${query(parameters)}`;
}

/**
 * A link to a key, or to none, that keeps the search beside it.
 * @param {string} [key]
 * @param {string} [view]
 */
export function linkToKey(key, view) {
  const { search, type } = here().parameters;
  return linkTo('keys', { search, type, key, view });
}

/** @param {string} link */
export function go(link) {
  location.hash = link;
}

/**
 * Moves without a step in the history, as typing does.
 * @param {string} link
 */
export function amend(link) {
  history.replaceState(null, '', link);
  moves.tell();
}
