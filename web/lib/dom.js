// Builds elements. A string is only ever a text node or an attribute, so it cannot become markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, any>} Attributes `on…` is a listener, and `style` an object. */

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes | string} attributes A string is the class.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  const all = typeof attributes === 'string' ? { class: attributes || null } : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (name !== 'style') element.setAttribute(name, value === true ? '' : value);
    else for (const property in value) element.style.setProperty(property, value[property]);
  }
  element.append(...present(children));
  return element;
}

/** @param {Child[]} children */
function present(children) {
  return /** @type {(Node | string)[]} */ (children.filter(Boolean));
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes | string} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes | string} [attributes]
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** @param {Element} element */
function identity(element) {
  return element.getAttribute('aria-label') ?? element.textContent;
}

/**
 * @param {Element} container
 * @param {string} selector
 */
function findAll(container, selector) {
  return /** @type {HTMLElement[]} */ ([...container.querySelectorAll(selector)]);
}

/**
 * Returns a function that puts the focus back after its control has been redrawn: on the control of
 * the same name, or else on the one in the same position.
 * @param {Element} container
 */
export function noteFocus(container) {
  const focused = document.activeElement;
  if (!focused || focused === container || !container.contains(focused)) return () => {};
  const controls = () => findAll(container, `${focused.localName}:not(:disabled)`);
  const position = controls().findIndex((control) => control === focused);
  return () => {
    const now = controls();
    const twin = now.find((it) =>
      focused.isConnected ? it === focused : identity(it) === identity(focused),
    );
    (twin ?? now[position])?.focus({ preventScroll: true });
  };
}

/** @type {Element | null} The control that the pointer is down on. */
let pressed = null;
/** @type {Map<Element, Child[]>} What to render once it is released. */
const postponed = new Map();

function release() {
  pressed = null;
  // After the click, which follows the release.
  setTimeout(() => [...postponed].forEach(([container, all]) => render(container, ...all)));
}

addEventListener('pointerdown', ({ button, target }) => {
  if (button === 0 && target instanceof Element)
    pressed = target.closest('button, a, summary, [role=treeitem]');
});
for (const name of ['pointerup', 'pointercancel', 'contextmenu', 'blur'])
  addEventListener(name, release);

/**
 * Replaces what a container holds, but not its focus or how far its tables and code are scrolled.
 * It waits while a control in it is pressed, since replacing that would swallow the click.
 * @param {Element} container
 * @param {Child[]} children
 */
export function render(container, ...children) {
  if (container.contains(pressed)) return void postponed.set(container, children);
  postponed.delete(container);
  const restoreFocus = noteFocus(container);
  const scrollers = () => findAll(container, '.table, .code');
  const offsets = scrollers().map(({ scrollLeft, scrollTop }) => [scrollLeft, scrollTop]);
  container.replaceChildren(...present(children));
  for (const [at, scroller] of scrollers().entries()) {
    if (offsets[at]?.some(Boolean)) scroller.scrollTo(offsets[at][0], offsets[at][1]);
  }
  restoreFocus();
}

/**
 * Returns a function that redraws the container only when its data differs from the last time,
 * which spares a selection of text.
 * @param {Element} container
 */
export function renderOnChange(container) {
  let drawn = '';
  return (/** @type {unknown} */ data, /** @type {() => Child[]} */ draw) => {
    const text = JSON.stringify(data);
    if (text !== drawn) render(container, ...draw());
    drawn = text;
  };
}
