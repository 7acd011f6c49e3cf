"""The export of a rendered page has the words that a plain Chromium shows, and none that it hides."""

import mimetypes
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

from playwright.sync_api import sync_playwright

from support.applications import application, exported_texts
from support.browser import required_browser
from support.server import reply
from support.shared import ROOT, require
from support.web_apps.base import random_paragraph
from support.web_apps.jupyterlab import PYTHON, JupyterLab

# It gives what the parts of the main content have shown, and all that the page has shown or has in a tab.
SCROLL_AND_READ = """async ([main, scroller, panels]) => {
  const area = document.querySelector(scroller), parts = new Map(), bodies = [];
  for (let top = -1; top < area.scrollTop && bodies.length < 200; area.scrollBy(0, 400)) {
    top = area.scrollTop;
    await new Promise((resolve) => setTimeout(resolve, 100));
    for (const each of document.querySelectorAll(main)) if (each.innerText) parts.set(each, each.innerText);
    bodies.push(document.body.innerText);
  }
  const inPanels = [...document.querySelectorAll(panels)].map((each) => each.textContent);
  return [[...parts.values()].join('\\n'), [...bodies, ...inPanels].join('\\n')];
}"""


def words_of(text):
    return Counter(re.findall(r"[^\W_]+", text.lower()))


def as_a_visitor(urls, main, scroller, ready):
    """For each URL, the words of the main content, and all words that the page shows or has in a tab."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=required_browser()).new_page()
        page.set_viewport_size({"width": 1280, "height": 800})
        for url in urls:
            page.goto(url, timeout=120_000)
            page.wait_for_selector(ready, state="attached", timeout=120_000)
            yield tuple(map(words_of, page.evaluate(SCROLL_AND_READ, [main, scroller, ".tabbed-block"])))


def assert_is_as_a_visitor_sees_it(crawl, urls, main, *, scroller="html", ready=None):
    job = crawl(*urls, render="always", scroll=5, follow=False, per_domain=8, autothrottle=False)
    assert job.status().problems == []
    exported = exported_texts(job)
    seen = list(as_a_visitor(urls, main, scroller, ready or main))
    for url, (shown, visible) in zip(urls, seen, strict=True):
        path = "/" + url.split("/", 3)[3]
        text, markdown = exported[path]
        # Markdown also has the targets of links, the languages of code and the numbers of a list.
        markdown = re.sub(r"\]\([^)]*\)|```\w+|^\s*\d+\. ", " ", markdown, flags=re.MULTILINE)
        for found in map(words_of, (text, markdown)):
            assert shown.total() >= 80
            assert (shown - found).total() <= 0.01 * shown.total(), (path, shown - found)
            assert not {word for word in found if word not in visible and not word.isdigit()}, path
    return exported


def test_the_sites_of_frameworks(serve, crawl):
    routes = {"react": "/1", "vue": "/#/2", "docsify": "/#/3"}
    urls = [serve(application(framework, 4)).url + route for framework, route in routes.items()]
    assert_is_as_a_visitor_sees_it(crawl, urls, "article")


MKDOCS = """site_name: Manual
theme: {name: material, font: false, features: [content.code.copy, content.tabs.link, navigation.top]}
markdown_extensions:
  [admonition, pymdownx.superfences, pymdownx.tabbed: {alternate_style: true}, toc: {permalink: true}]
"""
TABS = """
=== "Debian"

    Install the harbourmaster package with the usual tool.

=== "Fedora"

    Build the lighthouse package from its sources.

!!! warning

    The causeway floods twice a day.

<p class="md-source-file" style="visibility: hidden">Unpublished draft</p>
"""


def test_mkdocs_material(serve, crawl):
    require(PYTHON.exists(), "`make .venv/applications/made`")
    Path("docs").mkdir()
    Path("docs/index.md").write_text((ROOT / "docs/actions.md").read_text() + TABS)
    Path("docs/rendering.md").write_text((ROOT / "docs/rendering.md").read_text())
    Path("mkdocs.yml").write_text(MKDOCS)
    subprocess.run([PYTHON, "-m", "mkdocs", "build", "--quiet"], check=True, timeout=120)

    def route(hit):
        path = Path("site", re.sub("/$", "/index.html", hit.target).lstrip("/"))
        return (
            reply(path.read_bytes(), type=mimetypes.guess_type(path)[0])
            if path.is_file()
            else reply(status=404)
        )

    site = serve(route).url
    assert_is_as_a_visitor_sees_it(crawl, [f"{site}/", f"{site}/rendering/"], "article")


def test_jupyterlab(crawl, tmp_path):
    chance, cells = random.Random(1), []
    for number in range(12):
        cells.append(("markdown", f"## Station{number}\n\n{random_paragraph(chance)}"))
        cells.append(("code", f"def level{number}():\n    return measure(gauge{number})"))
    (tmp_path / "lab").mkdir()
    with JupyterLab(tmp_path / "lab", cells) as lab:
        exported = assert_is_as_a_visitor_sees_it(
            crawl,
            [f"{lab.url}/lab/tree/tides.ipynb"],
            ".jp-Notebook :is(.jp-RenderedMarkdown, .jp-CodeCell .cm-content)",
            scroller=".jp-WindowedPanel-outer",
            ready=".jp-Notebook-cell:nth-child(24) .cm-content",
        )
    assert "def level11():\n    return measure(gauge11)" in exported["/lab/tree/tides.ipynb"][1]
