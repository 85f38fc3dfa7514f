import { h } from '../lib/dom.js';
import { go, linkToKey } from '../lib/route.js';
import { absentKey, seenAt } from '../lib/seen.js';
import { openAction } from '../ui/action.js';
import { button, named } from '../ui/parts.js';
import { TTL_FIELD } from './actions.js';
import { ADDITIONS } from './additions.js';

/**
 * @param {string} [kind] One of ADDITIONS.
 * @param {FormData} [typed] What the form held when it was for another kind.
 */
export function openCreate(kind = 'string', typed = new FormData()) {
  const { fields, call, view } = ADDITIONS[kind];
  const choices = Object.entries(ADDITIONS).map(([other, { label }]) => {
    const choice = button(label, () => {
      for (const [name, text] of new FormData(form)) typed.set(name, text);
      openCreate(other, typed);
    });
    choice.setAttribute('aria-pressed', String(other === kind));
    return choice;
  });
  const { form } = openAction({
    title: 'New key',
    verb: 'Create',
    lead: h('div', { class: 'choices', role: 'group', 'aria-label': 'Type' }, ...choices),
    fields: [{ name: 'key', label: 'Key', placeholder: 'user:42' }, TTL_FIELD, ...fields],
    seen: ({ key }) => absentKey(key),
    call: ({ key, ...values }) => call(key, values),
    done: (_, { key }) => `Created ${named(key)}.`,
    after: ({ key }) => go(linkToKey(key, view)),
  });
  for (const [name, text] of typed) if (form[name]) form[name].value = text;
  form.dispatchEvent(new Event('input'));
}

/**
 * A button that adds to a key that exists. It asks before it replaces a member.
 * @param {string} kind
 * @param {string} key
 * @param {string} label
 * @param {Partial<import('../ui/action.js').Action>} [changes] To the usual dialog.
 */
export function addButton(kind, key, label, changes) {
  const { fields, call, mayReplace } = ADDITIONS[kind];
  const open = () =>
    openAction({
      title: label,
      verb: label.split(' ')[0],
      fields,
      seen: mayReplace && ((values) => seenAt(call(key, values).path, null)),
      override: 'Overwrite',
      call: (values) => call(key, values),
      done: () => 'Saved.',
      ...changes,
    });
  return button(label, open, 'writes', 'add');
}
