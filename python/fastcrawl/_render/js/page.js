// Runs in every frame before the page's own scripts, and in their world. It tells when the page has gone quiet.
//
// A page may redefine any global, so the built-ins are taken now. All that reads the page runs in a world of its own.
(() => {
  const QUIET_MS = 50;
  const ROUND_MS = 250;
  const MAX_AWAITED_TIMER_MS = 2000;
  const WORKER_QUIET_MS = 1000;
  const SPARSE_CHARS = 500;
  const { setTimeout, setInterval, clearTimeout, requestAnimationFrame, fetch, Promise, navigation } = window;
  const { apply, construct, defineProperty, getOwnPropertyDescriptor } = Reflect;
  const { create, freeze } = Object;
  const unbound = (method) => (target, ...rest) => apply(method, target, rest);
  const listen = unbound(EventTarget.prototype.addEventListener);
  const now = performance.now.bind(performance);
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const nextFrame = () => new Promise((resolve) => requestAnimationFrame(resolve));

  // Calls `before` with the target and the arguments of each call of a method.
  function intercept(owner, name, before) {
    const method = owner[name];
    owner[name] = function (...parts) {
      before(this, parts);
      return apply(method, this, parts);
    };
  }

  // WebRTC and WebTransport use UDP, which no proxy setting stops entirely.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) delete window[name];

  // A frame of the page's own origin adds to the activity of the page.
  const activity = activityOfTop() ?? newActivity();
  const frameName = `${Math.random()}`;
  if (window !== top) listen(window, "pagehide", () => activity.forget(frameName));

  function activityOfTop() {
    try {
      return top.__fastcrawl?.activity;
    } catch {
      return undefined;
    }
  }

  // What the page is waiting for, and when it last did something.
  function newActivity() {
    const awaited = create(null);
    return {
      changedAt: now(),
      lastId: 0,
      hasShadowRoots: false,
      touch() {
        this.changedAt = now();
      },
      begin(frame) {
        awaited[++this.lastId] = frame;
        return this.lastId;
      },
      cancel: (id) => delete awaited[id],
      end(id) {
        if (id in awaited) this.touch();
        delete awaited[id];
      },
      forget(frame) {
        for (const id in awaited) if (!frame || awaited[id] === frame) delete awaited[id];
      },
      isWaiting() {
        for (const id in awaited) return true;
        return false;
      },
    };
  }

  // Short timers and requests.
  const timers = create(null);
  const tracked = (setTimer) => (callback, delay, ...rest) => {
    const run = typeof callback === "function" ? () => apply(callback, window, rest) : callback;
    if (run === callback || delay > MAX_AWAITED_TIMER_MS) return setTimer(run, delay);
    const id = setTimer(() => {
      activity.end(timers[id]);
      delete timers[id];
      run();
    }, delay);
    timers[id] = activity.begin(frameName);
    return id;
  };
  window.setTimeout = tracked(setTimeout);
  window.setInterval = tracked(setInterval);
  window.clearTimeout = window.clearInterval = (id) => {
    activity.cancel(timers[id]);
    delete timers[id];
    clearTimeout(id);
  };

  async function awaiting(promise) {
    const id = activity.begin(frameName);
    try {
      return await promise;
    } finally {
      activity.end(id);
    }
  }
  window.fetch = (...parts) => awaiting(apply(fetch, window, parts));
  intercept(XMLHttpRequest.prototype, "send", (request) => {
    const id = activity.begin(frameName);
    listen(request, "loadend", () => activity.end(id));
  });

  // A worker's timers cannot be seen from here. One answer is awaited for its start, or for each message to it.
  let workerAnsweredAt = -Infinity;
  function awaitAnswers(port) {
    let owed = 0;
    let id = activity.begin(frameName);
    listen(port, "message", () => {
      workerAnsweredAt = now();
      owed = owed > 0 ? owed - 1 : 0;
      if (!owed) activity.end(id);
    });
    listen(port, "error", () => activity.end(id));
    if (port.terminate) intercept(port, "terminate", () => activity.end(id));
    intercept(port, "postMessage", () => {
      owed += 1;
      activity.cancel(id);
      id = activity.begin(frameName);
    });
  }
  for (const name of ["Worker", "SharedWorker"]) {
    window[name] &&= new Proxy(window[name], {
      construct(kind, parts, subclass) {
        const worker = construct(kind, parts, subclass);
        awaitAnswers(name === "Worker" ? worker : worker.port);
        return worker;
      },
    });
  }

  // A service worker often begins by copying the whole site, so it may fetch only once the page depends on it.
  let registration = null;
  let awaitsServiceWorker = false;
  let navigationTarget = "";
  const container = window.ServiceWorkerContainer?.prototype;
  if (container) {
    const { register } = container;
    container.register = async function (...parts) {
      if (window === top) listen(navigation, "navigate", stopNavigation);
      return (registration = await awaiting(apply(register, this, parts)));
    };
    const ready = unbound(getOwnPropertyDescriptor(container, "ready").get);
    defineProperty(container, "ready", {
      get() {
        awaitsServiceWorker = true;
        return ready(this);
      },
    });
    intercept(ServiceWorker.prototype, "postMessage", () => (workerAnsweredAt = now()));
  }

  // A service worker would answer a navigation before the tab could intercept it.
  function stopNavigation(event) {
    if (event.destination.sameDocument || event.downloadRequest !== null || !event.cancelable) return;
    event.preventDefault();
    if (!event.formData) navigationTarget = event.destination.url;
  }

  // Changes of the DOM, also within shadow roots. A closed root is opened, since a visitor sees its text.
  const observer = new MutationObserver(() => activity.touch());
  const watch = (root) => observer.observe(root, { childList: true, characterData: true, subtree: true });
  watch(document);
  const attachShadow = unbound(Element.prototype.attachShadow);
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow(this, { ...options, mode: "open" });
    activity.hasShadowRoots = true;
    watch(root);
    return root;
  };

  // Rules that a script adds are not in the text of their <style>. The attribute tells styles.js of them.
  for (const name of ["insertRule", "deleteRule", "addRule", "removeRule"]) {
    intercept(CSSStyleSheet.prototype, name, (sheet) => sheet.ownerNode?.toggleAttribute("fastcrawl-edited", true));
  }

  const shownText = () => document.body?.innerText ?? "";
  const isSparse = () => shownText().length < SPARSE_CHARS;
  const isWaitingText = RegExp.prototype.test.bind(/^\s*((loading|please wait)\W*)?$/i);
  const isBlank = () => document.scripts.length > 0 && !activity.hasShadowRoots && isWaitingText(shownText());
  const needsServiceWorker = () => !!registration && (awaitsServiceWorker || !!registration.active || isSparse());

  function hasBusyWorker() {
    const starting = registration?.installing ?? registration?.waiting ?? registration?.active;
    if (starting && starting.state !== "activated" && needsServiceWorker()) {
      activity.touch();
      return true;
    }
    // A worker may have sent only its progress so far.
    return now() - workerAnsweredAt < WORKER_QUIET_MS && isSparse();
  }

  const isAtRest = () => !activity.isWaiting() && document.readyState === "complete" && !hasBusyWorker();

  function report(isQuiet) {
    const target = navigationTarget;
    navigationTarget = "";
    return { __proto__: null, isQuiet, needsServiceWorker: needsServiceWorker(), navigationTarget: target };
  }

  let markedAt = 0;
  const tools = {
    activity,

    // Reports as soon as the page has been quiet for a moment, or else at the end of a round.
    async waitForQuiet() {
      const start = now();
      while (now() - start < ROUND_MS && !navigationTarget) {
        await sleep(QUIET_MS / 2);
        const isResting = isAtRest();
        const hasRested = now() - start >= QUIET_MS && now() - activity.changedAt >= QUIET_MS;
        if (isResting && hasRested && !isBlank()) return report(true);
      }
      return report(false);
    },

    // Stops waiting for what the page has begun so far.
    mark() {
      activity.forget();
      markedAt = now();
    },

    // Whether the page has done anything since `mark`. It learns of scrolling with the next frame.
    async hasReacted() {
      await nextFrame();
      await nextFrame();
      await sleep(0);
      return activity.isWaiting() || activity.changedAt >= markedAt || navigationTarget !== "";
    },
  };
  defineProperty(window, "__fastcrawl", { value: freeze(tools) });
})();
