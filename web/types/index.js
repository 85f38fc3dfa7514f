// Which views each type has. Bitmaps and HyperLogLogs are strings, and a geo index is a sorted set,
// so for those the first view is a guess from the content.
import { readJson, readRange, url } from '../lib/api.js';
import { isText, toBytes } from '../lib/bytes.js';
import { bitmapView, shareOfOnes } from './bitmap.js';
import { isGeoIndex, isPosition } from './geo-guess.js';
import { geoView } from './geo.js';
import { groupsView } from './groups.js';
import { hashView } from './hash.js';
import { hllView } from './hll.js';
import { jsonQueryView, jsonSourceView, jsonTreeView } from './json.js';
import { listView } from './list.js';
import { setView } from './set.js';
import { streamView } from './stream.js';
import { hexView, jsonTextView, textView } from './string.js';
import { vectorView } from './vector.js';
import { zsetView } from './zset.js';

/**
 * @typedef {import('../lib/api.js').KeyInfo} KeyInfo
 * @typedef {{key: string, signal: AbortSignal, refresh: () => unknown}} Context `refresh` leads to
 *   an `update`, and `signal` ends the view.
 * @typedef {{element: HTMLElement, update: (info: KeyInfo) => Promise<void>,
 *   read?: () => string | undefined}} View `read` gives the path whose reply is what it shows.
 * @typedef {{name: string, label: string, build: (context: Context) => View}} NamedView
 * @typedef {{views: NamedView[], best?: string}} Choice
 */

const SNIFFED_BYTES = 512;

/** @param {Record<string, NamedView['build']>} builders By label. */
function viewsOf(builders) {
  return Object.entries(builders).map(([label, build]) => ({
    name: label.toLowerCase(),
    label,
    build,
  }));
}

/**
 * @param {KeyInfo} info
 * @param {AbortSignal} signal
 */
async function stringViews({ key, size }, signal) {
  const read = await readRange(key, 0, SNIFFED_BYTES, signal);
  if (read.startsWith('HYLL') && !isText(read))
    return { views: viewsOf({ Estimate: hllView, Hex: hexView }) };
  const isJson = /^\s*(\{\s*"|\[\s*["{[]|\[[\s\d,.-]+(\]\s*)?$)/.test(read);
  const views = viewsOf({
    ...(isJson && { JSON: jsonTextView }),
    Text: textView,
    Hex: hexView,
    Bits: bitmapView,
  });
  // The cut may have gone through a character.
  if (isText(size > SNIFFED_BYTES ? read.slice(0, -3) : read)) return { views };
  // In packed or encrypted bytes, about half of the bits are ones.
  return { views, best: Math.abs(shareOfOnes(toBytes(read)) - 0.5) < 0.1 ? 'hex' : 'bits' };
}

/**
 * @param {KeyInfo} info
 * @param {AbortSignal} signal
 */
async function zsetViews({ key }, signal) {
  /** @type {{members: Parameters<typeof isGeoIndex>[1]}} */
  const { members } = await readJson({ path: url`/zset/${key}?limit=20` }, signal);
  if (!members.some(({ score }) => isPosition(score)))
    return { views: viewsOf({ Ranking: zsetView }) };
  const isMap = await isGeoIndex(key, members, signal);
  return { views: viewsOf({ Map: geoView, Ranking: zsetView }), best: isMap ? 'map' : 'ranking' };
}

/** @param {Record<string, NamedView['build']>} builders */
function always(builders) {
  return async () => ({ views: viewsOf(builders) });
}

/** @type {Record<string, (info: KeyInfo, signal: AbortSignal) => Promise<Choice>>} */
export const TYPES = {
  string: stringViews,
  hash: always({ Fields: hashView }),
  list: always({ Elements: listView }),
  set: always({ Members: setView }),
  zset: zsetViews,
  stream: always({ Entries: streamView, Groups: groupsView }),
  json: always({ Tree: jsonTreeView, Source: jsonSourceView, Query: jsonQueryView }),
  vector: always({ Neighbours: vectorView }),
};
