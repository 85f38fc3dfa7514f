// JSON whose numbers keep their digits: a 64-bit ID must survive being shown and saved.

/** @param {string} text */
export function parseExact(text) {
  return JSON.parse(text, (_, value, /** @type {{source: string}} */ { source }) =>
    typeof value === 'number' && String(value) !== source ? JSON.rawJSON(source) : value,
  );
}

/**
 * The object or array that the text spells, if it does.
 * @param {string} text
 */
export function parseDocument(text) {
  try {
    const value = parseExact(text);
    return isContainer(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** @param {unknown} value */
export function isContainer(value) {
  return typeof value === 'object' && value !== null && !JSON.isRawJSON(value);
}

/** @param {unknown} value */
export function pretty(value) {
  return JSON.stringify(value, null, 2);
}
