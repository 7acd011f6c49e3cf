// The table of pages.
"use strict";

/** The facts of a page, as the table, the CSV file and the page's own view give them. */
const PAGE_FACTS = {
  url: { label: "URL" },
  status: { label: "Status", show: statusBadge },
  cause: { label: "Cause" },
  title: { label: "Title" },
  indexable: { label: "Indexable" },
  click_depth: { label: "Depth", isNumber: true },
  inlinks: { label: "Inlinks", isNumber: true },
  outlinks: { label: "Outlinks", isNumber: true },
  rank: { label: "Rank", isNumber: true, show: (rank) => SHARES.format(rank) },
  words: { label: "Words", isNumber: true },
  h1: { label: "Heading" },
  description: { label: "Description" },
  lang: { label: "Language" },
  canonical: { label: "Canonical", show: (url) => pageLink(url) },
  location: { label: "Redirects to", show: (url) => pageLink(url) },
  sitemap: { label: "Sitemap", show: shortUrl },
  referrer: { label: "Found on", show: (url) => pageLink(url) },
  method: { label: "Method" },
  kind: { label: "Kind" },
  content_type: { label: "Type" },
  size: { label: "Bytes", isNumber: true },
  milliseconds: { label: "Time (ms)", isNumber: true },
  fetched_at: { label: "Fetched", show: (time) => `${time.slice(0, 19).replace("T", " ")} UTC` },
};

const COLUMN_SETS = new Map([
  ["", ["url", "status", "title", "indexable", "click_depth", "inlinks", "rank", "findings"]],
  ["content", ["url", "title", "h1", "description", "lang", "words"]],
  ["links", ["url", "click_depth", "inlinks", "outlinks", "rank", "canonical", "sitemap"]],
  ["response", ["url", "method", "status", "cause", "location", "content_type", "size", "milliseconds"]],
]);

/** The class of a status, such as "4xx". It is "failed" for the name of an error. */
function statusClass(status) {
  return typeof status === "number" ? `${Math.floor(status / 100)}xx` : "failed";
}

/** The options of a menu: "Any", and then each of the values as it is. */
function anyOf(values) {
  return [["", "Any"], ...Array.from(values, (value) => [value, value])];
}

function pageMenus(pages, worst) {
  const distinct = (values) => [...new Set(values)].sort();
  const menu = (name, label, values, valueOf) => ({
    name,
    label,
    options: anyOf(values),
    test: (row, value) => valueOf(row) === value,
  });
  return [
    menu("status", "Status", distinct(pages.status.map(statusClass)), (row) => statusClass(pages.status[row])),
    menu("indexable", "Indexable", distinct(pages.indexable), (row) => pages.indexable[row]),
    menu("depth", "Depth", depthGroups(pages.click_depth), (row) => depthGroup(pages.click_depth[row])),
    menu("worst", "Worst finding", [...SEVERITIES, "none"], (row) => worst[row] ?? "none"),
    menu("kind", "Kind", distinct(pages.kind), (row) => pages.kind[row]),
    { name: "columns", label: "Columns", options: [...COLUMN_SETS.keys()].map((name) => [name, name || "summary"]) },
  ];
}

/** The rows of the folder that the structure's view has led to, or else all rows. */
function folderScope(pages, parameters) {
  if (!parameters.has("folder")) return { rows: rowsOf(pages.url) };
  const folder = parameters.get("folder");
  const rows = pagesIn(pages, folder);
  const onlyOthers = parameters.has("others");
  const note = element(
    "p",
    { class: "note" },
    "Pages in ",
    element("b", { class: "url" }, folder || "all sites"),
    onlyOthers ? ", outside its main subfolders. " : ". ",
    element("a", { href: viewAddress("pages") }, "Show all"),
  );
  return { rows: onlyOthers ? divideFolder(pages.url, rows, folder).others : rows, note };
}

async function pagesView(parameters) {
  const [pages, { count, worst }] = await Promise.all([
    loadColumns("pages", ["url", "status", "indexable", "click_depth", "kind", "method"]),
    loadPageFindings(),
  ]);
  const columns = {};
  for (const [name, fact] of Object.entries(PAGE_FACTS)) {
    columns[name] = { ...fact, load: () => loadColumn("pages", name) };
  }
  columns.url.show = (_, row) => rowLink(pages, row);
  columns.findings = {
    label: "Findings",
    isNumber: true,
    load: () => count,
    show: (value, row) => value > 0 && element("span", { title: `Worst: ${worst[row]}` }, badge(number(value), worst[row])),
  };
  const definition = {
    view: "pages",
    noun: "URL",
    columns,
    shown: () => COLUMN_SETS.get(parameters.get("columns")) ?? COLUMN_SETS.get(""),
    searched: ["url", "title"],
    menus: pageMenus(pages, worst),
    scope: () => folderScope(pages, parameters),
  };
  return [heading("Pages"), ...(await new DataTable(definition, parameters).render())];
}
