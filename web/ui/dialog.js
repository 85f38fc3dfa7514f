// What appears over the page: one modal dialog, and one passing notice.
import { h, noteFocus } from '../lib/dom.js';
import { button } from './parts.js';

/** @typedef {import('../lib/dom.js').Child} Child */

const TOAST_LIFETIME = 6000;

/** @param {Child[]} content */
export function toast(...content) {
  const element = h('div', 'toast', ...content);
  document.querySelector('.toasts')?.replaceChildren(element);
  const timer = setInterval(() => {
    if (element.matches(':hover, :focus-within')) return;
    element.remove();
    clearInterval(timer);
  }, TOAST_LIFETIME);
}

export function closeDialog() {
  document.querySelector('dialog')?.close();
}

// A dialog is about what was on the screen when it opened.
addEventListener('hashchange', closeDialog);

/**
 * Shows a form in a modal dialog.
 * @param {{title: string, verb: string, warning?: string}} words
 * @param {Child[]} content
 * @param {() => unknown} submit
 */
export function openDialog({ title, verb, warning }, content, submit) {
  const confirm = h('button', `button primary ${warning ? 'danger' : ''}`, verb);
  const cancel = button('Cancel', () => element.close());
  const form = h(
    'form',
    {},
    h('h2', { id: 'dialog-title' }, title),
    warning && h('p', {}, warning),
    ...content,
    h('div', 'dialog-buttons', cancel, confirm),
  );
  const element = h('dialog', { 'aria-labelledby': 'dialog-title' }, form);
  form.addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) confirm.click();
  });
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    submit();
  });
  const previous = document.querySelector('dialog');
  previous?.close();
  previous?.remove();
  const restoreFocus = noteFocus(document.body);
  element.addEventListener('close', () => {
    element.remove();
    // The browser goes back to the button that opened it, unless that has been redrawn.
    if (document.activeElement === document.body) restoreFocus();
  });
  document.body.append(element);
  element.showModal();
  /** @type {HTMLElement} */ (form.querySelector('.fields :is(input, textarea)') ?? cancel).focus();
  return { element, form, confirm, cancel };
}
