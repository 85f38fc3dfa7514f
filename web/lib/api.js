// The page's only way to the server, which is the public API.
import { fromWire, percentEncode, toBytes } from './bytes.js';
import { childrenOf, stringify, textAt } from './json.js';

/**
 * A request, in the form of an item of /batch.
 * @typedef {{method?: string, path: string, headers?: Record<string, string>, body?: any}} Call
 * @typedef {{path: string, status?: number, body?: any, equals?: unknown}} Condition
 * @typedef {{key: string, type: string, encoding: string, size: number, bytes: number,
 *   deadline: number | null}} KeyInfo `deadline` is on the clock of Date.now().
 */

const TOKEN = 'structd.token';
// Two such paths, encoded again for /events, fit in the 8 KB that proxies allow a request's first line.
const LONGEST_PATH = 2000;

export const NOT_IMPLEMENTED = 501;

export class ApiError extends Error {
  /**
   * @param {number} status 0 if nothing answered.
   * @param {string} message
   * @param {string} [code]
   * @param {number} [index] Of the condition or the item at fault, in an atomic batch.
   */
  constructor(status, message, code, index) {
    super(message);
    this.status = status;
    this.code = code;
    this.index = index;
  }
}

/**
 * Whether a read failed because its key has been replaced by one of another type.
 * @param {unknown} error
 */
export function isWrongType(error) {
  return (
    error instanceof ApiError && (error.code === 'wrong_type' || /^WRONGTYPE/.test(error.message))
  );
}

/**
 * Whether a read failed because what it named is no longer there.
 * @param {unknown} error
 */
export function isOutdated(error) {
  return isWrongType(error) || (error instanceof ApiError && error.code === 'not_found');
}

export const getToken = () => sessionStorage.getItem(TOKEN);

/** @param {string | null} token */
export function setToken(token) {
  if (token) sessionStorage.setItem(TOKEN, token);
  else sessionStorage.removeItem(TOKEN);
}

/**
 * A template tag that percent-encodes what is put into it.
 * @param {TemplateStringsArray} literals
 * @param {(string | number)[]} names
 */
export function url(literals, ...names) {
  return String.raw(literals, ...names.map((name) => percentEncode(String(name))));
}

/**
 * "?a=1&b=2", without the parameters that are null or undefined.
 * @param {Record<string, string | number | boolean | null | undefined>} parameters
 */
export function query(parameters) {
  const given = Object.entries(parameters).filter(
    ([, value]) => value !== null && value !== undefined,
  );
  return given
    .map(([name, value], at) => `${at ? '&' : '?'}${name}=${percentEncode(String(value))}`)
    .join('');
}

/** @param {Call} call */
export function bodyText({ body }) {
  return body === undefined ? undefined : stringify(body);
}

/**
 * Whether its path would not arrive whole, and so must travel in the body of a batch. Clients fold
 * the names `.` and `..` away, and nginx refuses a NUL.
 * @param {Call} call
 */
export function needsBatch({ path }) {
  return path.length > LONGEST_PATH || /\/(\.|%2e){1,2}(\/|$)|%00/i.test(path.split('?')[0]);
}

/**
 * Relative to the page, so that both work under a proxy's prefix.
 * @param {Call} call
 */
