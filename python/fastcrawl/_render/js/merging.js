// Keeps the rows that a list drops while it is scrolled or paged, by merging each copy of the page with the last.
//
// A row is kept only on evidence that the page dropped it to make room: it had been scrolled out of view, or a press
// replaced all rows of its list. So a spinner, a button or a clock leaves nothing behind.

const MIN_LIST_CHARS = 200;

const isElement = (child) => typeof child !== "string";
const kindOf = (copy) => `${copy.name}.${copy.attributes.get("class") ?? ""}`;
const isScrolledPast = (copy) => !!copy.area && copy.bottom > copy.top && copy.bottom <= copy.area.scrolledTo + 1;
const isInSamePlace = (old, copy) => Math.abs(old.top - copy.top) <= 1;

// Adds to `copy` the rows that only `old` has, and gives their size.
function merge(old, copy, wasPressed) {
  const earlier = old.children.filter(isElement);
  const present = copy.children.filter(isElement);
  const partners = partnersOf(earlier, present, wasPressed ? turnedOver(earlier, copy) : new Set());
  const rowsAfter = new Map();
  let previous = null;
  let added = 0;
  for (const each of earlier) {
    const partner = partners.get(each);
    if (partner === each) {
      each.isDropped = true;
      if (!rowsAfter.has(previous)) rowsAfter.set(previous, []);
      rowsAfter.get(previous).push(each);
      added += each.size;
    } else if (partner) {
      added += merge(each, partner, wasPressed);
      // A list that reuses its elements has its rows in any order, but the dropped ones were above all others.
      if (!each.isPositioned && (!rowsAfter.size || isScrolledPast(each))) previous = partner;
    }
  }
  if (rowsAfter.size) {
    const rows = (child) => inOrder(rowsAfter.get(child) ?? []);
    copy.children = [...rows(null), ...copy.children.flatMap((child) => [child, ...rows(child)])];
    if (present.every((each) => each.isPositioned)) copy.children = inOrder(copy.children);
  }
  copy.size += added;
  return added;
}

function inOrder(children) {
  const arePositioned = children.every((each) => each.isPositioned || (!isElement(each) && !each.trim()));
  return arePositioned ? children.filter(isElement).sort((first, second) => first.top - second.top) : children;
}

// The rows of each list of which nothing is left, and in whose place there are others.
function turnedOver(earlier, parent) {
  const kinds = new Set(parent.children.filter((each) => each.text).map(kindOf));
  const lists = Map.groupBy(earlier.filter((each) => each.text && !each.isDropped), kindOf);
  const isReplaced = (rows) => !rows.some((row) => parent.text.includes(row.text) || hasGrown(row, parent));
  const replaced = [...lists].filter(([kind, rows]) => rows.length > 1 && kinds.has(kind) && isReplaced(rows));
  return new Set(replaced.flatMap(([, rows]) => rows));
}

// Whether the first half of a long element's text is still there, as in a list that has only grown.
function hasGrown(old, copy) {
  return old.text.length > MIN_LIST_CHARS && copy.text.includes(old.text.slice(0, old.text.length / 2));
}

// Gives for each earlier element the present one that continues it, or itself if it is to be kept.
function partnersOf(earlier, present, replaced) {
  const partners = new Map();
  const free = new Set(present);
  const bySource = new Map(present.map((copy) => [copy.source, copy]));
  const pair = (old, copy) => free.delete(copy) && partners.set(old, copy);
  const unpaired = () => earlier.filter((old) => !partners.has(old));

  for (const old of earlier) {
    const same = !old.isDropped && bySource.get(old.source);
    if (same && same.text === old.text) pair(old, same);
  }
  const byText = Map.groupBy(free, (copy) => copy.text);
  for (const old of unpaired().filter((each) => each.text)) {
    const same = byText.get(old.text)?.shift();
    if (same) pair(old, same);
    else if (old.isDropped || replaced.has(old)) partners.set(old, old);
  }
  for (const old of unpaired()) {
    const same = bySource.get(old.source);
    const isPast = old.text && isScrolledPast(old);
    const continues = (copy) => copy.text && (isInSamePlace(old, copy) || hasGrown(old, copy));
    const fits = (copy) => free.has(copy) && (!isPast || continues(copy));
    const successor = same ?? free.values().find((copy) => kindOf(copy) === kindOf(old) && fits(copy));
    if (successor && fits(successor)) pair(old, successor);
    else if (isPast) partners.set(old, old);
  }
  return partners;
}
