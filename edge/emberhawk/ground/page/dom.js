// Elements are built from values and never from markup, so names and notes stay text.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

export function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export function button(className, onclick, ...children) {
  return Object.assign(element("button", className, ...children), { onclick });
}

const drawn = new WeakMap();

/** Builds the children again only if `inputs` differ, so that a selection or a tap survives. */
export function fill(parent, inputs, build) {
  const signature = JSON.stringify(inputs);
  if (drawn.get(parent) === signature) return parent;
  drawn.set(parent, signature);
  parent.replaceChildren(...build().filter((child) => child || child === 0));
  return parent;
}

/** Gives `parent` a child for each key, in order, and keeps those that it already has. */
export function arrange(parent, keys, create) {
  const kept = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const wanted = new Set(keys);
  for (const [key, child] of kept) if (!wanted.has(key)) child.remove();
  return keys.map((key, index) => {
    const child = kept.get(key) ?? create(key);
    child.dataset.key = key;
    if (parent.children[index] !== child)
      parent.insertBefore(child, parent.children[index] ?? null);
    return child;
  });
}
