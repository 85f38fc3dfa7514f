// What the views share: pages, and a box that narrows them.
import { send } from '../lib/api.js';
import { h, renderOnChange } from '../lib/dom.js';
import { formatNumber } from '../lib/format.js';
import { requestNote } from '../ui/code.js';
import { iconButton, toolbar } from '../ui/parts.js';

/** @typedef {import('../lib/dom.js').Child} Child */

export const PAGE_SIZE = 100;

/**
 * @param {string} caption
 * @param {false | (() => unknown)} back
 * @param {false | (() => unknown)} forward
 */
export function pager(caption, back, forward) {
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
 * A collection, a page at a time. `restart` goes back to the first.
 * @param {import('./index.js').Context} context
 * @param {object} parts
 * @param {Child[]} parts.tools
 * @param {(place: {cursor?: string, offset: number, encoding?: 'base64'}) => import('../lib/api.js').Call} parts.call
 *   One that has fields uses `encoding`, since only base64 can carry every name. It is left out of
 *   the request that is shown, whose reply people will read.
 * @param {(page: any, offset: number) => Child} parts.draw
 * @param {(call: import('../lib/api.js').Call, signal: AbortSignal) => Promise<any>} [parts.read]
 */
export function pagedView({ signal, refresh }, { tools, call, draw, read = send }) {
  const content = h('div');
  const redraw = renderOnChange(content);
  /** @type {string[]} Of each page after the first, up to the one shown. */
  let cursors = [];

  /** @param {string[]} path */
  function turnTo(path) {
    cursors = path;
    refresh();
  }

  async function update() {
    const path = cursors;
    const offset = path.length * PAGE_SIZE;
    const place = { cursor: path.at(-1), offset };
    const request = call(place);
    const page = await read(call({ ...place, encoding: 'base64' }), signal);
    redraw([request, page], () => [
      draw(page, offset),
      pager(
        `Page ${formatNumber(path.length + 1)}`,
        path.length > 0 && (() => turnTo(path.slice(0, -1))),
        Boolean(page.next) && (() => turnTo([...path, page.next])),
      ),
      requestNote(request),
    ]);
  }
  return { element: h('div', {}, toolbar(...tools), content), update, restart: () => turnTo([]) };
}
