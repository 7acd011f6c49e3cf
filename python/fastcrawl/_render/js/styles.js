// Keeps the styles that a page's markup does not have, and keeps those of shadow roots and frames inside them.
//
// The copy has no boundaries. So the elements of each inner tree get an attribute, which its selectors then demand.

const IN_TREE = "fastcrawl-in";
const HOST_OF = "fastcrawl-host";

// Trees with the same styles share a name, so that a component's styles are written once.
const scopeNames = new Map();

class Styles {
  // `frame` names the frame whose document this is. It is empty for the page itself.
  constructor(frame) {
    this.frame = frame;
    this.scoped = new Set();
    this.scopes = new Map();
  }

  // Adds to the copy of an element what the styles need.
  note(element, copy) {
    if (element.shadowRoot) setUnlessEmpty(copy, HOST_OF, this.scopeOf(element.shadowRoot));
    const tree = this.scopes.size || this.frame ? element.getRootNode() : document;
    const isInner = tree !== document || this.frame;
    if (isInner) setUnlessEmpty(copy, IN_TREE, this.scopeOf(tree));
    if (copy.name !== "style" && copy.name !== "link") return;
    const isEdited = copy.attributes.delete("fastcrawl-edited");
    if (isInner) {
      copy.isLeftOut = true;
    } else if (isEdited && element.sheet) {
      copy.after = styleElement(cssOf(element.sheet));
      copy.isLeftOut = copy.name === "style";
    }
  }

  scopeOf(tree) {
    if (!this.scopes.has(tree)) {
      const sheets = [...tree.styleSheets, ...tree.adoptedStyleSheets];
      const source = sheets.map((sheet) => cssOf(sheet)).join("");
      if (!scopeNames.has(source)) {
        const name = `${this.frame}s${scopeNames.size}`;
        scopeNames.set(source, { name, css: sheets.map((sheet) => cssOf(sheet, name)).join("") });
      }
      const { name, css } = scopeNames.get(source);
      this.scopes.set(tree, source ? name : "");
      this.scoped.add(css);
    }
    return this.scopes.get(tree);
  }
}

function setUnlessEmpty(copy, name, value) {
  if (value) copy.attributes.set(name, value);
}

const styleElement = (css) => (css ? `<style>${css.replaceAll("</", "<\\/")}</style>` : "");

// The rules of a sheet, with absolute URLs. With a `scope`, they match only the elements of that tree.
function cssOf(sheet, scope = "") {
  let rules;
  try {
    rules = sheet.disabled ? [] : [...sheet.cssRules];
  } catch {
    // A sheet of another origin cannot be read.
    return "";
  }
  const base = sheet.href ?? document.baseURI;
  const absolute = (whole, url) => (url.startsWith("#") ? whole : `url("${URL.parse(url, base) ?? url}")`);
  const css = rules.map((rule) => `${textOf(rule, scope)}\n`).join("").replace(/url\("([^"\\]+)"\)/g, absolute);
  return css && sheet.media.mediaText ? `@media ${sheet.media.mediaText} {\n${css}}\n` : css;
}

function textOf(rule, scope) {
  if (!scope) return rule.cssText;
  if (rule instanceof CSSImportRule) return rule.styleSheet ? cssOf(rule.styleSheet, scope) : "";
  if (rule instanceof CSSStyleRule) {
    const selectors = splitOutsideBrackets(rule.selectorText, ",").map((each) => scopedSelector(each.trim(), scope));
    return selectors.join(", ") + rule.cssText.slice(rule.selectorText.length);
  }
  if (!(rule instanceof CSSGroupingRule)) return rule.cssText;
  const inner = [...rule.cssRules].map((each) => textOf(each, scope));
  return `${rule.cssText.slice(0, rule.cssText.indexOf("{"))}{\n${inner.join("\n")}\n}`;
}

function scopedSelector(selector, scope) {
  const host = `[${HOST_OF}="${scope}"]`;
  const within = `[${IN_TREE}="${scope}"]`;
  if (selector.includes("::slotted(")) {
    return selector
      .replaceAll(":host", host)
      .replace("::slotted(", `${within} > :is(`)
      .replace(`${host}(`, `${host}:is(`);
  }
  const withHost = selector
    .replace(/^(?:(?:html|:root)(?: >)? body|html|body|:root)(?![\w-])/, ":host")
    .replace(/:host(\()?(?![\w-]*-context)/g, (_, bracket) => (bracket ? `${host}:is(` : host));
  const compounds = splitOutsideBrackets(withHost, " ");
  const last = compounds.pop();
  const scopedLast = last.includes(host) ? last : last.replace(/(?=::)|$/, within);
  return [...compounds, scopedLast].join(" ");
}

function splitOutsideBrackets(text, separator) {
  const parts = [""];
  let depth = 0;
  for (const token of text.match(/\\.|"(?:\\.|[^"])*"|[^]/g) ?? []) {
    if (token === "(" || token === "[") depth += 1;
    if (token === ")" || token === "]") depth -= 1;
    if (token === separator && !depth) parts.push("");
    else parts[parts.length - 1] += token;
  }
  return parts;
}
