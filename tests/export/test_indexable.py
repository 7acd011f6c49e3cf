"""`--indexable` leaves a page out only for another that is in the export."""

from support.changes import path_of, rows_of
from support.content import prose
from support.server import redirect, reply

GERMAN = "Der Stadtrat hat am Montag beschlossen, die alte Brücke nach dem Hochwasser zu erneuern. " * 3


def page(seed, canonical=None, **headers):
    head = f"<link rel=canonical href='{canonical}'>" if canonical else ""
    return reply(f"<meta charset=utf-8>{head}<p>{prose(seed, 80)}", **headers)


def test_a_page_stays_unless_its_canonical_or_its_original_does(serve, crawl):
    kept = {
        "/real": page(1),
        "/to-another-site": page(2, "https://elsewhere.example/a"),
        "/to-uncrawled": page(3, "/uncrawled"),
        "/to-404": page(4, "/404"),
        "/to-noindex": page(5, "/noindex"),
        "/to-empty": page(6, "/empty"),
        "/to-nonsense": page(7, "mailto:a@b.example"),
        "/loop-a": page(8, "/loop-b"),
        "/loop-b": page(9, "/loop-a"),
        "/to-redirect-to-itself": page(10, "/back"),
        "/copy-of-noindex": page(20),
        "/german": reply(f"<meta charset=utf-8><p>{GERMAN}"),
    }
    left_out = {
        "/noindex": page(20, x_robots_tag="noindex"),
        "/404": reply(status=404),
        "/empty": reply("<title>Nothing</title>"),
        "/moved": redirect("/real", 301),
        "/back": redirect("/to-redirect-to-itself", 301),
        "/to-real": page(21, "/real?utm_source=feed"),
        "/to-moved": page(22, "/moved"),
        "/to-a-page-that-stays": page(23, "/to-404"),
        "/to-loop": page(24, "/loop-a"),
        "/to-german": page(25, "/german"),
    }
    server = serve(left_out | kept)
    job = crawl(*(server.url + path for path in server.routes), per_domain=1)

    def paths(**options):
        return {path_of(row["url"]) for row in rows_of(job, indexable=True, **options)}

    assert paths() == kept.keys()
    assert paths(lang="en") == kept.keys() - {"/german"} | {"/to-german"}
