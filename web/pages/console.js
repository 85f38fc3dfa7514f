import { request } from '../lib/api.js';
import { h, render } from '../lib/dom.js';
import { formatBytes, formatLatency } from '../lib/format.js';
import { parseDocument, pretty } from '../lib/json.js';
import { ownWrites } from '../lib/live.js';
import { here } from '../lib/route.js';
import { exampleOf, operationOf, operations } from '../lib/spec.js';
import { openDialog } from '../ui/action.js';
import { codeBlock, curlButton, jsonBlock } from '../ui/code.js';
import { button, problem } from '../ui/parts.js';
import { isSweeping, lineOf, parseLine } from './console-line.js';

/** @typedef {import('../lib/api.js').Call} Call */

const MOST_SUGGESTIONS = 6;
const MOST_RESULTS = 50;
const LONGEST_SHOWN = 1024 * 1024;
const STARTERS = ['GET /keys?limit=10', 'POST /string/visits/incr', 'GET /info', 'DBSIZE'];
const EXAMPLES = operations.map((operation) => ({ operation, line: lineOf(exampleOf(operation)) }));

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
  const parsed = parseDocument(text);
  return parsed ? jsonBlock(text.length > 100 ? pretty(parsed) : text.trim()) : codeBlock(text);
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
    button('Cancel', () => stop.abort(), 'quiet'),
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
      problem(signal.aborted ? 'Cancelled. A write may have taken effect all the same.' : error),
    );
  }
}

/** @param {string} typed */
function suggestionsFor(typed) {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  return EXAMPLES.filter(({ operation, line }) => {
    const text = `${line} ${operation.summary} ${operation.tags}`.toLowerCase();
    return line !== typed && words.every((word) => text.includes(word));
  }).slice(0, MOST_SUGGESTIONS);
}

/** @param {AbortSignal} signal */
export function consolePage(signal) {
  const attributes = {
    'aria-label': 'Request or command',
    autocomplete: 'off',
    autocapitalize: 'off',
    spellcheck: 'false',
  };
  const input = h('input', { ...attributes, placeholder: 'GET /hash/user:42, or HGETALL user:42' });
  const advice = h('div', 'suggestions');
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
    if (!typed)
      return render(advice, ...(pastLines.length ? [] : STARTERS.map((line) => option(line))));
    render(
      advice,
      ...suggestionsFor(typed).map(({ operation, line }) =>
        option(line, `${operation.summary} · ${operation.complexity}`),
      ),
    );
  }

  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    const line = input.value.trim();
    if (!line) return;
    try {
      const call = parseLine(line);
      const start = () => {
        recalled = pastLines.push(line);
        type('');
        run(line, call, signal);
        return true;
      };
      const words = { title: 'Delete many keys?', verb: 'Run', warning: 'This cannot be undone.' };
      if (isSweeping(call)) openDialog(words, [codeBlock(line)], start);
      else start();
    } catch (error) {
      render(advice, problem(error));
    }
  }

  input.addEventListener('input', suggest);
  input.addEventListener('keydown', (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    recalled = Math.min(Math.max(recalled + step, 0), pastLines.length);
    type(pastLines[recalled] ?? '');
  });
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
