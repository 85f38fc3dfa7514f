// A line of the console: `PUT /string/k {"value": 1}`, or a Redis command.
import { bodyText, command } from '../lib/api.js';
import { unescapeBytes } from '../lib/bytes.js';
import { parseExact } from '../lib/json.js';
import { messageOf } from '../ui/parts.js';

/** @typedef {import('../lib/api.js').Call} Call */

/** @param {string} line */
function splitWords(line) {
  const words = [...line.matchAll(/"((?:[^"\\]|\\.)*)"|'([^']*)'|(\S+)/gs)];
  return words.map(([, double, single, bare]) => {
    if (/^["']/.test(bare ?? '')) throw new Error('A quote is not closed.');
    /** @type {Record<string, string>} */
    const escapes = { n: '\n', r: '\r', t: '\t', '"': '"' };
    return (
      bare ??
      single ??
      unescapeBytes(double.replace(/\\(.)/gs, (whole, letter) => escapes[letter] ?? whole))
    );
  });
}

/**
 * @param {string} line
 * @returns {Call}
 */
export function parseLine(line) {
  const [, method = 'GET', path, body] =
    /^(?:(GET|PUT|POST|PATCH|DELETE)\s+)?(\/\S*)\s*(.*)$/is.exec(line.trim()) ?? [];
  if (!path) return command(...splitWords(line));
  if (body && method.toUpperCase() === 'GET')
    throw new Error('A GET has no body. Put parameters in the query, and write a space as %20.');
  try {
    return {
      method: method.toUpperCase(),
      path: path.replaceAll('#', '%23'),
      body: body ? parseExact(body) : undefined,
    };
  } catch (error) {
    throw new Error(`The body is not JSON: ${messageOf(error)}`);
  }
}

/** @param {Call} call */
export function lineOf(call) {
  return [call.method, call.path, bodyText(call)].filter(Boolean).join(' ');
}

/**
 * Whether it may delete keys that it does not name.
 * @param {Call} call
 */
export function isSweeping(call) {
  const isFlush =
    call.path.startsWith('/redis') && /(\/|\[")flush(all|db)\b/i.test(call.path + bodyText(call));
  return isFlush || (call.method === 'DELETE' && /^\/keys\b/.test(call.path));
}