export function addressOf({ path }) {
  // A browser would read \ as /, and stop at #.
  return new URL('.', location.href).href + path.slice(1).replace(/[\\#]/g, percentEncode);
}

/**
 * The response that the call would have had by itself.
 * @param {Call} call
 * @param {AbortSignal} [signal]
 */
async function requestInBatch({ headers: { Accept, ...headers } = {}, ...call }, signal) {
  const reply = await sendText(batchOf([{ ...call, headers }]), signal);
  const { status, body } = JSON.parse(reply).responses[0];
  const isRaw = status === 200 && Accept === 'application/octet-stream';
  const content = isRaw ? toBytes(fromWire(body.value)) : textAt(reply, 'responses', '0', 'body');
  return new Response(content, { status });
}

/**
 * The response, whatever its status.
 * @param {Call} call
 * @param {AbortSignal} [signal]
 * @returns {Promise<Response>}
 */
export async function request(call, signal) {
  if (needsBatch(call)) return requestInBatch(call, signal);
  const token = getToken();
  const headers = new Headers({
    ...(token && { Authorization: `Bearer ${token}` }),
    ...call.headers,
  });
  try {
    return await fetch(addressOf(call), {
      method: call.method,
      headers,
      body: bodyText(call),
      signal,
    });
  } catch (error) {
    throw signal?.aborted
      ? error
      : new ApiError(0, 'The server cannot be reached. Is it still running?');
  }
}

/** @param {Response} response */
async function successOf(response) {
  if (response.ok) return response;
  const { detail, error, code, index } = await response.json().catch(() => ({}));
  throw new ApiError(
    response.status,
    detail ?? error ?? `The server answered ${response.status}.`,
    code,
    index,
  );
}

/**
 * The response, which must be a success.
 * @param {Call} call
 * @param {AbortSignal} [signal]
 */
export async function succeed(call, signal) {
  return successOf(await request(call, signal));
}

/**
 * @param {Call} call
 * @param {AbortSignal} [signal]
 */
export async function send(call, signal) {
  return (await succeed(call, signal)).json();
}

/**
 * For a reply that holds a user's JSON.
 * @param {Call} call
 * @param {AbortSignal} [signal]
 */
export async function sendText(call, signal) {
  return (await (await succeed(call, signal)).text()).trim();
}

/**
 * Reads from a key, which another client may have just removed or replaced. That is no fault, so it
 * goes in a batch, where the browser does not log the refusal as an error.
 * @param {Call} call
 * @param {AbortSignal} [signal]
 */
export async function readText(call, signal) {
  return (await successOf(await requestInBatch(call, signal))).text();
}

/**
 * The same, parsed.
 * @param {Call} call
 * @param {AbortSignal} [signal]
 */
export async function readJson(call, signal) {
  return JSON.parse(await readText(call, signal));
}

/**
 * @param {Call[]} requests
 * @returns {Call}
 */
export function batchOf(requests) {
  return { method: 'POST', path: '/batch', body: { requests } };
}

/**
 * The writes as one atomic batch, which is a 412 unless the reads answer as they say.
 * @param {Condition[]} conditions
 * @param {Call[]} requests
 * @returns {Call}
 */
export function atomically(conditions, requests) {
  return { method: 'POST', path: '/batch', body: { atomic: true, if: conditions, requests } };
}

/**
 * Whether a read of a batch found something. A failure other than a 404 is thrown.
 * @param {{status: number, body: any}} response
 */
function isFound({ status, body }) {
  if (status >= 400 && status !== 404) throw new ApiError(status, body.detail, body.code);
  return status !== 404;
}

/**
 * The body of each read, or null for a 404.
 * @param {string[]} paths
 * @param {AbortSignal} [signal]
 * @returns {Promise<any[]>}
 */
export async function readAll(paths, signal) {
  if (!paths.length) return [];
  const { responses } = await send(batchOf(paths.map((path) => ({ path }))), signal);
  return responses.map((/** @type {any} */ each) => (isFound(each) ? each.body : null));
}

/**
 * The same as text, for replies that hold a user's JSON.
 * @param {string[]} paths
 * @param {AbortSignal} [signal]
 */
export async function readTexts(paths, signal) {
  if (!paths.length) return [];
  const reply = await sendText(batchOf(paths.map((path) => ({ path }))), signal);
  return childrenOf(textAt(reply, 'responses') ?? '').map(([, response]) =>
    isFound(JSON.parse(response)) ? textAt(response, 'body') : null,
  );
}

/**
 * @param {string[]} keys
 * @param {AbortSignal} [signal]
 * @returns {Promise<(KeyInfo | null)[]>}
 */
export async function describeKeys(keys, signal) {
  const found = await readAll(
    keys.map((key) => url`/key/${key}`),
    signal,
  );
  const now = Date.now();
  return found.map(
    (info, at) =>
      info && {
        ...info,
        key: keys[at],
        deadline: info.ttl === null ? null : now + info.ttl * 1000,
      },
  );
}

/**
 * Every page of keys in turn, and whether it is the last.
 * @param {{match?: string, type?: string, limit: number}} filter
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<{keys: {key: string, type: string}[], isLast: boolean}>}
 */
export async function* walkKeys(filter, signal) {
  let cursor = null;
  do {
    /** @type {{keys: {key: any, type: string}[], next: string | null}} */
    const { keys, next } = await send({ path: `/keys${query({ ...filter, cursor })}` }, signal);
    for (const found of keys) found.key = fromWire(found.key);
    cursor = next;
    yield { keys, isLast: !next };
  } while (cursor);
}

/**
 * A Redis command, for the few things that have no route of their own.
 * @param {(string | number)[]} words
 * @returns {Call}
 */
export function command(...words) {
  return { method: 'POST', path: '/redis', body: words };
}

/**
 * Part of a string, which may be far too long to read whole.
 * @param {string} key
 * @param {number} start
 * @param {number} length
 * @param {AbortSignal} signal
 */
export async function readRange(key, start, length, signal) {
  return fromWire(
    (await readJson(command('GETRANGE', key, start, start + length - 1), signal)).result,
  );
}
