// The picture of the site: its folders as a treemap, and their pages by click depth as a heat map.
"use strict";

/** The deepest folder that holds all the pages. */
function topFolder(pages) {
  const rows = pagesIn(pages, "");
  let folder = "";
  while (rows.length) {
    const next = subfolderOf(pages.url[rows[0]], folder);
    if (next === null || !rows.every((row) => pages.url[row].startsWith(next))) break;
    folder = next;
  }
  return folder;
}

function breadcrumbs(top, folder) {
  const paths = [top];
  while (paths.at(-1) !== null && paths.at(-1) !== folder) paths.push(subfolderOf(folder, paths.at(-1)));
  const links = paths.filter(isPresent).map((path, index) => {
    const attributes = { href: viewAddress("structure", { folder: path }), "aria-current": path === folder && "location" };
    return element("a", attributes, index ? path.slice(paths[index - 1].length) : path || "All sites");
  });
  return element("nav", { class: "breadcrumbs", "aria-label": "Folder" }, links);
}

function legend() {
  const entries = [...SEVERITIES.map((severity) => [severity, severity]), ["good", "none"]];
  return element(
    "p",
    { class: "legend dim" },
    "Pages by their worst finding:",
    entries.map(([tone, text]) => element("span", {}, element("i", { class: tone }), text)),
  );
}

function countByDepth(site, rows) {
  const counts = new Map();
  for (const row of rows) {
    const group = depthGroup(site.click_depth[row]);
    counts.set(group, (counts.get(group) ?? 0) + 1);
  }
  return counts;
}

/** The row of one part in the heat map. */
function heatRow(site, { name, path, rows, filter }, groups, most) {
  const counts = countByDepth(site, rows);
  const cells = groups.map((depth) => {
    const count = counts.get(depth);
    const attributes = {
      href: viewAddress("pages", { ...filter, depth }),
      "aria-label": `${name}, depth ${depth}: ${counted(count ?? 0, "page")}`,
      style: { "--heat": Math.sqrt(count / most) },
    };
    return element("td", { class: "heat" }, count ? element("a", attributes, number(count)) : null);
  });
  const label = path ? element("a", { href: viewAddress("structure", { folder: path }) }, name) : name;
  return element(
    "tr",
    {},
    element("th", { scope: "row", class: "url" }, label),
    element("td", { class: "number" }, element("a", { href: viewAddress("pages", filter) }, number(rows.length))),
    element("td", {}, severityBar(site.worst, rows)),
    cells,
  );
}

function heatMap(site, parts, whole) {
  const { rows } = whole;
  const groups = depthGroups(rows.map((row) => site.click_depth[row]));
  const most = Math.max(...countByDepth(site, rows).values());
  const header = (text, style) => element("th", { scope: "col", class: style }, text);
  const noDepth = knowsAllLinks() ? "No path" : "Unknown";
  const depths = groups.map((depth) => header(depth === NO_DEPTH ? noDepth : depth, "heat"));
  const table = element(
    "table",
    { class: "heat-map" },
    element("thead", {}, element("tr", {}, header("Folder"), header("Pages", "number"), header("Findings"), depths)),
    element("tbody", {}, [...parts, whole].map((part) => heatRow(site, part, groups, most))),
  );
  return scrolling("Pages by folder and click depth", table);
}

async function structureView(parameters) {
  const [pages, { worst }] = await Promise.all([
    loadColumns("pages", ["url", "kind", "click_depth"]),
    loadPageFindings(),
  ]);
  const site = { ...pages, worst };
  const top = topFolder(pages);
  const folder = parameters.get("folder")?.startsWith(top) ? parameters.get("folder") : top;
  const rows = pagesIn(pages, folder);
  if (!rows.length) return [heading("Structure"), remark("There are no pages here.")];
  const parts = partsOf(pages.url, rows, folder);
  const areas = "A folder's area is its share of the pages. Choose one to list them.";
  const depths = "The fewest clicks from a seed. Choose a folder to look inside it, or a number to list those pages.";
  return [
    heading("Structure"),
    breadcrumbs(top, folder),
    parts.length ? card("By folder", remark(areas), treemap(site, parts), legend()) : remark("It has no subfolders."),
    card("By click depth", remark(depths), heatMap(site, parts, { name: "All", rows, filter: { folder } })),
  ];
}
