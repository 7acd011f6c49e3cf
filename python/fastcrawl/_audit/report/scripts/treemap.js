// Draws folders as nested boxes, each with an area in proportion to its pages.
"use strict";

const TREEMAP_LEVELS = 3;
/** These sizes are in pixels. They only guide the layout, which then stretches with the window. */
const TREEMAP_SIZE = { width: 1200, height: 420 };
const MIN_OPEN_SIZE = { width: 170, height: 100 };

function pageCount(parts) {
  return parts.reduce((sum, part) => sum + part.rows.length, 0);
}

/** Divides an area among parts: in two of about equal size, across its longer side, and each of those again. */
function tiled(site, parts, size, level) {
  if (parts.length === 1) return treemapBox(site, parts[0], size, level);
  const total = pageCount(parts);
  let cut = 1;
  while (cut < parts.length - 1 && pageCount(parts.slice(0, cut + 1)) <= total / 2) cut += 1;
  const side = size.width >= size.height ? "width" : "height";
  const halves = [parts.slice(0, cut), parts.slice(cut)].map((half) => {
    const share = pageCount(half) / total;
    const made = tiled(site, half, { ...size, [side]: size[side] * share }, level);
    made.style.flex = share;
    return made;
  });
  return element("div", { class: side === "width" ? "across" : "down" }, halves);
}

/** The box of one part, which leads to the table of its pages. A large folder shows its own parts within. */
function treemapBox(site, { name, path, rows, filter }, size, level) {
  const label = `${path ? shortUrl(path) : name}: ${counted(rows.length, "page")}`;
  const attributes = { href: viewAddress("pages", filter), title: label, "aria-label": label };
  const text = [element("b", {}, name), element("span", { class: "dim" }, number(rows.length))];
  const hasRoom = size.width >= MIN_OPEN_SIZE.width && size.height >= MIN_OPEN_SIZE.height;
  const parts = path && hasRoom && level < TREEMAP_LEVELS ? partsOf(site.url, rows, path) : [];
  if (!parts.length) {
    return element("div", { class: "leaf" }, element("a", attributes, text, severityBar(site.worst, rows)));
  }
  return element("div", { class: "folder down" }, element("a", attributes, text), tiled(site, parts, size, level + 1));
}

function treemap(site, parts) {
  const size = { ...TREEMAP_SIZE, width: Math.min(innerWidth, TREEMAP_SIZE.width) };
  return element("div", { class: "treemap down" }, tiled(site, parts, size, 1));
}
