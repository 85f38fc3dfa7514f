import { unescapeBytes } from '../lib/bytes.js';

/** @param {string} text */
export function escapeGlob(text) {
  return text.replace(/[*?[\]\\]/g, '\\$&');
}

/**
 * What people type is a glob if it has a `*` or a `?`, and otherwise any part of a name. In
 * both, `\xNN` is a byte, as the page shows it.
 * @param {string} search
 */
export function globOf(search) {
  const glob = /[*?]/.test(search)
    ? search
    : `*${escapeGlob(search).replace(/\\(\\x[\da-f]{2})/gi, '$1')}*`;
  return glob.replace(/((?:\\x[\da-f]{2})+)|\\./gis, (escape, bytes) =>
    bytes ? escapeGlob(unescapeBytes(bytes)) : escape,
  );
}

/** @param {string} character */
function literal(character) {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** @param {string} members What stands between the brackets. */
function characterClass(members) {
  const negation = members.startsWith('^') ? '^' : '';
  const ranges = members
    .slice(negation.length)
    .replace(/\\(.)|(.)-(.)|(.)/gs, (_, escaped, from, to, plain) =>
      from ? [from, to].sort().map(literal).join('-') : literal(escaped ?? plain),
    );
  return `[${negation}${ranges}]`;
}

/**
 * Tells which announced keys belong in a list that the server filtered.
 * @param {string} glob
 */
export function globToRegExp(glob) {
  const source = glob.replace(/\\(.)|\[((?:\\.|[^\]])*)\]?|\*+|./gs, (token, escaped, members) => {
    if (members !== undefined) return characterClass(members);
    return token[0] === '*' ? '.*' : token === '?' ? '.' : literal(escaped ?? token);
  });
  return new RegExp(`^${source}$`, 's');
}
