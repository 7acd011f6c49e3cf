// The functions by which a tab reads its page. They run in a world of their own, whose globals no page can change.

// Scrolling replaces this by a function that also gives what the page has dropped on the way.
let currentCopy = () => {
  const page = { styles: new Styles("") };
  return { root: snapshot(page), css: page.styles.scoped };
};

const hasShadowRoots = () => [...document.querySelectorAll("*")].some((element) => element.shadowRoot);

// The elements that a selector matches in the page as it is shown, so also across shadow roots.
function query(selector) {
  if (!hasShadowRoots()) return [...document.querySelectorAll(selector)];
  const inert = document.implementation.createHTMLDocument();
  const sources = new Map();
  const flattened = (element) => {
    const copy = inert.importNode(element, false);
    sources.set(copy, element);
    for (const child of shownChildren(element)) {
      copy.appendChild(child.nodeType === Node.ELEMENT_NODE ? flattened(child) : inert.importNode(child, false));
    }
    return copy;
  };
  inert.documentElement.replaceWith(flattened(document.documentElement));
  return [...inert.querySelectorAll(selector)].map((copy) => sources.get(copy));
}

// The attributes of the first link to each URL, of all that `noteLinks` has seen.
const links = new Map();

function noteLinks(root) {
  for (const { name, attributes } of elementsOf(root)) {
    const isLink = (name === "a" || name === "area") && attributes.has("href");
    const url = isLink && URL.parse(attributes.get("href"), document.baseURI);
    if (url && (!links.has(url.href) || /nofollow/i.test(links.get(url.href).rel))) {
      links.set(url.href, Object.fromEntries([...attributes].map(([key, value]) => [key, value.slice(0, 500)])));
    }
  }
}

// Relative links follow an address that a script has set, which the record does not have.
function fixBase(root, head, url) {
  const folder = (address) => new URL(".", address).href;
  if (!head || folder(location.href) === folder(url)) return;
  const own = [...elementsOf(root)].find(({ name, attributes }) => name === "base" && attributes.has("href"));
  if (own) own.attributes.set("href", document.baseURI);
  else head.children.unshift(`<base href="${escapeValue(document.baseURI)}">`);
}

const tools = {
  async matches(selector) {
    const isThere = document.readyState !== "loading" && query(selector).length > 0;
    if (!isThere) await new Promise((resolve) => setTimeout(resolve, 50));
    return isThere;
  },

  address: () => location.href,

  // What a page may have stored for itself before it reloads.
  async storage() {
    const workers = (await navigator.serviceWorker?.getRegistrations()) ?? [];
    return [Object.entries(localStorage).sort(), Object.entries(sessionStorage).sort(), workers.length];
  },

  // Gives the page's address, its HTML, which is null if it is too long, and the links that it may have dropped.
  read(url, maxLength) {
    const { root, css } = currentCopy();
    const child = (name) => root.children.find((each) => each.name === name);
    fixBase(root, child("head"), url);
    child("head")?.children.push(styleElement([...css].join("")));
    // Adopted sheets come after all others.
    const adopted = document.adoptedStyleSheets.map((sheet) => cssOf(sheet));
    (child("body") ?? root).children.push(styleElement(adopted.join("")));
    const html = (document.doctype ? "<!DOCTYPE html>" : "") + markupOf(root);
    return [location.href, html.length > maxLength ? null : html.toWellFormed(), Object.fromEntries(links)];
  },

  // Gives a frame's links, and its content as the page around it can hold it, or null if it shows nothing.
  readFrame(frame) {
    const page = { styles: new Styles(frame) };
    const root = snapshot(page);
    noteLinks(root);
    const body = root.children.find((each) => each.name === "body");
    if (!body?.size || !document.body.textContent.trim()) return [Object.fromEntries(links), null];
    for (const copy of elementsOf(body)) {
      copy.isLeftOut ||= ["script", "base", "meta", "title"].includes(copy.name);
      for (const name of ["href", "src"]) {
        const url = copy.attributes.has(name) && URL.parse(copy.attributes.get(name), document.baseURI);
        if (url) copy.attributes.set(name, url.href);
      }
    }
    const scope = page.styles.scopeOf(document);
    const html = body.children.map(markupOf).join("").toWellFormed();
    const css = [...page.styles.scoped].join("");
    return [Object.fromEntries(links), { scope, html, css }];
  },

  // A frame with an address of its own has a record of its own.
  setFrame(element, content) {
    if (element.hasAttribute("srcdoc") || !/^https?:/.test(element.src ?? "")) framed.set(element, content);
  },
};
