"""A site on which an audit finds nothing, and the same site with one planted fault for each check."""

import html

from support.content import prose
from support.server import redirect, reply

NOINDEX = '<meta name="robots" content="noindex">'


def canonical(href):
    return f'<link rel="canonical" href="{href}">'


def hreflangs(**hrefs):
    return "".join(
        f'<link rel="alternate" hreflang="{code.replace("_", "-")}" href="{href}">'
        for code, href in hrefs.items()
    )


def link(*hrefs):
    return "".join(f'<a href="{href}">on</a> ' for href in hrefs)


def page(path, *, head="", body="", title=None, description=None, h1=None, text=None, **headers):
    """A page that passes every check, unless an argument spoils it. An empty text leaves its element out."""
    title = f"Title of {path}" if title is None else title
    description = f"All about {path}" if description is None else description
    h1 = f"Heading of {path}" if h1 is None else h1
    return reply(
        '<!doctype html><html lang="en"><head>'
        + (title and f"<title>{html.escape(title)}</title>")
        + (description and f'<meta name="description" content="{description}">')
        + f"{head}</head><body><main>"
        + (h1 and f"<h1>{h1}</h1>")
        + f"<p>{prose(path, 80) if text is None else text}</p>{body}</main></body></html>",
        **headers,
    )


class Site:
    """The routes of a server. By default a page is linked from the start page, and is in the sitemap."""

    def __init__(self, server):
        self.server, self.url = server, server.url
        self.linked, self.listed, self.sitemaps = [], ["/"], ["/sitemap.xml"]
        self.expected = []

    def add(self, path, response=None, *, linked=True, listed=True, finds=None, **parts):
        self.server.routes[path] = response or page(path, **parts)
        if linked:
            self.linked.append(path)
        if listed:
            self.listed.append(path)
        if finds:
            self.expected.append((finds, path))

    def hide(self, path, response=None, **options):
        self.add(path, response, linked=False, listed=False, **options)

    def publish(self):
        entries = "".join(f"<url><loc>{self.url}{path}</loc></url>" for path in self.listed)
        named = "".join(f"Sitemap: {self.url}{path}\n" for path in self.sitemaps)
        self.server.routes |= {
            "/": page("/", body=link(*self.linked)),
            "/sitemap.xml": reply(f"<urlset>{entries}</urlset>", type="text/xml"),
            "/robots.txt": reply(f"User-agent: *\nDisallow: /private\n{named}", type="text/plain"),
        }
        return self

    def found(self, findings):
        return sorted((finding.check, finding.url.removeprefix(self.url)) for finding in findings)


def clean_site(server):
    """It has much that looks like a fault and is none."""
    site = Site(server)
    site.add("/plain", head=canonical("/plain") * 2, body='<p id="end">' + link("#end", "#top", "/?ref=x#"))
    site.add("/?ref=x", page("/", head=canonical("/")), linked=False, listed=False)
    site.add("/print", head=canonical("/plain"), title="", h1="", description="", text="", listed=False)
    site.add("/plain?reply=1", head=NOINDEX + canonical("/plain"), listed=False)
    site.add("/outward", body=link("https://elsewhere.example/", "mailto:a@b.example", "/private", "/go"))
    site.hide("/go", redirect("https://elsewhere.example/offer"))
    site.add("/syndicated", head=canonical("https://elsewhere.example/story"), listed=False)
    versions = hreflangs(en_GB="/gb", en_US="/us", x_default="/gb", zh_Hant="https://elsewhere.example/zh")
    site.add("/gb", page("/gb", head=versions))
    site.add("/us", page("/gb", head=versions))
    site.add("/pictures", body='<img src="/dot.png" alt=""><img src="/dot.png" alt="A dot">')
    site.hide("/dot.png", reply(b"\x89PNG", type="image/png"))
    site.add("/car", title="Peugeot 404", head='<script type="application/ld+json">{"a": 1}</script>')
    site.add("/errors", title="404 Not Found | Guide", text=prose("errors", 400))
    site.add("/notes.txt", reply("Notes", type="text/plain"), listed=False)
    return site


