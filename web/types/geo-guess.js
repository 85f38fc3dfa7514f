// Whether a sorted set is a geo index. Nothing marks one, so this goes by its first members.
import { readAll, url } from '../lib/api.js';
import { fromWire } from '../lib/bytes.js';

/** @typedef {{lon: number, lat: number}} Position */

const MILLISECONDS_A_YEAR = 365 * 86_400_000;
// In degrees. A position is stored as the middle of such a cell.
const CELL = { lon: 360 / 2 ** 26, lat: 170.10225756 / 2 ** 26 };
const LARGEST_CHANCE = 0.002;
const PLACE_WORD = /^(geo\w*|gps|coord\w*|(place|location|position|poi)s?|cities)$/;
const TIME_WORD = /^(at|ts|seen|updated|\w*time\w*|expir\w*)$/;

/**
 * A position is a score of 52 bits, and only those far south in the Pacific have the top 7 clear.
 * @param {number} score
 */
export function isPosition(score) {
  return Number.isInteger(score) && score >= 2 ** 45 && score < 2 ** 52;
}

/**
 * Places in eastern North America have such scores too.
 * @param {number} score
 */
function isMicrosecondTime(score) {
  const years = (score / 1000 - Date.now()) / MILLISECONDS_A_YEAR;
  return years > -10 && years < 2;
}

/** @param {string} key */
function isNamedForPlaces(key) {
  const words = key.split(/[^A-Za-z]|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
  return words.some((word) => PLACE_WORD.test(word)) && !words.some((word) => TIME_WORD.test(word));
}

/**
 * Whether all were given with a few decimals, and too few for times to look so by chance.
 * @param {Position[]} positions
 */
function areRound(positions) {
  const distinct = new Set(positions.map(({ lon, lat }) => `${lon} ${lat}`)).size;
  return [1e4, 1e5].some((scale) => {
    /** @type {(degrees: number, cell: number) => boolean} */
    const isRound = (degrees, cell) =>
      Math.abs(degrees - Math.round(degrees * scale) / scale) <= cell / 2 + 1e-12;
    return (
      (CELL.lon * CELL.lat * scale ** 2) ** distinct < LARGEST_CHANCE &&
      positions.every(({ lon, lat }) => isRound(lon, CELL.lon) && isRound(lat, CELL.lat))
    );
  });
}

/**
 * In doubt it says no, since a ranking is never untrue.
 * @param {string} key
 * @param {{member: import('../lib/bytes.js').WireBytes, score: number}[]} members
 * @param {AbortSignal} signal
 */
export async function isGeoIndex(key, members, signal) {
  const scores = members.map(({ score }) => score);
  if (!scores.every(isPosition)) return false;
  if (!scores.every(isMicrosecondTime)) return true;
  if (isNamedForPlaces(key)) return true;
  const paths = members.map(({ member }) => url`/geo/${key}/${fromWire(member)}`);
  return areRound((await readAll(paths, signal)).filter(Boolean));
}
