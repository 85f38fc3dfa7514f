// The keys on one side, and the chosen one on the other.
import { h, renderOnChange } from '../lib/dom.js';
import { formatNumber, plural } from '../lib/format.js';
import { amend, here, linkTo, linkToKey, moves } from '../lib/route.js';
import { latestInfo } from '../lib/server.js';
import { successive } from '../lib/signal.js';
import { throttled } from '../lib/timing.js';
import { guide, sampleOffer } from '../pages/guide.js';
import { TYPES } from '../types/index.js';
import { button, problem } from '../ui/parts.js';
import { openCreate } from './create.js';
import { backLink, keyDetail } from './detail.js';
import { KeyList } from './list.js';
import { KeyScan } from './scan.js';

const TYPING_PAUSE = 200;

/**
 * @param {KeyScan} scan
 * @param {boolean} isFiltered
 */
function scanStatus(scan, isFiltered) {
  const { count } = scan.root;
  const total = isFiltered ? 0 : latestInfo().keys;
  const progress =
    total > count ? `${formatNumber(count)} of ${plural(total, 'key')}` : plural(count, 'key');
  if (scan.state === 'failed')
    return [
      problem(
        scan.error,
        button('Try again', () => scan.read()),
      ),
    ];
  if (scan.state === 'scanning')
    return [`Reading… ${progress}`, button('Stop', () => scan.stop(), 'quiet')];
  if (scan.state === 'partial')
    return [`${progress} so far`, button('Read all', () => scan.readAll(), 'quiet')];
  return [count ? plural(count, 'key') : isFiltered ? 'No key matches.' : 'No keys yet.'];
}

/** @param {KeyList} list */
function filterControls(list) {
  const search = h('input', {
    type: 'search',
    'aria-label': 'Search keys',
    placeholder: 'Search, or user:*',
  });
  const options = Object.keys(TYPES).map((name) => h('option', {}, name));
  const type = h(
    'select',
    { 'aria-label': 'Filter by type' },
    h('option', { value: '' }, 'All types'),
    ...options,
  );
  let timer = 0;
  const apply = () => {
    clearTimeout(timer);
    const filter = { search: search.value || undefined, type: type.value || undefined };
    if (search.isConnected) amend(linkTo('keys', { ...here().parameters, ...filter }));
  };
  search.addEventListener('input', () => {
    clearTimeout(timer);
    timer = setTimeout(apply, TYPING_PAUSE);
  });
  search.addEventListener('keydown', (event) => event.key === 'ArrowDown' && list.element.focus());
  type.addEventListener('change', apply);
  return { search, type };
}

/** @param {AbortSignal} signal */
export function keysPage(signal) {
  const list = new KeyList(signal);
  const controls = filterControls(list);
  const status = h('div', 'scan-status');
  const pane = h('div', { class: 'pane', tabindex: -1 });
  const guideLink = h('a', 'button quiet guide-link', 'Which type?');
  const sidebar = h(
    'section',
    { class: 'sidebar', 'aria-labelledby': 'keys-title' },
    h(
      'div',
      'sidebar-head',
      h('h1', { id: 'keys-title' }, 'Keys'),
      guideLink,
      button('New key', openCreate, 'primary writes', 'add'),
    ),
    h('div', 'sidebar-head', controls.search, controls.type),
    list.element,
    status,
  );
  const page = h('div', 'keys-page', sidebar, pane);
  const [drawStatus, drawPane] = [renderOnChange(status), renderOnChange(pane)];
  const [nextScan, nextPane] = [successive(signal), successive(signal)];
  /** @type {KeyScan} */
  let scan;
  let scanned = '';
  let isEmpty = false;

  function draw() {
    const { search, type, key, view } = here().parameters;
    const isFiltered = Boolean(search || type);
    if (scan.state !== 'scanning' || scan.root.count)
      isEmpty = !isFiltered && scan.state === 'complete' && !scan.root.count;
    list.show(scan.root);
    list.select(key, scan.state !== 'scanning');
    guideLink.href = linkToKey(undefined, 'guide');
    drawStatus([scanned, scan.state, scan.root.count], () => scanStatus(scan, isFiltered));
    page.dataset.showing = key !== undefined || view || isEmpty ? 'pane' : 'list';
    drawPane(key === undefined ? isEmpty : [key, view], () => {
      const paneSignal = nextPane();
      pane.scrollTop = 0;
      return key === undefined
        ? [isEmpty ? sampleOffer() : backLink(), guide()]
        : [keyDetail(key, view, paneSignal)];
    });
  }
  const drawSoon = throttled(100, () => signal.aborted || draw());

  function follow() {
    if (signal.aborted) return;
    const { search, type } = here().parameters;
    const filter = JSON.stringify([search, type]);
    if (filter !== scanned) {
      scanned = filter;
      controls.search.value = search ?? '';
      controls.type.value = type ?? '';
      scan = new KeyScan({ search: search || undefined, type: type || undefined }, nextScan());
      scan.updates.listen(drawSoon);
    }
    draw();
  }
  moves.listen(follow, signal);
  follow();
  return page;
}
