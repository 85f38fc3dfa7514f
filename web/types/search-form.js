import { isOutdated } from '../lib/api.js';
import { h, render } from '../lib/dom.js';
import { buildFields } from '../ui/fields.js';
import { problem } from '../ui/parts.js';

/**
 * A row of fields that asks a question. `values` is what was last submitted.
 * @param {import('../ui/fields.js').Field[]} fields
 * @param {() => unknown} onchange
 */
export function searchForm(fields, onchange) {
  const built = buildFields(fields);
  const trouble = h('div');
  const refusal = h('div');
  const element = h(
    'form',
    'search-form',
    h('div', {}, built.element, h('button', 'button', 'Search')),
    trouble,
    refusal,
  );
  const form = {
    element,
    /** @type {import('../ui/fields.js').Values | undefined} */
    values: undefined,
    /**
     * Types these in, and submits.
     * @param {Record<string, string | number>} texts
     */
    ask(texts) {
      for (const [name, text] of Object.entries(texts)) element[name].value = text;
      element.requestSubmit();
    },
    /**
     * What `search` finds. If it is refused, nothing, and the reason stands under the fields.
     * @template T
     * @param {() => T} search
     */
    async answer(search) {
      try {
        const found = await search();
        render(refusal);
        return found;
      } catch (error) {
        if (isOutdated(error)) throw error;
        render(refusal, problem(error));
      }
    },
  };
  element.addEventListener('submit', (event) => {
    event.preventDefault();
    try {
      form.values = built.read();
      render(trouble);
      onchange();
    } catch (error) {
      render(refusal);
      render(trouble, problem(error));
    }
  });
  return form;
}
