// A line of the console: `PUT /string/k {"value": 1}`, or a Redis command.
import { bodyText, command } from '../lib/api.js';
import { unescapeBytes } from '../lib/bytes.js';
import { checkJson } from '../lib/json.js';
import { operations, titleWords, wordsOf } from '../lib/spec.js';
import { messageOf } from '../ui/parts.js';

/** @typedef {import('../lib/api.js').Call} Call */

const REQUEST = /^(?:(GET|PUT|POST|PATCH|DELETE) +)?(\/\S*)\s*(.*)$/is;
// As in redis-cli, a quote may open anywhere in a word, and closing it ends the word.
const WORD = /([^\s"']*)(?:"((?:[^"\\]|\\.)*)"|'((?:\\'|\\(?!')|[^'\\])*)')?(\s+|$)/gsy;
/** @type {Record<string, string>} */
const ESCAPES = { n: '\n', r: '\r', t: '\t', b: '\b', a: '\x07' };
const ROOTS = new Set(operations.map(({ path }) => path.split('/')[1]));
const ONE_AT_A_TIME = 'Run one line at a time. For several, use POST /batch or /redis/pipeline.';

/** @param {string} text What stood between double quotes. */
function unquote(text) {
  return text.replace(/((?:\\x[\da-fA-F]{2})+)|\\(.)/gs, (_, bytes, letter) =>
    bytes ? unescapeBytes(bytes) : (ESCAPES[letter] ?? letter),
  );
}

/** @param {string} line */
function splitWords(line) {
  const words = [...line.matchAll(WORD)].filter(([whole]) => whole);
  if (words.map(([whole]) => whole).join('') !== line)
    throw new Error('A quote is not closed, or is not at the end of its word.');
  return words.map(([, bare, double = '', single = '', space]) => {
    if (space.includes('\n')) throw new Error(ONE_AT_A_TIME);
    return bare + unquote(double) + single.replaceAll("\\'", "'");
  });
}

/** @param {string} line */
function parseCommand(line) {
  const [, method, target, root] =
    /^(GET|PUT|POST|PATCH|DELETE) +((https?:|\w+)[/?]\S*)/i.exec(line) ?? [];
  if (ROOTS.has(root) || /^https?:/.test(root)) {
    const path = target.replace(/^(https?:\/\/[^/]*\/)?/, '/');
    throw new Error(`A path starts with /, as in ${method} ${path}. For a key, put it in quotes.`);
  }
  return command(...splitWords(line));
}

/**
 * @param {string} line With no space around it.
 * @returns {Call}
 */
export function parseLine(line) {
  const [, typedMethod = 'GET', path, body] = REQUEST.exec(line) ?? [];
  if (!path) return parseCommand(line);
  const method = typedMethod.toUpperCase();
  if (/\n\s*[A-Z/]/.test(line)) throw new Error(ONE_AT_A_TIME);
  if (body && (method === 'GET' || method === 'DELETE'))
    throw new Error(
      `A ${method} has no body. Put parameters in the query, and write a space as %20.`,
    );
  try {
    return { method, path, body: body ? checkJson(body) : undefined };
  } catch (error) {
    throw new Error(`The body is not JSON: ${messageOf(error)}`);
  }
}

/** @param {Call} call */
export function lineOf(call) {
  return [call.method, call.path, bodyText(call)].filter(Boolean).join(' ');
}

/**
 * Whether it reads as a search of the API, though it may be a valid command: "rename a key".
 * @param {string} line
 */
export function isPhrase(line) {
  if (!/^[A-Za-z][a-z]+( +[a-z]+)* +[a-z]{2,}$/.test(line)) return false;
  const words = wordsOf(line).filter((word) => !['a', 'an', 'the'].includes(word));
  return operations.map(titleWords).some((own) => words.every((word) => own.includes(word)));
}
