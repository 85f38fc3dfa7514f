import { query, url } from '../lib/api.js';
import { decodeFields, toBase64 } from '../lib/bytes.js';
import { compareNames } from '../lib/format.js';
import { addButton } from '../keys/create.js';
import { openEdit, openRemoval } from '../ui/action.js';
import { datum, empty, named, rowActions, table } from '../ui/parts.js';
import { PAGE_SIZE, pagedView, searchBox } from './paging.js';

/**
 * @param {string} key
 * @param {string} field
 * @param {string} value
 */
function actions(key, field, value) {
  const path = url`/hash/${key}/${field}`;
  // No path can name the empty field.
  const removal = field
    ? { method: 'DELETE', path }
    : { method: 'PATCH', path: url`/hash/${key}`, body: { fields: { '': null } } };
  const edit = () =>
    openEdit(
      `Edit ${named(field)}`,
      [{ name: 'value', label: 'Value', kind: 'text', value }],
      (body) => ({ method: 'PUT', path, body }),
      (call) => ({ ...call, body: { ...call.body, if_value: value } }),
    );
  return rowActions(field, {
    edit: field ? edit : undefined,
    remove: () => openRemoval(`the field ${named(field)}`, removal),
  });
}

/** @param {import('./index.js').Context} context */
export function hashView(context) {
  const { key } = context;
  const find = searchBox('Find a field by its whole name', () => view.restart());
  const view = pagedView(context, {
    tools: [addButton('hash', key, 'Set fields'), find],
    call: ({ cursor, encoding }) => {
      const which = find.value
        ? { field: encoding ? toBase64(find.value) : find.value }
        : { limit: PAGE_SIZE, cursor };
      return { path: url`/hash/${key}` + query({ encoding, ...which }) };
    },
    draw: ({ fields }) => {
      const pairs = decodeFields(fields).sort(([a], [b]) => compareNames(a, b));
      if (!pairs.length) return empty('No field here.');
      const rows = pairs.map(([field, value]) => [
        datum(field),
        datum(value),
        actions(key, field, value),
      ]);
      return table(['Field', 'Value', ''], rows, 'named-rows');
    },
  });
  return view;
}
