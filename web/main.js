// The frame around the pages: who is signed in, whether the server answers, and where the user is.
import { ApiError, getToken, setToken } from './lib/api.js';
import { h, render } from './lib/dom.js';
import { liveState, liveStates, missedChanges, watchChanges } from './lib/live.js';
import { here, linkTo, moves } from './lib/route.js';
import { POLL_INTERVAL, latestInfo, readInfo, readings } from './lib/server.js';
import { successive } from './lib/signal.js';
import { every } from './lib/timing.js';
import { keysPage } from './keys/page.js';
import { consolePage } from './pages/console.js';
import { overviewPage } from './pages/overview.js';
import { referencePage } from './pages/reference.js';
import { signInPage } from './pages/sign-in.js';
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
};
const THEME = 'structd.theme';

const [header, main] = ['header.top', 'main'].map(
  (name) => /** @type {HTMLElement} */ (document.querySelector(name)),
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

function signOut() {
  setToken(null);
  location.reload();
}

function drawHeader() {
  const isIn = stage === 'signed in';
  const links = Object.entries(PAGES).map(([name, { title }]) =>
    h('a', { href: linkTo(name), 'aria-current': name === currentPage() && 'page' }, title),
  );
  const [state, meaning] = LIVE_STATES[liveState];
  render(
    header,
    h('span', 'brand', h('img', { src: 'assets/icon.svg', alt: '' }), h('span', {}, 'structd')),
    isIn && h('nav', { 'aria-label': 'Pages' }, ...links),
    h(
      'div',
      'top-tools',
      isIn && latestInfo().role === 'read' && h('span', 'badge', 'Read only'),
      isIn &&
        h('span', { class: 'live', 'data-state': liveState, title: meaning }, h('span', {}, state)),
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
  nextSession();
  setToken(null);
  stage = 'signed out';
  drawHeader();
  document.querySelector('dialog')?.close();
  render(main, signInPage(startSession));
}

async function checkServer() {
  if (stage === 'signed out') return;
  try {
    await readInfo();
    if (outage.firstChild) missedChanges.tell();
    render(outage);
    if (stage === 'starting') startSession();
  } catch (error) {
    const needsToken = error instanceof ApiError && error.status === 401;
    render(
      outage,
      !needsToken &&
        problem(error, h('span', {}, 'What is shown may be out of date. Trying again…')),
    );
    if (needsToken) askForToken();
  }
}

addEventListener('keydown', (event) => {
  const isTyping =
    event.target instanceof Element && event.target.closest('input, textarea, select, dialog');
  if (event.key !== '/' || isTyping) return;
  event.preventDefault();
  main.querySelector('input')?.focus();
});
document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? '';
liveStates.listen(drawHeader);
drawHeader();
render(main, loading());
checkServer();
every(POLL_INTERVAL, checkServer);
