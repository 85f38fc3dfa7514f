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
 * Replaces what a container holds. The focus moves to the control of the same name, so that a live
 * update does not send a keyboard back to the top of the page.
 * @param {Element} container
 * @param {Child[]} children
 */
export function render(container, ...children) {
  const focused = document.activeElement;
  const hadFocus = focused && focused !== container && container.contains(focused);
  container.replaceChildren(...present(children));
  if (!hadFocus) return;
  const twins = /** @type {NodeListOf<HTMLElement>} */ (
    container.querySelectorAll(focused.localName)
  );
  [...twins].find((twin) => identity(twin) === identity(focused))?.focus({ preventScroll: true });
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
