// The frame around the pages: who is signed in, whether the server answers, and where the user is.
import { ApiError, getToken } from './lib/api.js';
import { h, render } from './lib/dom.js';
import { liveState, liveStates, missedChanges, watchChanges } from './lib/live.js';
import { here, linkTo, moves } from './lib/route.js';
import { POLL_INTERVAL, canWrite, latestInfo, readInfo, readings } from './lib/server.js';
import { successive } from './lib/signal.js';
import { every, throttled } from './lib/timing.js';
import { keysPage } from './keys/page.js';
import { consolePage } from './pages/console.js';
import { overviewPage } from './pages/overview.js';
import { referencePage } from './pages/reference.js';
import { signInPage, signOut } from './pages/sign-in.js';
import { closeDialog } from './ui/dialog.js';
import { button, iconButton, loading, named, problem } from './ui/parts.js';

/** @type {Record<string, {title: string, build: (signal: AbortSignal) => HTMLElement}>} */
const PAGES = {
  keys: { title: 'Keys', build: keysPage },
  overview: { title: 'Overview', build: overviewPage },
  console: { title: 'Console', build: consolePage },
  api: { title: 'API', build: referencePage },
};
const LIVE_STATES = {
  live: ['Live', 'Changes appear as they happen.'],
  connecting: ['Connecting', 'Changes are not being followed at the moment.'],
  polling: [
    'Polling',
    'The server announces too many changes to follow, or none, so the page asks at intervals.',
  ],
  away: ['Not answering', 'What is shown may be out of date.'],
};
const SCROLLING_KEYS = ['PageDown', 'PageUp', 'ArrowDown', 'ArrowUp', 'Home', 'End'];
const THEME = 'structd.theme';

const [header, main] = ['header.top', 'main'].map(
  (name) => /** @type {HTMLElement} */ (document.querySelector(name)),
);
const brand = h(
  'span',
  'brand',
  h('img', { src: 'assets/icon.svg', alt: '' }),
  h('span', {}, 'structd'),
);
const outage = h('div', 'outage');
const nextSession = successive();
/** @type {'starting' | 'signed out' | 'signed in'} */
let stage = 'starting';

function currentPage() {
  const { page } = here();
  return Object.hasOwn(PAGES, page) ? page : 'keys';
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === 'dark'
    : matchMedia('(prefers-color-scheme: dark)').matches;
  localStorage.setItem(THEME, (dataset.theme = isDark ? 'light' : 'dark'));
  if (stage === 'signed in') readings.tell();
}

function drawHeader() {
  const isIn = stage === 'signed in';
  const links = Object.entries(PAGES).map(([name, { title }]) =>
    h('a', { href: linkTo(name), 'aria-current': name === currentPage() && 'page' }, title),
  );
  const state = outage.firstChild ? 'away' : liveState;
  const [label, meaning] = LIVE_STATES[state];
  render(
    header,
    brand,
    isIn && h('nav', { 'aria-label': 'Pages' }, ...links),
    h(
      'div',
      'top-tools',
      isIn && !canWrite() && h('span', 'badge', 'Read only'),
      isIn &&
        h('span', { class: 'live', 'data-state': state, title: meaning }, h('span', {}, label)),
      isIn && getToken() && button('Sign out', signOut, 'quiet'),
      iconButton('theme', 'Switch between light and dark', switchTheme),
    ),
    outage,
  );
}

async function startSession() {
  const signal = nextSession();
  const nextPage = successive(signal);
  let shown = '';
  stage = 'signed in';
  closeDialog();
  document.body.dataset.role = latestInfo().role;
  await watchChanges(signal);
  if (signal.aborted) return;

  function follow() {
    const page = currentPage();
    const { key } = here().parameters;
    document.title = `${key === undefined ? PAGES[page].title : named(key)} · structd`;
    drawHeader();
    if (page !== shown) render(main, PAGES[page].build(nextPage()));
    shown = page;
  }
  moves.listen(follow, signal);
  follow();
}

function askForToken() {
  const hasSecrets = stage === 'signed in' || getToken();
  stage = 'signed out';
  if (hasSecrets) return signOut(true);
  drawHeader();
  render(main, signInPage(startSession));
}

/** @param {unknown} [error] */
function showOutage(error) {
  const wasAway = Boolean(outage.firstChild);
  const note = h('span', {}, 'What is shown may be out of date. Trying again…');
  render(outage, error !== undefined && problem(error, note));
  if (wasAway !== Boolean(outage.firstChild)) drawHeader();
  if (wasAway && !outage.firstChild) missedChanges.tell();
}

const checkServer = throttled(100, async () => {
  if (stage === 'signed out') return;
  try {
    await readInfo();
    showOutage();
    // The first answer, or the token has been given another role.
    if (latestInfo().role !== document.body.dataset.role) startSession();
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 401)) return showOutage(error);
    showOutage();
    askForToken();
  }
});

addEventListener('keydown', (event) => {
  const target = /** @type {Element} */ (event.target);
  if (event.defaultPrevented || target.closest('input, textarea, select, dialog')) return;
  if (event.key === '/') {
    event.preventDefault();
    /** @type {HTMLElement | null} */ (main.querySelector('input, textarea'))?.focus();
  }
  // The window itself never scrolls, so the key goes to the part that does.
  const scroller = /** @type {HTMLElement} */ (main.querySelector('.pane') ?? main);
  if (SCROLLING_KEYS.includes(event.key) && !scroller.contains(target)) scroller.focus();
});
document.addEventListener('visibilitychange', checkServer);
document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? '';
liveStates.listen(drawHeader);
drawHeader();
render(main, loading());
checkServer();
every(POLL_INTERVAL, checkServer);
