import { atomically, query, readAll, send, url } from '../lib/api.js';
import { fromWire } from '../lib/bytes.js';
import { h, renderOnChange } from '../lib/dom.js';
import { formatNumber, formatRounded, plural } from '../lib/format.js';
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
  const texts = [lon, lat].map((value) => value.toFixed(5));
  const edit = () =>
    openEdit(
      `Move ${named(member)}`,
      POSITION_FIELDS.map((field, at) => ({ ...field, value: texts[at] })),
      (body) => ({ method: 'PUT', path, body }),
      (call) => atomically([{ path, body: { lon, lat } }], [call]),
    );
  const actions = rowActions(member, {
    edit,
    remove: () => openMemberRemoval('zset', key, member),
  });
  return [
    datum(member),
    ...texts,
    ...(distance === undefined ? [] : [`${formatRounded(distance)} km`]),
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
  const { members } = await send({ path: url`/zset/${key}?limit=${MOST_PLOTTED}` }, signal);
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
  const form = searchForm(
    [
      ...POSITION_FIELDS,
      { name: 'radius', label: 'Radius in km', kind: 'number', placeholder: '5' },
    ],
    refresh,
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
    refresh();
  };

  return {
    element: h('div', {}, toolbar(addButton('geo', key, 'Add a place')), form.element, content),
    async update({ size }) {
      const asked = /** @type {Parameters<typeof plot>[1]} */ (form.values);
      const call = asked && {
        path: url`/geo/${key}` + query({ ...asked, unit: 'km', limit: PAGE_SIZE }),
      };
      const [all, result] = await Promise.all([
        readPlaces(key, signal),
        form.answer(() => call && send(call, signal)),
      ]);
      const area = result && asked;
      /** @type {Place[]} */
      const near = result?.members.map(withPlainName) ?? [];
      const names = new Set(near.map(({ member }) => member));
      const places = [...near, ...all.filter(({ member }) => !names.has(member))];
      const listed = area ? near : all.slice(0, PAGE_SIZE);
      const caption = area
        ? `${result.more ? 'The nearest ' : ''}${plural(near.length, 'place')} within ${formatNumber(area.radius)} km.`
        : 'Click the plot to search around a point.';
      redraw([places, area, size], () => {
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
          !area &&
            all.length > listed.length &&
            h('p', 'muted', `The table has the first ${listed.length}.`),
          area && call && requestNote(call),
        ];
      });
    },
  };
}
