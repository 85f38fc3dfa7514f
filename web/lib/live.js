// The page's one event stream. A browser allows six connections to a host among all its tabs, so a
// hidden tab lets go of it.
import { ApiError, succeed } from './api.js';
import { fromWire } from './bytes.js';
import { latestInfo } from './server.js';
import { Topic, successive } from './signal.js';
import { sleep } from './timing.js';

/** @typedef {{key: string, type: string, isGone: boolean}} Change */
/** @typedef {'connecting' | 'live' | 'polling'} LiveState */

// Beyond this, following each change would cost both the page and the server more than it shows.
const MOST_CHANGES_A_SECOND = 5000;
const PAUSE_WHEN_BUSY = 15_000;
const PAUSE_WHEN_CUT = 1000;
const NOT_IMPLEMENTED = 501;

/** @type {Topic<Change[]>} */
export const changes = new Topic();
/** Changes may have been missed: read everything again. */
export const missedChanges = new Topic();
/** This page has written something. A listener may return a promise that it has caught up. */
export const ownWrites = new Topic();
export const liveStates = new Topic();
export let liveState = /** @type {LiveState} */ ('connecting');

/** @param {LiveState} state */
function enter(state) {
  liveState = state;
  liveStates.tell();
}

/** @param {string[]} blocks Whole events. */
function announce(blocks) {
  const events = blocks
    .filter((block) => block.startsWith('data:'))
    .map((block) => JSON.parse(block.slice(5)));
  if (events.some(({ change }) => change === 'flushed')) return missedChanges.tell();
  changes.tell(
    events.map(({ key, type, change }) => ({
      key: fromWire(key),
      type,
      isGone: change !== 'created' && change !== 'updated',
    })),
  );
}

/**
 * Reads events until they end or come too fast, and returns how long to stay away.
 * @param {AbortSignal} signal
 */
async function follow(signal) {
  if (latestInfo().backend === 'upstream') return PAUSE_WHEN_BUSY;
  const response = await succeed(
    { path: '/watch', headers: { Accept: 'text/event-stream' } },
    signal,
  );
  const reader = /** @type {ReadableStream} */ (response.body)
    .pipeThrough(new TextDecoderStream())
    .getReader();
  enter('live');
  missedChanges.tell();
  let rest = '';
  let second = { start: 0, changes: 0 };
  for (let chunk; !(chunk = await reader.read()).done;) {
    const blocks = (rest + chunk.value).split('\n\n');
    rest = blocks.pop() ?? '';
    if (performance.now() - second.start > 1000) second = { start: performance.now(), changes: 0 };
    second.changes += blocks.length;
    if (second.changes > MOST_CHANGES_A_SECOND) {
      await reader.cancel();
      return PAUSE_WHEN_BUSY;
    }
    announce(blocks);
  }
  return PAUSE_WHEN_CUT;
}

/** @param {AbortSignal} signal */
async function keepFollowing(signal) {
  while (!signal.aborted) {
    const pause = await follow(signal).catch((error) =>
      error instanceof ApiError && error.status === NOT_IMPLEMENTED
        ? PAUSE_WHEN_BUSY
        : PAUSE_WHEN_CUT,
    );
    if (signal.aborted) return;
    enter(pause === PAUSE_WHEN_BUSY ? 'polling' : 'connecting');
    if (liveState === 'polling') missedChanges.tell();
    await sleep(pause);
  }
}

/**
 * Resolves once the stream is open, or slow to open: what is read after that need not be read again.
 * @param {AbortSignal} until
 */
export function watchChanges(until) {
  const restart = successive(until);
  const adjust = () => {
    const signal = restart();
    enter('connecting');
    if (!document.hidden) keepFollowing(signal);
  };
  document.addEventListener('visibilitychange', adjust, { signal: until });
  ownWrites.listen(() => liveState === 'live' || missedChanges.tell(), until);
  adjust();
  return Promise.race([
    new Promise((resolve) => liveStates.listen(resolve, until)),
    sleep(PAUSE_WHEN_CUT),
  ]);
}
