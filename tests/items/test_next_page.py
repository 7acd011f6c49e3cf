"""The next page of a list, on small pages of each kind."""

import pytest

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._items.pagination.finding import next_page
from fastcrawl._model.http import HttpResponse

SITE = "https://site.example"


def next_of(here, html):
    found = next_page(Body.of_html(SITE + here, f"<!doctype html>{html}".encode()))
    return found and found.removeprefix(SITE)


def numbers(first, last, current, href="?page={}"):
    shown = range(first, last + 1)
    return " ".join(f"<b>{n}</b>" if n == current else f'<a href="{href.format(n)}">{n}</a>' for n in shown)


@pytest.mark.parametrize(
    "words",
    [
        *(
            "Next",
            "NEXT PAGE »",
            "next 20 ships",
            "[next]",
            "← Older posts",
            "Load more",
            "Show 24 more products",
        ),
        *(
            "Weiter",
            "Nächste Seite",
            "Page suivante",
            "Siguiente ›",
            "Próxima",
            "Avanti",
            "Volgende",
            "Nästa",
        ),
        *("Następna", "Další", "Következő", "Sonraki", "İLERİ", "Selanjutnya", "Trang sau", "Tiếp theo"),
        *("Следующая →", "Вперёд", "Показать ещё", "Επόμενη", "הבא", "التالي", "صفحه بعد", "अगला पृष्ठ"),
        *(
            "ถัดไป",
            "下一页",
            "下一頁",
            "加载更多",
            "次へ",
            "次の20件",
            "次のページ",
            "다음",
            "더보기",
            "›",
            "&gt;",
            "→",
        ),
    ],
)
def test_words_for_next(words):
    assert next_of("/list?after=a1", f'<a href="?after=b2">{words}</a>') == "/list?after=b2"


@pytest.mark.parametrize(
    "words",
    [
        *(
            "Previous",
            "Newer posts →",
            "Last »",
            "Zurück",
            "Dernière page",
            "Назад",
            "上一页",
            "前へ",
            "이전",
            "‹",
        ),
        *("&gt;|", "Next post", "Next month", "下一篇", "Read more about our new harbour", "About", ""),
    ],
)
def test_words_for_something_else(words):
    assert next_of("/list?after=a1", f'<div class="pager"><a href="?after=b2">{words}</a></div>') is None


@pytest.mark.parametrize(
    "control",
    [
        '<link rel="next" href="?start=20">',
        '<a rel="nofollow NEXT" href="?start=20">Aurrera goaz</a>',
        '<a href="?start=20" aria-label="Go to the next page"><svg></svg></a>',
        '<a href="?start=20"><img src="a.gif" alt="Suivant"></a>',
        '<a href="?start=20"><img src="/images/btn_next.gif"></a>',
        '<a href="?start=20"><i class="fa fa-chevron-right"></i></a>',
        '<a href="?start=20"><i class="material-icons">chevron_right</i></a>',
        '<a href="?start=20"><svg><use href="#icon-arrow-right"/></svg></a>',
        '<a href="?start=20"><svg><style>.a{fill:red}</style><title>Next</title></svg></a>',
        '<li class="pager__item--next"><a href="?start=20">Aurrera</a></li>',
        '<a class="disabled:opacity-50" href="?start=20">Next</a>',
        '<button data-url="/list?start=20">Load more</button>',
        '<a href="#" data-href="/list?start=20">Next</a>',
        '<button hx-get="/list?start=20">Show more</button>',
        '<input type="button" value="Next" onclick="location.href=\'?start=20\'">',
        '<div data-next-url="/list?start=20"><p>A first item with its description</p></div>',
        '<html dir="rtl"><a href="?start=20">←</a><a href="?start=90">→</a>',
        '<html dir="rtl"><a href="?start=20"><i class="icon-angle-left"></i></a>',
        '<div class="pager"><a href="?start=200">»</a><a href="?start=20">›</a></div>',
        '<select><option value="?start=0" selected>1</option><option value="?start=20">2</option></select>',
    ],
)
def test_signs_other_than_words(control):
    assert next_of("/list", control) == "/list?start=20"


@pytest.mark.parametrize(
    ("here", "there"),
    [
        ("/list", "/list?page=1"),
        ("/list?p=7&sort=name", "/list?sort=name&p=8"),
        ("/list?gclid=x", "/list?offset=36&limit=36"),
        ("/list", "/list?page%5Bnumber%5D=2"),
        ("/list", "/list?PAGEN_1=2"),
        ("/list?offset=20240131120000", "/list?offset=20231201080000"),
        ("/list", "/list?xyz=opaque"),
        ("/list", "/list?ts=1700000000"),
        ("/shop", "/shop/all/2"),
        ("/blog/", "/blog/page/2/"),
        ("/2024/05/", "/2024/05/page/2/"),
        ("/news/", "/news/index_1.html"),
        ("/cups.html", "/cups-2.html"),
        ("/list_4_2.html", "/list_4_3.html"),
        ("/forum-f26.html", "/forum-f26-25.html"),
        ("/news/1-10/all", "/news/11-20/all"),
        ("/index.php?board=18.0", "/index.php?board=18.20"),
        ("/index.php?q=news/page/2", "/index.php?q=news/page/3"),
        ("/", "/blog/page/2"),
        ("/second", "/list?page=3"),
        ("/", "/search?updated-max=2020-01-01"),
        ("/wiki/Special:AllPages", "/w/index.php?title=Special:AllPages&from=Oban"),
    ],
)
def test_urls_that_lead_on(here, there):
    assert next_of(here, f'<a href="{there}">Next</a>') == there


