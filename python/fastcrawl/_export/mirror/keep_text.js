// On disk, an application's router may not know the page's address, and show "not found" in its place.
// If scripts remove most of the page's words before the reader has done anything, the page is put back.
document.addEventListener("readystatechange", () => {
  const MIN_WORDS = 20;
  const WATCH_MS = 10000;
  const wordsOf = (body) => {
    const words = new Set();
    const texts = document.createTreeWalker(body ?? document.head, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      if (texts.currentNode.parentElement.closest("script, style, noscript")) continue;
      for (const word of texts.currentNode.data.match(/\p{L}+/gu) ?? []) words.add(word);
    }
    return words;
  };
  // In another document, the copy loads and plays nothing.
  const original = document.implementation.createHTMLDocument().importNode(document.body, true);
  const title = document.title;
  const words = wordsOf(original.querySelector("main, [role=main]") ?? original);
  if (words.size < MIN_WORDS) return;

  const stop = () => clearInterval(timer);
  const timer = setInterval(() => {
    const left = wordsOf(document.body);
    if ([...words].filter((word) => left.has(word)).length >= words.size / 2) return;
    stop();
    document.body = original;
    document.title = title;
  }, 250);
  setTimeout(stop, WATCH_MS);
  for (const name of ["pointerdown", "keydown"]) addEventListener(name, stop, true);
}, { once: true });
