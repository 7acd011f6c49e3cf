"""The site that the sample spiders crawl: a shop, with APIs, forms, feeds and pages that misbehave."""

import base64
import gzip
import json
import re
import struct
import zlib
from collections import Counter
from html import escape
from urllib.parse import parse_qsl, urlsplit

from support.server import redirect, reply

CATEGORIES = ("tea", "coffee", "cocoa")
PRODUCTS, PER_PAGE = 18, 2
_NOT_ECHOED = ("accept-encoding", "connection", "content-length", "host")
_SITEMAP = '<?xml version="1.0"?><{0} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{1}</{0}>'
_ROUTES = []


def at(pattern):
    """Registers a function of the visit and of the groups that `pattern` finds in the path."""

    def register(function):
        _ROUTES.append((re.compile(pattern), function))
        return function

    return register


class Visit:
    def __init__(self, hit, count):
        self.hit, self.count = hit, count
        self.origin = f"http://{hit.headers['host']}"
        self.query = dict(parse_qsl(urlsplit(hit.target).query))
        self.form = dict(parse_qsl(hit.body.decode("latin-1"), keep_blank_values=True))
        self.cookies = dict(re.findall(r"([^=; ]+)=([^;]*)", hit.headers.get("cookie", "")))


class Site:
    """A route for `Server`. Its only state is how often each target has been requested."""

    def __init__(self):
        self.counts = Counter()

    def __call__(self, hit):
        self.counts[hit.target] += 1
        for pattern, function in _ROUTES:
            if found := pattern.fullmatch(urlsplit(hit.target).path):
                return function(Visit(hit, self.counts[hit.target]), *found.groups())
        return page("Not found", status=404)


def page(title, body="", head="", **options):
    markup = f"<!doctype html><html><head><title>{title}</title>{head}</head><body><h1>{title}</h1>{body}"
    return reply(markup, **{"type": "text/html; charset=utf-8"} | options)


def data(value, **options):
    return reply(json.dumps(value), type="application/json", **options)


def anchors(*hrefs):
    return "".join(f'<a href="{escape(href)}">{escape(href)}</a>' for href in hrefs)


@at("/robots.txt")
def _robots(visit):
    return reply(f"User-agent: *\nDisallow: /private/\nSitemap: {visit.origin}/index.xml", type="text/plain")


@at("/")
def _home(visit):
    return page("Shop", f"<nav>{anchors(*(f'/category/{name}' for name in CATEGORIES))}</nav>")


@at(r"/category/(\w+)")
def _category(visit, name):
    numbers, number = range(CATEGORIES.index(name), PRODUCTS, 3), int(visit.query.get("page", 1))
    body = "".join(
        f'<li class="product"><a href="../product/{each}">Blend {each}</a> <b>£{each}.50</b></li>'
        for each in numbers[(number - 1) * PER_PAGE : number * PER_PAGE]
    )
    if number * PER_PAGE < len(numbers):
        body += f'<a rel="next" href="?page={number + 1}">Next</a>'
    return page(name, f'<a href="/">Home</a><ul>{body}</ul>')


@at(r"/product/(\d+)")
def _product(visit, number):
    linked = {"@type": "Product", "sku": f"B-{number}", "offers": {"price": f"{number}.50"}}
    body = (
        f'<p class="price"> £{number}.50 </p><time datetime="2024-03-{int(number) + 1:02}">March</time>'
        f"<dl><dt>Origin</dt><dd>Côte {int(number) % 4}</dd><dt>Weight</dt><dd>{number}0 g</dd></dl>"
        f'<img src="/media/{number}.png"><a class="leaflet" href="/media/{number}.pdf">Leaflet</a>'
        f'<a class="related" href="/product/{(int(number) + 1) % PRODUCTS}#top">Related</a>'
    )
    return page(f"Blend {number}", body, f'<script type="application/ld+json">{json.dumps(linked)}</script>')


@at(r"/media/(\d+)\.pdf")
def _leaflet(visit, number):
    return reply(b"%PDF-1.4\n" + bytes(range(256)) * (int(number) + 1), type="application/pdf")


@at(r"/media/(\d+)\.png")
def _picture(visit, number):
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", 8, 8, 8, 0, 0, 0, 0),
        b"IDAT": zlib.compress(bytes([0, *[int(number)] * 8]) * 8),
        b"IEND": b"",
    }
    body = b"".join(
        struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
        for kind, content in chunks.items()
    )
    return reply(b"\x89PNG\r\n\x1a\n" + body, type="image/png")


