// Scrolls a page in steps and presses its buttons, and keeps all that it shows on the way.

// Two steps overlap, so that every part of the page is in the window at some time.
const STEP_SHARE = 0.7;
const MAX_PLACEHOLDER_SIZE = 40;
const LOADS_MORE = new RegExp(
  "^\\W*(?:" +
    "(?:load|show|see|view|display)(?: \\d+)? (?:more|older|next \\d+)\\b[\\p{L}\\d ()]{0,30}" +
    "|(?:more|older) (?:results|posts|items|articles|products|stories|comments|entries|news)" +
    "|(?:mehr|weitere)[\\p{L} ]{0,20} (?:laden|anzeigen)|(?:charger|afficher|voir) plus[\\p{L} ']{0,20}" +
    "|(?:cargar|mostrar|ver|carregar) (?:más|mais)[\\p{L} ]{0,20}" +
    "|(?:carica|mostra) altr[oie]|meer laden|laad meer|toon meer" +
    "|(?:показать|загрузить) ещ[её]|加载更多|もっと見る|더 ?보기" +
    ")[^\\p{L}]*$",
  "iu",
);
const STAYS_IN_LIST = /^\s*(#(?![/!])|javascript:|$)|[?&/](paged?|offset|cursor|after|start)[=/]/;
const CONTROLS = "button, input[type=button], input[type=submit], a, div, span, li";
// "Show more like this" tells a site what its user likes.
const ACTS = /\b(?:like|and|then|delete|remove|buy|subscribe)\b/i;

// The page and each element with a scroll bar of its own, by element. `end` is how far this round scrolls it.
const areas = new Map();
const spent = new WeakSet();
const css = new Set();
const placeholders = new Set();
let ending = null;
let latest = null;
let hasChanged = true;
let pressed = null;
let fruitlessPresses = 0;

const observer = new MutationObserver(() => (hasChanged = true));
const watch = (root) => observer.observe(root, { childList: true, characterData: true, subtree: true });
watch(document);

const pageScroller = () => document.scrollingElement ?? document.documentElement;
const heightOf = (element) => (element === pageScroller() ? innerHeight : element.clientHeight);
const roomOf = (element) => element.scrollHeight - heightOf(element);

function areaOf(element) {
  if (!areas.has(element)) areas.set(element, { end: roomOf(element), scrolledTo: 0 });
  const area = areas.get(element);
  area.origin = (element === pageScroller() ? 0 : element.getBoundingClientRect().top) - element.scrollTop;
  return area;
}

// Notes where an element is within the area that scrolls it.
function measure(copy, style, inner) {
  const { source } = copy;
  if (source.shadowRoot) watch(source.shadowRoot);
  if (source === document.documentElement) inner.area = areaOf(pageScroller());
  if (style.position === "fixed" || style.position === "sticky") inner.area = null;
  if (inner.area) {
    const { top, bottom } = source.getBoundingClientRect();
    Object.assign(copy, { area: inner.area, top: top - inner.area.origin, bottom: bottom - inner.area.origin });
    copy.isPositioned = style.position === "absolute";
  }
  const scrolls = /auto|scroll/.test(style.overflowY) && source.clientHeight > 0 && roomOf(source) > 1;
  if (scrolls && source !== document.documentElement) inner.area = areaOf(source);
}

function record() {
  const page = { styles: new Styles(""), measure };
  const root = snapshot(page);
  noteLinks(root);
  if (latest) merge(latest, root, pressed !== null);
  for (const each of page.styles.scoped) css.add(each);
  hasChanged = false;
  return (latest = root);
}

currentCopy = () => {
  noteRevealed();
  return { root: record(), css };
};

function isInWindow(element) {
  const { top, bottom, width } = element.getBoundingClientRect();
  return width > 0 && bottom > 0 && top < innerHeight;
}

function lastElement() {
  let last = null;
  for (let copy = latest; copy; copy = copy.children.findLast((each) => each.area)) last = copy.source;
  return last;
}

// A section that fills when it comes into view moves the end of the round. A list that grows does not.
function notePlaceholders(copy) {
  if (copy.size > MAX_PLACEHOLDER_SIZE) copy.children.filter(isElement).forEach(notePlaceholders);
  else if (copy.area && BLOCKS.has(copy.name) && !copy.isDropped) placeholders.add(copy);
}

function allowForPlaceholders() {
  for (const copy of placeholders) {
    const growth = copy.source.getBoundingClientRect().height - (copy.bottom - copy.top);
    if (growth > 1) {
      copy.area.end += growth;
      placeholders.delete(copy);
    }
  }
}

// Whether the page has added its next part already, before its end was reached.
const hasAppended = () => lastElement() !== ending.element && roomOf(pageScroller()) > ending.room + innerHeight / 2;

// An area that cannot be scrolled by a script, or that the page scrolls back, is at its end.
function advance(element) {
  const area = areas.get(element);
  const before = Math.max(element.scrollTop, 0);
  const wasScrolledBack = area.isMoving && before <= area.previous && roomOf(element) === area.room;
  if (before >= area.end - 1 || wasScrolledBack) return false;
  const scrollTo = (top) => element.scrollTo({ top, behavior: "instant" });
  scrollTo(before + STEP_SHARE * heightOf(element));
  // Scroll snapping takes a short step back.
  if (element.scrollTop <= before) scrollTo(before + heightOf(element));
  Object.assign(area, { scrolledTo: element.scrollTop, previous: before, room: roomOf(element), isMoving: true });
  return element.scrollTop > before;
}

function isPressable(element) {
  const isShown = element.checkVisibility({ visibilityProperty: true });
  return isShown && !spent.has(element) && !element.matches(":disabled, [aria-disabled=true], [aria-expanded=true]");
}

// A link is pressed only if it leads nowhere, or to more of a list. A form that posts is never sent.
function loadsMore(element) {
  if (element.childElementCount > 5) return false;
  const label = (element.localName === "input" ? element.value : element.textContent).replace(/\s+/g, " ").trim();
  if (!LOADS_MORE.test(label || attribute(element, "aria-label")) || ACTS.test(label)) return false;
  const link = element.closest("a[href]");
  const button = element.closest("button, input");
  if (link && !STAYS_IN_LIST.test(attribute(link, "href"))) return false;
  const method = attribute(button, "formmethod") || attribute(button?.form, "method");
  if (button?.type === "submit" && method.toLowerCase() === "post") return false;
  const isControl = link || button || element.matches("[role=button], [onclick]") || element.onclick;
  const hasLabel = (each) => each.textContent.includes(label);
  const isInnermost = !label || ![...element.querySelectorAll(CONTROLS)].some(hasLabel);
  return isInnermost && (!!isControl || getComputedStyle(element).cursor === "pointer");
}

const loadMoreButtons = () => query(CONTROLS).filter(loadsMore);

function click(element) {
  const options = { bubbles: true, cancelable: true, composed: true, isPrimary: true, pointerType: "mouse" };
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
    element.dispatchEvent(new PointerEvent(type, options));
  }
}

