import { readJson, url } from '../lib/api.js';
import { h, renderOnChange } from '../lib/dom.js';
import { formatNumber } from '../lib/format.js';
import { addButton } from '../keys/create.js';
import { requestNote } from '../ui/code.js';
import { facts, toolbar } from '../ui/parts.js';

const STANDARD_ERROR = 0.0081;

/**
 * @param {import('./index.js').Context} context
 * @returns {import('./index.js').View}
 */
export function hllView({ key, signal }) {
  const element = h('div');
  const redraw = renderOnChange(element);
  const call = { path: url`/hll/${key}` };
  return {
    element,
    read: () => call.path,
    async update() {
      const { count } = await readJson(call, signal);
      const margin = Math.round(2 * STANDARD_ERROR * count);
      redraw(count, () => [
        toolbar(addButton('hll', key, 'Add members')),
        facts(
          [
            ['Distinct members, estimated', formatNumber(count)],
            ['95% likely within', `± ${formatNumber(margin)}`],
          ],
          'tiles',
        ),
        h(
          'p',
          'muted',
          'A HyperLogLog counts its members without keeping them, so none can be listed or removed.',
        ),
        requestNote(call),
      ]);
    },
  };
}
