// The fields of a form: each kind shows a value as text, and reads back what people type.
import { escapeBytes, fromHex, hex, printable, toBytes, unescapeBytes } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { checkJson, pretty } from '../lib/json.js';
import { parseDuration, parseLines, parseNumber, parsePairs, parseVector } from '../lib/parse.js';
import { messageOf } from './parts.js';

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {keyof typeof KINDS} [kind] One line of text, unless given.
 * @property {any} [value]
 * @property {string[]} [choices]
 * @property {string} [placeholder]
 * @property {boolean} [optional] Left empty, it reads as undefined.
 * @typedef {Record<string, any>} Values
 * @typedef {{rows?: number, mayBeEmpty?: boolean, show?: (value: any) => string,
 *   read: (text: string) => unknown}} Kind
 */

const KINDS = /** @satisfies {Record<string, Kind>} */ ({
  line: { read: String },
  text: { rows: 4, mayBeEmpty: true, read: String },
  lines: { rows: 4, read: parseLines },
  pairs: { rows: 4, read: parsePairs },
  json: { rows: 4, show: pretty, read: checkJson },
  number: { read: parseNumber },
  duration: { read: parseDuration },
  vector: { rows: 2, show: (numbers) => numbers.join(', '), read: parseVector },
  hex: {
    rows: 4,
    mayBeEmpty: true,
    show: (value) => Array.from(toBytes(value), hex).join(' '),
    read: fromHex,
  },
});

/**
 * A browser's text box drops carriage returns and cannot hold every byte, so such a value is
 * edited with escapes.
 * @param {Field} field
 * @returns {Kind & {hint?: string}}
 */
function kindOf({ kind = 'line', value }) {
  const spared = kind === 'text' ? '\n\t' : '';
  const isPlain =
    (kind !== 'line' && kind !== 'text') || printable(value ?? '', spared) === (value ?? '');
  if (isPlain) return KINDS[kind];
  const hint = 'Here \\xNN stands for a byte, and \\\\ for a backslash.';
  return { ...KINDS[kind], hint, show: (text) => escapeBytes(text, spared), read: unescapeBytes };
}

/** @param {Field} field */
function buildField(field) {
  const { name, label, value, choices, placeholder, optional } = field;
  const { rows, mayBeEmpty, hint, show = String, read } = kindOf(field);
  const text = value === undefined ? (choices?.[0] ?? '') : show(value);
  const attributes = {
    name,
    placeholder,
    spellcheck: 'false',
    autocomplete: 'off',
    autocapitalize: 'off',
  };
  const height = Math.min(text.split('\n').length + Math.floor(text.length / 80), 18);
  const control = choices
    ? h('select', { name }, ...choices.map((choice) => h('option', {}, choice)))
    : rows
      ? h('textarea', { ...attributes, rows: Math.max(rows, height) })
      : h('input', attributes);
  control.value = text;
  control.setAttribute('aria-label', label);
  const initial = control.value;
  const caption = h('span', {}, label, optional && h('span', 'muted', ' (optional)'));
  return {
    name,
    element: h(
      'label',
      rows ? 'field wide' : 'field',
      caption,
      control,
      hint && h('small', 'muted', hint),
    ),
    isChanged: () => control.value !== initial,
    read() {
      // Spaces alone can be a name or a string, but no number, list or document.
      const isBlank = !(field.kind ? control.value.trim() : control.value);
      if (isBlank && optional) return undefined;
      if (isBlank && !mayBeEmpty) throw new Error(`${label} is empty.`);
      try {
        return read(control.value);
      } catch (error) {
        throw new Error(`${label}: ${messageOf(error)}`);
      }
    },
  };
}

/**
 * `read` throws an error that names the field at fault.
 * @param {Field[]} fields
 * @returns {{element: HTMLElement, read: () => Values, isChanged: () => boolean}}
 */
export function buildFields(fields) {
  const built = fields.map(buildField);
  return {
    element: h('div', 'fields', ...built.map(({ element }) => element)),
    read: () => Object.fromEntries(built.map(({ name, read }) => [name, read()])),
    isChanged: () => built.some(({ isChanged }) => isChanged()),
  };
}