@at(r"/large/(\d+)")
def _large(visit, size):
    return reply(b"0123456789" * (int(size) // 10), type="application/octet-stream")


@at("/api/stores")
def _stores(visit):
    first = int(visit.query.get("offset", 0))
    stores = [{"id": each, "name": f"Café {each}", "lat": 50 + each / 8} for each in range(first, first + 4)]
    return data({"total": 12, "stores": stores})


@at("/api/search")
def _search(visit):
    if visit.hit.headers.get("content-type") != "application/json":
        return data({"error": "send JSON"}, status=415)
    asked = json.loads(visit.hit.body)
    cursor = asked.get("cursor") or 0
    hits = [f"{asked['term']} {cursor + each}" for each in range(2)]
    return data({"hits": hits, "cursor": cursor + 2 if cursor < 4 else None})


@at("/api/report")
def _report(visit):
    return data({"ready": True, "rows": [1, 2, 3]} if visit.count > 3 else {"ready": False})


@at("/api/token")
def _token(visit):
    return data({"access_token": "eyJhbGciOiJIUzI1NiJ9.c2hvcA.k7Qw9ZxP4mN2vB8sLr5T"})


@at("/api/protected")
def _protected(visit):
    basic = "Basic " + base64.b64encode(b"clerk:open sesame").decode()
    given = visit.hit.headers.get("authorization", "")
    if given == basic or given.endswith(".k7Qw9ZxP4mN2vB8sLr5T"):
        return data({"scheme": given.split()[0], "page": visit.query.get("page")})
    return data({"error": "who are you?"}, status=401)


@at("/echo(?:/.*)?")
def _echo(visit):
    hit = visit.hit
    headers = {name: value for name, value in hit.headers.items() if name not in _NOT_ECHOED}
    request = {"method": hit.method, "target": hit.target, "body": hit.body.decode("latin-1")}
    response = data(request | {"host": hit.headers["host"], "headers": headers, "cookies": visit.cookies})
    return response.partition(b"\r\n\r\n")[0] + b"\r\n\r\n" if hit.method == "HEAD" else response


@at(r"/status/(\d+)")
def _status(visit, status):
    return reply(status=int(status)) if status in ("204", "304") else page(status, status=int(status))


@at(r"/flaky/(\d+)")
def _flaky(visit, failures):
    return page("Oops", status=500) if visit.count <= int(failures) else page(f"Attempt {visit.count}")


@at("/silent")
def _silent(visit):
    return [30.0]


@at("/hang-up")
def _hang_up(visit):
    return []


@at("/cut-short")
def _cut_short(visit):
    return [reply("<h1>Half</h1>", content_length=500)]


@at(r"/redirect/(\d+)")
def _redirect(visit, status):
    return redirect(visit.query["to"], int(status), set_cookie=visit.query.get("cookie"))


@at("/consent")
def _consent(visit):
    if "consent" in visit.cookies:
        return page("Welcome")
    return redirect("/consent", set_cookie="consent=yes; Path=/")


@at(r"/endless/(\d+)")
def _endless(visit, number):
    return redirect(f"/endless/{int(number) + 1}")


@at("/refresh")
def _refresh(visit):
    content = f"{visit.query.get('after', 0)}; url={visit.query['to']}"
    return page("Moved", head=f'<meta http-equiv="refresh" content="{content}">')


@at("/set-cookies")
def _set_cookies(visit):
    return page("Set", set_cookie=visit.query["one"], Set_Cookie=visit.query.get("two"))


@at("/login")
def _login(visit):
    fields = visit.form
    if visit.cookies.get("csrftoken") == fields.get("csrf", "") and fields.get("password") == "s3cret pass":
        return redirect("/account", set_cookie=f"sessionid={fields['user']}-8f14e45fceea167a; Path=/")
    form = (
        '<form action="/echo"><input name="q"></form><form id="login" method="post">'
        '<input type="hidden" name="csrf" value="c9f0f895fb98ab91"><input name="user">'
        '<input type="password" name="password"><input type="submit" name="go" value="Sign in"></form>'
    )
    return page("Sign in", form, set_cookie="csrftoken=c9f0f895fb98ab91; Path=/")


@at(r"/account(?:/order/(\d+))?")
def _account(visit, order):
    if not (user := visit.cookies.get("sessionid", "").partition("-")[0]):
        return redirect("/login")
    if order:
        return page(f"Order {order} of {user}")
    orders = anchors(*(f"/account/order/{number}" for number in range(3)))
    return page(f"Account of {user}", f'<div class="orders">{orders}</div>{anchors("/logout")}')


@at("/logout")
def _logout(visit):
    return page("Goodbye", set_cookie="sessionid=; Max-Age=0; Path=/")


@at("/Meetings.aspx")
def _meetings(visit):
    number, year = 1, visit.form.get("ctl00$year", "2024")
    if visit.hit.method == "POST":
        number = int(visit.form["__EVENTARGUMENT"].removeprefix("Page$") or 1)
        if visit.form["__VIEWSTATE"] != f"/wEP+{max(number - 1, 1)}==":
            return page("Invalid viewstate", status=500)
    options = "".join(
        f"<option{' selected' if each == year else ''}>{each}</option>" for each in ("2023", "2024")
    )
    rows = "".join(f"<tr><td>Board {row}</td><td>{number}/{row + 1}/{year}</td></tr>" for row in range(2))
    more = f"<a href=\"javascript:__doPostBack('ctl00$grid','Page${number + 1}')\">Next</a>"
    form = (
        '<form method="post" action="./Meetings.aspx"><input type="hidden" name="__EVENTTARGET">'
        '<input type="hidden" name="__EVENTARGUMENT">'
        f'<input type="hidden" name="__VIEWSTATE" value="/wEP+{number}==">'
        f'<select name="ctl00$year">{options}</select><table>{rows}</table></form>'
    )
    if number < 3:
        form += more
    return page("Meetings", form, set_cookie="ASP.NET_SessionId=x1y2z3a4b5c6d7e8; path=/; HttpOnly")


@at("/index.xml")
def _sitemap_index(visit):
    names = ("products-0.xml.gz", "products-1.xml", "categories.xml")
    entries = "".join(f"<sitemap><loc>{visit.origin}/{name}</loc></sitemap>" for name in names)
    return reply(_SITEMAP.format("sitemapindex", entries), type="application/xml")


@at(r"/products-(\d)\.xml(\.gz)?")
def _product_sitemap(visit, half, gzipped):
    entries = "".join(
        f"<url><loc>{visit.origin}/product/{each}</loc><lastmod>{2010 + each}-01-01</lastmod></url>"
        for each in range(int(half), PRODUCTS, 2)
    )
    body = _SITEMAP.format("urlset", entries).encode()
    if gzipped:
        return reply(gzip.compress(body, mtime=0), type="application/x-gzip")
    return reply(body, type="text/xml")


@at("/categories.xml")
def _category_sitemap(visit):
    entries = "".join(f"<url><loc>{visit.origin}/category/{name}</loc></url>" for name in CATEGORIES)
    return reply(_SITEMAP.format("urlset", entries), type="application/xml")


@at("/feed.xml")
def _feed(visit):
    entries = "".join(
        f"<item><title><![CDATA[Tea & more {each}]]></title><link>{visit.origin}/product/{each}</link>"
        f"<g:price>{each}.50</g:price></item>"
        for each in range(4)
    )
    feed = f'<rss xmlns:g="http://base.google.com/ns/1.0"><channel>{entries}</channel></rss>'
    return reply('<?xml version="1.0" encoding="UTF-8"?>' + feed, type="application/rss+xml")


@at("/stock.csv")
def _stock(visit):
    rows = "sku;name;count\r\n" + "".join(f'B-{each};"Thé; no. {each}";{each}\r\n' for each in range(5))
    return reply(rows.encode("cp1252"), type="text/csv; charset=windows-1252")


@at(r"/calendar/(\d+)/(\d+)")
def _calendar(visit, year, month):
    following = f"/calendar/{int(year) + int(month) // 12}/{int(month) % 12 + 1:02}"
    return page("No meetings", f'<a rel="next nofollow" href="{following}">Next</a>')


@at("/(?:same|private)/.*")
def _same(visit):
    return page("The same page", head='<meta name="robots" content="noindex, nofollow">')


@at(r"/charset/(header|meta|bom|none)/([\w-]+)")
def _charset(visit, declared, charset):
    text = {"shift_jis": "緑茶", "koi8-r": "Чай", "gb18030": "绿茶"}.get(charset, "Thé à São João")
    markup = (f'<meta charset="{charset}">' if declared == "meta" else "") + f"<h1>{text}</h1>"
    markup += f'<a href="/echo/{text}?q={text}">more</a>'
    kind = f"text/html; charset={charset}" if declared == "header" else "text/html"
    return reply(markup.encode(charset), type=kind)


@at(r"/coded/(\w+)")
def _coded(visit, coding):
    body = b"<h1>Unpacked</h1>" + b"<p>Again</p>" * 200
    if coding == "chunked":
        head = reply(content_length=None, transfer_encoding="chunked")
        return head + b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    coded = {"gzip": gzip.compress(body, mtime=0), "deflate": zlib.compress(body), "identity": body}
    return reply(coded[coding], content_encoding=coding)


@at("/untyped")
def _untyped(visit):
    return reply("<html><h1>Untyped</h1>", type=None, x_shelf="one", X_Shelf="two", x_place="Caf\xe9")


@at(r"/tree/(\d+)/(\d+)")
def _tree(visit, size, number):
    children = range(3 * int(number) + 1, min(int(size), 3 * int(number) + 4))
    return page(f"Node {number}", anchors(*(f"/tree/{size}/{child}" for child in children)))
