// What /info has said lately. It is asked on every page, so the charts have a past when they open.
import { ApiError, send } from './api.js';
import { Topic } from './signal.js';

export const POLL_INTERVAL = 2000;
export const HISTORY_SECONDS = 180;
const COUNTERS = ['uptime', 'requests', 'request_seconds', 'resp_commands'];

/** @type {{time: number, info: Record<string, any>}[]} Oldest first, in seconds. */
export const history = [];
export const readings = new Topic();

export const latestInfo = () => history.at(-1)?.info ?? {};

export const canWrite = () => latestInfo().role !== 'read';

/** Whether the token is limited to some keys. Such a token is told no totals. */
export const isScoped = () => latestInfo().requests === undefined;

export async function readInfo() {
  const signal = AbortSignal.timeout(5 * POLL_INTERVAL);
  const info = await send({ path: '/info' }, signal).catch((error) => {
    throw signal.aborted ? new ApiError(0, 'The server does not answer.') : error;
  });
  const time = Date.now() / 1000;
  const hasRestarted = COUNTERS.some((name) => info[name] < latestInfo()[name]);
  if (hasRestarted) history.length = 0;
  history.push({ time, info });
  while (history[0].time < time - HISTORY_SECONDS) history.shift();
  readings.tell();
}
