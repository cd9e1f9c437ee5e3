// Building elements. Strings always become text, never markup.
export const $ = (id) => document.getElementById(id);

/** Return a new element. Children that are null or false are left out. */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export const paragraph = (text, className = "") => make("p", { className }, text);

export const button = (text, onclick) => make("button", { type: "button", className: "plain", onclick }, text);

/** Put some text in a box of the page, or with none, hide the box. */
export function say(id, text) {
  $(id).textContent = text;
  $(id).hidden = !text;
}
