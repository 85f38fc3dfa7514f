// The page's only way to the server, which is the public API.
import { fromBase64, fromWire, percentEncode, toWire } from './bytes.js';
import { parseExact } from './json.js';

/**
 * A request, in the form of an item of /batch.
 * @typedef {{method?: string, path: string, headers?: Record<string, string>, body?: any}} Call
 * @typedef {{key: string, type: string, encoding: string, size: number, bytes: number,
 *   deadline: number | null}} KeyInfo `deadline` is on the clock of Date.now().
 */

const TOKEN = 'structd.token';

export class ApiError extends Error {
  /**
   * @param {number} status 0 if nothing answered.
   * @param {string} message
   * @param {string} [code]
   */
  constructor(status, message, code) {
    super(message);
    this.status = status;
    this.code = code;
  }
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
  if (body === undefined) return undefined;
  return JSON.stringify(body, (_, value) => (typeof value === 'string' ? toWire(value) : value));
}

/**
 * Whether a client would fold a name away, as it does with `.` and `..`.
 * @param {Call} call
 */
export function hasDotSegment({ path }) {
  return /\/(\.|%2e){1,2}(\/|$)/i.test(path.split('?')[0]);
}

/**
 * Relative to the page, so that both work under a proxy's prefix.
 * @param {Call} call
 */
export function addressOf({ path }) {
  return new URL('.', location.href).href + path.slice(1);
}

/**
 * The response, whatever its status.
 * @param {Call} call
 * @param {AbortSignal} [signal]
 * @returns {Promise<Response>}
 */
export async function request(call, signal) {
  if (hasDotSegment(call)) {
    const [{ status, body }] = (await sendExact(batchOf([call]), signal)).responses;
    return Response.json(body, { status });
  }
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

/**
 * The response, which must be a success.
 * @param {Call} call
 * @param {AbortSignal} [signal]
 */
export async function succeed(call, signal) {
  const response = await request(call, signal);
  if (response.ok) return response;
  const { detail, error, code } = await response.json().catch(() => ({}));
  throw new ApiError(
    response.status,
    detail ?? error ?? `The server answered ${response.status}.`,
    code,
  );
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
export async function sendExact(call, signal) {
  return parseExact(await (await succeed(call, signal)).text());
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
 * @param {(Call & {status?: number})[]} conditions
 * @param {Call[]} requests
 * @returns {Call}
 */
export function atomically(conditions, requests) {
  return { method: 'POST', path: '/batch', body: { atomic: true, if: conditions, requests } };
}

/**
 * The body of each read, or null for a 404.
 * @param {string[]} paths
 * @param {AbortSignal} [signal]
 * @param {typeof send} [sender]
 * @returns {Promise<any[]>}
 */
export async function readAll(paths, signal, sender = send) {
  if (!paths.length) return [];
  const { responses } = await sender(batchOf(paths.map((path) => ({ path }))), signal);
  return responses.map((/** @type {{status: number, body: any}} */ { status, body }) => {
    if (status >= 400 && status !== 404) throw new ApiError(status, body.detail, body.code);
    return status === 404 ? null : body;
  });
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
 * The result of a command, whose strings are in base64.
 * @param {Call} call
 * @param {AbortSignal} signal
 */
async function sendBinary(call, signal) {
  return (await send({ ...call, headers: { 'Upstash-Encoding': 'base64' } }, signal)).result;
}

/**
 * Part of a string, which may be far too long to read whole.
 * @param {string} key
 * @param {number} start
 * @param {number} length
 * @param {AbortSignal} signal
 */
export async function readRange(key, start, length, signal) {
  return fromBase64(await sendBinary(command('GETRANGE', key, start, start + length - 1), signal));
}
