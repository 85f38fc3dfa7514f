// Where the memory goes, from asking each key for its size.
import { describeKeys, walkKeys } from '../lib/api.js';
import { h, render } from '../lib/dom.js';
import { formatBytes, formatMoment, formatNumber, plural } from '../lib/format.js';
import { changes, liveState, missedChanges } from '../lib/live.js';
import { linkTo } from '../lib/route.js';
import { readings } from '../lib/server.js';
import { successive } from '../lib/signal.js';
import { escapeGlob } from '../keys/glob.js';
import {
  badge,
  bar,
  button,
  card,
  empty,
  loading,
  named,
  reportingTo,
  table,
} from '../ui/parts.js';

/** @typedef {import('../lib/api.js').KeyInfo} KeyInfo */
/** @typedef {Map<string, {keys: number, bytes: number}>} Totals */

const PAGE = 2000;
const KEYS_MEASURED_UNASKED = 10_000;
const ROWS = 8;
const MOST_PREFIXES = 100_000;
// In milliseconds, before it measures again by itself. So a full sample rests for half a minute.
const REST_FOR_A_KEY = 3;

/**
 * @param {Totals} totals
 * @param {string} name
 * @param {number} bytes
 */
function count(totals, name, bytes) {
  const total = totals.get(name);
  if (total) Object.assign(total, { keys: total.keys + 1, bytes: total.bytes + bytes });
  else if (totals.size < MOST_PREFIXES) totals.set(name, { keys: 1, bytes });
}

class Measurement {
  keys = 0;
  /** @type {Totals} */
  types = new Map();
  /** @type {Totals[]} By one segment, and by two. */
  prefixes = [new Map(), new Map()];
  /** @type {KeyInfo[]} */
  biggest = [];

  /** @param {KeyInfo[]} infos */
  add(infos) {
    for (const { key, type, bytes } of infos) {
      count(this.types, type, bytes);
      count(this.prefixes[0], /^[^:]*:|/.exec(key)?.[0] ?? '', bytes);
      count(this.prefixes[1], /^([^:]*:){0,2}/.exec(key)?.[0] ?? '', bytes);
    }
    this.keys += infos.length;
    this.biggest = [...this.biggest, ...infos].sort((a, b) => b.bytes - a.bytes).slice(0, ROWS);
  }
}

/**
 * @param {string} heading
 * @param {Totals} totals
 * @param {(name: string) => Node} label
 */
function totalsTable(heading, totals, label) {
  const largest = [...totals].sort(([, a], [, b]) => b.bytes - a.bytes).slice(0, ROWS);
  const rows = largest.map(([name, { keys, bytes }]) => [
    label(name),
    formatNumber(keys),
    bar(bytes / largest[0][1].bytes, formatBytes(bytes), heading === 'Type' ? name : undefined),
  ]);
  return table([heading, '#Keys', '#Memory'], rows, 'with-bars');
}

/** @param {Measurement} measurement */
function cardsOf({ types, prefixes, biggest }) {
  /** @param {string} prefix */
  const prefixLink = (prefix) =>
    prefix
      ? h('a', { href: linkTo('keys', { search: `${escapeGlob(prefix)}*` }) }, named(prefix))
      : h('span', 'muted', 'No prefix');
  const keyRows = biggest.map(({ key, type, bytes }) => [
    h('a', { href: linkTo('keys', { key }) }, named(key)),
    bar(bytes / biggest[0].bytes, formatBytes(bytes), type),
  ]);
  return [
    card('By type', totalsTable('Type', types, badge)),
    // A prefix that every key has tells nothing.
    card('By prefix', totalsTable('Prefix', prefixes[prefixes[0].size > 1 ? 0 : 1], prefixLink)),
    card('Biggest keys', table(['Key', '#Memory'], keyRows, 'with-bars')),
  ];
}

/** @param {AbortSignal} until */
export function memorySection(until) {
  const status = h('div', 'toolbar');
  const trouble = h('div');
  const cards = h('div', 'columns', loading());
  const restart = successive(until);
  let isStale = false;
  // When it may next measure by itself. Never after Stop, or where only a sample would come of it.
  let restedAt = Infinity;

  /**
   * @param {number} most
   * @param {boolean} [isQuiet] The last tables stay until the new ones are whole.
   */
  function measure(most, isQuiet) {
    const signal = restart();
    const start = Date.now();
    let measurement = new Measurement();
    [isStale, restedAt] = [false, Infinity];

    const draw = () =>
      render(cards, ...(measurement.keys ? cardsOf(measurement) : [empty('No keys yet.')]));
    /** @param {boolean} isWhole */
    const finish = (isWhole) => {
      restart();
      const extent = `${isWhole ? 'All' : 'A sample of'} ${plural(measurement.keys, 'key')}`;
      render(
        status,
        h('span', 'muted', `${extent}, on ${formatMoment(start)}`),
        button(isWhole ? 'Measure again' : 'Measure all', () => measure(Infinity), 'quiet'),
      );
    };
    const progress = h('span', 'muted', 'Measuring…');
    const stop = button('Stop', () => finish(false), 'quiet');
    if (!isQuiet) render(status, progress, stop);
    reportingTo(trouble, signal, async () => {
      measurement = new Measurement();
      for await (const { keys, isLast } of walkKeys({ limit: PAGE }, signal)) {
        const infos = await describeKeys(
          keys.map(({ key }) => key),
          signal,
        );
        measurement.add(infos.filter((info) => info !== null));
        progress.textContent = `Measuring… ${plural(measurement.keys, 'key')}`;
        const isDone = isLast || measurement.keys >= most;
        if (isDone || !isQuiet) draw();
        if (!isDone) continue;
        if (most < Infinity || measurement.keys < KEYS_MEASURED_UNASKED)
          restedAt = Date.now() + measurement.keys * REST_FOR_A_KEY;
        return finish(isLast);
      }
    });
  }
  changes.listen((all) => (isStale ||= all.length > 0), until);
  missedChanges.listen(() => (isStale = true), until);
  readings.listen(() => {
    if ((isStale || liveState !== 'live') && Date.now() > restedAt)
      measure(KEYS_MEASURED_UNASKED, true);
  }, until);
  measure(KEYS_MEASURED_UNASKED);
  return h(
    'section',
    {},
    h('div', 'section-head', h('h2', {}, 'Memory of keys'), status),
    trouble,
    cards,
  );
}
