// Shows the view that the address names after its "#", so that links and the Back button work.
"use strict";

/** The views that scripts make. The others are in the HTML, and are readable without scripts. */
const SCRIPTED_VIEWS = new Map([
  ["findings", findingsView],
  ["pages", pagesView],
  ["page", pageView],
  ["structure", structureView],
]);

async function contentOf(view, query) {
  try {
    return await SCRIPTED_VIEWS.get(view)(new URLSearchParams(query));
  } catch (error) {
    console.error(error);
    return [heading("This view cannot be shown"), remark(`The file may be cut short, or the browser too old. ${error}`)];
  }
}

/** Shows the view of the current address, and gives its section. It gives null if the address has changed since. */
async function showView() {
  const address = location.hash;
  const [, name, query] = address.match(/^#?([^?]*)\??(.*)$/);
  const view = SCRIPTED_VIEWS.has(name) || name === "crawl" ? name : "overview";
  const section = document.getElementById(SCRIPTED_VIEWS.has(view) ? "view-scripted" : `view-${view}`);
  document.body.setAttribute("aria-busy", true);
  const content = SCRIPTED_VIEWS.has(view) ? await contentOf(view, query) : [];
  if (location.hash !== address) return null;
  document.getElementById("view-scripted").replaceChildren(...content);
  for (const each of document.querySelectorAll("main > section")) each.classList.toggle("current", each === section);
  for (const link of document.querySelectorAll("header nav a")) {
    link.setAttribute("aria-current", link.hash === `#${view}` ? "page" : "false");
  }
  document.title = `${section.querySelector("h1").textContent} · ${document.body.dataset.site}`;
  document.body.setAttribute("aria-busy", false);
  scrollTo(0, history.state?.scrolled ?? 0);
  return section;
}

document.documentElement.classList.add("scripted");
history.scrollRestoration = "manual";
addEventListener("DOMContentLoaded", () => {
  showView();
  addEventListener("hashchange", async () => (await showView())?.querySelector("h1").focus({ preventScroll: true }));
  // The Back button returns to the place in the view where a link was followed.
  addEventListener("click", (event) => event.target.closest("a") && history.replaceState({ scrolled: scrollY }, ""));
});
