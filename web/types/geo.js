import { query, readAll, readJson, url } from '../lib/api.js';
import { fromWire } from '../lib/bytes.js';
import { h, renderOnChange } from '../lib/dom.js';
import { formatDistance, formatNumber, plural } from '../lib/format.js';
import { seenAt } from '../lib/seen.js';
import { ADDITIONS } from '../keys/additions.js';
import { addButton } from '../keys/create.js';
import { openEdit } from '../ui/action.js';
import { requestNote } from '../ui/code.js';
import { button, datum, empty, named, rowActions, table, toolbar } from '../ui/parts.js';
import { PAGE_SIZE } from './paging.js';
import { plot } from './plot.js';
import { searchForm } from './search-form.js';
import { openMemberRemoval } from './set.js';

/** @typedef {import('./plot.js').Place} Place */

const MOST_PLOTTED = 1000;
const [, ...POSITION_FIELDS] = ADDITIONS.geo.fields;

/**
 * @param {string} key
 * @param {Place} place
 */
function row(key, { member, lon, lat, distance }) {
  const path = url`/geo/${key}/${member}`;
  const seen = seenAt(path, { lon, lat });
  // With six decimals, a coordinate that is left alone is stored as it was.
  const edit = () =>
    openEdit(
      `Move ${named(member)}`,
      POSITION_FIELDS.map((field, at) => ({ ...field, value: [lon, lat][at].toFixed(6) })),
      seen,
      (body) => ({ method: 'PUT', path, body }),
    );
  const actions = rowActions(member, {
    edit,
    remove: () => openMemberRemoval('zset', key, member, seen),
  });
  return [
    datum(member),
    lon.toFixed(5),
    lat.toFixed(5),
    ...(distance === undefined ? [] : [formatDistance(distance)]),
    actions,
  ];
}

/**
 * @param {string} key
 * @param {AbortSignal} signal
 * @returns {Promise<Place[]>}
 */
async function readPlaces(key, signal) {
  /** @type {{members: {member: import('../lib/bytes.js').WireBytes}[]}} */
  const { members } = await readJson({ path: url`/zset/${key}?limit=${MOST_PLOTTED}` }, signal);
  const found = await readAll(
    members.map(({ member }) => url`/geo/${key}/${fromWire(member)}`),
    signal,
  );
  return found.filter(Boolean).map(withPlainName);
}

/** @param {Place} place As it arrived. */
function withPlainName(place) {
  return { ...place, member: fromWire(place.member) };
}

/**
 * @param {import('./index.js').Context} context
 * @returns {import('./index.js').View}
 */
export function geoView({ key, signal, refresh }) {
  const content = h('div');
  const redraw = renderOnChange(content);
  let limit = PAGE_SIZE;
  /** @param {number} rows */
  const list = (rows) => {
    limit = rows;
    refresh();
  };
  const form = searchForm(
    [
      ...POSITION_FIELDS,
      { name: 'radius', label: 'Radius in km', kind: 'number', placeholder: '5' },
    ],
    () => list(PAGE_SIZE),
  );

  /** @type {Parameters<typeof plot>[2]} */
  const pick = ({ lon, lat }, width) =>
    form.ask({
      lon: lon.toFixed(5),
      lat: lat.toFixed(5),
      radius: form.values?.radius ?? Number((width / 8).toPrecision(1)),
    });
  const showAll = () => {
    form.values = undefined;
    form.element.reset();
    list(PAGE_SIZE);
  };

  return {
    element: h('div', {}, toolbar(addButton('geo', key, 'Add a place')), form.element, content),
    async update({ size }) {
      const asked = /** @type {Parameters<typeof plot>[1]} */ (form.values);
      const call = asked && {
        path: url`/geo/${key}` + query({ ...asked, unit: 'km', limit }),
      };
      const [all, result] = await Promise.all([
        readPlaces(key, signal),
        form.answer(() => call && readJson(call, signal)),
      ]);
      const area = result && asked;
      /** @type {Place[]} */
      const near = result?.members.map(withPlainName) ?? [];
      const names = new Set(near.map(({ member }) => member));
      const places = [...near, ...all.filter(({ member }) => !names.has(member))];
      const listed = area ? near : all.slice(0, limit);
      const hasMore = area ? result.more : all.length > listed.length;
      const caption = area
        ? `${result.more ? 'The nearest ' : ''}${plural(near.length, 'place')} within ${formatNumber(area.radius)} km.`
        : 'Click the plot to search around a point.';
      redraw([places, area, size, listed.length, hasMore], () => {
        if (!all.length) return [empty('No place here.')];
        return [
          plot(places, area, pick),
          toolbar(
            h(
              'span',
              'muted',
              caption,
              size > all.length &&
                ` The plot has the first ${formatNumber(all.length)} of ${formatNumber(size)}; a search covers all.`,
            ),
            area && button('Clear the search', showAll, 'quiet'),
          ),
          listed.length > 0 &&
            table(
              ['Member', '#Longitude', '#Latitude', ...(area ? ['#Distance'] : []), ''],
              listed.map((place) => row(key, place)),
            ),
          hasMore &&
            toolbar(
              h('span', 'muted', `The table has the first ${formatNumber(listed.length)}.`),
              button('Show more', () => list(4 * limit), 'quiet'),
            ),
          area && call && requestNote(call),
        ];
      });
    },
  };
}
