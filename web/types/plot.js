// Points on a plane that is true to scale around their middle, over a grid of degrees.
import { svg } from '../lib/dom.js';
import { named } from '../ui/parts.js';

/** @typedef {{lon: number, lat: number}} Position */
/** @typedef {Position & {member: string, distance?: number}} Place */

const [WIDTH, HEIGHT, MARGIN] = [820, 360, 40];
const KM_IN_A_DEGREE = 111.23;
const SMALLEST_SPAN = 0.01;
const MOST_LABELS = 40;
const [LETTER_WIDTH, LINE_HEIGHT] = [6.5, 13];

const radians = (/** @type {number} */ degrees) => (degrees * Math.PI) / 180;
const degrees = (/** @type {number} */ angle) => (angle * 180) / Math.PI;

/** @param {Position[]} positions */
function projection(positions) {
  const [lon, lat] = /** @type {const} */ (['lon', 'lat']).map((axis) => {
    const values = positions.map((position) => position[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return { middle: (low + high) / 2, span: Math.max(high - low, SMALLEST_SPAN) };
  });
  const squeeze = Math.cos(radians(lat.middle));
  const scale = Math.min(
    (WIDTH - 3 * MARGIN) / (lon.span * squeeze),
    (HEIGHT - 2 * MARGIN) / lat.span,
  );
  return {
    x: (/** @type {number} */ value) => WIDTH / 2 + (value - lon.middle) * squeeze * scale,
    y: (/** @type {number} */ value) => HEIGHT / 2 - (value - lat.middle) * scale,
    lon: (/** @type {number} */ x) => lon.middle + (x - WIDTH / 2) / squeeze / scale,
    lat: (/** @type {number} */ y) => lat.middle - (y - HEIGHT / 2) / scale,
  };
}

/**
 * About five round values between the two.
 * @param {number} low
 * @param {number} high
 */
function ticks(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= (high - low) / 6) ?? 10);
  const values = [];
  for (let at = Math.ceil(low / step); at * step < high; at++)
    values.push(Number((at * step).toPrecision(8)));
  return values;
}

/** @param {ReturnType<typeof projection>} plane */
function graticule({ x, y, lon, lat }) {
  const meridians = ticks(Math.max(lon(MARGIN), -180), Math.min(lon(WIDTH - MARGIN), 180)).flatMap(
    (value) => [
      svg('path', { d: `M${x(value)} 0V${HEIGHT}` }),
      svg('text', { x: x(value) + 4, y: HEIGHT - 6 }, `${value}°`),
    ],
  );
  const parallels = ticks(
    Math.max(lat(HEIGHT - MARGIN / 2), -90),
    Math.min(lat(MARGIN / 2), 90),
  ).flatMap((value) => [
    svg('path', { d: `M0 ${y(value)}H${WIDTH}` }),
    svg('text', { x: 6, y: y(value) - 4 }, `${value}°`),
  ]);
  return svg('g', 'graticule', ...meridians, ...parallels);
}

/**
 * The edge of a search on the globe, which is no circle on the plane when it is large.
 * @param {Position & {radius: number}} area In kilometres.
 */
function outline({ lon, lat, radius }) {
  const { sin, cos, asin, atan2 } = Math;
  const [from, arc] = [radians(lat), radians(Math.min(radius / KM_IN_A_DEGREE, 179))];
  return Array.from({ length: 120 }, (_, at) => {
    const bearing = radians(3 * at);
    const to = asin(sin(from) * cos(arc) + cos(from) * sin(arc) * cos(bearing));
    const turn = atan2(sin(bearing) * sin(arc) * cos(from), cos(arc) - sin(from) * sin(to));
    return { lon: lon + degrees(turn), lat: degrees(to) };
  });
}

/**
 * Those that have room, earlier places first.
 * @param {{x: number, y: number, name: string}[]} points
 */
function labels(points) {
  /** @type {typeof points} */
  const placed = [];
  for (const point of points) {
    const collides = placed.some((other) => {
      const [left, right] = other.x < point.x ? [other, point] : [point, other];
      return (
        Math.abs(left.y - right.y) < LINE_HEIGHT &&
        right.x - left.x < (left.name.length + 1) * LETTER_WIDTH
      );
    });
    if (!collides && placed.length < MOST_LABELS) placed.push(point);
  }
  return placed.map(({ x, y, name }) =>
    svg('text', { class: 'place-name', x: x + 8, y: y + 4 }, name),
  );
}

/**
 * @param {Place[]} places Those with a distance stand out.
 * @param {(Position & {radius: number}) | undefined} area
 * @param {(position: Position, width: number) => void} pick Told of a click, and how many kilometres the plot is wide.
 */
export function plot(places, area, pick) {
  const plane = projection(places);
  const points = places.map((place) => ({
    place,
    x: plane.x(place.lon),
    y: plane.y(place.lat),
    name: named(place.member),
  }));
  const dots = points.map(({ place, x, y, name }) => {
    const kind = area && place.distance === undefined ? 'place outside' : 'place';
    return svg(
      'circle',
      { class: kind, cx: x, cy: y, r: points.length > 200 ? 2.5 : 4.5 },
      svg('title', {}, name),
    );
  });
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(
      picture.getScreenCTM()?.inverse(),
    );
    pick(
      { lon: plane.lon(x), lat: plane.lat(y) },
      ((plane.lat(0) - plane.lat(HEIGHT)) * KM_IN_A_DEGREE * WIDTH) / HEIGHT,
    );
  };
  const picture = svg(
    'svg',
    {
      class: 'plot',
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: 'img',
      'aria-label': 'The positions, which the table below lists',
      onclick,
    },
    graticule(plane),
    area &&
      svg('polygon', {
        class: 'area',
        points: outline(area)
          .map(({ lon, lat }) => `${plane.x(lon)},${plane.y(lat)}`)
          .join(' '),
      }),
    ...dots,
    ...labels(points),
  );
  return picture;
}