def faulty_site(server):
    """`expected` has one finding of each check but `sitemap_failed`, which stops another from running."""
    site = clean_site(server)
    _plant_in_links(site)
    _plant_in_indexing(site)
    _plant_in_content(site)
    return site


def _plant_in_links(site):
    site.add("/crash", reply(status=500), listed=False, finds="page_failed")
    site.add("/huge", text=prose("huge", 40_000), listed=False, finds="page_unreadable")
    site.add("/dead-link", body=link("/dead", "/dead"), finds="link_broken")
    site.add("/barred-link", body=link("/barred"), finds="link_unverified")
    site.hide("/barred", reply(status=403))
    site.add("/dead-anchor", body=link("/plain#none"), finds="anchor_broken")
    site.add("/dead-image", body='<img src="/dead.png" alt="">', finds="asset_broken")
    site.add("/loop", redirect("/loop-back"), listed=False, finds="redirect_loop")
    site.hide("/loop-back", redirect("/loop"))
    site.hide("/chain", redirect("/chain-on", 301), finds="redirect_chain")
    site.hide("/chain-on", redirect("/plain", 301))
    site.add("/old-link", body=link("/chain"), finds="link_to_redirect")
    site.add("/alone", linked=False, finds="orphan")
    for depth in range(1, 6):
        site.add(f"/level{depth}", body=link(f"/level{depth + 1}"), linked=depth == 1)
    site.add("/level6", linked=False, finds="page_deep")


def _plant_in_indexing(site):
    site.add("/two", head=canonical("/two") + canonical("/plain"), finds="canonical_multiple")
    site.add("/to-dead", head=canonical("/dead-canonical"), finds="canonical_broken")
    site.add("/hidden", head=NOINDEX, title="", h1="", description="", listed=False, finds="noindex")
    site.add("/to-hidden", head=canonical("/hidden"), finds="canonical_to_noindex")
    site.add("/to-moved", head=canonical("/chain-on"), finds="canonical_to_redirect")
    site.add("/to-print", head=canonical("/print"), listed=False, finds="canonical_chain")
    site.add("/late", body=canonical("/late"), finds="canonical_in_body")
    site.add("/lost-version", head=hreflangs(fr="/dead-fr"), finds="hreflang_broken")
    site.add("/uk", head=hreflangs(en_UK="/uk"), finds="hreflang_invalid")
    site.add("/print-version", head=hreflangs(it="/print"), finds="hreflang_not_canonical")
    site.add("/en", head=hreflangs(en="/en", de="/de"))
    site.add("/de", head=hreflangs(de="/de"), finds="hreflang_no_return")
    site.add("/gone", reply(status=410), linked=False, finds="sitemap_broken")
    site.add("/listed-hidden", x_robots_tag="noindex", finds="sitemap_noindex")
    site.add("/listed-moved", redirect("/plain", 301), linked=False, finds="sitemap_redirect")
    site.add("/listed-copy", head=canonical("/plain"), finds="sitemap_not_canonical")
    site.add("/unlisted", listed=False, finds="sitemap_lacks_page")


def _plant_in_content(site):
    site.add("/untitled", title="", finds="title_missing")
    for path in ("/twin1", "/twin2"):
        site.add(path, title="=<b>Twice\x1b", finds="title_duplicate")
    site.add("/wordy", title="Long " * 20, finds="title_too_long")
    site.add("/undescribed", description="", finds="description_missing")
    for path in ("/like1", "/like2"):
        site.add(path, description="The same", finds="description_duplicate")
    site.add("/chatty", description="Long " * 40, finds="description_too_long")
    site.add("/headless", h1="", finds="h1_missing")
    site.add("/two-heads", body="<h1>Again</h1>", finds="h1_multiple")
    site.add("/sorry", title="Page not found | Shop", description="", text="Sorry.", finds="soft_404")
    site.add("/copy-of-original", page("/original"), finds="content_duplicate")
    site.add("/original")
    site.add("/thin", text="Little to say.", finds="content_thin")
    site.add("/mute", body='<img src="/dot.png">', finds="image_alt_missing")
    site.add("/mixed", body='<img src="http://elsewhere.example/a.png" alt="">', finds="mixed_content")
    site.add(
        "/data", head='<script type="application/ld+json">{"a":</script>', finds="structured_data_broken"
    )
