// The view of one page: its findings, its facts, its path from a seed and the pages that link to it.
"use strict";

const MAX_DETAILS = 20;
const MAX_REDIRECTS = 20;
const MAX_PATH_STEPS = 100;

function factList(page) {
  const entries = Object.entries(PAGE_FACTS).filter(([name]) => name !== "url" && page[name] !== null);
  return element(
    "dl",
    {},
    entries.flatMap(([name, { label, isNumber, show = isNumber ? number : String }]) => [
      element("dt", {}, label),
      element("dd", {}, show(page[name])),
    ]),
  );
}

/** The details of the findings at a URL, by check. */
async function findingsAt(url) {
  const urls = await loadFindingUrls();
  const rows = rowsOf(urls).filter((row) => urls[row] === url);
  if (!rows.length) return new Map();
  const { check, detail } = await loadColumns("findings", ["check", "detail"]);
  const byCheck = new Map(rows.map((row) => [check[row], []]));
  for (const row of rows) byCheck.get(check[row]).push(detail[row]);
  return byCheck;
}

async function findingsCard(url) {
  const [checks, found] = await Promise.all([loadChecks(), findingsAt(url)]);
  const items = Array.from(found, ([name, details]) => {
    const { title, severity, advice } = checks.get(name);
    const all = element("a", { href: viewAddress("findings", { check: name, search: url }) }, `All ${number(details.length)}`);
    return element(
      "li",
      {},
      element("h3", {}, badge(severity, severity), " ", title),
      remark(advice),
      element("ul", { class: "details" }, details.slice(0, MAX_DETAILS).filter(Boolean).map((each) => element("li", {}, each))),
      details.length > MAX_DETAILS && all,
    );
  });
  return card("Findings", items.length ? element("ul", { class: "rows" }, items) : remark("None."));
}

function linkItem(pages, row) {
  return element("li", {}, rowLink(pages, row), element("span", { class: "dim" }, pages.title[row]));
}

function pathCard(pages, rowsById, row) {
  const title = "Path from the seed";
  if (pages.click_depth[row] === null) {
    return card(title, remark(knowsAllLinks() ? "No links lead here from a seed." : "None is known."));
  }
  const steps = [];
  let step = row;
  while (step !== undefined && steps.length < MAX_PATH_STEPS) {
    steps.unshift(linkItem(pages, step));
    step = rowsById.get(pages.parent_id[step]);
  }
  const cut = step !== undefined && remark(`These are the last ${MAX_PATH_STEPS} steps.`);
  return card(title, cut, element("ol", { class: "path" }, steps));
}

/** Lists the pages that link straight to a row. The report holds only the first of them. */
async function sourceList(pages, rowsById, row) {
  const { source_count: count, sources } = await loadRow("pages", ["source_count", "sources"], row);
  const ids = JSON.parse(sources);
  return [
    count > ids.length && remark(`These are the first ${number(ids.length)} of ${number(count)}.`),
    count > 0 && element("ul", { class: "rows links" }, ids.map((id) => linkItem(pages, rowsById.get(id)))),
  ].filter(isPresent);
}

async function inlinksCard(pages, rowsById, row) {
  const content = await sourceList(pages, rowsById, row);
  const redirects = rowsOf(pages.url).filter((other) => rowsById.get(pages.final_id[other]) === row);
  for (const redirect of redirects.slice(0, MAX_REDIRECTS)) {
    content.push(element("h3", {}, "Through the redirect from ", rowLink(pages, redirect)));
    content.push(...(await sourceList(pages, rowsById, redirect)));
  }
  if (redirects.length > MAX_REDIRECTS) {
    content.push(remark(`These are the first ${MAX_REDIRECTS} of ${counted(redirects.length, "redirect")}.`));
  }
  if (!knowsAllLinks()) content.push(remark("The job does not have the links of all pages."));
  return card("Inlinks", content.length ? content : remark("No page links here."));
}

async function pageView(parameters) {
  const url = parameters.get("url") ?? "";
  const [pages, rowsById, findings] = await Promise.all([
    loadColumns("pages", ["url", "method", "title", "click_depth", "parent_id", "final_id"]),
    loadRowsById(),
    findingsCard(url),
  ]);
  const rows = rowsOf(pages.url).filter((each) => pages.url[each] === url);
  const isWanted = (each) => (parameters.has("row") ? String(each) === parameters.get("row") : pages.method[each] === "GET");
  const row = rows.find(isWanted) ?? rows[0];
  if (row === undefined) return [heading(url), remark("The job has no record of this URL."), findings];
  const [page, inlinks] = await Promise.all([
    loadRow("pages", Object.keys(PAGE_FACTS), row),
    inlinksCard(pages, rowsById, row),
  ]);
  // Pages load an asset, and usually do not link to it.
  const hasLinks = page.kind === "page" || page.inlinks > 0;
  const names = element("div", {}, heading(page.title || shortUrl(url)), element("p", { class: "dim url" }, url));
  return [
    element("div", { class: "title" }, names, liveLink(url, "Open the live page")),
    element(
      "div",
      { class: "split" },
      element("div", {}, findings, hasLinks && inlinks),
      element("div", {}, hasLinks && pathCard(pages, rowsById, row), card("Facts", factList(page))),
    ),
  ];
}
