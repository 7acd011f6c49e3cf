// Judges whether a visitor gets to see the text of an element.

const PANEL_NAME = new RegExp(
  "(?:^|[^a-z])(?:tabs?|tabbed|tab(?:pane|panel|content)|pane|accordion|collaps(?:e|ible)|disclosure|expandable" +
    "|faqs?|answer)(?![a-z])",
);
const MIN_PANEL_WORDS = 6;
// Pages reveal a section when it is well within the window, and not when its first pixel is.
const REVEALING_SHARE = 0.7;

// A form's fields shadow its properties, so that `form.id` may be an <input>.
const getter = (kind, name) => Function.prototype.call.bind(Object.getOwnPropertyDescriptor(kind.prototype, name).get);
const childNodesOf = getter(Node, "childNodes");
const attributesOf = getter(Element, "attributes");
const prefixOf = getter(Element, "prefix");
const attribute = (element, name) => element?.getAttribute(name) ?? "";

// The elements that were invisible before they were scrolled to, and those of them that then appeared.
const veiled = new Set();
const revealed = new WeakSet();
let isScrolledThrough = false;

const isVeiled = (style) => style.visibility !== "visible" || style.opacity === "0";

const isShort = (element) => element.textContent.trim().split(/\s+/, MIN_PANEL_WORDS).length < MIN_PANEL_WORDS;

// A longer text in a box of no height is nearly always a panel, which unfolds. Positioned content may escape the box.
function isFoldedAway(element, style) {
  if (style.overflowY !== "hidden" || style.display === "inline" || element.offsetHeight !== 0) return false;
  const isPositioned = (each) => /absolute|fixed/.test(getComputedStyle(each).position);
  return element.checkVisibility() && isShort(element) && ![...element.querySelectorAll("*")].some(isPositioned);
}

// Some pages hide a section again when it leaves the window.
function noteRevealed() {
  for (const element of veiled) {
    if (!element.isConnected || !isVeiled(getComputedStyle(element)) || element.getAnimations().length) {
      revealed.add(element);
      veiled.delete(element);
    }
  }
}

// Whether an element that is hidden now counts as shown, since scrolling, a click or time reveals it.
function isRevealable(element, style, page) {
  if (element === document.documentElement || element === document.body || revealed.has(element)) return true;
  if (element.localName === "noscript") return false;
  if (isPanel(element, page) || isWholePage(element)) return true;
  return style.display !== "none" && isVeiled(style) && mayAppear(element, style);
}

function mayAppear(element, style) {
  if (element.getAnimations().some((animation) => animation.playState === "running")) return true;
  if (style.display === "inline" || style.position === "absolute" || style.position === "fixed") return false;
  veiled.add(element);
  const canScroll = document.documentElement.scrollHeight > innerHeight && !isScrolledThrough;
  return canScroll && element.getBoundingClientRect().top > REVEALING_SHARE * innerHeight;
}

// Whether it is the panel of a tab or of an accordion.
function isPanel(element, page) {
  const role = attribute(element, "role");
  if (element.localName === "dialog" || /dialog|menu|tooltip|alert|listbox/.test(role)) return false;
  if (role === "tabpanel" || attribute(element, "hidden") === "until-found") return true;
  const hasPanelName = (each) => {
    const names = `${attribute(each, "class")} ${attribute(each, "id")}`;
    return PANEL_NAME.test(names.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase());
  };
  page.controlled ??= controlledIds();
  if (page.controlled.has(attribute(element, "id")) || hasPanelName(element)) return true;
  // A short text within a panel, such as "Sold out", is hidden for another reason.
  if (isShort(element)) return false;
  const before = element.previousElementSibling;
  const toggle = "[aria-expanded]:not([aria-haspopup])";
  if (before?.matches(toggle) || before?.querySelector(`:scope > ${toggle}`)) return true;
  if (before?.matches("h2, h3, h4, h5, h6, dt") && getComputedStyle(before).cursor === "pointer") return true;
  if (hasPanelName(before)) return true;
  // A group holds the panels. A panel that is shown is no group.
  const { parentElement } = element;
  const kind = `${attribute(parentElement, "class")} ${attribute(parentElement, "role")}`;
  return /tabs|tabbed|accordion|faq/i.test(kind) && !/pane|body|block/i.test(kind);
}

function controlledIds() {
  const ids = new Set();
  const tabs = "[role=tab], [data-toggle=tab], [data-toggle=collapse], [data-bs-toggle=tab], [data-bs-toggle=collapse]";
  for (const control of document.querySelectorAll(`[aria-controls], ${tabs}`)) {
    if (["", "false"].includes(attribute(control, "aria-haspopup"))) {
      const names = ["aria-controls", "href", "data-target", "data-bs-target"].map((name) => attribute(control, name));
      for (const id of names.join(" ").match(/[^\s#]+/g) ?? []) ids.add(id);
    }
  }
  return ids;
}

// Some pages hide everything until a font, an image or a script of another site has come.
function isWholePage(element) {
  const landmarks = "main, h1";
  if (!element.matches("main") && !element.querySelector(landmarks)) return false;
  const isSeen = (each) => each.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  if ([...document.querySelectorAll(landmarks)].some(isSeen)) return false;
  return element.textContent.length > document.body.innerText.length / 2;
}
