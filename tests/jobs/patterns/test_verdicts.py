"""Which groups of URLs a crawl can do without."""

import itertools

import pytest

from support.patterns import fetched, offered, queued, verdicts

NAMES = ["tides", "gales", "buoys", "keels", "quays", "sails"]
HASHES = ["8f4ee43b", "fc3afb6e", "e51b0329", "1ba9b087"]


def test_revisions_of_many_known_pages_are_variants():
    pages = [fetched(f"/tree/{name}", name) for name in NAMES]
    old = [fetched(f"/tree/{name}?id={each}", name) for name in NAMES for each in HASHES]
    assert offered(*pages, *old) == {"?id="}


def test_many_commits_do_not_outvote_the_other_paths():
    views = ["commit", "tree", "log", "refs"]
    commits = [fetched(f"/commit/?id=c{number}", f"Commit {number}") for number in range(50)]
    first = [fetched(f"/{view}/{query}", "Tools") for view in views for query in ("", "?id=c0")]
    others = [queued(f"/{view}/?id=c{number}") for view in views[1:] for number in range(1, 50)]
    assert offered(*first, *commits, *others) == {"?id="}


def test_a_scripts_id_is_kept_although_its_tools_work_without_it():
    tools = ["login", "index", "recent", "media"]
    pages = [fetched(f"/doku.php?id={name}", name) for name in NAMES]
    plain = [fetched("/doku.php", "start"), *(fetched(f"/doku.php?do={tool}", tool) for tool in tools)]
    views = [fetched(f"/doku.php?id={name}&do={tool}", tool, copy=True) for name in NAMES for tool in tools]
    assert "?id=" not in offered(*pages, *plain, *views)
    assert offered(*pages, *views) == {"?do="}


@pytest.mark.parametrize("name", ["p", "id", "title", "page", "action", "story"])
@pytest.mark.parametrize("has_titles", [True, False])
def test_a_parameter_that_names_pages_is_kept(name, has_titles):
    pages = [fetched(f"/?{name}={each}", each if has_titles else "Home") for each in NAMES]
    assert not offered(*pages, *(queued(f"/?{name}=more{number}") for number in range(50)))


@pytest.mark.parametrize("has_titles", [True, False])
def test_the_ids_of_several_scripts_are_kept(has_titles):
    lists = [fetched(f"/{name}/", name) for name in NAMES]
    pages = [
        fetched(f"/{name}/?id={number}", f"{name} {number}" if has_titles else name)
        for name in NAMES
        for number in range(10)
    ]
    assert not offered(*lists, *pages)


def test_an_action_that_every_page_needs_is_kept():
    pages = [fetched(f"/?action=view&id={name}", name) for name in NAMES]
    assert not offered(*pages)


def test_a_wikis_actions_are_variants_of_its_short_addresses():
    pages = [fetched(f"/wiki/Wiki:{name}_now", name) for name in NAMES]
    views = [
        fetched(f"/index.php?title=Wiki%3A{name}+now&action={action}", f"{action} {name}")
        for name in NAMES
        for action in ("edit", "history")
    ]
    old = [queued(f"/index.php?title=Wiki:{name}_now&oldid={number}") for number, name in enumerate(NAMES)]
    assert offered(*pages, *views, *old) == {"?action=", "?oldid="}


def test_translations_are_kept():
    pages = [fetched(f"/{name}{query}", name) for name in NAMES for query in ("", "?lang=de", "?lang=fr")]
    assert not offered(*pages)


def test_facets_are_known_by_their_combinations():
    singles = [fetched(f"/all?{facet}={name}", "All") for facet in ("farbe", "marke") for name in NAMES]
    both = [queued(f"/all?farbe={one}&marke={other}") for one, other in itertools.product(NAMES, NAMES)]
    assert offered(fetched("/all", "All"), *singles, *both) == {"?farbe=", "?marke="}


def test_facets_with_titles_are_offered_once_three_combine():
    facets = ("farbe", "marke", "stoff")
    urls = [
        fetched("/all?" + "&".join(f"{facet}={name}" for facet, name in chosen if name), str(chosen))
        for chosen in (
            list(zip(facets, names, strict=True)) for names in itertools.product([*NAMES, ""], repeat=3)
        )
    ]
    assert offered(fetched("/all", "All"), *urls) == {"?farbe=", "?marke=", "?stoff="}


def shop(pager="?page={}", sorted_pager="?sort=price&page={}"):
    """A list whose last product was first found in a sorted copy of the list."""
    return [
        fetched("/all", "All"),
        *(fetched(f"/all{pager.format(number)}", "All", on="/all") for number in (2, 3, 4)),
        *(fetched(f"/all?sort={order}", "All", on="/all") for order in ("price", "name", "date")),
        *(queued(f"/all{sorted_pager.format(number)}") for number in (2, 3, 4)),
        *(fetched(f"/product/{name}", name, on="/all", items=True) for name in NAMES),
        fetched("/product/last", "last", on="/all?sort=price", items=True),
    ]


def test_a_shops_orders_are_offered_but_not_its_pager_or_its_products():
    assert offered(*shop()) == {"?sort="}
    found = verdicts(*shop())
    assert (found["/product/*"], found["?page="], found["/all"]) == ("items", "pager", "leads_to_items")
    assert offered(*shop("/page/{}", "/page/{}?sort=price")) == {"?sort="}
    assert not offered(*shop(), paginate=True)


def test_an_order_is_kept_if_the_pager_always_has_it():
    assert not offered(*shop(pager="?sort=name&page={}"))


def test_a_filter_is_kept_if_it_alone_leads_to_the_items():
    lists = [fetched(f"/all?brand={name}", "All", on="/all") for name in NAMES]
    products = [fetched(f"/product/{name}", name, on=f"/all?brand={name}", items=True) for name in NAMES]
    assert not offered(fetched("/all", "All"), *lists, *products)
    assert not offered(fetched("/all", "All"), *lists, auto="product")


@pytest.mark.parametrize("reason", ["items", "seed"])
def test_one_seed_or_page_with_items_keeps_its_whole_group(reason):
    pages = [fetched(f"/{name}{query}", name) for name in NAMES for query in ("", "?print=1")]
    assert offered(*pages) == {"?print="}
    assert not offered(*pages, fetched("/other?print=1", **{reason: True}))


def test_a_folder_is_offered_only_if_all_its_pages_are_copies():
    days = [fetched(f"/day/{number}", "Nothing on", copy=number > 0) for number in range(12)]
    assert offered(*days) == {"/day/N"}
    assert not offered(*days, fetched("/day/99", "Regatta"))
    assert not offered(*(fetched(f"/size/{number}", f"Size {number}", copy=True) for number in range(12)))
