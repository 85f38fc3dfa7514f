// From a question to a type, and the offer of sample data.
import { h } from '../lib/dom.js';
import { linkTo } from '../lib/route.js';
import { isScoped } from '../lib/server.js';
import { ADDITIONS } from '../keys/additions.js';
import { openCreate } from '../keys/create.js';
import { toast } from '../ui/dialog.js';
import { button, problem } from '../ui/parts.js';
import { SAMPLE_PREFIX, loadSample } from './sample.js';

/** @type {[kind: string, question: string, uses: string, tag: string][]} */
const QUESTIONS = [
  ['string', 'What is stored under this name?', 'Caches, sessions, counters and locks.', 'Strings'],
  [
    'hash',
    'What is this one field of an object?',
    'Profiles and carts: each field changes by itself.',
    'Hashes',
  ],
  ['json', 'What is deep inside this document?', 'Nested data that keeps its types.', 'JSON'],
  ['list', 'What comes next?', 'Job queues, and the latest few of anything.', 'Lists'],
  ['set', 'Is this one among them?', 'Likes, tags and what two groups have in common.', 'Sets'],
  ['zset', 'Who is on top?', 'Leaderboards, priorities and time windows.', 'Sorted sets'],
  [
    'stream',
    'What has happened, and who has dealt with it?',
    'Event logs that workers share and acknowledge.',
    'Streams',
  ],
  [
    'bitmap',
    'Yes or no, for each of millions?',
    'Daily sign-ins and flags, at one bit each.',
    'Bitmaps',
  ],
  [
    'hll',
    'About how many different ones?',
    'Unique visitors, in 12 KB however many come.',
    'HyperLogLogs',
  ],
  ['geo', 'What is near here?', 'Shops, couriers and cars, by distance.', 'Geo'],
  ['vector', 'What is most like this?', 'Recommendations and search by embedding.', 'Vector sets'],
];

export function sampleOffer() {
  const create = button('Create a key', openCreate);
  if (isScoped())
    return h(
      'section',
      'welcome',
      h('h2', {}, 'This token sees no keys'),
      h('p', {}, 'It is limited to some names, and none of them is in use.'),
      h('div', 'toolbar writes', create),
    );
  const load = button(
    'Load sample data',
    async () => {
      load.disabled = true;
      await loadSample().catch((error) => toast(problem(error)));
      load.disabled = false;
    },
    'primary',
  );
  return h(
    'section',
    'welcome',
    h('h2', {}, 'This server is empty'),
    h(
      'p',
      'writes',
      "Look around with a small shop's data, in every type. Its keys are under ",
      h('code', {}, SAMPLE_PREFIX),
      ', so they are easy to delete.',
    ),
    h('div', 'toolbar writes', load, create),
  );
}

export function guide() {
  const cards = QUESTIONS.map(([kind, question, uses, tag]) => {
    const { label } = ADDITIONS[kind];
    const create = button('Create', () => openCreate(kind), 'quiet writes');
    create.setAttribute('aria-label', `Create: ${label}`);
    return h(
      'li',
      'card',
      h('span', { class: 'badge', 'data-type': kind }, label),
      h('h3', {}, question),
      h('p', 'muted', uses),
      h(
        'div',
        'toolbar',
        create,
        h(
          'a',
          { class: 'button quiet', href: linkTo('api', { tag }), 'aria-label': `API: ${label}` },
          'API',
        ),
      ),
    );
  });
  return h('section', 'guide', h('h2', {}, 'What do you need to ask?'), h('ul', {}, ...cards));
}
