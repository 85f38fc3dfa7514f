import { atomically, url } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { go, linkToKey } from '../lib/route.js';
import { openAction } from '../ui/action.js';
import { button, named } from '../ui/parts.js';
import { TTL_FIELD } from './actions.js';
import { ADDITIONS } from './additions.js';

/**
 * The call, on condition that the key is new. A header can only speak of what the path names.
 * @param {string} key
 * @param {import('../lib/api.js').Call} call
 * @param {boolean} namesMember
 */
function onlyIfNew(key, call, namesMember) {
  if (namesMember) return atomically([{ path: url`/key/${key}`, status: 404 }], [call]);
  return { ...call, headers: { 'If-None-Match': '*' } };
}

/**
 * @param {string} [kind] One of ADDITIONS.
 * @param {string} [name]
 */
export function openCreate(kind = 'string', name) {
  const { fields, call, view } = ADDITIONS[kind];
  const choices = Object.entries(ADDITIONS).map(([other, { label }]) => {
    const choice = button(label, () =>
      openCreate(other, new FormData(form).get('key')?.toString()),
    );
    choice.setAttribute('aria-pressed', String(other === kind));
    return choice;
  });
  const form = openAction({
    title: 'New key',
    verb: 'Create',
    lead: h('div', { class: 'choices', role: 'group', 'aria-label': 'Type' }, ...choices),
    fields: [
      { name: 'key', label: 'Key', value: name, placeholder: 'user:42' },
      TTL_FIELD,
      ...fields,
    ],
    call: ({ key, ...values }) => onlyIfNew(key, call(key, values), 'member' in values),
    conflict: 'There is already a key of that name.',
    done: (_, { key }) => `Created ${named(key)}.`,
    after: ({ key }) => go(linkToKey(key, view)),
  });
}

/**
 * A button that adds to a key that exists.
 * @param {string} kind
 * @param {string} key
 * @param {string} label
 * @param {import('../ui/fields.js').Field[]} [moreFields]
 */
export function addButton(kind, key, label, moreFields = []) {
  const { fields, call } = ADDITIONS[kind];
  const open = () =>
    openAction({
      title: label,
      verb: label.split(' ')[0],
      fields: [...fields, ...moreFields],
      call: (values) => call(key, values),
      done: () => 'Saved.',
    });
  return button(label, open, 'writes', 'add');
}
