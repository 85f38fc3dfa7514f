// Small pieces that every page is made of.
import { printable } from '../lib/bytes.js';
import { h, render } from '../lib/dom.js';
import { formatDuration, shorten, shortenName } from '../lib/format.js';
import { every } from '../lib/timing.js';
import { icon } from './icons.js';

/** @typedef {import('../lib/dom.js').Child} Child */

const LONGEST_IN_A_CELL = 300;

/** @type {Map<string, number>} How much of a cell the user has unfolded, which outlives a redraw. */
const unfolded = new Map();
addEventListener('hashchange', () => unfolded.clear());

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {string} [kind] Classes: `primary`, `danger`, and `writes` to hide it from a reader.
 * @param {import('./icons.js').IconName} [picture]
 */
export function button(label, onclick, kind = '', picture) {
  return h(
    'button',
    { type: 'button', class: `button ${kind}`, onclick: () => onclick() },
    picture && icon(picture),
    label,
  );
}

/**
 * @param {import('./icons.js').IconName} picture
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {string} [kind]
 */
export function iconButton(picture, label, onclick, kind = '') {
  const attributes = {
    type: 'button',
    class: `icon-button ${kind}`,
    'aria-label': label,
    title: label,
  };
  return h('button', { ...attributes, onclick: () => onclick() }, icon(picture));
}

/**
 * A user's name or value, for a sentence or a label.
 * @param {string} text
 * @param {number} [length]
 */
export function named(text, length = 80) {
  return printable(shortenName(text, length)) || '(empty)';
}

/**
 * A user's name or value, for a cell.
 * @param {string} text
 * @param {string} [id] What tells the cell from the others when its text changes.
 */
export function datum(text, id = text.slice(0, LONGEST_IN_A_CELL)) {
  if (!text) return h('span', 'muted', '(empty)');
  const cell = h('bdi', 'datum');
  function show() {
    const length = unfolded.get(id) ?? LONGEST_IN_A_CELL;
    const unfold = () => unfolded.set(id, 32 * length) && show();
    render(
      cell,
      printable(shorten(text, length), '\n\t'),
      text.length > length && button('Show more', unfold, 'quiet'),
    );
  }
  show();
  return cell;
}

/** @param {string} type */
export function badge(type) {
  return h('span', { class: 'badge', 'data-type': type }, type);
}

/**
 * @param {string[]} headings One that starts with `#` is over numbers, and an empty one over buttons.
 * @param {Child[][]} rows
 * @param {string} [kind]
 */
export function table(headings, rows, kind = '') {
  const classes = headings.map((heading) =>
    heading ? (heading[0] === '#' ? 'number' : '') : 'row-actions',
  );
  const labels = headings.map((heading) => heading.replace(/^#/, ''));
  const head = labels.map((label, at) =>
    h('th', { scope: 'col', class: classes[at] }, label || h('span', 'unseen', 'Actions')),
  );
  const body = rows.map((cells) =>
    h(
      'tr',
      {},
      ...cells.map((cell, at) =>
        h('td', { class: classes[at] || null, 'data-heading': labels[at] }, cell),
      ),
    ),
  );
  return h(
    'div',
    // A keyboard must be able to scroll it, also where it has no buttons to go to.
    { class: `table ${kind}`, tabindex: headings.includes('') ? null : 0 },
    h('table', {}, h('thead', {}, h('tr', {}, ...head)), h('tbody', {}, ...body)),
  );
}

/**
 * The buttons at the end of a row.
 * @param {string} name
 * @param {{edit?: () => unknown, remove?: () => unknown}} actions
 */
export function rowActions(name, { edit, remove }) {
  return h(
    'span',
    'writes',
    edit && iconButton('edit', `Edit ${named(name)}`, edit),
    remove && iconButton('remove', `Remove ${named(name)}`, remove, 'danger'),
  );
}

/**
 * The same, for actions that have no icon.
 * @param {string} name
 * @param {Record<string, false | (() => unknown)>} actions By label.
 */
export function rowButtons(name, actions) {
  const buttons = Object.entries(actions).map(([label, action]) => {
    const element = action && button(label, action, 'quiet');
    if (element) element.setAttribute('aria-label', `${label} ${name}`);
    return element;
  });
  return h('span', 'writes', ...buttons);
}

/**
 * @param {number} share From 0 to 1.
 * @param {Child} label
 * @param {string} [type] Gives it that type's colour.
 */
export function bar(share, label, type) {
  const fill = h('span', { style: { width: `${Math.min(Math.max(share, 0), 1) * 100}%` } });
  return h(
    'span',
    { class: 'bar', 'data-type': type },
    h('span', 'bar-track', fill),
    h('span', 'bar-label', label),
  );
}

/**
 * @param {[string, Child][]} pairs
 * @param {string} kind
 */
export function facts(pairs, kind) {
  return h(
    'dl',
    kind,
    ...pairs.map(([name, value]) => h('div', {}, h('dt', {}, name), h('dd', {}, value))),
  );
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
export function card(title, ...content) {
  return h('section', 'card', h('h2', {}, title), ...content);
}

/** @param {Child[]} content */
export function toolbar(...content) {
  return h('div', 'toolbar', ...content);
}

/** @param {Child[]} content */
export function empty(...content) {
  return h('div', 'empty', ...content);
}

export function loading() {
  return h('div', 'empty loading', 'Loading…');
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * @param {unknown} error
 * @param {Child[]} remedies
 */
export function problem(error, ...remedies) {
  return h(
    'div',
    { class: 'problem', role: 'alert' },
    h('span', {}, messageOf(error)),
    ...remedies,
  );
}

/**
 * Runs `work`, and keeps its failure in `place` until it next succeeds.
 * @param {Element} place
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} work
 */
export async function reportingTo(place, signal, work) {
  try {
    await work();
    render(place);
  } catch (error) {
    if (!signal.aborted)
      render(
        place,
        problem(
          error,
          button('Try again', () => reportingTo(place, signal, work)),
        ),
      );
  }
}

/** @param {number} deadline */
function timeLeft(deadline) {
  return formatDuration((deadline - Date.now()) / 1000);
}

/**
 * The time that is left, which counts down by itself.
 * @param {number} deadline
 */
export function countdown(deadline) {
  return h('span', { class: 'countdown', 'data-deadline': deadline }, timeLeft(deadline));
}

every(1000, () => {
  for (const element of document.querySelectorAll('.countdown')) {
    const text = /** @type {Text} */ (element.firstChild);
    text.data = timeLeft(Number(element.getAttribute('data-deadline')));
  }
});
