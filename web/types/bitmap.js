import { readJson, readRange, url } from '../lib/api.js';
import { toBytes } from '../lib/bytes.js';
import { h, renderOnChange } from '../lib/dom.js';
import { formatNumber, formatRounded } from '../lib/format.js';
import { canWrite } from '../lib/server.js';
import { addButton } from '../keys/create.js';
import { perform } from '../ui/action.js';
import { requestNote } from '../ui/code.js';
import { facts, toolbar } from '../ui/parts.js';
import { byteWindow, searchBox } from './paging.js';

const COLUMNS = 32;
const BYTES_SHOWN = 64;
/** @type {Record<string, number>} */
const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -COLUMNS, ArrowDown: COLUMNS };

/**
 * Offset 0 is the highest bit of the first byte.
 * @param {Uint8Array} bytes
 */
function bitsOf(bytes) {
  return Array.from(
    { length: 8 * bytes.length },
    (_, at) => (bytes[at >> 3] >> (7 - (at & 7))) & 1,
  );
}

/** @param {Uint8Array} bytes */
export function shareOfOnes(bytes) {
  return bitsOf(bytes).filter(Boolean).length / (8 * bytes.length);
}

/**
 * The grid is one stop for the Tab key, and the arrows move within it.
 * @param {number[]} bits
 * @param {number} first The offset of the first of them.
 * @param {(offset: number, bit: number) => unknown} write
 */
function grid(bits, first, write) {
  const cells = bits.map((bit, at) =>
    h('button', {
      class: 'bit',
      'aria-label': `Bit ${first + at}`,
      'aria-pressed': String(Boolean(bit)),
      title: formatNumber(first + at),
      tabindex: at ? -1 : 0,
      onclick: () => canWrite() && write(first + at, 1 - bit),
      onkeydown: (/** @type {KeyboardEvent} */ event) => {
        if (!STEPS[event.key]) return;
        event.preventDefault();
        cells[at + STEPS[event.key]]?.focus();
      },
    }),
  );
  const labelled = cells.flatMap((cell, at) =>
    at % COLUMNS ? [cell] : [h('span', 'muted', formatNumber(first + at)), cell],
  );
  return h(
    'div',
    { class: 'bits', role: 'group', 'aria-label': 'Bits', style: { '--columns': COLUMNS } },
    ...labelled,
  );
}

/**
 * @param {import('./index.js').Context} context
 * @returns {import('./index.js').View}
 */
export function bitmapView({ key, signal, refresh }) {
  const content = h('div');
  const redraw = renderOnChange(content);
  const frame = byteWindow(BYTES_SHOWN, refresh);
  const jump = searchBox('Go to offset', () =>
    frame.moveTo(Number(jump.value.replace(/\D/g, '')) / 8),
  );
  const call = { path: url`/bitmap/${key}` };
  /** @type {(offset: number, bit: number) => unknown} */
  const write = (offset, bit) =>
    perform(
      { method: 'PUT', path: `${call.path}/${offset}`, body: { bit } },
      () => `Bit ${formatNumber(offset)} is now ${bit}.`,
    );
  return {
    element: h('div', {}, toolbar(addButton('bitmap', key, 'Set a bit'), jump), content),
    async update({ size }) {
      const start = frame.fit(size);
      const [part, summary] = await Promise.all([
        readRange(key, start, BYTES_SHOWN, signal),
        readJson(call, signal),
      ]);
      redraw([part, start, summary, size], () => [
        facts(
          [
            ['Bits set', formatNumber(summary.count)],
            ['Share', `${formatRounded(size ? (100 * summary.count) / (8 * size) : 0)}%`],
            ['First set', summary.first_set === null ? 'none' : formatNumber(summary.first_set)],
          ],
          'tiles',
        ),
        grid(bitsOf(toBytes(part)), 8 * start, write),
        frame.pager(size),
        requestNote(call),
      ]);
    },
  };
}
