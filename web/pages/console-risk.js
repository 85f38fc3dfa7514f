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

/**
 * @param {any} request As an item of a batch, where it may be malformed.
 * @returns {boolean}
 */
function isSweepingRequest(request) {
  const { method = 'GET', path = '', body } = request ?? {};
  const [, root, ...rest] = String(path).split('?')[0].split('/').map(percentDecode);
  if (/^get$/i.test(method)) return false;
  if (root === 'keys') return true;
  if (root === 'batch') return listOf(body?.requests).some(isSweepingRequest);
  if (root !== 'redis') return false;
  const isSeveral = rest[0] === 'pipeline' || rest[0] === 'multi-exec';
  const commands = isSeveral ? listOf(body) : [rest[0] ? [...rest, body] : body];
  return commands.map(listOf).some(isSweepingCommand);
}

/** @param {import('../lib/api.js').Call} call */
export function isSweeping(call) {
  return isSweepingRequest({ ...call, body: JSON.parse(bodyText(call) ?? 'null') });
}
