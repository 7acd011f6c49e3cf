// Makes elements. A string only ever becomes a text node or an attribute's value, so it is never markup.
"use strict";

/** Control characters, and those that change the direction of the text after them. */
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const NUMBERS = new Intl.NumberFormat("en");
const SHARES = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 });

/** Makes an element. An attribute or a child that is null or false is left out. */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name.replace(/^on/, ""), value);
    else if (name === "style") Object.entries(value).forEach((entry) => made.style.setProperty(...entry));
    else if (isPresent(value)) made.setAttribute(name, printable(value));
  }
  for (const child of children.flat().filter(isPresent)) {
    made.append(child instanceof Node ? child : printable(child));
  }
  return made;
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}

function printable(value) {
  return String(value).replace(UNPRINTABLE, "\ufffd");
}

function number(value) {
  return value === null ? null : NUMBERS.format(value);
}

/** A number with its noun, such as "1 page" or "1,200 pages". */
function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** The address of a view within the report. */
function viewAddress(view, parameters = {}) {
  const query = String(new URLSearchParams(parameters));
  return query ? `#${view}?${query}` : `#${view}`;
}

/** A URL without its origin, if that is the origin of the report's site. */
function shortUrl(url) {
  const { origin } = document.body.dataset;
  return origin && url.startsWith(`${origin}/`) ? url.slice(origin.length) : url;
}

function pageLink(url, parameters = { url }) {
  return element("a", { href: viewAddress("page", parameters), title: url, class: "url" }, shortUrl(url));
}

/** The link to the view of a row. A request other than a GET may share its URL, so its link also names the row. */
function rowLink(pages, row) {
  const url = pages.url[row];
  return pageLink(url, pages.method[row] === "GET" ? { url } : { url, row });
}

/** A link out of the report, or null if the URL is no web address. */
function liveLink(url, text) {
  if (!/^https?:\/\//.test(url)) return null;
  return element("a", { href: url, target: "_blank", rel: "noreferrer", class: "button" }, text);
}

function badge(text, tone) {
  return element("span", { class: `badge ${tone}` }, text);
}

/** The badge for an HTTP status, or for the name of an error. */
function statusBadge(status) {
  if (status === null) return null;
  if (status < 300) return badge(status, "good");
  return badge(status, status < 400 ? "notice" : "error");
}

function heading(text) {
  return element("h1", { tabindex: -1 }, text);
}

function card(title, ...content) {
  return element("section", { class: "card" }, element("h2", {}, title), ...content);
}

function remark(...content) {
  return element("p", { class: "dim" }, ...content);
}

/** Wraps a table, so that it scrolls sideways on a narrow screen, also by keyboard. */
function scrolling(label, table) {
  return element("div", { class: "scrolling", role: "region", "aria-label": label, tabindex: 0 }, table);
}

/** A bar that divides pages by their worst finding. */
function severityBar(worst, rows) {
  const counts = new Map([...SEVERITIES, "good"].map((tone) => [tone, 0]));
  for (const row of rows) counts.set(worst[row] ?? "good", counts.get(worst[row] ?? "good") + 1);
  const label = SEVERITIES.map((severity) => `${severity}: ${number(counts.get(severity))}`).join(", ");
  return element(
    "span",
    { class: "stack", role: "img", "aria-label": label, title: label },
    Array.from(counts, ([tone, count]) => count > 0 && element("i", { class: tone, style: { flex: count } })),
  );
}
