// The page's one event stream, /events. It carries /watch for the tree, and live reads for the open
// key. A browser allows six connections to a host among all its tabs, so a hidden tab lets go of it.
import { ApiError, NOT_IMPLEMENTED, describeKeys, query, succeed } from './api.js';
import { fromWire } from './bytes.js';
import { Topic, successive } from './signal.js';
import { every, sleep, throttled } from './timing.js';

/** @typedef {{key: string, type: string, isGone: boolean}} Change */
/** @typedef {'connecting' | 'live' | 'polling'} LiveState Of the tree. */
/** @typedef {{closing: AbortController, busyUntil: number}} Connection On the clock of Date.now(). */

// Beyond this, following each change would cost both the page and the server more than it shows.
const MOST_CHANGES_A_SECOND = 5000;
const PAUSE_WHEN_BUSY = 15_000;
const PAUSE_WHEN_CUT = 1000;
// How long a connection must be quiet, once its successor has opened, to have delivered everything.
const OVERLAP = 500;

/** @type {Topic<Change[]>} */
export const changes = new Topic();
/** Changes may have been missed: read everything again. */
export const missedChanges = new Topic();
/** This page has written something. A listener may return a promise that it has caught up. */
export const ownWrites = new Topic();
/** One of the followed reads has a new answer. */
export const readChanges = new Topic();
export const liveStates = new Topic();
export let liveState = /** @type {LiveState} */ ('connecting');

/** @type {string[]} */
let reads = [];
const subscriptionChanges = new Topic();
/** @type {Set<string>} The reads that the server is known to be following. */
const answered = new Set();
// /watch is left out until then.
let watchResumesAt = 0;

/** @param {string[]} paths In place of those that were followed before. */
export function followReads(paths) {
  if (paths.join() === reads.join()) return;
  reads = paths;
  answered.clear();
  subscriptionChanges.tell();
}

/** @param {string} path */
export const isFollowed = (path) => answered.has(path);

/** @param {LiveState} state */
function enter(state) {
  const isCatchingUp = state !== liveState && state !== 'connecting';
  liveState = state;
  liveStates.tell();
  if (isCatchingUp) missedChanges.tell();
}

/** @param {number} milliseconds */
function pollFor(milliseconds) {
  watchResumesAt = Date.now() + milliseconds;
  enter('polling');
  subscriptionChanges.tell();
}

/**
 * @param {{key: any, type: string | null, change: string}[]} events
 * @param {AbortSignal} signal
 */
async function announce(events, signal) {
  if (events.some(({ change }) => change === 'flushed')) return missedChanges.tell();
  const all = events.map(({ key, type, change }) => ({
    key: fromWire(key),
    type: type ?? '',
    isGone: change !== 'created' && change !== 'updated',
  }));
  // An upstream does not always tell a key's type.
  const untyped = all.filter(({ type, isGone }) => !type && !isGone);
  const infos = await describeKeys(
    untyped.map(({ key }) => key),
    signal,
  );
  for (const [at, info] of infos.entries())
    Object.assign(untyped[at], { type: info?.type, isGone: !info });
  if (all.length) changes.tell(all);
}

/**
 * The events of each chunk, by name.
 * @param {Response} response
 */
async function* eventsOf(response) {
  const body = /** @type {ReadableStream} */ (response.body);
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let chunk; !(chunk = await reader.read()).done;) {
    const blocks = (rest + chunk.value).split('\n\n');
    rest = blocks.pop() ?? '';
    yield blocks.map((block) => ({
      name: /^event: ?(.*)/m.exec(block)?.[1] ?? '',
      data: /^data:/m.test(block) ? block.slice(block.search(/^data:/m) + 5) : '',
    }));
  }
}

/**
 * Hands out what one connection brings, until it ends or has missed changes.
 * @param {Response} response
 * @param {Record<string, string>} subscriptions Paths, by name.
 * @param {Connection} connection
 * @param {AbortSignal} signal
 */
