// A small tea shop, with a key of every kind.
import { batchOf, describeKeys, url } from '../lib/api.js';
import { plural } from '../lib/format.js';
import { perform } from '../ui/action.js';

export const SAMPLE_PREFIX = 'sample:';

const PEOPLE = [
  'Ana',
  'Ben',
  'Chiara',
  'Dev',
  'Elif',
  'Femi',
  'Greta',
  'Hiro',
  'Ines',
  'Jonas',
  'Kofi',
  'Lena',
];
const CITIES = ['Lisbon', 'Porto', 'Madrid', 'Lyon'];
// How floral, grassy, malty and smoky each is.
const TEAS = {
  Assam: ['black', 7, [0.1, 0.1, 0.9, 0.2]],
  Darjeeling: ['black', 12, [0.7, 0.3, 0.4, 0.1]],
  'Dragon Well': ['green', 14, [0.3, 0.8, 0.3, 0.1]],
  'Earl Grey': ['black', 6, [0.6, 0.1, 0.6, 0.1]],
  Jasmine: ['green', 9, [0.9, 0.5, 0.1, 0]],
  Keemun: ['black', 11, [0.3, 0.1, 0.7, 0.5]],
  Lapsang: ['black', 10, [0.1, 0, 0.4, 0.9]],
  Sencha: ['green', 8, [0.2, 0.9, 0.1, 0]],
};
const COURIERS = [
  [-9.1394, 38.7139],
  [-9.2057, 38.6979],
  [-9.1303, 38.7118],
  [-9.1527, 38.7253],
  [-9.0952, 38.7681],
  [-9.1607, 38.7169],
  [-9.1784, 38.7034],
  [-9.1447, 38.7532],
  [-9.1846, 38.7526],
  [-9.1044, 38.7395],
  [-9.1335, 38.7371],
  [-9.1702, 38.7338],
];

/**
 * @template T
 * @param {number} length
 * @param {(at: number) => T} make
 */
const times = (length, make) => Array.from({ length }, (_, at) => make(at));

/** @returns {[method: string, type: string, name: string, rest: string, body?: unknown][]} */
function sampleWrites() {
  const teas = Object.keys(TEAS);
  const now = Date.now();
  const order = {
    id: 7041,
    state: 'packed',
    gift: false,
    customer: { name: 'Ana', address: { city: 'Lisbon', postcode: '1100-148' } },
    items: [
      { tea: 'Sencha', grams: 100, price: 8 },
      { tea: 'Keemun', grams: 250, price: 27.5 },
    ],
    coupon: null,
  };
  /** @type {any[]} */
  const writes = [
    ...PEOPLE.map((name, at) => [
      'PUT',
      'hash',
      `user:${1001 + at}`,
      '',
      {
        fields: {
          name,
          email: `${name.toLowerCase()}@example.com`,
          city: CITIES[at % 4],
          orders: 3 + ((at * 7) % 19),
          plan: at % 3 ? 'free' : 'club',
        },
      },
    ]),
    ...times(3, (at) => [
      'PUT',
      'string',
      `session:${['9f2c41', 'b07e55', 'e13a08'][at]}`,
      '',
      {
        value: { user: 1001 + at, cart: teas.slice(at, at + 2), currency: 'EUR' },
        ttl: 1800 * (at + 1) ** 2,
      },
    ]),
    [
      'PUT',
      'string',
      'banner',
      '',
      { value: 'The first flush has arrived. Free delivery until Sunday.' },
    ],
    ['PUT', 'string', 'stats:page-views', '', { value: 48213 }],
    ['POST', 'hll', 'stats:visitors', '/add', { members: times(4200, (at) => `v${at}`) }],
    ...times(365, (day) => day)
      .filter((day) => day % 7 < 5 && (day * day) % 11 > 3)
      .map((day) => ['PUT', 'bitmap', 'stats:days-with-orders', `/${day}`, { bit: 1 }]),
    [
      'POST',
      'list',
      'emails',
      '/push',
      {
        values: PEOPLE.slice(0, 8).map((name, at) => ({
          to: `${name.toLowerCase()}@example.com`,
          template: at % 3 ? 'receipt' : 'welcome',
        })),
      },
    ],
    ['POST', 'set', 'newsletter', '/add', { members: PEOPLE.filter((_, at) => at % 3) }],
    [
      'POST',
      'zset',
      'leaderboard',
      '/add',
      {
        members: PEOPLE.map((member, at) => ({ member, score: 640 + ((at * 1130 + 2710) % 3470) })),
      },
    ],
    [
      'POST',
      'geo',
      'couriers',
      '/add',
      { members: COURIERS.map(([lon, lat], at) => ({ member: `bike-${at + 1}`, lon, lat })) },
    ],
    ['PUT', 'json', 'order:7041', '', order],
    ...times(14, (at) => [
      'POST',
      'stream',
      'orders',
      '',
      {
        id: `${now - (14 - at) * 97_000}-0`,
        fields: {
          user: PEOPLE[(at * 5) % 12],
          tea: teas[(at * 3) % 8],
          grams: 50 * (1 + (at % 4)),
        },
      },
    ]),
    ...['packing', 'billing'].map((group) => ['PUT', 'stream', 'orders', `/groups/${group}`]),
    ...['worker-1', 'worker-2'].map((consumer) => [
      'POST',
      'stream',
      'orders',
      '/groups/billing/read',
      { consumer, limit: 2 },
    ]),
    ...Object.entries(TEAS).map(([name, [kind, price, vector]]) => [
      'PUT',
      'vector',
      'teas',
      url`/${name}`,
      { vector, attributes: { kind, price } },
    ]),
  ];
  return writes;
}

/**
 * Not atomic, because an upstream may lack a type or keep the keys on several nodes. It writes
 * nothing if one of the keys exists.
 */
export async function loadSample() {
  const writes = sampleWrites();
  const keys = writes.map(([, , name]) => SAMPLE_PREFIX + name);
  const distinct = [...new Set(keys)];
  const taken = (await describeKeys(distinct)).find(Boolean);
  if (taken) throw new Error(`${taken.key} already exists, so nothing was loaded.`);
  const requests = writes.map(([method, type, , rest, body], at) => ({
    method,
    path: url`/${type}/${keys[at]}` + rest,
    body,
  }));
  await perform(batchOf(requests), (reply) => {
    const { responses } = JSON.parse(reply);
    const refused = new Set(keys.filter((_, at) => responses[at].status >= 400));
    const loaded = `Loaded ${plural(distinct.length - refused.size, 'sample key')}.`;
    if (!refused.size) return loaded;
    const [first] = refused;
    const others = refused.size > 1 ? ` and ${refused.size - 1} more` : '';
    const { detail } = responses.find((/** @type {any} */ { status }) => status >= 400).body;
    return `${loaded} Left out ${first}${others}. ${detail}`;
  });
}
