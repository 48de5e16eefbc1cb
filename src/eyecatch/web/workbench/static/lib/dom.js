// Making elements, and bringing those on the page up to date. Text only ever becomes text nodes.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

/** Make an element. Attributes and children that are false, null or undefined are left out. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made[name] = value;
    else if (value != null && value !== false) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter((child) => child != null && child !== false));
  return made;
}

/** Handle an event on all elements that match, those that come later too. */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  });
}

export function debounced(milliseconds, act) {
  let timer;
  const cancel = () => clearTimeout(timer);
  const soon = () => {
    cancel();
    timer = setTimeout(act, milliseconds);
  };
  return Object.assign(soon, { cancel });
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Make `node` like `fresh`, but keep the focus, what is being typed, and what is `data-kept`. */
export function morph(node, fresh) {
  if (!(node instanceof Element)) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  if ("kept" in node.dataset || node.isEqualNode(fresh)) return;
  for (const name of node.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  if (node instanceof HTMLInputElement) {
    node.checked = fresh.checked;
    if (node !== document.activeElement) node.value = fresh.value;
  }
  morphChildren(node, fresh);
}

function morphChildren(node, fresh) {
  const focused = document.activeElement;
  const unused = Map.groupBy(node.childNodes, identity);
  const wanted = [...fresh.childNodes].map((child) => {
    const known = unused.get(identity(child))?.shift();
    if (known) morph(known, child);
    return known ?? child;
  });
  for (const child of [...unused.values()].flat()) child.remove();
  wanted.forEach((child, place) => {
    if (node.childNodes[place] !== child) node.insertBefore(child, node.childNodes[place] ?? null);
  });
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? node.id ?? ""}`;
