// Which lines of the console may delete keys that they do not name, and so ask first.
import { bodyText } from '../lib/api.js';
import { fromWire, percentDecode } from '../lib/bytes.js';

// A call, in a script, of a command that is spelled out and neither flushes nor lists keys.
const PLAIN_CALL =
  /\b(redis|server)\.p?call\(\s*(['"])(?!flush|keys|scan|randomkey)[\w.]+\2\s*[,)]/gi;

/** @param {unknown} value */
function listOf(value) {
  return Array.isArray(value) ? value : [];
}

/** @param {any[]} words */
function isSweepingCommand(words) {
  const [name, script] = words.map((word) => (word?.$base64 ? fromWire(word) : String(word)));
  if (/^eval$/i.test(name))
    return /\b(redis|server|_G|getfenv|load\w*)\b/.test((script ?? '').replace(PLAIN_CALL, ''));
  return /^(flushall|flushdb|evalsha)$/i.test(name);
}

/** @param {string | undefined} text */
function parsed(text) {
  try {
    return JSON.parse(text ?? '');
  } catch {
    return undefined;
  }
}

/**
 * Each name, with its value if it has an `=`.
 * @param {string} search
 */
function pairsOf(search) {
  return search
    .split('&')
    .filter(Boolean)
    .map((pair) => pair.split(/=(.*)/s, 2).map((part) => percentDecode(part.replaceAll('+', ' '))));
}

/**
 * @param {any} request As an item of a batch, where it may be malformed.
 * @param {string} [text] Its body, as it was typed.
 * @returns {boolean}
 */
function isSweepingRequest(request, text) {
  const { method = 'GET', path = '', body } = request ?? {};
  const [route, search = ''] = String(path).split(/\?(.*)/s);
  const [, root, ...rest] = route.split('/').map(percentDecode);
  const pairs = pairsOf(search);
  if (/^get$/i.test(method)) return false;
  if (root === 'keys') return true;
  if (root === 'batch') {
    const inQuery = pairs.map(([name, value]) => name === 'requests' && parsed(value));
    return [body?.requests, ...inQuery].flatMap(listOf).some((item) => isSweepingRequest(item));
  }
  if (root !== 'redis') return false;
  if (rest[0] === 'pipeline' || rest[0] === 'multi-exec')
    return listOf(body).map(listOf).some(isSweepingCommand);
  if (!rest[0]) return isSweepingCommand(listOf(body));
  // The words are the path's segments, then the body, then the query's names and values.
  const inQuery = pairs.filter(([name]) => name !== '_token').flat();
  return isSweepingCommand([...rest, ...(text ? [text] : []), ...inQuery]);
}

/** @param {import('../lib/api.js').Call} call */
export function isSweeping(call) {
  const text = bodyText(call);
  return isSweepingRequest({ ...call, body: parsed(text) }, text);
}
