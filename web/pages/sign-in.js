import { ApiError, getToken, setToken } from '../lib/api.js';
import { h, render } from '../lib/dom.js';
import { readInfo } from '../lib/server.js';
import { problem } from '../ui/parts.js';

const REVOKED = 'structd.revoked';

/**
 * Loads the page anew, so that nothing that was read with the token is left for the next user.
 * @param {boolean} [wasRefused]
 */
export function signOut(wasRefused) {
  if (wasRefused && getToken()) sessionStorage.setItem(REVOKED, 'yes');
  setToken(null);
  location.reload();
}

/** @param {() => unknown} onSignedIn */
export function signInPage(onSignedIn) {
  const input = h('input', { type: 'password', required: true, autocomplete: 'current-password' });
  const reason = 'The server no longer accepts the token that this tab was using.';
  const trouble = h('div', {}, sessionStorage.getItem(REVOKED) && problem(reason));
  sessionStorage.removeItem(REVOKED);

  /** @param {Event} event */
  async function submit(event) {
    event.preventDefault();
    const token = input.value.trim().replace(/^Bearer\s+/i, '');
    try {
      if (/[^ -~]/.test(token)) throw new Error('A token has only plain ASCII characters.');
      setToken(token);
      await readInfo();
      onSignedIn();
    } catch (error) {
      setToken(null);
      render(
        trouble,
        problem(
          error instanceof ApiError && error.status === 401
            ? 'The server does not know this token.'
            : error,
        ),
      );
    }
  }
  queueMicrotask(() => input.focus());
  return h(
    'form',
    { class: 'card sign-in', onsubmit: submit },
    h('h1', {}, 'Sign in'),
    h(
      'p',
      'muted',
      'This server needs a token: its ',
      h('code', {}, 'STRUCTD_TOKEN'),
      ', or one from its tokens file. Only this tab keeps it.',
    ),
    h('label', 'field', h('span', {}, 'Token'), input),
    trouble,
    h('button', 'button primary', 'Sign in'),
  );
}
