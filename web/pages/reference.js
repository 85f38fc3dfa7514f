// The API's reference, drawn from its OpenAPI description.
import { h, render } from '../lib/dom.js';
import { pretty } from '../lib/json.js';
import { here, linkTo, moves } from '../lib/route.js';
import { exampleOf, operations, resolve, searchOperations, spec } from '../lib/spec.js';
import { codeBlock, jsonBlock, requestNote } from '../ui/code.js';
import { empty, table } from '../ui/parts.js';
import { lineOf } from './console-line.js';

/** @typedef {import('../lib/spec.js').Operation} Operation */

/**
 * The description's only markup is `code`.
 * @param {string} [text]
 */
function prose(text = '') {
  return text.split('`').map((part, at) => (at % 2 ? h('code', {}, part) : part));
}

/**
 * @param {any} node
 * @returns {string}
 */
function typeOf(node) {
  const schema = resolve(node) ?? {};
  if (schema.enum) return schema.enum.join(' | ');
  if (schema.type === 'array') return `list of ${typeOf(schema.items)}`;
  return node?.$ref?.split('/').pop().toLowerCase() ?? [schema.type ?? 'any'].flat().join(' | ');
}

/**
 * The members of a body, in the form of parameters.
 * @param {any} node
 * @returns {any[]}
 */
function bodyParameters(node) {
  const { properties = {}, required = [], allOf = [] } = resolve(node) ?? {};
  const own = Object.entries(properties).map(([name, schema]) => ({
    name,
    in: 'body',
    schema,
    required: required.includes(name),
  }));
  return [...own, ...allOf.flatMap(bodyParameters)];
}

/** @param {Operation} operation */
function details(operation) {
  const places = ['path', 'body', 'query', 'header'];
  const parameters = [...operation.parameters, ...bodyParameters(operation.body?.schema)];
  const rows = parameters
    .sort((a, b) => places.indexOf(a.in) - places.indexOf(b.in))
    .map((parameter) => {
      const schema = resolve(parameter.schema);
      return [
        h(
          'span',
          {},
          h('code', {}, parameter.name),
          parameter.required && h('small', 'muted', ' required'),
        ),
        parameter.in,
        typeOf(parameter.schema),
        h(
          'span',
          {},
          ...prose(parameter.description ?? schema.description),
          'default' in schema && ` Default: ${schema.default}.`,
        ),
      ];
    });
  const call = exampleOf(operation);
  const [{ example }] = /** @type {any[]} */ (Object.values(operation.reply.content));
  return [
    operation.description && h('p', {}, ...prose(operation.description)),
    rows.length > 0 && table(['Parameter', 'In', 'Type', 'Meaning'], rows, 'parameters stacked'),
    operation.keywords && h('p', 'muted', `Also known as: ${operation.keywords}.`),
    requestNote(call),
    h('p', {}, ...prose(operation.reply.description)),
    example !== undefined &&
      (typeof example === 'string'
        ? codeBlock(example.trim())
        : jsonBlock(pretty(JSON.stringify(example)))),
    !operation.isEvents &&
      h(
        'a',
        { class: 'button', href: linkTo('console', { line: lineOf(call) }) },
        'Try it in the console',
      ),
  ];
}

/** @param {Operation} operation */
function entry(operation) {
  const { method, path, summary, complexity } = operation;
  const body = h('div');
  const head = h(
    'summary',
    {},
    h('span', { class: 'badge', 'data-method': method }, method),
    h('code', {}, path),
    h('span', {}, summary),
    h('span', 'muted', complexity),
  );
  return h(
    'details',
    { class: 'operation', ontoggle: () => body.firstChild || render(body, ...details(operation)) },
    head,
    body,
  );
}

/** @param {AbortSignal} signal */
export function referencePage(signal) {
  /** @type {{name: string, description: string}[]} */
  const tags = spec.tags;
  const search = h('input', {
    type: 'search',
    'aria-label': 'Search operations',
    placeholder: 'Search operations',
    oninput: draw,
  });
  const links = h('nav', { 'aria-label': 'Sections' });
  const content = h('div');

  function draw() {
    const { tag } = here().parameters;
    const words = search.value.trim();
    const wanted = words
      ? searchOperations(words)
      : operations.filter(({ tags: [own] }) => !tag || own === tag);
    const sections = tags.flatMap(({ name, description }) => {
      const listed = wanted.filter(({ tags: [own] }) => own === name);
      return listed.length
        ? [h('section', {}, h('h2', {}, name), h('p', 'muted', description), ...listed.map(entry))]
        : [];
    });
    /** @type {(label: string, name?: string) => HTMLElement} */
    const link = (label, name) =>
      h('a', { href: linkTo('api', { tag: name }), 'aria-current': name === tag && 'true' }, label);
    const introduction =
      tag || words ? [] : String(spec.info.description).split('\n\n').slice(0, 2);
    render(links, link('Everything'), ...tags.map(({ name }) => link(name, name)));
    render(
      content,
      ...introduction.map((text) => h('p', 'introduction', ...prose(text))),
      ...sections,
      !sections.length && empty('No operation matches.'),
    );
  }
  moves.listen(() => {
    search.value = '';
    draw();
  }, signal);
  draw();
  const head = h(
    'div',
    'section-head',
    h('h1', {}, 'API'),
    h('span', 'muted', 'In a complexity, n is the size of the collection.'),
  );
  return h('div', 'page reference', h('div', {}, search, links), h('div', {}, head, content));
}
