import { request } from '../lib/api.js';
import { h, render } from '../lib/dom.js';
import { formatBytes, formatLatency } from '../lib/format.js';
import { isDocument, pretty } from '../lib/json.js';
import { ownWrites } from '../lib/live.js';
import { here } from '../lib/route.js';
import { exampleOf, operationOf, searchOperations } from '../lib/spec.js';
import { codeBlock, curlButton, jsonBlock } from '../ui/code.js';
import { openDialog } from '../ui/dialog.js';
import { button, problem } from '../ui/parts.js';
import { isPhrase, lineOf, parseLine } from './console-line.js';
import { isSweeping } from './console-risk.js';

/** @typedef {import('../lib/api.js').Call} Call */

const MOST_SUGGESTIONS = 6;
const MOST_ROWS = 12;
const MOST_RESULTS = 50;
const LONGEST_SHOWN = 1024 * 1024;
const STARTERS = ['GET /keys?limit=10', 'POST /string/visits/incr', 'GET /info', 'DBSIZE'];
const SWEEP_QUESTION = {
  title: 'Delete many keys?',
  verb: 'Run',
  warning: 'This may delete keys that it does not name, and cannot be undone.',
};

// These outlive a visit to another page, but not the tab: a line may hold a secret.
/** @type {string[]} */
const pastLines = [];
const results = h('div', { class: 'results', role: 'log', 'aria-label': 'Results' });

/**
 * Reads no more than can be shown.
 * @param {Response} response
 */
async function readStart(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let text = '';
  for (let chunk; reader && text.length <= LONGEST_SHOWN && !(chunk = await reader.read()).done;)
    text += chunk.value;
  await reader?.cancel();
  return text;
}

/**
 * @param {Call} call
 * @param {HTMLElement} status
 * @param {AbortSignal} signal
 */
async function answer(call, status, signal) {
  const start = performance.now();
  const isEvents = operationOf(call)?.isEvents;
  if (isEvents)
    throw new Error('This is a stream of events. Copy it as curl, and follow it in a terminal.');
  const response = await request(call, signal);
  const text = await readStart(response);
  const code = h('span', response.ok ? 'status' : 'status failed', String(response.status));
  render(status, code, formatLatency((performance.now() - start) / 1000));
  if (call.method !== 'GET') ownWrites.tell();
  if (text.length > LONGEST_SHOWN)
    return codeBlock(`${text.slice(0, LONGEST_SHOWN)}\n… cut at ${formatBytes(LONGEST_SHOWN)}`);
  if (!isDocument(text)) return codeBlock(text);
  return jsonBlock(text.length > 100 ? pretty(text) : text.trim());
}

/**
 * @param {string} line
 * @param {Call} call
 * @param {AbortSignal} pageSignal
 */
async function run(line, call, pageSignal) {
  const operation = operationOf(call);
  const stop = new AbortController();
  const signal = AbortSignal.any([stop.signal, pageSignal]);
  const status = h(
    'span',
    'timing muted',
    button('Stop waiting', () => stop.abort(), 'quiet'),
  );
  const copied = operation?.isEvents ? { ...call, headers: { Accept: 'text/event-stream' } } : call;
  const head = h(
    'header',
    {},
    h('code', {}, line),
    h('span', 'muted', call.path !== '/redis' && operation?.complexity),
    status,
    curlButton(copied),
  );
  const result = h('div', 'result', head);
  results.prepend(result);
  results.children[MOST_RESULTS]?.remove();
  try {
    result.append(await answer(call, status, signal));
  } catch (error) {
    render(status);
    result.append(
      problem(
        signal.aborted ? 'No longer waiting. A write may have taken effect all the same.' : error,
      ),
    );
  }
}

/** @param {string} typed */
function suggestionsFor(typed) {
  return searchOperations(typed)
    .map((operation) => ({ operation, line: lineOf(exampleOf(operation)) }))
    .filter(({ line }) => line !== typed)
    .slice(0, MOST_SUGGESTIONS);
}

/** @param {AbortSignal} signal */
export function consolePage(signal) {
  const attributes = {
    'aria-label': 'Request or command',
    autocomplete: 'off',
    autocapitalize: 'off',
    spellcheck: 'false',
    rows: 1,
  };
  // An input would join pasted lines into one command.
  const input = h('textarea', {
    ...attributes,
    placeholder: 'GET /hash/user:42, or HGETALL user:42',
  });
  const advice = h('div', 'suggestions');
  // What the arrows move through: the past lines and then the draft, each with its unsent edits.
  let drafts = [...pastLines, ''];
  let recalled = pastLines.length;

  /** @param {string} line */
  function type(line) {
    input.value = line;
    input.focus();
    suggest();
  }

  function suggest() {
    /** @type {(line: string, note?: string) => HTMLElement} */
    const option = (line, note) =>
      h(
        'button',
        { type: 'button', onclick: () => type(line) },
        h('code', {}, line),
        h('span', 'muted', note),
      );
    const typed = input.value.trim();
    input.rows = Math.min(input.value.split('\n').length, MOST_ROWS);
    if (!typed)
      return render(advice, ...(pastLines.length ? [] : STARTERS.map((line) => option(line))));
    render(
      advice,
      ...suggestionsFor(typed).map(({ operation, line }) =>
        option(line, `${operation.summary} · ${operation.complexity}`),
      ),
    );
  }

  /** @param {string} line */
  function runLine(line) {
    try {
      const call = parseLine(line);
      const start = () => {
        recalled = pastLines.push(line);
        drafts = [...pastLines, ''];
        type('');
        run(line, call, signal);
      };
      if (!isSweeping(call)) return start();
      const { element } = openDialog(SWEEP_QUESTION, [codeBlock(line)], () => {
        element.close();
        start();
      });
    } catch (error) {
      render(advice, problem(error));
    }
  }

  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    const line = input.value.trim();
    if (!isPhrase(line)) return line && runLine(line);
    suggest();
    advice.prepend(
      h(
        'div',
        { class: 'toolbar', role: 'status' },
        'These read as search words, so nothing was run.',
        button('Run as a Redis command', () => runLine(line)),
      ),
    );
  }

  /** @param {KeyboardEvent} event */
  function press(event) {
    const { value, selectionStart: caret } = input;
    if (event.shiftKey || event.isComposing) return;
    if (event.key === 'Enter') return submit(event);
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step || (step < 0 ? value.slice(0, caret) : value.slice(caret)).includes('\n')) return;
    event.preventDefault();
    drafts[recalled] = value;
    recalled = Math.min(Math.max(recalled + step, 0), pastLines.length);
    type(drafts[recalled]);
  }

  input.addEventListener('input', suggest);
  input.addEventListener('keydown', press);
  // A link only fills the line in, because any site can make one.
  queueMicrotask(() => type(here().parameters.line ?? ''));
  return h(
    'div',
    'page narrow',
    h(
      'div',
      'section-head',
      h('h1', {}, 'Console'),
      h(
        'span',
        'muted',
        'A method, a path and a JSON body; a Redis command; or words to search the API for.',
      ),
    ),
    h('form', { class: 'prompt', onsubmit: submit }, input, h('button', 'button primary', 'Run')),
    advice,
    results,
  );
}
