// A group's dead letters. Only its workers know which stream those go to, so the page looks for
// streams whose newest entry is one.
import { readAll, send, url } from '../lib/api.js';
import { decodeFields, fromWire } from '../lib/bytes.js';
import { h, renderOnChange } from '../lib/dom.js';
import { changes, missedChanges } from '../lib/live.js';
import { linkToKey } from '../lib/route.js';
import { seenAt } from '../lib/seen.js';
import { openAction } from '../ui/action.js';
import { datum, named, rowButtons, table } from '../ui/parts.js';
import { PAGE_SIZE } from './paging.js';
import { entryFields } from './stream.js';

/** @typedef {{stream: string, id: string, fields: Map<string, string>}} Entry */

const MOST_STREAMS = 200;
// What the server has added to the job's own fields.
const ADDED = ['$stream', '$id', '$group', '$deliveries', '$due'];

/**
 * @param {string[]} streams
 * @param {number} limit
 * @param {AbortSignal} signal
 * @returns {Promise<Entry[][]>}
 */
async function readNewest(streams, limit, signal) {
  const paths = streams.map((key) => url`/stream/${key}?encoding=base64&order=desc&limit=${limit}`);
  return (await readAll(paths, signal)).map(({ entries }, at) =>
    entries.map((/** @type {any} */ { id, fields }) => ({
      stream: streams[at],
      id,
      fields: new Map(/** @type {[string, string][]} */ (decodeFields(fields))),
    })),
  );
}

/**
 * @param {string} key The queue's.
 * @param {Entry} letter
 */
function row(key, { stream, id, fields }) {
  const own = [...fields].filter(([name]) => !ADDED.includes(name));
  const path = url`/stream/${stream}/entries/${id}`;
  const job = fields.get('$id') ?? id;
  const retry = () =>
    openAction({
      title: `Retry ${named(job)}?`,
      verb: 'Retry',
      warning: `It leaves ${named(stream)} and joins ${named(key)} as a new job, for every group there.`,
      lead: entryFields(own),
      seen: () => seenAt(path, {}),
      call: () => [
        { method: 'DELETE', path },
        { method: 'POST', path: url`/stream/${key}`, body: { fields: new Map(own) } },
      ],
      done: (added) => `It is now job ${added.id}.`,
    });
  return [
    h('span', 'entry-id', datum(job)),
    entryFields(own),
    h('a', { href: linkToKey(stream) }, named(stream)),
    fields.get('$deliveries'),
    rowButtons(`dead job ${named(job)}`, { Retry: retry }),
  ];
}

/** @param {import('./index.js').Context} context */
export function deadLetters({ key, signal }) {
  const element = h('div');
  const redraw = renderOnChange(element);
  /** @type {Set<string>} The streams of dead letters. */
  const known = new Set();
  /** @type {Set<string> | undefined} Streams to look at. Undefined for all. */
  let unchecked;
  missedChanges.listen(() => (unchecked = undefined), signal);
  changes.listen((all) => {
    for (const { key: name, type, isGone } of all) {
      if (isGone || type !== 'stream') known.delete(name);
      else if (unchecked && unchecked.size < MOST_STREAMS) unchecked.add(name);
    }
  }, signal);

  async function discover() {
    let streams = unchecked && [...unchecked];
    unchecked = new Set();
    if (!streams) {
      const { keys } = await send({ path: url`/keys?type=stream&limit=${MOST_STREAMS}` }, signal);
      streams = /** @type {any[]} */ (keys).map((each) => fromWire(each.key));
      known.clear();
    }
    for (const [newest] of await readNewest(streams, 1, signal))
      if (newest?.fields.has('$group') && newest.stream !== key) known.add(newest.stream);
  }

  /** @param {string} group */
  async function update(group) {
    await discover();
    const entries = (await readNewest([...known].sort(), PAGE_SIZE, signal)).flat();
    const letters = entries.filter(
      ({ fields }) => fields.get('$stream') === key && fields.get('$group') === group,
    );
    redraw([group, letters], () => [
      h('h3', {}, `Dead letters of ${named(group)} in ${named(key)}`),
      h(
        'p',
        'muted',
        letters.length ? `Among the newest ${PAGE_SIZE} of each stream.` : 'None was found.',
      ),
      letters.length > 0 &&
        table(
          ['Job', 'Fields', 'Now in', '#Deliveries', ''],
          letters.map((letter) => row(key, letter)),
          'entries stacked',
        ),
    ]);
  }
  return { element, update };
}
