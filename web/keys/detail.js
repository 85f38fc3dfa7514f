// One key: what every type has, above the view that suits this one.
import { describeKeys, isOutdated, isWrongType, needsBatch, url } from '../lib/api.js';
import { h, render, renderOnChange } from '../lib/dom.js';
import { formatBytes, plural } from '../lib/format.js';
import {
  changes,
  followReads,
  isFollowed,
  liveState,
  missedChanges,
  ownWrites,
  readChanges,
} from '../lib/live.js';
import { linkTo, linkToKey } from '../lib/route.js';
import { UNITS } from '../lib/seen.js';
import { POLL_INTERVAL } from '../lib/server.js';
import { successive } from '../lib/signal.js';
import { every, throttled } from '../lib/timing.js';
import { TYPES } from '../types/index.js';
import { icon } from '../ui/icons.js';
import {
  badge,
  button,
  countdown,
  empty,
  facts,
  loading,
  named,
  reportingTo,
} from '../ui/parts.js';
import { openDeleteKey, openMove, openTtl } from './actions.js';

/** @typedef {import('../lib/api.js').KeyInfo} KeyInfo */

const LONGEST_TITLE = 500;
const MOST_ATTEMPTS = 4;

/** @param {KeyInfo} info */
function heading(info) {
  const { key, type, size, bytes, encoding, deadline } = info;
  return [
    h(
      'div',
      'key-title',
      badge(type),
      h('h2', {}, h('bdi', {}, named(key, LONGEST_TITLE))),
      h(
        'div',
        'toolbar writes',
        button('Expiry', () => openTtl(info), '', 'clock'),
        button('Rename', () => openMove(key, 'Rename')),
        button('Duplicate', () => openMove(key, 'Copy')),
        button('Delete', () => openDeleteKey(key), 'danger'),
      ),
    ),
    facts(
      [
        ['Size', plural(size, UNITS[type] ?? 'item')],
        ['Memory', formatBytes(bytes)],
        ['Encoding', encoding],
        ['Expires', deadline ? h('span', {}, 'in ', countdown(deadline)) : 'never'],
      ],
      'key-facts',
    ),
  ];
}

/**
 * @param {string} key
 * @param {import('../types/index.js').NamedView[]} views
 * @param {string} current
 */
function tabs(key, views, current) {
  const links = views.map(({ name, label }) =>
    h('a', { href: linkToKey(key, name), 'aria-current': name === current && 'true' }, label),
  );
  return views.length > 1 && h('nav', { class: 'tabs', 'aria-label': 'Views' }, ...links);
}

/** On a narrow screen, where the tree and the pane take turns. */
export function backLink() {
  return h('a', { class: 'back', href: linkToKey() }, icon('back'), 'All keys');
}

/** @param {string} key */
function absence(key) {
  const name = h(
    'h2',
    {},
    h('bdi', {}, key ? named(key, LONGEST_TITLE) : 'The key with an empty name'),
  );
  if (key)
    return empty(name, h('p', {}, 'There is no such key. It may have expired or been deleted.'));
  const link = h('a', { href: linkTo('console', { line: 'TYPE ""' }) }, 'the console');
  return empty(
    name,
    h('p', {}, 'No path can name this key. Reach it with Redis commands, in ', link, '.'),
  );
}

/**
 * @param {string} key
 * @param {string | undefined} wantedView
 * @param {AbortSignal} signal
 */
export function keyDetail(key, wantedView, signal) {
  const header = h('header');
  const trouble = h('div');
  const content = h('div', {}, loading());
  const drawHeader = renderOnChange(header);
  const nextView = successive(signal);
  /** @type {{type: string, view: import('../types/index.js').View} | undefined} */
  let open;

  /** @param {KeyInfo} info */
  async function openView(info) {
    const viewSignal = nextView();
    open = undefined;
    const viewsFor = TYPES[info.type];
    if (!viewsFor) throw new Error(`The dashboard cannot show a key of type ${info.type}.`);
    const { views, best } = await viewsFor(info, viewSignal);
    const chosen =
      views.find(({ name }) => name === wantedView) ??
      views.find(({ name }) => name === best) ??
      views[0];
    const view = chosen.build({ key, signal: viewSignal, refresh });
    await view.update(info);
    render(content, tabs(key, views, chosen.name), view.element);
    open = { type: info.type, view };
  }

  async function show() {
    const [info] = await describeKeys([key], signal);
    drawHeader(
      info && { ...info, ttl: null, deadline: Math.round((info.deadline ?? 0) / 1000) },
      () => (info ? heading(info) : []),
    );
    if (!info) {
      nextView();
      open = undefined;
      render(content, absence(key));
    } else if (open?.type === info.type) await open.view.update(info);
    else await openView(info);
    const paths = [url`/key/${key}`, open?.view.read?.() ?? []].flat();
    if (!signal.aborted) followReads(paths.filter((path) => key && !needsBatch({ path })));
  }

  // A view takes several reads, and what one has found may be gone by the next.
  async function update() {
    for (let attempt = 1; ; attempt++) {
      try {
        return await show();
      } catch (error) {
        if (!isOutdated(error) || attempt === MOST_ATTEMPTS) throw error;
        if (isWrongType(error)) open = undefined;
      }
    }
  }

  // Some views have no one read that would tell of every change.
  function needsPolling() {
    const path = open ? open.view.read?.() : url`/key/${key}`;
    return liveState === 'polling' && !(path && isFollowed(path));
  }

  let updating = Promise.resolve();
  const refreshNow = () => (updating = updating.then(() => reportingTo(trouble, signal, update)));
  const refresh = throttled(250, refreshNow);
  changes.listen((all) => all.some((change) => change.key === key) && refresh(), signal);
  readChanges.listen(refresh, signal);
  missedChanges.listen(refresh, signal);
  ownWrites.listen(refreshNow, signal);
  every(POLL_INTERVAL, () => needsPolling() && refresh(), signal);
  signal.addEventListener('abort', () => followReads([]));
  refresh();
  return h('article', 'key', backLink(), header, trouble, content);
}
