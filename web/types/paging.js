// What the views share: pages, and a box that narrows them.
import { readJson } from '../lib/api.js';
import { h, renderOnChange } from '../lib/dom.js';
import { formatNumber } from '../lib/format.js';
import { amend, here, linkTo, moves } from '../lib/route.js';
import { requestNote } from '../ui/code.js';
import { iconButton, toolbar } from '../ui/parts.js';

/** @typedef {import('../lib/dom.js').Child} Child */

export const PAGE_SIZE = 100;

/**
 * @param {string} caption
 * @param {false | (() => unknown)} back
 * @param {false | (() => unknown)} forward
 */
function pager(caption, back, forward) {
  if (!back && !forward) return null;
  const buttons = [
    iconButton('back', 'Previous page', () => back && back()),
    iconButton('forward', 'Next page', () => forward && forward()),
  ];
  buttons[0].disabled = !back;
  buttons[1].disabled = !forward;
  return h('div', 'pager', h('span', 'muted', caption), ...buttons);
}

/**
 * A window on a string's bytes, which stays inside it as it shrinks.
 * @param {number} length
 * @param {() => unknown} refresh
 */
export function byteWindow(length, refresh) {
  const frame = {
    start: 0,
    /** @param {number} byte */
    moveTo(byte) {
      frame.start = Math.floor(byte / length) * length;
      refresh();
    },
    /** @param {number} size */
    fit(size) {
      frame.start = Math.min(frame.start, Math.floor(Math.max(size - 1, 0) / length) * length);
      return frame.start;
    },
    /** @param {number} size */
    pager(size) {
      const { start, moveTo } = frame;
      const end = Math.min(start + length, size);
      const caption = `Bytes ${formatNumber(start)} to ${formatNumber(end - 1)}`;
      return pager(
        caption,
        start > 0 && (() => moveTo(start - length)),
        end < size && (() => moveTo(end)),
      );
    },
  };
  return frame;
}

/**
 * @param {string} label
 * @param {() => unknown} onchange
 */
export function searchBox(label, onchange) {
  return h('input', {
    type: 'search',
    'aria-label': label,
    placeholder: label,
    oninput: () => onchange(),
  });
}

/**
 * The way to any page. It is built once, so that a live update leaves a half-typed number alone.
 * @param {(page: number) => unknown} turnTo
 */
function numberedPager(turnTo) {
  let [current, last] = [0, 0];
  const onchange = () => turnTo(Math.min(Math.max(Math.trunc(number.valueAsNumber) || 1, 1), last));
  const number = h('input', { type: 'number', min: 1, 'aria-label': 'Page', onchange });
  const total = h('span', 'muted');
  const buttons = [
    iconButton('first', 'First page', () => turnTo(1)),
    iconButton('back', 'Previous page', () => turnTo(current - 1)),
    iconButton('forward', 'Next page', () => turnTo(current + 1)),
    iconButton('last', 'Last page', () => turnTo(last)),
  ];
  const element = h('div', 'pager', h('span', 'muted', 'Page'), number, total, ...buttons);
  return {
    element,
    /** @type {(page: number, pages: number) => void} */
    show(page, pages) {
      if (page !== current || document.activeElement !== number) number.value = String(page);
      [current, last] = [page, pages];
      total.textContent = `of ${formatNumber(pages)}`;
      for (const [at, each] of buttons.entries()) each.disabled = page === (at < 2 ? 1 : pages);
      element.hidden = pages < 2;
    },
  };
}

/**
 * A collection, a page at a time. The address holds the page; `restart` goes back to the first.
 * @param {import('./index.js').Context} context
 * @param {object} parts
 * @param {Child[]} parts.tools
 * @param {string} parts.items The member of a reply that holds them.
 * @param {boolean} [parts.isIndexed] Read by `offset`, so any page can be reached. Others are read
 *   by `cursor`, one after another.
 * @param {(place: {cursor?: string, offset: number, encoding?: 'base64'}) => import('../lib/api.js').Call} parts.call
 *   One that has fields uses `encoding`, since only base64 can carry every name. It is left out of
 *   the request that is shown, whose reply people will read.
 * @param {(page: any, offset: number) => Child} parts.draw
 * @param {(call: import('../lib/api.js').Call, signal: AbortSignal) => Promise<any>} [parts.read]
 */
export function pagedView({ signal, refresh }, parts) {
  const { tools, items, isIndexed, call, draw, read = readJson } = parts;
  const [content, footer] = [h('div'), h('div')];
  const [redraw, redrawFooter] = [renderOnChange(content), renderOnChange(footer)];
  const numbers = isIndexed && numberedPager(turnTo);
  /** @type {Map<number, string>} Of the pages that have been seen since the view opened. */
  const cursors = new Map();
  /** @type {string | undefined} */
  let shownPath;

  /** @param {number} number Without its cursor, the first page stands in. */
  function turnTo(number) {
    const cursor = cursors.get(number);
    const page = number > 1 && (isIndexed || cursor) ? String(number) : undefined;
    if (!signal.aborted) amend(linkTo('keys', { ...here().parameters, page, cursor }));
  }

  /** @returns {Promise<void>} */
  async function update() {
    const { page: wanted = '', cursor } = here().parameters;
    const number = /^[1-9]\d{0,9}$/.test(wanted) ? Number(wanted) : 1;
    const offset = (number - 1) * PAGE_SIZE;
    const request = call({ cursor, offset });
    const exact = call({ cursor, offset, encoding: 'base64' });
    const page = await read(exact, signal);
    shownPath = exact.method ? undefined : exact.path;
    const pages = Math.max(Math.ceil((page.size ?? 0) / PAGE_SIZE), 1);
    // An emptied last page would say that the whole collection is empty.
    if (number > 1 && !page.next && !Object.keys(page[items] ?? {}).length) {
      turnTo(isIndexed ? Math.min(pages, number - 1) : number - 1);
      return update();
    }
    if (numbers) numbers.show(number, pages);
    else if (page.next) cursors.set(number + 1, page.next);
    redraw([request, page], () => [draw(page, offset)]);
    redrawFooter([request, Boolean(page.next)], () => [
      !numbers &&
        pager(
          `Page ${formatNumber(number)}`,
          number > 1 && (() => turnTo(number - 1)),
          Boolean(page.next) && (() => turnTo(number + 1)),
        ),
      requestNote(request),
    ]);
  }
  moves.listen(refresh, signal);
  const element = h('div', {}, toolbar(...tools), content, numbers && numbers.element, footer);
  return { element, update, read: () => shownPath, restart: () => turnTo(1) };
}