async function relay(response, subscriptions, connection, signal) {
  let second = { start: 0, changes: 0 };
  for await (const events of eventsOf(response)) {
    for (const { name, data } of events) {
      if (name === 'problem') {
        const { subscription = 'watch', status } = JSON.parse(data);
        if (subscription !== 'watch') answered.delete(subscriptions[subscription]);
        else return status === NOT_IMPLEMENTED && pollFor(Infinity);
      } else if (name === 'gap') {
        if (JSON.parse(data).upstream === 'restored') missedChanges.tell();
      } else if (reads.includes(subscriptions[name])) {
        answered.add(subscriptions[name]);
        readChanges.tell();
      }
    }
    const watched = events.filter(({ name }) => name === 'watch');
    if (!watched.length) continue;
    if (performance.now() - second.start > 1000) second = { start: performance.now(), changes: 0 };
    second.changes += watched.length;
    if (second.changes > MOST_CHANGES_A_SECOND) return pollFor(PAUSE_WHEN_BUSY);
    connection.busyUntil = Infinity;
    await announce(
      watched.map(({ data }) => JSON.parse(data)),
      signal,
    );
    connection.busyUntil = Date.now();
  }
}

/**
 * Whether it brings changes in the next moment, and so may have more on their way.
 * @param {Connection} connection
 */
async function provesBusy(connection) {
  const start = Date.now();
  await sleep(OVERLAP);
  return connection.busyUntil >= start && !connection.closing.signal.aborted;
}

/**
 * Keeps a connection with the wanted subscriptions. A change of them takes a new connection, which
 * opens before the old one closes so that no change falls in between. An old one that is busy stays
 * instead: it may have a backlog, and its /watch tells of the open key too.
 * @param {AbortSignal} until
 */
function stayConnected(until) {
  /** @type {Connection | undefined} */
  let serving;

  async function recover() {
    serving?.closing.abort();
    serving = undefined;
    answered.clear();
    if (liveState === 'live') enter('connecting');
    await sleep(PAUSE_WHEN_CUT);
    if (!serving) reconnect();
  }

  async function connect() {
    const isWatchWanted = () => Date.now() >= watchResumesAt;
    const isWatching = isWatchWanted();
    const subscriptions = Object.fromEntries([
      ...(isWatching ? [['watch', '/watch']] : []),
      ...reads.map((path, at) => [`read${at}`, path]),
    ]);
    if (!isWatching) serving?.closing.abort();
    if (until.aborted || !Object.keys(subscriptions).length) return;
    const own = { closing: new AbortController(), busyUntil: 0 };
    const signal = AbortSignal.any([own.closing.signal, until]);
    const fail = () => void (signal.aborted || recover());
    try {
      const call = {
        path: `/events${query(subscriptions)}`,
        headers: { Accept: 'text/event-stream' },
      };
      const response = await succeed(call, signal);
      const isRefused = serving && liveState === 'live' && (await provesBusy(serving));
      if (isRefused || signal.aborted) return own.closing.abort();
      serving?.closing.abort();
      serving = own;
      if (isWatching && isWatchWanted()) enter('live');
      relay(response, subscriptions, own, signal).then(fail, fail);
    } catch (error) {
      // Any other failure is tried again, and the header tells of a server that is away.
      if (isWatching && error instanceof ApiError && error.status === NOT_IMPLEMENTED)
        pollFor(Infinity);
      fail();
    }
  }

  const reconnect = throttled(OVERLAP, connect);
  subscriptionChanges.listen(reconnect, until);
  every(
    PAUSE_WHEN_BUSY,
    () =>
      liveState === 'polling' && (Date.now() < watchResumesAt ? missedChanges.tell() : reconnect()),
    until,
  );
  reconnect();
}

/**
 * Resolves once the stream is open, or slow to open: what is read after that need not be read again.
 * @param {AbortSignal} until
 */
export function watchChanges(until) {
  const restart = successive(until);
  const adjust = () => {
    const signal = restart();
    watchResumesAt = 0;
    answered.clear();
    enter('connecting');
    if (!document.hidden) stayConnected(signal);
  };
  document.addEventListener('visibilitychange', adjust, { signal: until });
  ownWrites.listen(() => liveState === 'live' || missedChanges.tell(), until);
  adjust();
  return Promise.race([
    new Promise((resolve) => liveStates.listen(resolve, until)),
    sleep(PAUSE_WHEN_CUT),
  ]);
}
