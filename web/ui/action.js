// Every write goes through here, so each can be confirmed, copied as curl and told of a conflict.
import { ApiError, sendExact } from '../lib/api.js';
import { h, render } from '../lib/dom.js';
import { ownWrites } from '../lib/live.js';
import { curlButton, requestNote } from './code.js';
import { buildFields } from './fields.js';
import { button, messageOf, problem } from './parts.js';

/**
 * @typedef {import('../lib/api.js').Call} Call
 * @typedef {import('./fields.js').Values} Values
 * @typedef {object} Action
 * @property {string} title
 * @property {string} verb On the button.
 * @property {string} [warning] Makes it a confirmation of something that cannot be undone.
 * @property {Node} [lead] Shown above the fields.
 * @property {import('./fields.js').Field[]} [fields]
 * @property {(values: Values) => Call} call
 * @property {string} [conflict] What a failed condition means.
 * @property {(values: Values) => Call} [overwrite] The call without its condition, offered then.
 * @property {(reply: any, values: Values) => string} done What to say afterwards.
 * @property {(values: Values) => void} [after]
 */

const TOAST_LIFETIME = 6000;

/** @param {import('../lib/dom.js').Child[]} content */
export function toast(...content) {
  const element = h('div', 'toast', ...content);
  document.querySelector('.toasts')?.replaceChildren(element);
  const timer = setInterval(() => {
    if (element.matches(':hover, :focus-within')) return;
    element.remove();
    clearInterval(timer);
  }, TOAST_LIFETIME);
}

/**
 * @param {Call} call
 * @param {(reply: any) => string} done
 */
async function write(call, done) {
  // Even a write that fails may have changed something, or have met a change.
  const reply = await sendExact(call).finally(() => ownWrites.tell());
  toast(h('span', {}, done(reply)), curlButton(call));
}

/**
 * A write that needs no form and loses nothing.
 * @param {Call} call
 * @param {(reply: any) => string} done
 */
export function perform(call, done) {
  return write(call, done).catch((error) => toast(problem(error)));
}

/**
 * Shows a form in a modal dialog. `submit` closes it by resolving to true.
 * @param {{title: string, verb: string, warning?: string}} words
 * @param {import('../lib/dom.js').Child[]} content
 * @param {() => Promise<boolean> | boolean} submit
 */
export function openDialog({ title, verb, warning }, content, submit) {
  const confirm = h('button', `button primary ${warning ? 'danger' : ''}`, verb);
  const cancel = button('Cancel', () => dialog.close());
  const form = h(
    'form',
    {},
    h('h2', { id: 'dialog-title' }, title),
    warning && h('p', {}, warning),
    ...content,
    h('div', 'dialog-buttons', cancel, confirm),
  );
  const dialog = h(
    'dialog',
    { 'aria-labelledby': 'dialog-title', onclose: () => dialog.remove() },
    form,
  );
  form.addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) confirm.click();
  });
  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    if (await submit()) dialog.close();
    confirm.disabled = false;
  });
  document.querySelector('dialog')?.remove();
  document.body.append(dialog);
  dialog.showModal();
  /** @type {HTMLElement} */ (form.querySelector('.fields :is(input, textarea)') ?? cancel).focus();
  return form;
}

/** @param {Action} action */
export function openAction(action) {
  const { call, conflict, overwrite, done, after } = action;
  const fields = buildFields(action.fields ?? []);
  const preview = h('div');
  const trouble = h('div');

  /** @param {Action['call']} build */
  async function attempt(build) {
    try {
      const values = fields.read();
      await write(build(values), (reply) => done(reply, values));
      after?.(values);
      return true;
    } catch (error) {
      const isConflict =
        conflict &&
        error instanceof ApiError &&
        (error.status === 412 || error.code === 'conflict');
      const force = async () =>
        overwrite && (await attempt(overwrite)) && form.closest('dialog')?.close();
      render(
        trouble,
        isConflict
          ? problem(conflict, overwrite && button('Overwrite', force, 'danger'))
          : problem(error),
      );
      return false;
    }
  }

  function showRequest() {
    try {
      render(preview, requestNote(call(fields.read())));
    } catch (error) {
      render(preview, h('div', 'request muted', messageOf(error)));
    }
  }

  const form = openDialog(action, [action.lead, fields.element, preview, trouble], () =>
    attempt(call),
  );
  form.addEventListener('input', showRequest);
  showRequest();
  return form;
}

/**
 * An edit that is refused if the value has changed since it was shown.
 * @param {string} title
 * @param {import('./fields.js').Field[]} fields
 * @param {(values: Values) => Call} overwrite
 * @param {(call: Call) => Call} guard Adds the condition.
 */
export function openEdit(title, fields, overwrite, guard) {
  openAction({
    title,
    verb: 'Save',
    fields,
    call: (values) => guard(overwrite(values)),
    conflict:
      'This was changed elsewhere while you were editing, so nothing was saved. Cancel to see the new value.',
    overwrite,
    done: () => 'Saved.',
  });
}

/**
 * @param {string} what
 * @param {Call} call
 */
export function openRemoval(what, call) {
  openAction({
    title: `Remove ${what}?`,
    verb: 'Remove',
    warning: 'This cannot be undone.',
    call: () => call,
    conflict:
      'This was changed elsewhere, so nothing was removed. Cancel to see what is there now.',
    done: () => `Removed ${what}.`,
  });
}
