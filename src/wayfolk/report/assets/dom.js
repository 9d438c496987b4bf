// Small tools for every page. These scripts are joined into one module, in the order of `page.py`.

/** Make an element. Strings among its children stay text, whatever they hold. */
function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

const byId = (id) => document.getElementById(id);
const button = (text, onclick, className = "") => el("button", { type: "button", onclick, className }, text);
const swatch = (colour, text, shape = "") => el("span", {}, el("i", { className: shape, style: `background: ${colour}` }), text);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const spaced = (label) => label.replaceAll("_", " ");
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const whole = (number) => Math.round(number).toLocaleString("en");
const signed = (number) => number.toLocaleString("en", { signDisplay: "exceptZero" }).replace("-", "−");
const clock = (seconds) => new Date(1000 * seconds).toISOString().slice(11, 16);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
  }
  return groups;
}

function download(title, suffix, href) {
  const name = title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  el("a", { href, download: `${name}.${suffix}` }).click();
}
