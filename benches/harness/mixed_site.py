"""A site of which nine pages in ten are static, and the tenth is built by React.

The static pages are those of PostgreSQL's manual, each with a script that changes nothing of its content.
"""

import contextlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import nginx

_REACT = Path("/usr/share/nodejs")
_MAX_PAGE_BYTES = 30_000
_SITE_SCRIPT = "addEventListener('load', () => document.body.classList.add('has-scripts'));"
_SHELL = (
    "<!doctype html><title>Notes</title><div id=root></div>"
    "<script src=/react.js></script><script src=/react-dom.js></script><script src=/app.js></script>"
)
_APPLICATION = """
const e = React.createElement;
function Note() {
  const [note, setNote] = React.useState();
  const source = location.pathname.replace(".html", ".json");
  React.useEffect(() => { fetch(source).then((answer) => answer.json()).then(setNote) }, []);
  if (!note) return null;
  const links = note.links.map((href) => e("a", { key: href, href }, "Next"));
  return e("article", null, e("h1", null, note.title), e("p", null, note.text), links);
}
ReactDOM.createRoot(document.getElementById("root")).render(e(Note));"""


@contextlib.contextmanager
def serving(pages: int) -> Iterator[nginx.Nginx]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        root.chmod(0o755)
        _write_static_pages(root, pages - pages // 10)
        _write_application(root, pages // 10)
        port = nginx.free_port()
        scripts = "location ~ \\.(js|css)$ { expires 1h; types { text/javascript js; text/css css; } }"
        config = f"server {{ listen 127.0.0.1:{port}; root {root}; {scripts} }}"
        with nginx.running(config, [f"http://127.0.0.1:{port}/0.html"], port) as server:
            yield server


def _write_static_pages(root: Path, count: int) -> None:
    sources = [
        path for path in sorted(nginx.POSTGRESQL.glob("*.html")) if path.stat().st_size < _MAX_PAGE_BYTES
    ]
    for number in range(count):
        html = re.sub(r' href="(?!stylesheet)[^"]*"', "", sources[number % len(sources)].read_text())
        hrefs = [f"/{child}.html" for child in range(8 * number + 1, min(count, 8 * number + 9))]
        links = "".join(f'<a href="{href}">More</a>' for href in (*hrefs, "/app/0.html"))
        Path(root, f"{number}.html").write_text(
            html.replace("</body>", f"<nav>{links}</nav><script src=/site.js></script></body>")
        )
    shutil.copy(nginx.POSTGRESQL / "stylesheet.css", root)
    Path(root, "site.js").write_text(_SITE_SCRIPT)


def _write_application(root: Path, count: int) -> None:
    Path(root, "app").mkdir()
    for number in range(count):
        note = {
            "title": f"Note {number}",
            "text": " ".join(f"Note {number} has sentence {each}." for each in range(100)),
            "links": [f"/app/{child}.html" for child in range(3 * number + 1, min(count, 3 * number + 4))],
        }
        Path(root, "app", f"{number}.html").write_text(_SHELL)
        Path(root, "app", f"{number}.json").write_text(json.dumps(note))
    Path(root, "app.js").write_text(_APPLICATION)
    for name in ("react", "react-dom"):
        shutil.copy(_REACT / name / "umd" / f"{name}.production.min.js", root / f"{name}.js")
