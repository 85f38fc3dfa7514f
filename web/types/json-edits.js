// Changes to a place in a JSON document. A place is a list of names, and an array's are its indexes.
import { readTexts, url } from '../lib/api.js';
import { JsonText, childrenOf, textAt } from '../lib/json.js';
import { isDistinct, isInPlace } from '../lib/seen.js';
import { openAction, openEdit, openRemoval } from '../ui/action.js';
import { named } from '../ui/parts.js';

/** @type {import('../ui/fields.js').Field} */
const VALUE_FIELD = {
  name: 'value',
  label: 'Value, as JSON',
  kind: 'json',
  placeholder: '"text", 42, true, [] or {}',
};

/** @param {string[]} place */
export function pointerTo(place) {
  return place.map((name) => `/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

/**
 * The arrays on the way to a place, outermost first.
 * @param {string | null} document
 * @param {string[]} place
 */
function arraysAbove(document, place) {
  let text = document;
  return place.flatMap((name, depth) => {
    const children = childrenOf(text ?? '');
    const isArray = text?.startsWith('[');
    text = new Map(children).get(name) ?? null;
    return isArray ? { depth, index: Number(name), elements: children.map(([, it]) => it) } : [];
  });
}

/**
 * An array shifts, so a place inside one is known by the whole element that holds it, or by the
 * whole array where that has equal elements.
 * @param {string} key
 * @param {string | null} document
 * @param {string[]} place
 * @returns {import('../lib/seen.js').Seen}
 */
function seenPlace(key, document, place) {
  const arrays = arraysAbove(document, place);
  const [outer] = arrays;
  const known = outer
    ? place.slice(0, outer.depth + Number(isDistinct(outer.elements, outer.index)))
    : place;
  const path = known.length ? url`/json/${key}?pointer=${pointerTo(known)}` : url`/json/${key}`;
  const content = textAt(document, ...known);
  return {
    text: textAt(document, ...place),
    conditions: [content ? { path, equals: new JsonText(content) } : { path, status: 404 }],
    async reread() {
      const [now] = await readTexts([url`/json/${key}`]);
      const arraysNow = arraysAbove(now, place);
      const hasShifted = arrays.some(
        ({ elements, index }, at) => !isInPlace(elements, arraysNow[at]?.elements ?? [], index),
      );
      return { ...seenPlace(key, now, place), hasShifted };
    },
  };
}

/**
 * @param {string} key
 * @param {string} op Of a JSON Patch.
 * @param {string[]} place
 * @param {JsonText} [value]
 */
function patch(key, op, place, value) {
  return {
    method: 'PATCH',
    path: url`/json/${key}`,
    body: [{ op, path: pointerTo(place), value }],
  };
}

/**
 * @param {string} key
 * @param {string} document
 * @param {string[]} place
 */
export function openReplace(key, document, place) {
  const seen = seenPlace(key, document, place);
  openEdit(
    `Edit ${named(pointerTo(place) || key)}`,
    [{ ...VALUE_FIELD, value: seen.text }],
    seen,
    ({ value }) => patch(key, 'replace', place, value),
  );
}

/** @type {typeof openReplace} */
export function openRemove(key, document, place) {
  const seen = seenPlace(key, document, place);
  openRemoval(named(pointerTo(place)), patch(key, 'remove', place), seen);
}

/** @type {typeof openReplace} */
export function openInsert(key, document, place) {
  const isArray = textAt(document, ...place)?.startsWith('[');
  // What else an array holds does not matter to a new last element, but which array it is does.
  const seenArray = arraysAbove(document, place).length
    ? seenPlace(key, document, place)
    : undefined;
  openAction({
    title: `Add to ${named(pointerTo(place) || key)}`,
    verb: 'Add',
    fields: isArray ? [VALUE_FIELD] : [{ name: 'name', label: 'Name' }, VALUE_FIELD],
    seen({ name }) {
      if (isArray) return seenArray;
      const seen = seenPlace(key, document, [...place, name]);
      if (seen.text !== null) throw new Error('There is already a member of that name.');
      return seen;
    },
    override: isArray ? 'Add anyway' : 'Overwrite',
    call: ({ name = '-', value }) => patch(key, 'add', [...place, name], value),
    done: () => 'Saved.',
  });
}
