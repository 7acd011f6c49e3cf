// What the views know of the site beyond single columns: its checks, each page's findings, and its folders.
"use strict";

const SEVERITIES = ["error", "warning", "notice"];
const MAX_FOLDERS = 100;
/** This click depth and all greater ones are counted together. */
const DEEP = 8;
const NO_DEPTH = "none";

/** The checks that have findings, by name, the most pressing first. */
const loadChecks = once(async () => {
  const { name, title, severity, advice } = await loadColumns("checks", ["name", "title", "severity", "advice"]);
  return new Map(
    name.map((key, row) => [key, { name: key, title: title[row], severity: severity[row], advice: advice[row] }]),
  );
});

/** The row of each page, by the id with which other rows refer to it. */
const loadRowsById = once(async () => {
  const rows = new Map();
  (await loadColumn("pages", "id")).forEach((id, row) => rows.set(id, row));
  return rows;
});

/** The URL of each finding. Only one that is no page's, such as a sitemap's, is packed with the findings. */
const loadFindingUrls = once(async () => {
  const [urls, rowsById, findings] = await Promise.all([
    loadColumn("pages", "url"),
    loadRowsById(),
    loadColumns("findings", ["other_url", "url_id"]),
  ]);
  return findings.other_url.map((url, row) => url ?? urls[rowsById.get(findings.url_id[row])]);
});

/** For each page, the number of its findings and their worst severity, which is null if it has none. */
const loadPageFindings = once(async () => {
  const [checks, rowsById, findings] = await Promise.all([
    loadChecks(),
    loadRowsById(),
    loadColumns("findings", ["check", "url_id"]),
  ]);
  const count = new Array(rowsById.size).fill(0);
  const worst = new Array(rowsById.size).fill(null);
  findings.url_id.forEach((id, finding) => {
    const row = rowsById.get(id);
    if (row === undefined) return;
    count[row] += 1;
    // The findings are in order of severity.
    worst[row] ??= checks.get(findings.check[finding]).severity;
  });
  return { count, worst };
});

/** Whether the job has the links of all the site's pages. If not, a page may have inlinks that are not shown. */
function knowsAllLinks() {
  return "knowsAllLinks" in document.body.dataset;
}

/** The name of the group that a click depth is counted in: "0", "1" and so on, "8+" or "none". */
function depthGroup(depth) {
  if (depth === null) return NO_DEPTH;
  return depth < DEEP ? String(depth) : `${DEEP}+`;
}

/** The groups of click depths up to the greatest in a column, and "none" if a page has no depth. */
function depthGroups(depths) {
  const greatest = depths.reduce((most, depth) => Math.max(most, depth ?? -1), -1);
  const groups = Array.from({ length: Math.min(greatest, DEEP) + 1 }, (_, depth) => depthGroup(depth));
  return depths.includes(null) ? [...groups, NO_DEPTH] : groups;
}

/** The subfolder of `folder` that a URL is in, or null. The subfolders of "" are the sites. */
function subfolderOf(url, folder) {
  const end = url.indexOf("/", folder ? folder.length : url.indexOf("//") + 2);
  const query = url.indexOf("?");
  return end < 0 || (query >= 0 && query < end) ? null : url.slice(0, end + 1);
}

/**
 * Divides the rows of a folder into its largest subfolders, each with a `path` and `rows`, and the `others`.
 * A subfolder with one page is no folder to a reader, since many sites end every address in a slash.
 */
function divideFolder(urls, rows, folder) {
  const groups = new Map();
  for (const row of rows) {
    const path = subfolderOf(urls[row], folder);
    if (!groups.has(path)) groups.set(path, []);
    groups.get(path).push(row);
  }
  const folders = Array.from(groups, ([path, members]) => ({ path, rows: members }))
    .filter((each) => each.path !== null && each.rows.length > 1)
    .sort((a, b) => b.rows.length - a.rows.length || (a.path < b.path ? -1 : 1))
    .slice(0, MAX_FOLDERS);
  for (const each of folders) groups.delete(each.path);
  return { folders, others: [...groups.values()].flat() };
}

/**
 * The parts of a folder, or none if it has no subfolders. Each has a `name`, its `rows`, and the `filter` that
 * selects those in the table of pages. A subfolder also has its `path`.
 */
function partsOf(urls, rows, folder) {
  const { folders, others } = divideFolder(urls, rows, folder);
  const parts = folders.map((each) => ({ ...each, name: each.path.slice(folder.length), filter: { folder: each.path } }));
  if (parts.length && others.length) parts.push({ name: "Other pages", rows: others, filter: { folder, others: 1 } });
  return parts;
}

/** The rows in a folder that are pages, and not assets. */
function pagesIn({ url, kind }, folder) {
  return rowsOf(url).filter((row) => kind[row] === "page" && url[row].startsWith(folder));
}
