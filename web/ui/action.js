// Every write goes through here, so each can be confirmed, copied as curl, retried safely, and held
// to what the user has seen.
import { ApiError, atomically, sendText } from '../lib/api.js';
import { hex } from '../lib/bytes.js';
import { h, render } from '../lib/dom.js';
import { stringify } from '../lib/json.js';
import { ownWrites } from '../lib/live.js';
import { sleep } from '../lib/timing.js';
import { curlButton, requestNote } from './code.js';
import { openDialog, toast } from './dialog.js';
import { buildFields } from './fields.js';
import { button, datum, messageOf, problem } from './parts.js';

/**
 * @typedef {import('../lib/api.js').Call} Call
 * @typedef {import('../lib/seen.js').Seen} Seen
 * @typedef {import('./fields.js').Values} Values
 * @typedef {object} Action
 * @property {string} title
 * @property {string} verb On the button.
 * @property {string} [warning] Makes it a confirmation of something that cannot be undone.
 * @property {HTMLElement} [lead] Shown above the fields.
 * @property {import('./fields.js').Field[]} [fields]
 * @property {boolean} [isEdit] Nothing is sent unless a field was changed.
 * @property {(values: Values) => Seen | Seen[] | undefined} [seen] What must be there for it to run.
 * @property {string | string[]} [override] For each of those, the button that runs it on what is
 *   there instead.
 * @property {(values: Values, ...seen: Seen[]) => Call | Call[]} call Several need a `seen`.
 * @property {(reply: any, values: Values) => string} done What to say, given the last call's reply.
 * @property {(values: Values) => void} [after]
 */

const PRECONDITION_FAILED = 412;
const LONGEST_CATCH_UP = 10_000;
const UNANSWERED =
  'It may have taken effect. Trying again from here is safe: it will not happen twice.';

/**
 * Whether the server may have done the write before this failure.
 * @param {unknown} error
 */
function isUnanswered(error) {
  return !(error instanceof ApiError) || [0, 502, 503, 504].includes(error.status);
}

/** Returns a function that sends writes. One that repeats an unanswered write runs only once. */
function writer() {
  /** @type {Map<string, string>} The Idempotency-Key of each write that has had no answer. */
  const unanswered = new Map();
  return async (/** @type {Call} */ call) => {
    const id = stringify(call);
    const key =
      unanswered.get(id) ?? Array.from(crypto.getRandomValues(new Uint8Array(16)), hex).join('');
    unanswered.delete(id);
    try {
      const reply = await sendText({
        ...call,
        headers: { ...call.headers, 'Idempotency-Key': key },
      });
      // Otherwise the next write could be held to what this one has just replaced.
      await Promise.race([Promise.all(ownWrites.tell()), sleep(LONGEST_CATCH_UP)]);
      return reply;
    } catch (error) {
      // Even a write that fails may have changed something, or have met a change.
      ownWrites.tell();
      if (!isUnanswered(error)) throw error;
      unanswered.set(id, key);
      // The server's own problems say what became of the write.
      if (error instanceof ApiError && error.code) throw error;
      throw new ApiError(0, `${messageOf(error)} ${UNANSWERED}`);
    }
  };
}

/**
 * A write that needs no form and loses nothing.
 * @param {Call} call
 * @param {(reply: string) => string} done
 */
export async function perform(call, done, write = writer()) {
  try {
    toast(h('span', {}, done(await write(call))), curlButton(call));
  } catch (error) {
    const retry = () => perform(call, done, write);
    toast(problem(error, isUnanswered(error) && button('Try again', retry)));
  }
}

/** @param {Seen} seen */
export function seenBlock({ text }) {
  return h('div', { class: 'seen', tabindex: 0 }, datum(text ?? ''));
}

/**
 * @param {Seen} before
 * @param {Seen} now
 * @param {string | undefined} override
 * @param {() => unknown} accept Runs the write on `now`.
 */
function conflictNote(before, now, override, accept) {
  if (now.hasShifted) {
    const shifted = 'The elements have shifted, so nothing was changed.';
    if (now.text === null) return problem(shifted);
    return problem(`${shifted} This position now holds:`, seenBlock(now));
  }
  if (now.text === null && before.text === null)
    return problem(
      'Another client was in the way, so nothing was changed.',
      button('Try again', accept),
    );
  if (now.text === null) return problem('It is no longer there, so nothing was changed.');
  const message =
    before.text === null
      ? 'There is already one of that name, so nothing was changed. It holds:'
      : 'This was changed elsewhere, so nothing was changed here. It now holds:';
  return problem(message, seenBlock(now), override && button(override, accept, 'danger'));
}

