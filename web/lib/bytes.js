// Names and values are bytes, and the page holds them as strings. A byte that is not part of valid
// UTF-8 becomes a lone surrogate, U+DC80 to U+DCFF, so the conversion loses nothing either way.

/** @typedef {string | {$base64: string}} WireBytes */

const STRAY_BYTE = 0xdc00;
const STRAY_BYTES = /([\udc80-\udcff])/u;
const UNPRINTABLE = /[\p{Cc}\udc80-\udcff]/gu;
// A well-formed sequence of UTF-8 (RFC 3629), or else one byte.
const NOT_ASCII =
  /([\xc2-\xdf]|\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf]|(\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf])[\x80-\xbf]|[\x80-\xff]/g;
const encoder = new TextEncoder();
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

/** @param {string} binary A character for each byte. */
function fromBinary(binary) {
  return binary.replace(NOT_ASCII, (found) => {
    if (found.length === 1) return String.fromCharCode(STRAY_BYTE + found.charCodeAt(0));
    return decoder.decode(Uint8Array.from(found, (byte) => byte.charCodeAt(0)));
  });
}

/** @param {Uint8Array} bytes */
function toBinary(bytes) {
  return Array.from(bytes, (byte) => String.fromCharCode(byte)).join('');
}

/** @param {Uint8Array} bytes */
function fromBytes(bytes) {
  return fromBinary(toBinary(bytes));
}

/** @param {string} text */
export function toBytes(text) {
  if (text.isWellFormed()) return encoder.encode(text);
  const parts = text.split(STRAY_BYTES);
  return Uint8Array.from(
    parts.flatMap((part, at) =>
      at % 2 ? part.charCodeAt(0) - STRAY_BYTE : [...encoder.encode(part)],
    ),
  );
}

/** @param {string} base64 */
export function fromBase64(base64) {
  return fromBinary(atob(base64));
}

/** @param {string} text */
export function toBase64(text) {
  return btoa(toBinary(toBytes(text)));
}

/** @param {WireBytes} value */
export function fromWire(value) {
  return typeof value === 'string' ? value : fromBase64(value.$base64);
}

/**
 * @param {string} text
 * @returns {WireBytes}
 */
export function toWire(text) {
  return text.isWellFormed() ? text : { $base64: toBase64(text) };
}

/**
 * The pairs of an object that was read with `encoding=base64`.
 * @param {Record<string, string>} fields
 */
export function decodeFields(fields) {
  return Object.entries(fields).map((pair) => pair.map(fromBase64));
}

/** @param {number} byte */
export function hex(byte) {
  return byte.toString(16).padStart(2, '0');
}

/**
 * @param {string} text
 * @param {string} mark What goes before each byte.
 */
function spellBytes(text, mark) {
  return Array.from(toBytes(text), (byte) => mark + hex(byte).toUpperCase()).join('');
}

/**
 * The reverse, for every run of bytes that `runs` finds.
 * @param {string} text
 * @param {RegExp} runs
 */
function readBytes(text, runs) {
  const digits = (/** @type {string} */ run) => run.replace(/%|\\x/g, '');
  return fromBytes(
    toBytes(text.replace(runs, (run) => (run === '\\\\' ? '\\' : fromHex(digits(run))))),
  );
}

/** @param {string} digits Pairs of them, with any white space. */
export function fromHex(digits) {
  const bare = digits.replace(/\s/g, '');
  if (/[^\da-f]/i.test(bare) || bare.length % 2) {
    throw new Error('Write each byte as two hexadecimal digits, such as 0a ff.');
  }
  return fromBytes(Uint8Array.from(bare.match(/../g) ?? [], (pair) => parseInt(pair, 16)));
}

/** @param {string} text */
export function percentEncode(text) {
  return text.replace(/[^\w.~:@*-]+/gu, (run) => spellBytes(run, '%'));
}

/** @param {string} text */
export function percentDecode(text) {
  return readBytes(text, /(%[\da-f]{2})+/gi);
}

/**
 * Whether it reads as text: valid UTF-8, with no control character but tabs and line ends.
 * @param {string} text
 */
export function isText(text) {
  return printable(text, '\t\r\n') === text;
}

/**
 * For showing, with `\xNN` for what has no glyph.
 * @param {string} text
 * @param {string} [spared] Control characters to leave alone.
 */
export function printable(text, spared = '') {
  return text.replace(UNPRINTABLE, (found) =>
    spared.includes(found) ? found : spellBytes(found, '\\x'),
  );
}

/**
 * For editing: `unescapeBytes` gives back exactly the same bytes.
 * @param {string} text
 * @param {string} spared
 */
export function escapeBytes(text, spared) {
  return printable(text.replaceAll('\\', '\\\\'), spared);
}

/** @param {string} text */
export function unescapeBytes(text) {
  return readBytes(text, /\\\\|(\\x[\da-f]{2})+/gi);
}