Object.assign(tools, {
  // Begins to scroll to the present end of every area.
  beginRound() {
    record();
    for (const [element, area] of areas) Object.assign(area, { end: roomOf(element), isMoving: false });
    placeholders.clear();
    notePlaceholders(latest);
    ending = { element: lastElement(), room: roomOf(pageScroller()) };
  },

  // Scrolls a list in the window by one step, or else the page. Gives false at the end.
  step() {
    noteRevealed();
    if (hasChanged) record();
    allowForPlaceholders();
    if (hasAppended()) return false;
    const lists = [...areas.keys()].filter((element) => element !== pageScroller() && isInWindow(element));
    const hasMoved = lists.filter(advance).length > 0 || advance(pageScroller());
    isScrolledThrough = !hasMoved;
    return hasMoved;
  },

  // Whether an area has grown beyond the end of the round.
  hasRoom: () => hasAppended() || [...areas].some(([element, area]) => roomOf(element) > area.end + 1),

  hasLoadMore: () => loadMoreButtons().some(isPressable),

  // Presses the first match that may still bring something. Without a selector, that is a "Load more".
  press(selector) {
    const sizeBefore = record().size;
    const matches = selector ? query(selector) : loadMoreButtons();
    const element = matches.find(isPressable);
    // A page may make its buttons anew at each press, so that none is known to be spent.
    if (!element || fruitlessPresses >= matches.length) return false;
    pressed = { element, sizeBefore };
    click(element);
    return true;
  },

  // Gives whether the press has brought something. One that has folded something away is undone.
  endPress() {
    const { element, sizeBefore } = pressed;
    const { size } = record();
    pressed = null;
    fruitlessPresses = size > sizeBefore ? 0 : fruitlessPresses + 1;
    if (size > sizeBefore) return true;
    if (size < sizeBefore && isPressable(element)) click(element);
    spent.add(element);
    return false;
  },
});
