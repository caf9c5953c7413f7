// Makes elements, and puts numbers into words. Text reaches the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);

/** Children may be nested in arrays; null and false ones are left out. */
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) element.append(child);
  }
  return element;
}

function equip(element, classes, attributes, children) {
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name === "is") element.classList.add(...Object.keys(value).filter((each) => value[each]));
    else element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** `html("div.card.old", {title: "…", is: {dirty: true}}, children…)` */
function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return equip(document.createElement(tag), classes, attributes, children);
}

function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return equip(document.createElementNS(byId("timeline").namespaceURI, tag), classes, attributes, children);
}

function table(headings, rows) {
  return html(
    "table",
    {},
    html(
      "tr",
      {},
      headings.map((heading) => html("th", {}, heading)),
    ),
    rows,
  );
}

const tableRow = (cells, attributes = {}) =>
  html(
    "tr",
    attributes,
    cells.map((cell) => html("td", {}, cell)),
  );

/** Pairs of a name and a value. A pair that is false is left out. */
function facts(pairs) {
  return pairs
    .filter(Boolean)
    .map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));
}

const factList = (pairs) => html("dl", {}, facts(pairs));

/** Says, at the place where it happens, that something is sampled or cut. */
const note = (...text) => html("span.note", {}, text);

/** Some of `total` items, and why the others are missing. */
function list(heading, items, total = items.length, why = "") {
  const rest =
    total > items.length && html("li", {}, note(`and ${number(total - items.length)} more: ${why}`));
  const rows = items.map((item) => html("li", {}, item));
  return total > 0 && [html("h4", {}, heading), html("ul", {}, rows, rest)];
}

const link = (text, onclick) => html("button.link", { type: "button", onclick }, text);

const WHOLE = new Intl.NumberFormat("en");
const ROUNDED = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

const number = (value) => WHOLE.format(value);
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const milliseconds = (value) => `${value.toFixed(3)} ms`;
const hex = (address) => `0x${address.toString(16)}`;
const inWords = (words) => new Intl.ListFormat("en-GB").format(words);
const baseName = (path) => path.split("/").pop();

function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
  const value = bytes / 1024 ** power;
  return `${value < 100 ? ROUNDED.format(value) : number(Math.round(value))} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

const exactSize = (value) => html("data", { value, title: count(value, "byte") }, size(value));

const sum = (rows, valueOf) => rows.reduce((total, row) => total + valueOf(row), 0);
const most = (rows, valueOf) => rows.reduce((best, row) => Math.max(best, valueOf(row)), 0);

function bestOf(rows, valueOf) {
  const values = rows.map(valueOf);
  return rows[values.indexOf(values.reduce((best, value) => Math.max(best, value), -Infinity))];
}

const range = (length) => Array.from({ length }, (_, index) => index);

/** How many rows pass a test, if those all come first. */
function countWhile(rows, passes) {
  let [low, high] = [0, rows.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(rows[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

const powerOfTwoFrom = (value) => 2 ** Math.ceil(Math.log2(Math.max(value, 1)));
