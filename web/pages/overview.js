import { send } from '../lib/api.js';
import { h, renderOnChange } from '../lib/dom.js';
import {
  formatBytes,
  formatCompact,
  formatDuration,
  formatLatency,
  formatMoment,
  formatNumber,
} from '../lib/format.js';
import { history, isScoped, latestInfo, readings } from '../lib/server.js';
import { every } from '../lib/timing.js';
import { curlButton } from '../ui/code.js';
import { datum, empty, facts, loading, reportingTo, table } from '../ui/parts.js';
import { timeChart } from './chart.js';
import { memorySection } from './memory.js';

/** @typedef {Record<string, any>} Info */

const SLOW_LOG_INTERVAL = 5000;

/** @type {Record<string, string>} */
const DURABILITY = {
  always: 'every write is synced to disk',
  everysec: 'synced to disk every second',
  ephemeral: 'nothing is kept on disk',
  upstream: 'the data is in an upstream server',
};

/** @type {[needs: string, title: string, format: (value: number) => string,
 *   value: (now: Info, before: Info, seconds: number) => number][]} */
const CHARTS = [
  [
    'requests',
    'Requests a second',
    (rate) => formatCompact(Math.round(rate * 10) / 10),
    (now, before, seconds) =>
      (now.requests - before.requests + now.resp_commands - before.resp_commands) / seconds,
  ],
  [
    'request_seconds',
    'Mean latency of HTTP',
    formatLatency,
    (now, before) =>
      (now.request_seconds - before.request_seconds) / (now.requests - before.requests),
  ],
  ['memory', 'Memory', formatBytes, (now) => now.memory],
];

/** @param {Info} info */
function tiles(info) {
  const limit = info.max_memory && h('small', 'muted', `of ${formatBytes(info.max_memory)}`);
  /** @type {[string, number | undefined, (value: number) => import('../lib/dom.js').Child][]} */
  const all = [
    ['Keys', info.keys, formatNumber],
    ['Memory', info.memory, (bytes) => h('span', {}, formatBytes(bytes), ' ', limit)],
    ['With an expiry', info.expiring_keys, formatNumber],
    ['Evicted', info.evicted_keys, formatNumber],
    ['Connections', info.connections, formatNumber],
    ['Waiting clients', info.waiters, formatNumber],
  ];
  return facts(
    all.flatMap(([name, value, format]) => (value === undefined ? [] : [[name, format(value)]])),
    'tiles',
  );
}

/** @param {AbortSignal} signal */
function slowLogSection(signal) {
  const call = { path: '/admin/slowlog' };
  const trouble = h('div');
  const content = h('div', {}, loading());
  const redraw = renderOnChange(content);
  const update = () =>
    reportingTo(trouble, signal, async () => {
      /** @type {{entries: Info[]}} */
      const { entries } = await send(call, signal);
      const rows = entries.map(({ time, seconds, operation, target, complexity }) => [
        formatMoment(time * 1000),
        datum(operation),
        target && datum(target),
        complexity,
        formatLatency(seconds),
      ]);
      redraw(entries, () => [
        rows.length
          ? table(['When', 'Operation', 'Target', 'Complexity', '#Took'], rows, 'unbroken stacked')
          : empty('Nothing has been slow.'),
      ]);
    });
  update();
  every(SLOW_LOG_INTERVAL, update, signal);
  return h(
    'section',
    {},
    h('div', 'section-head', h('h2', {}, 'Slow log'), curlButton(call)),
    trouble,
    content,
  );
}

/** @param {AbortSignal} signal */
export function overviewPage(signal) {
  const seesTotals = !isScoped();
  const summary = h('span', 'muted');
  const totals = h('div');
  const redraw = renderOnChange(totals);
  const charts = CHARTS.filter(([needs]) => needs in latestInfo()).map(
    ([, title, format, value]) => ({ value, ...timeChart(title, format, signal) }),
  );

  function draw() {
    const info = latestInfo();
    const about = [
      `Version ${info.version}`,
      `up for ${formatDuration(info.uptime)}`,
      DURABILITY[info.durability],
    ];
    summary.textContent = about.filter(Boolean).join(' · ');
    redraw(info, () => [
      seesTotals
        ? tiles(info)
        : empty("This token is limited to some keys, so it is not told the server's totals."),
    ]);
    const end = history[history.length - 1].time;
    for (const { value, show } of charts) {
      show(
        history.slice(1).map((now, at) => ({
          x: now.time - end,
          y: value(now.info, history[at].info, now.time - history[at].time),
        })),
      );
    }
  }
  readings.listen(draw, signal);
  // The charts take their colours from the page, so they must be in it first.
  queueMicrotask(draw);
  return h(
    'div',
    'page',
    h('div', 'section-head', h('h1', {}, 'Overview'), summary),
    totals,
    h('div', 'columns', ...charts.map(({ element }) => element)),
    memorySection(signal),
    seesTotals && latestInfo().role === 'admin' && slowLogSection(signal),
  );
}
