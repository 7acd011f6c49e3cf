// Copies the page as it is shown: with the content of shadow roots and frames, and with what is hidden marked.
//
// A copy is a tree of strings, which are markup, and of objects for the elements:
//   source, name, attributes, children   the live element, and its copy
//   text, size                           the shown text and the links within it, and how much that is

const HIDDEN = "fastcrawl-hidden";
const VOID = new Set("area base br col embed hr img input link meta param source track wbr frame".split(" "));
const RAW_TEXT = new Set("script style xmp iframe noembed noframes noscript".split(" "));
const NEVER_SHOWN = new Set("head script style template title iframe select textarea math svg".split(" "));
const BLOCKS = new Set(
  `html body div p section article main header footer nav aside h1 h2 h3 h4 h5 h6 ul ol li dl dt dd table caption thead
  tbody tfoot tr td th blockquote figure figcaption details summary form fieldset pre`.split(/\s+/),
);
const ESCAPES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\u00a0": "&nbsp;" };
const escapeText = (text) => text.replace(/[&<>\u00a0]/g, (sign) => ESCAPES[sign]);
const escapeValue = (text) => text.replace(/[&<>"\u00a0]/g, (sign) => ESCAPES[sign]);

// What each frame without an address of its own shows, by the frame's element.
const framed = new WeakMap();

function shownChildren(element) {
  const assigned = element.localName === "slot" ? (element.assignedNodes?.() ?? []) : [];
  return assigned.length ? assigned : childNodesOf(element.shadowRoot ?? element);
}

// `page` gathers what the whole copy shares. Its `measure`, if any, is called with each element that is shown.
function snapshot(page) {
  const outside = { isJudged: true, ignoresVisibility: false, isPreformatted: false, area: null };
  return copyOf(document.documentElement, outside, page);
}

function copyOf(element, outer, page) {
  const name = prefixOf(element) ? element.tagName : element.localName;
  const copy = { source: element, name, attributes: new Map(), children: [], text: "", size: 0 };
  if (element.hasAttributes()) {
    for (const each of attributesOf(element)) copy.attributes.set(each.name, each.value);
  }
  page.styles.note(element, copy);
  if (/^(form|input|select|textarea|button)$/.test(name)) keepFormOwner(copy, page);
  if (name === "input" && /^(checkbox|radio)$/.test(element.type)) {
    if (element.checked) copy.attributes.set("checked", "");
    else copy.attributes.delete("checked");
  }
  if ((name === "a" || name === "area") && copy.attributes.has("href")) addText(copy, copy.attributes.get("href"));
  if (name === "img") addText(copy, attribute(element, "src"));
  const inner = judge(copy, outer, page);
  if (name === "template") copy.children.push(element.innerHTML);
  else if (framed.has(element) && outer.isJudged && element.checkVisibility()) embedFrame(copy, page);
  else if (RAW_TEXT.has(name) && element instanceof HTMLElement) copy.children.push(element.textContent);
  else copyChildren(copy, inner, page);
  // A descendant may be visible within an element that is not. Otherwise one mark serves for all of them.
  if (inner.isGone || (inner.hidesText && !copy.size)) {
    if (name === "noscript" || element.shadowRoot || /\S/.test(element.textContent)) copy.attributes.set(HIDDEN, "");
    if (inner.isGone) Object.assign(copy, { text: "", size: 0 });
  }
  return copy;
}

// In misnested markup a form owns controls that it does not hold. The copy says so with the `form` attribute.
function keepFormOwner({ source, name, attributes }, page) {
  const isApart = (each) => each.form && !each.hasAttribute("form") && each.closest("form") !== each.form;
  if (!page.formIds) {
    const controls = [...document.querySelectorAll("input, select, textarea, button")];
    const forms = controls.filter(isApart).map((each) => each.form);
    page.formIds = new Map(forms.map((form, number) => [form, attribute(form, "id") || `fastcrawl-form-${number}`]));
  }
  const id = page.formIds.get(name === "form" ? source : isApart(source) && source.form);
  if (id) attributes.set(name === "form" ? "id" : "form", id);
}

function addText(copy, text) {
  copy.text += `\0${text}\0`;
  copy.size += text.length;
}

function copyChildren(copy, inner, page) {
  for (const node of shownChildren(copy.source)) {
    if (node.nodeType === Node.ELEMENT_NODE) {
      const child = copyOf(node, inner, page);
      copy.children.push(child);
      copy.text += child.text;
      copy.size += child.size;
    } else if (node.nodeType === Node.COMMENT_NODE) {
      copy.children.push(`<!--${node.data}-->`);
    } else if (node.nodeType === Node.TEXT_NODE || node.nodeType === Node.CDATA_SECTION_NODE) {
      const words = inner.isJudged ? node.data.trim() : "";
      const markup = escapeText(node.data);
      copy.children.push(words && inner.hidesText ? `<span ${HIDDEN}="">${markup}</span>` : markup);
      if (words && !inner.hidesText) addText(copy, words);
    }
  }
}

// Gives how an element's content is shown, and notes on its copy what only a stylesheet says.
function judge(copy, outer, page) {
  const { source, name } = copy;
  if (!outer.isJudged || NEVER_SHOWN.has(name) || VOID.has(name)) return { isJudged: false };
  const style = getComputedStyle(source);
  const { display } = style;
  const isGone = name === "noscript" || display === "none" || style.opacity === "0" || isFoldedAway(source, style);
  const isInvisible = !outer.ignoresVisibility && style.visibility !== "visible";
  const isNewlyHidden = isGone || (isInvisible && !outer.isInvisible);
  const isKept = isNewlyHidden && isRevealable(source, style, page);
  if (isGone && !isKept) return { isJudged: false, isGone };
  if (!isNewlyHidden) copy.attributes.delete("hidden");

  const inner = { isJudged: true, ignoresVisibility: outer.ignoresVisibility || isKept, area: outer.area };
  inner.isInvisible = isInvisible && !isKept;
  inner.hidesText = inner.isInvisible || style.fontSize === "0px";
  inner.isPreformatted = /^(pre|pre-wrap|break-spaces)$/.test(style.whiteSpace);
  // Readers of the copy have no stylesheets, and would run the words of two blocks together.
  const isBlock = !/^(inline|contents|none|ruby)/.test(display);
  copy.isSetApart = isBlock && !BLOCKS.has(name) && !outer.isPreformatted && style.cssFloat === "none";
  if (inner.isPreformatted && !outer.isPreformatted && name !== "pre") {
    const isCode = style.fontFamily.includes("monospace");
    if (isCode) addStyle(copy, `font-family:${style.fontFamily}`);
    if (isCode || source.textContent.trim().includes("\n")) addStyle(copy, `white-space:${style.whiteSpace}`);
  }
  if (style.textDecorationLine.includes("line-through") && !/^(del|s|strike)$/.test(name)) {
    addStyle(copy, "text-decoration:line-through");
  }
  page.measure?.(copy, style, inner);
  return inner;
}

function addStyle(copy, declaration) {
  copy.attributes.set("style", [copy.attributes.get("style"), declaration].filter(Boolean).join(";"));
}

// The frame's body takes the place of the frame.
function embedFrame(copy, page) {
  const { scope, html, css } = framed.get(copy.source);
  const kept = [...copy.attributes].filter(([name]) => ["id", "class", IN_TREE].includes(name));
  const attributes = new Map([...kept, [HOST_OF, scope]]);
  Object.assign(copy, { name: "div", attributes, children: [html] });
  page.styles.scoped.add(css);
}

function markupOf(copy) {
  if (typeof copy === "string") return copy;
  if (copy.isLeftOut) return copy.after ?? "";
  let markup = `<${copy.name}`;
  for (const [name, value] of copy.attributes) markup += ` ${name}="${escapeValue(value)}"`;
  markup += ">";
  if (!VOID.has(copy.name)) {
    // A parser drops the first line break of these elements.
    if (/^(pre|textarea)$/.test(copy.name) && copy.children[0]?.[0] === "\n") markup += "\n";
    for (const child of copy.children) markup += markupOf(child);
    markup += `</${copy.name}>`;
  }
  return (copy.isSetApart ? ` ${markup} ` : markup) + (copy.after ?? "");
}

function* elementsOf(copy) {
  const waiting = [copy];
  while (waiting.length) {
    const next = waiting.pop();
    yield next;
    for (const child of next.children.toReversed()) if (typeof child !== "string") waiting.push(child);
  }
}
