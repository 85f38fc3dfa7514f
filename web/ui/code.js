// JSON and requests, shown as code.
import { curlOf } from '../lib/curl.js';
import { h } from '../lib/dom.js';
import { shorten } from '../lib/format.js';
import { operationOf } from '../lib/spec.js';
import { button } from './parts.js';

/** @typedef {import('../lib/api.js').Call} Call */

const JSON_TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*":?|-?\d[\d.eE+-]*|true|false|null)/;
const LONGEST_COLOURED = 100_000;
const LONGEST_SHOWN_CURL = 600;

/** @param {string} token */
export function jsonToken(token) {
  const kind = token.endsWith(':')
    ? 'name'
    : token[0] === '"'
      ? 'string'
      : /\d/.test(token)
        ? 'number'
        : 'word';
  return h('span', `json-${kind}`, token);
}

/** @param {import('../lib/dom.js').Child[]} content */
export function codeBlock(...content) {
  return h('pre', { class: 'code', tabindex: 0 }, ...content);
}

/** @param {string} text */
export function jsonBlock(text) {
  const parts = text.length > LONGEST_COLOURED ? [text] : text.split(JSON_TOKEN);
  return codeBlock(...parts.map((part, at) => (at % 2 ? jsonToken(part) : part)));
}

/**
 * navigator.clipboard is missing over plain HTTP on any host but localhost; this works everywhere.
 * @param {string} text
 */
function copy(text) {
  /** @param {ClipboardEvent} event */
  const supply = (event) => {
    event.clipboardData?.setData('text/plain', text);
    event.preventDefault();
  };
  document.addEventListener('copy', supply);
  const isCopied = document.execCommand('copy');
  document.removeEventListener('copy', supply);
  return isCopied;
}

/**
 * @param {string} label
 * @param {() => string} text
 */
export function copyButton(label, text) {
  const element = button(
    label,
    () => {
      const caption = /** @type {Text} */ (element.lastChild);
      caption.data = copy(text()) ? 'Copied' : 'The browser refused';
      setTimeout(() => (caption.data = label), 1500);
    },
    'quiet',
    'copy',
  );
  return element;
}

/** @param {Call} call */
export function curlButton(call) {
  return copyButton('Copy as curl', () => curlOf(call));
}

/**
 * The request behind what is on the screen, with its cost.
 * @param {Call} call
 */
export function requestNote(call) {
  // A write with conditions costs what the write does.
  const write = call.path === '/batch' && call.body.if && call.body.requests.at(-1);
  const complexity = operationOf(write || call)?.complexity;
  return h(
    'div',
    'request',
    h('code', {}, shorten(curlOf(call), LONGEST_SHOWN_CURL)),
    h('div', {}, h('span', { class: 'muted', title: 'Complexity' }, complexity), curlButton(call)),
  );
}
