// What /info has said lately. It is asked on every page, so the charts have a past when they open.
import { send } from './api.js';
import { Topic } from './signal.js';

export const POLL_INTERVAL = 2000;
export const HISTORY_SECONDS = 180;

/** @type {{time: number, info: Record<string, any>}[]} Oldest first, in seconds. */
export const history = [];
export const readings = new Topic();

export const latestInfo = () => history.at(-1)?.info ?? {};

export async function readInfo() {
  const info = await send({ path: '/info' }, AbortSignal.timeout(5 * POLL_INTERVAL));
  const time = Date.now() / 1000;
  if (info.uptime < latestInfo().uptime) history.length = 0;
  history.push({ time, info });
  while (history[0].time < time - HISTORY_SECONDS) history.shift();
  readings.tell();
}
