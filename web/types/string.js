import { readRange, succeed, url } from '../lib/api.js';
import { hex, isText, printable, toBytes } from '../lib/bytes.js';
import { h, renderOnChange } from '../lib/dom.js';
import { formatBytes } from '../lib/format.js';
import { compact, isDocument, pretty, textAt } from '../lib/json.js';
import { seenAt } from '../lib/seen.js';
import { openEdit, perform } from '../ui/action.js';
import { codeBlock, copyButton, jsonBlock, requestNote } from '../ui/code.js';
import { toast } from '../ui/dialog.js';
import { button, empty, named, problem, toolbar } from '../ui/parts.js';
import { byteWindow } from './paging.js';

/** @typedef {import('./index.js').Context} Context */

// A longer value is shown in parts, and is not edited here.
const LONGEST_WHOLE = 256 * 1024;
const BYTES_IN_A_ROW = 16;
const BYTES_IN_A_DUMP = 4096;

/** @param {string} key */
async function download(key) {
  try {
    const response = await succeed({
      path: url`/string/${key}`,
      headers: { Accept: 'application/octet-stream' },
    });
    const href = URL.createObjectURL(await response.blob());
    h('a', { href, download: named(key) }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    toast(problem(error));
  }
}

/**
 * @param {string} key
 * @param {string} value All of it.
 * @param {'text' | 'hex' | 'json'} kind
 */
function editingTools(key, value, kind) {
  const path = url`/string/${key}`;
  // Compact JSON is edited with indentation, and saved without. Any other text is saved as typed.
  const isCompact =
    kind === 'json' && isDocument(value) && isText(value) && compact(value) === value;
  const edit = () =>
    openEdit(
      `Edit ${named(key)}`,
      [
        {
          name: 'value',
          label: 'Value',
          kind: kind === 'json' && !isCompact ? 'text' : kind,
          value,
        },
      ],
      seenAt(path, { value }),
      (edited) => ({
        method: 'PUT',
        path,
        body: { value: isCompact ? compact(edited.value.text) : edited.value, keep_ttl: true },
      }),
    );
  /** @param {number} by */
  const step = (by) => () =>
    perform(
      { method: 'POST', path: `${path}/incr`, body: { by } },
      (reply) => `It is now ${textAt(reply, 'value')}.`,
    );
  const isCounter = /^-?\d{1,18}$/.test(value);
  return [
    button('Edit', edit, 'writes', 'edit'),
    isCounter && button('+1', step(1), 'writes'),
    isCounter && button('−1', step(-1), 'writes'),
    value.isWellFormed() && copyButton('Copy value', () => value),
  ];
}

/**
 * @param {Context} context
 * @param {'text' | 'hex' | 'json'} kind
 * @param {number} partLength
 * @param {(part: string, start: number, isWhole: boolean) => Node} draw
 * @returns {import('./index.js').View}
 */
function stringView({ key, signal, refresh }, kind, partLength, draw) {
  const element = h('div');
  const redraw = renderOnChange(element);
  const frame = byteWindow(partLength, refresh);
  const call = { path: url`/string/${key}` };
  let isWhole = false;
  return {
    element,
    read: () => (isWhole ? call.path : undefined),
    async update({ size }) {
      const start = frame.fit(size);
      const part = await readRange(key, start, partLength, signal);
      isWhole = size <= partLength;
      redraw([part, start, size], () => [
        toolbar(
          ...(isWhole
            ? editingTools(key, part, kind)
            : [
                h(
                  'span',
                  'muted',
                  `Over ${formatBytes(partLength)}: shown in parts, and not edited in this view.`,
                ),
              ]),
          button('Download', () => download(key), 'quiet'),
        ),
        part ? draw(part, start, isWhole) : empty('The string is empty.'),
        frame.pager(size),
        requestNote(call),
      ]);
    },
  };
}

/** @param {Context} context */
export function textView(context) {
  return stringView(context, 'text', LONGEST_WHOLE, (part) => codeBlock(printable(part, '\t\r\n')));
}

/** @param {Context} context */
export function jsonTextView(context) {
  return stringView(context, 'json', LONGEST_WHOLE, (part, _, isWhole) =>
    isWhole && isDocument(part)
      ? jsonBlock(printable(pretty(part), '\n'))
      : codeBlock(printable(part, '\t\r\n')),
  );
}

/**
 * @param {string} part
 * @param {number} start
 */
function hexDump(part, start) {
  const bytes = toBytes(part);
  const lines = [];
  for (let at = 0; at < bytes.length; at += BYTES_IN_A_ROW) {
    const row = [...bytes.subarray(at, at + BYTES_IN_A_ROW)];
    const glyphs = row.map((byte) =>
      byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : '·',
    );
    lines.push(
      h('span', 'muted', (start + at).toString(16).padStart(8, '0')),
      `  ${row
        .map(hex)
        .join(' ')
        .padEnd(3 * BYTES_IN_A_ROW)} `,
      h('span', 'json-string', `${glyphs.join('')}\n`),
    );
  }
  const block = codeBlock(...lines);
  block.classList.add('unwrapped');
  return block;
}

/** @param {Context} context */
export function hexView(context) {
  return stringView(context, 'hex', BYTES_IN_A_DUMP, hexDump);
}