/** @param {Action} action */
export function openAction(action) {
  const fields = buildFields(action.fields ?? []);
  const preview = h('div');
  const trouble = h('div');
  const write = writer();

  /** @param {Values} values */
  const seenFor = (values) => [action.seen?.(values) ?? []].flat();

  /**
   * @param {Values} values
   * @param {Seen[]} seen
   */
  function callFor(values, seen) {
    const calls = [action.call(values, ...seen)].flat();
    const conditions = seen.flatMap((each) => each.conditions);
    return seen.length ? atomically(conditions, calls) : calls[0];
  }

  /**
   * Sends it, and returns what to show if it met a change.
   * @param {Seen[]} [accepted] In place of what was seen at first.
   */
  async function send(accepted) {
    const values = fields.read();
    const seen = accepted ?? seenFor(values);
    const call = callFor(values, seen);
    try {
      const reply = JSON.parse(await write(call));
      const done = action.done(seen.length ? reply.responses.at(-1).body : reply, values);
      toast(h('span', {}, done), curlButton(call));
      if (dialog.element.open) action.after?.(values);
    } catch (error) {
      if (!seen.length || !(error instanceof ApiError) || error.status !== PRECONDITION_FAILED)
        throw error;
      const changed = seen.flatMap(({ conditions }, at) => conditions.map(() => at))[
        error.index ?? 0
      ];
      const now = await seen[changed].reread();
      const accept = () => submit(seen.with(changed, now));
      return conflictNote(seen[changed], now, [action.override].flat()[changed], accept);
    }
  }

  /** @param {boolean} isSending */
  function showSending(isSending) {
    dialog.confirm.disabled = isSending;
    dialog.cancel.textContent = isSending ? 'Close' : 'Cancel';
    for (const part of [fields.element, action.lead]) part?.toggleAttribute('inert', isSending);
    render(trouble, isSending && h('p', 'muted loading', 'Sent. Closing this does not stop it.'));
  }

  /**
   * @param {Seen[]} [accepted]
   * @returns {Promise<void>}
   */
  async function submit(accepted) {
    if (action.isEdit && !fields.isChanged()) {
      toast(h('span', {}, 'Nothing was changed.'));
      return dialog.element.close();
    }
    const focused = /** @type {HTMLElement} */ (document.activeElement);
    showSending(true);
    const failure = await send(accepted).catch((error) => {
      // Another dialog would send another Idempotency-Key, so a closed one leaves its own retry.
      const needsRetry = !dialog.element.open && isUnanswered(error);
      return problem(error, needsRetry && button('Try again', () => submit(accepted)));
    });
    showSending(false);
    if (!failure) return dialog.element.close();
    if (!dialog.element.open) {
      failure.prepend(h('strong', {}, action.title));
      return toast(failure);
    }
    render(trouble, failure);
    (focused.isConnected ? focused : dialog.cancel).focus();
  }

  function showRequest() {
    // An offer to overwrite was for what the fields said before.
    render(trouble);
    try {
      const values = fields.read();
      render(preview, requestNote(callFor(values, seenFor(values))));
    } catch (error) {
      render(preview, h('div', 'request muted', messageOf(error)));
    }
  }

  const dialog = openDialog(action, [action.lead, fields.element, preview, trouble], submit);
  dialog.form.addEventListener('input', showRequest);
  showRequest();
  return dialog;
}

/**
 * Opens a dialog about something that must be read first, unless the user has left by then.
 * @template T
 * @param {Promise<T>} reading
 * @param {(found: T) => unknown} open
 */
export function openAfter(reading, open) {
  const { hash } = location;
  reading.then(
    (found) => hash === location.hash && open(found),
    (error) => toast(problem(error)),
  );
}

/**
 * @param {string} title
 * @param {import('./fields.js').Field[]} fields
 * @param {Seen} seen
 * @param {Action['call']} call
 */
export function openEdit(title, fields, seen, call) {
  openAction({
    title,
    verb: 'Save',
    fields,
    isEdit: true,
    seen: () => seen,
    override: 'Overwrite',
    call,
    done: () => 'Saved.',
  });
}

/**
 * @param {string} what
 * @param {Call | Call[]} call
 * @param {Seen} [seen] Not needed for what has no content that could change.
 */
export function openRemoval(what, call, seen) {
  openAction({
    title: `Remove ${what}?`,
    verb: 'Remove',
    warning: 'This cannot be undone.',
    lead: seen && seenBlock(seen),
    seen: () => seen,
    override: 'Remove anyway',
    call: () => call,
    done: ({ removed, result }) =>
      (removed ?? result) === 0
        ? `Nothing was removed: ${what} had already gone.`
        : `Removed ${what}.`,
  });
}