@pytest.mark.parametrize(
    ("here", "there"),
    [
        ("/list?page=3", "/list?page=3#top"),
        ("/list?page=3&a=b", "/list?a=b&page=3"),
        ("/list?page=3", "/list?page=2"),
        ("/list?page=3", "/list"),
        ("/list?start=40", "/list?start=0"),
        ("/list", "https://other.example/list?page=2"),
        ("/manual/intro.html", "/manual/install.html"),
        ("/blog/tides", "/blog/harbours?from=next"),
        ("/show?id=5", "/show?id=6"),
        ("/product/5", "/product/6"),
        ("/news/48211", "/news/48212"),
        ("/2024/05/", "/2024/06/"),
        ("/events?month=5", "/events?month=6"),
        ("/index.php?page=about", "/index.php?page=contact"),
    ],
)
def test_urls_that_do_not(here, there):
    assert next_of(here, f'<a rel="next" href="{there}">Next</a>') is None


@pytest.mark.parametrize(
    "html",
    [
        '<li class="next disabled"><a href="?page=4">Next</a></li>',
        '<a aria-disabled="true" href="?page=4">Next</a>',
        '<div class="carousel"><a href="?page=3&from=4">Next</a></div>',
        '<aside><div class="pager"><a href="?page=3&recent_page=2">Next</a></div></aside>',
        '<nav class="post-navigation"><a rel="next" href="?page=3&p=2">Next</a></nav>',
        '<link rel="next" title="Tides" href="?page=3&p=7">',
        '<ul><li><a href="?page=4">Contact us</a></li></ul>',
        "<button onclick=\"location.href='?page=4' + n\">Next</button>",
        f'<div class="pager">{numbers(1, 3, current=3)}</div>',
    ],
)
def test_what_is_no_next_page(html):
    assert next_of("/list?page=3", html) is None


@pytest.mark.parametrize(
    ("here", "html", "there"),
    [
        ("/list", f"Pages (3): {numbers(1, 3, current=1)}", "/list?page=2"),
        ("/list/b", numbers(1, 4, current=2, href="/list/b?x={}0"), "/list/b?x=30"),
        ("/list", '<a class="active" href="/list">1</a> <a href="/list/25">2</a>', "/list/25"),
        ("/list", '<span>۱</span> <a href="?skip=10">۲</a>', "/list?skip=10"),
        ("/list?page=2", '<a href="?page=3">3</a> <b>2</b> <a href="?page=1">1</a>', "/list?page=3"),
        ("/list?page=2", '<div class="pager"><a href="?page=3">Aurrera</a></div>', "/list?page=3"),
        ("/cups", f'<p class="pages">{numbers(1, 3, current=1, href="/c/7?pg={}")}</p>', "/c/7?pg=2"),
        ("/a", '<a href="/a">1</a> <a href="/b">2</a> <a href="/c">3</a> <a href="/b">Next</a>', "/b"),
        ("/c/2015/1", f'<p class="pager">{numbers(1, 3, current=1, href="/c/2015/{}")}</p>', "/c/2015/2"),
        # The link that says "next" jumps ten pages.
        ("/list?page=2", f'{numbers(1, 10, current=2)} <a href="?page=11">다음</a>', "/list?page=3"),
        # These words are the wrong way round for a crawl.
        ("/page/2", '<a href="/page/3">« Previous Entries</a> <a href="/">Next Entries »</a>', "/page/3"),
        # The pages are counted from the oldest.
        ("/list?page=90", '<a href="?page=91">Newer</a> <a href="?page=89">Older</a>', "/list?page=89"),
        ("/", '<link rel="next" href="/?page=2"><a href="/all?page=2">Next</a>', "/all?page=2"),
    ],
)
def test_numbers(here, html, there):
    assert next_of(here, html) == there


def test_the_only_page_is_not_its_own_next():
    assert next_of("/list", '<a href="?page=1">1</a> <a href="?page=1">Next</a>') is None


@pytest.mark.parametrize("thread", ["/thread/{}/page-{{}}", "/index.php?showtopic={}&page={{}}"])
def test_the_pagers_of_threads_are_not_the_forum_s(thread):
    threads = "".join(
        f'<p class="pages">{numbers(1, 3, current=0, href=thread.format(n))}</p>' for n in (7, 8)
    )
    assert next_of("/index.php", threads) is None
    assert next_of("/index.php", threads + numbers(1, 2, current=1)) == "/index.php?page=2"


def test_the_link_header_of_any_body():
    headers = {"content-type": ["application/json"], "link": ['</a?c=9>; rel="last", </a?c=x>; rel="next"']}
    assert next_page(Body(f"{SITE}/a", HttpResponse(200, headers, b"[]"))) == f"{SITE}/a?c=x"
    assert next_page(Body(f"{SITE}/a?c=x", HttpResponse(200, headers, b"[]"))) is None


def test_huge_numbers_and_odd_digits():
    huge = "9" * 5000
    html = f'<b>²</b><a href="?page={huge}">{huge}</a><a href="/1-{huge}">2</a><a href="?page=2">Next</a>'
    assert next_of("/list", html) == "/list?page=2"
