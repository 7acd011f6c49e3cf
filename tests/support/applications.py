"""Pages that scripts build, and single-page applications made with real frameworks."""

import json
from pathlib import Path

from support.server import reply
from support.shared import ROOT, require

LIBRARIES = {
    "/react.js": Path("/usr/share/nodejs/react/umd/react.production.min.js"),
    "/react-dom.js": Path("/usr/share/nodejs/react-dom/umd/react-dom.production.min.js"),
    "/vue.js": Path("/usr/share/javascript/vue/vue.min.js"),
    "/docsify.js": ROOT / ".venv/docsify/webviz_config/_docs/static/docsify.min.js",
}

_REACT = """
const e = React.createElement;
function Article() {
  const [page, setPage] = React.useState();
  React.useEffect(() => { fetch("/api" + location.pathname).then((r) => r.json()).then(setPage) }, []);
  React.useEffect(() => { if (page) document.title = page.title }, [page]);
  if (!page) return e("p", null, "Loading");
  const article = e("article", null, e("h1", null, page.title), e("p", null, page.text));
  const links = page.links.map((href) => e("a", { key: href, href }, href));
  return e("div", null, e("nav", null, links), article);
}
ReactDOM.createRoot(document.getElementById("root")).render(e(Article));"""
_VUE = """
new Vue({
  el: "#root",
  data: { page: null },
  template: `<div v-if="page"><nav><a v-for="href in page.links" :href="'#' + href">{{ href }}</a></nav>
    <article><h1>{{ page.title }}</h1><p>{{ page.text }}</p></article></div>`,
  async created() {
    const body = JSON.stringify(location.hash.slice(1) || "/");
    this.page = await (await fetch("/api", { method: "POST", body })).json();
    document.title = this.page.title;
  },
});"""
_SHELLS = {
    "react": "<script src=/react.js></script><script src=/react-dom.js></script>"
    "<script src=/react-app.js></script>",
    "vue": "<script src=/vue.js></script><script src=/vue-app.js></script>",
    "docsify": "<script>$docsify = {el: '#root', loadSidebar: true}</script>"
    "<script src=/docsify.js></script>",
}


def script(source, **headers):
    return reply(source, type="text/javascript", **headers)


def scripted(source, markup="", **headers):
    """A page that is empty but for `markup` until `source` runs. `show(html)` adds to it."""
    show = "const show = (html) => document.getElementById('root').insertAdjacentHTML('beforeend', html);"
    return reply(f"<title>Shell</title>{markup}<div id=root></div><script>{show}{source}</script>", **headers)


def text_of(number):
    return " ".join(f"Chapter {number} has sentence {number * 100 + each}." for each in range(20))


def application(framework, pages):
    """The route of a site with the pages / and /1 to /`pages - 1`."""
    require(
        all(path.exists() for path in LIBRARIES.values()),
        "node-react-dom, libjs-vue and `make .venv/docsify/made`",
    )
    scripts = {name: path.read_bytes() for name, path in LIBRARIES.items()}
    scripts |= {"/react-app.js": _REACT, "/vue-app.js": _VUE}

    def page(path):
        number = int(path.strip("/") or 0)
        links = [f"/{child}" for child in range(3 * number + 1, min(pages, 3 * number + 4))]
        return {"title": f"Chapter {number}", "text": text_of(number), "links": ["/", *links]}

    def route(hit):
        target = hit.target
        if target in scripts:
            return script(scripts[target], cache_control="max-age=600")
        if target.startswith("/api"):
            return reply(
                json.dumps(page(json.loads(hit.body) if hit.body else target[4:])), type="application/json"
            )
        if target == "/_sidebar.md":
            return reply(
                "".join(f"- [Part {number}]({number}.md)\n" for number in range(1, pages)), type="text/plain"
            )
        if target.endswith(".md"):
            return reply(
                "# {title}\n\n{text}".format(**page(target[:-3].replace("README", ""))), type="text/plain"
            )
        if target == "/robots.txt":
            return reply(status=404)
        return reply(f"<!doctype html><title>Shell</title><div id=root></div>{_SHELLS[framework]}")

    return route


def exported_texts(job):
    """The text and the Markdown that an export has for each path."""
    job.export("texts.jsonl", text=True, markdown=True)
    rows = map(json.loads, Path("texts.jsonl").read_text().splitlines())
    return {"/" + row["url"].split("/", 3)[3]: (row["text"] or "", row["markdown"] or "") for row in rows}
