"""The link graph of a real manual, against networkx on links that are found in its files."""

import re
from urllib.parse import urldefrag

import networkx
import pytest
from networkx.algorithms.link_analysis.pagerank_alg import _pagerank_python

import fastcrawl
from fastcrawl._audit.facts.database import open_facts
from fastcrawl._files.folder import Folder
from support import warcs
from support.manuals import POSTGRESQL
from support.server import reply
from support.shared import require


def test_depth_inlinks_and_rank_agree_with_networkx():
    require(POSTGRESQL.root.is_dir(), POSTGRESQL.package)
    pages = {path.name: path.read_text() for path in POSTGRESQL.root.glob("*.html")}
    graph = networkx.DiGraph()
    graph.add_nodes_from(pages)
    for name, html in pages.items():
        targets = {urldefrag(href).url for href in re.findall(r'<a [^>]*?href="([^"]*)"', html)}
        graph.add_edges_from((name, target) for target in targets if target in pages and target != name)
    # An import is quicker than a crawl. Its first page is its seed.
    names = sorted(pages, key=lambda name: name != "index.html")
    warcs.write("manual.warc", *(warcs.record("response", f"/{name}", reply(pages[name])) for name in names))
    fastcrawl.import_archives("manual.warc", job="crawl")

    with open_facts(Folder("crawl")) as facts:
        rows = facts.db.execute("SELECT url, click_depth, inlinks, rank FROM pages").fetchall()
    depths, inlinks, ranks = ({row[0].rpartition("/")[2]: row[at] for row in rows} for at in (1, 2, 3))

    assert len(rows) > 1000
    assert depths == networkx.single_source_shortest_path_length(graph, "index.html")
    assert inlinks == dict(graph.in_degree)
    # The public function needs SciPy.
    assert ranks == pytest.approx(_pagerank_python(graph, tol=1e-12), rel=1e-5)
