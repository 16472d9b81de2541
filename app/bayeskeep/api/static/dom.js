// Elements are built from nodes and never from markup, so whatever a user wrote stays text.

/** `h("p.muted", {title}, "text", [node, null])`. The attributes may be left out. */
export const h = builder((tag) => document.createElement(tag));
export const svg = builder((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

function builder(create) {
  return (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const element = create(tag);
    if (classes.length) element.classList.add(...classes);
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    for (const [name, value] of Object.entries(attributes)) {
      if (value === false || value == null) continue;
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (name.startsWith("--")) element.style.setProperty(name, value);
      else element.setAttribute(name, value === true ? "" : value);
    }
    return fill(element, children);
  };
}

/** Replaces an element's children. Lists are flattened; `false`, `null` and `undefined` are left out. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) element.append(child);
  }
  return element;
}

/** Runs `redraw`, and gives the focus back to the control with the same `name` if it was inside `element`. */
export function keepingFocus(element, redraw) {
  const { name } = element.contains(document.activeElement) ? document.activeElement : {};
  redraw();
  if (name) element.querySelector(`[name="${CSS.escape(name)}"]`)?.focus({ preventScroll: true });
}

let ids = 0;
export const newId = () => `id-${++ids}`;
