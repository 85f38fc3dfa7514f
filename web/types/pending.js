// The jobs that a group has not finished: those that a consumer holds, and those that are delayed.
import { command, query, readAll, url } from '../lib/api.js';
import { decodeFields, fromWire } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { formatDuration, formatNumber } from '../lib/format.js';
import { openAction } from '../ui/action.js';
import { datum, empty, named, rowButtons, table } from '../ui/parts.js';
import { PAGE_SIZE, pagedView } from './paging.js';
import { entryFields } from './stream.js';

/**
 * @typedef {{id: string, consumer: import('../lib/bytes.js').WireBytes, idle: number,
 *   deliveries: number, delay?: number}} Job
 * @typedef {{pending: Job[], entries: ({fields: Record<string, string>} | null)[]}} Page
 */

const MOVED_ON = 'Nothing was changed: the job has moved on since it was shown.';
// The server's clock may run a little slower than the browser's.
const SLOWEST_CLOCK = 0.99;

/**
 * Each names the consumer or the idle time that was shown, so it spares a job that has moved on.
 * @param {string} key
 * @param {string} group
 * @param {Job} job
 */
function actions(key, group, job) {
  const { id, idle } = job;
  const consumer = fromWire(job.consumer) || undefined;
  const shownAt = performance.now();
  // In milliseconds. A job that was delivered again since it was shown has been idle for less.
  const idleByNow = () => Math.floor(idle * 1000 + (performance.now() - shownAt) * SLOWEST_CLOCK);
  /** @type {(action: string, more?: object) => import('../lib/api.js').Call} */
  const post = (action, more) => ({
    method: 'POST',
    path: url`/stream/${key}/groups/${group}/${action}`,
    body: { consumer, ids: [id], ...more },
  });
  const retry = () =>
    openAction({
      title: `Retry ${id}?`,
      verb: 'Retry',
      warning: `It goes back to the group, though ${named(consumer ?? '')} may still be at work on it.`,
      fields: [
        {
          name: 'delay',
          label: 'Delay',
          kind: 'duration',
          optional: true,
          placeholder: '90, 15m or 2h',
        },
      ],
      call: (values) => post('nack', values),
      done: ({ released }) => (released ? 'It is back with the group.' : MOVED_ON),
    });
  const acknowledge = () =>
    openAction({
      title: `Acknowledge ${id}?`,
      verb: 'Acknowledge',
      warning: 'It counts as done, and this group will not get it again.',
      call: () => post('ack'),
      done: ({ acked }) => (acked ? 'Acknowledged.' : MOVED_ON),
    });
  const claim = () =>
    openAction({
      title: `Claim ${id}`,
      verb: 'Claim',
      fields: [{ name: 'to', label: 'For the consumer' }],
      call: ({ to }) => command('XCLAIM', key, group, to, idleByNow(), id, 'JUSTID'),
      done: ({ result }, { to }) => (result.length ? `It is now with ${named(to)}.` : MOVED_ON),
    });
  return rowButtons(id, {
    Retry: Boolean(consumer) && retry,
    Acknowledge: acknowledge,
    Claim: claim,
  });
}

/** @param {Job} job */
function stateOf({ consumer, idle, delay }) {
  if (delay === undefined)
    return h('span', {}, datum(fromWire(consumer)), ` for ${formatDuration(idle)}`);
  return h('span', 'muted', delay ? `Delayed, due in ${formatDuration(delay)}` : 'Due now');
}

/**
 * @param {import('./index.js').Context} context
 * @param {() => string} group The one that is chosen.
 */
export function pendingView(context, group) {
  const { key, signal } = context;
  const title = h('h3');
  return pagedView(context, {
    tools: [title],
    items: 'pending',
    call: ({ cursor }) => ({
      path: url`/stream/${key}/groups/${group()}/pending` + query({ limit: PAGE_SIZE, cursor }),
    }),
    async read({ path }) {
      const name = group();
      /** @type {{pending: Job[]}} */
      const page = (await readAll([path], signal))[0] ?? { pending: [] };
      const paths = page.pending.map(({ id }) => url`/stream/${key}/entries/${id}?encoding=base64`);
      return { ...page, name, entries: await readAll(paths, signal) };
    },
    draw(/** @type {Page & {name: string}} */ { name, pending, entries }) {
      title.textContent = `Pending and delayed in ${named(name)}`;
      if (!pending.length) return empty('Everything that was delivered has been acknowledged.');
      const rows = pending.map((job, at) => [
        h('span', 'entry-id', datum(job.id)),
        entries[at] ? entryFields(decodeFields(entries[at].fields)) : h('span', 'muted', 'Gone'),
        stateOf(job),
        formatNumber(job.deliveries),
        job.delay === undefined && actions(key, name, job),
      ]);
      return table(['Entry', 'Fields', 'Held by', '#Deliveries', ''], rows, 'entries stacked');
    },
  });
}
