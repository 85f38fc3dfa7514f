// The operations of openapi.yaml, which the build turns into JSON.
import { query, send, url } from './api.js';

/**
 * @typedef {{method: string, path: string, operationId: string, summary: string, tags: string[],
 *   description?: string, complexity: string, keywords: string, parameters: any[], body?: any, reply: any,
 *   isEvents: boolean}} Operation
 */

// By the verb of an operation's ID: making things, using them, taking from them, and deleting them.
const STAGES = [
  /^(add|push)/,
  /^(put|set)/,
  /^(?!add|push|put|set)/,
  /^(pop|take|trim|remove|rename)/,
  /^delete/,
];

export const spec = await send({ path: '/assets/openapi.json' });

/**
 * What a `$ref` points at, under the words that stand beside it.
 * @param {any} node
 * @returns {any}
 */
export function resolve(node) {
  if (!node?.$ref) return node;
  const { $ref, ...beside } = node;
  let target = spec;
  for (const name of $ref.split('/').slice(1)) target = target[name];
  return { ...resolve(target), ...beside };
}

/** @type {Operation[]} */
const described = Object.entries(spec.paths).flatMap(([path, { parameters = [], ...methods }]) =>
  Object.entries(methods).map(([method, operation]) => {
    const reply = resolve(operation.responses[200]);
    const body = resolve(operation.requestBody)?.content;
    return {
      ...operation,
      method: method.toUpperCase(),
      path,
      complexity: operation['x-complexity'],
      keywords: operation['x-keywords'] ?? '',
      parameters: [...parameters, ...(operation.parameters ?? [])].map(resolve),
      body: body && Object.values(body)[0],
      reply,
      isEvents: Object.keys(reply.content)[0] === 'text/event-stream',
    };
  }),
);

/** @param {Operation} operation */
function positionOf({ tags: [tag], operationId }) {
  const section = spec.tags.findIndex((/** @type {any} */ { name }) => name === tag);
  return section * STAGES.length + STAGES.findLastIndex((verbs) => verbs.test(operationId));
}

/** By section, and in an order in which each example finds what it needs. */
export const operations = described.toSorted((a, b) => positionOf(a) - positionOf(b));

/**
 * @param {string} text
 * @returns {string[]}
 */
export function wordsOf(text) {
  return text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

/**
 * The words that say what an operation is.
 * @param {Operation} operation
 */
export function titleWords({ method, path, summary, keywords, tags }) {
  return wordsOf(`${method} ${path} ${summary} ${keywords} ${tags}`);
}

/**
 * The operations in which each word begins some word. Descriptions count if nothing else matches.
 * @param {string} search
 */
export function searchOperations(search) {
  /** @param {(operation: Operation) => string[]} wordsAbout */
  const matching = (wordsAbout) =>
    operations.filter((operation) => {
      const own = wordsAbout(operation);
      return wordsOf(search).every((word) => own.some((each) => each.startsWith(word)));
    });
  const found = matching(titleWords);
  if (found.length) return found;
  return matching((each) => [...titleWords(each), ...wordsOf(each.description ?? '')]);
}

/** @param {import('./api.js').Call} call */
export function operationOf({ method = 'GET', path }) {
  const segments = path.split('?')[0].split('/');
  const matches = operations.filter((operation) => {
    const pattern = operation.path.split('/');
    return (
      operation.method === method &&
      pattern.length === segments.length &&
      pattern.every((part, at) => part.startsWith('{') || part === segments[at])
    );
  });
  return matches.sort((a, b) => a.path.split('{').length - b.path.split('{').length)[0];
}

/**
 * @param {Operation} operation
 * @returns {import('./api.js').Call}
 */
export function exampleOf({ method, path, parameters, body, isEvents }) {
  /** @param {string} place */
  const examples = (place) =>
    Object.fromEntries(
      parameters.filter((each) => each.in === place).map((each) => [each.name, each.example]),
    );
  const names = examples('path');
  return {
    method,
    path:
      path.replace(/\{(\w+)\}/g, (_, name) => url`${names[name] ?? name}`) +
      query(examples('query')),
    headers: isEvents ? { Accept: 'text/event-stream' } : undefined,
    body: body?.example,
  };
}
