"""Oscar, WordPress and MediaWiki, filled with varied entries. The true values are those that were put in."""

import contextlib
import json
import re
import sqlite3
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from urllib.parse import quote
from urllib.request import urlopen

import fastcrawl
from harness.learning.goods import amount, digits, maybe, people, sentences, shown, titles
from harness.learning.sites import Item, Tasks, Truth, crawl

sys.path.append(str(Path(__file__).parents[3] / "tests"))
from support.web_apps import MediaWiki, Oscar, WordPress
from support.web_apps.oscar import PROGRAMS

ENTRIES = 48
_ONLY_LOCAL = "^https?://(?!127)"
_TOPICS = ("Boats", "Cooking", "History", "Islands", "Rock and roll", "Travel", "Weather")

_FILL_OSCAR = """
import json, sys, django
django.setup()
from oscar.apps.catalogue.models import Category, Product, ProductClass
from oscar.apps.partner.models import Partner

Product.objects.all().delete()
kind, partner, made = ProductClass.objects.first(), Partner.objects.first(), []
for number, (title, upc, text, price, stock) in enumerate(json.load(sys.stdin)):
    product = Product.objects.create(title=title, upc=upc, description=text or "", product_class=kind)
    product.categories.add(Category.objects.first())
    product.stockrecords.create(partner=partner, partner_sku=number, price=price, num_in_stock=stock)
    for other in made[-3:] if number % 3 == 0 else []:
        product.primary_recommendations.create(recommendation=other)
    made.append(product)
print(json.dumps([product.get_absolute_url() for product in made]))
"""
_FILL_WORDPRESS = """<?php
require 'site/wp-load.php';
require 'site/wp-admin/includes/taxonomy.php';
$links = [];
foreach (json_decode(file_get_contents('posts.json'), true) as $post) {
    $login = md5($post['author']);
    $author = username_exists($login)
        ?: wp_insert_user(['user_login' => $login, 'user_pass' => 'x', 'display_name' => $post['author']]);
    update_user_meta($author, 'description', ord($login) % 2 ? 'Writes about the sea.' : '');
    $id = wp_insert_post(wp_slash([
        'post_title' => $post['title'], 'post_content' => $post['text'], 'post_date' => $post['date'],
        'post_author' => $author, 'post_status' => 'publish', 'tags_input' => $post['tags'],
        'post_category' => array_map('wp_create_category', $post['categories']),
    ]));
    foreach ($post['commenters'] as $name) {
        wp_insert_comment(['comment_post_ID' => $id, 'comment_author' => $name, 'comment_content' => 'Yes.']);
    }
    $links[] = get_permalink($id);
}
echo json_encode($links);
"""


def oscar(job: Path, random: Random) -> Tasks:
    """Some products lack a UPC or a description, some are sold out, and some recommend others."""
    products = [
        (
            title,
            maybe(random, 0.85, digits(random, 12)),
            maybe(random, 0.8, sentences(random, random.randint(1, 6))),
            f"{amount(random, 3, 1500):.2f}",
            random.choice((0, 1, 5, 12, 40)),
        )
        for title in titles(random, ENTRIES)
    ]
    with tempfile.TemporaryDirectory() as folder, Oscar(folder) as shop:
        command = PROGRAMS / "python", "-c", _FILL_OSCAR
        paths = json.loads(shop.run(*command, input=json.dumps(products), DJANGO_SETTINGS_MODULE="settings"))
        truth: Truth = {
            shop.url + path: [
                {
                    "name": title,
                    "price": f"£{float(price):,.2f}",
                    "upc": upc,
                    "availability": f"In stock ({stock} available)" if stock else "Unavailable",
                    "description": text,
                }
            ]
            for path, (title, upc, text, price, stock) in zip(paths, products, strict=True)
        }
        crawl(job, shop.url, exclude=[_ONLY_LOCAL, "/accounts/", "/reviews/", "sort_by"])
        urls = (record.url for record in fastcrawl.Job(job).records())
        lists = [url for url in urls if re.search(r"/catalogue/(\?page=(?!1$)\d+)?$", url)]
        return {"products": truth, "list": {url: _listed(url, shop.url, truth) for url in lists}}


def _listed(url: str, root: str, products: Truth) -> list[Item]:
    """The products that a list page links to, in its order."""
    with urlopen(url) as response:
        paths = re.findall(r'href="(/catalogue/[^/"]+_\d+/)"', response.read().decode())
    links = [root + path for path in dict.fromkeys(paths)]
    return [{"name": products[at][0]["name"], "price": products[at][0]["price"], "link": at} for at in links]


def wordpress(job: Path, random: Random) -> Tasks:
    """Posts have several authors and categories. Some have tags, and comments with names and dates."""
    authors = people(random, 6)
    posts = [
        {
            "title": title,
            "author": random.choice(authors),
            "date": str(_some_time(random)),
            "categories": sorted(random.sample(_TOPICS, random.randint(1, 3))),
            "tags": random.sample(("ferry", "tide", "quay"), random.randint(0, 2)),
            "commenters": people(random, random.randint(0, 2)),
            "text": sentences(random, 8),
        }
        for title in titles(random, ENTRIES)
    ]
    with tempfile.TemporaryDirectory() as folder, WordPress(folder) as blog:
        Path(folder, "posts.json").write_text(json.dumps(posts))
        urls = json.loads(blog.run("php", input=_FILL_WORDPRESS))
        crawl(job, blog.url, exclude=[_ONLY_LOCAL, r"\?", "/feed/", "wp-json", r"\.php"])
    items = (
        {
            "title": post["title"].replace("'", "’"),
            "date": f"{datetime.fromisoformat(post['date']):%B %-d, %Y}",
            "author": post["author"],
            "categories": post["categories"],
        }
        for post in posts
    )
    return {"posts": {url: [item] for url, item in zip(urls, items, strict=True)}}


def mediawiki(job: Path, random: Random) -> Tasks:
    """The rows of the infobox come in any order, and some are missing. So are some articles' categories."""
    articles: dict[str, Item] = {
        re.sub(r"[&:]", "", title).replace("  ", " "): {
            "country": random.choice(("Norway", "Portugal", "New Zealand")),
            "population": maybe(random, 0.8, f"{random.randrange(300, 900_000):,}"),
            "founded": maybe(random, 0.7, str(random.randint(1100, 1950))),
            "categories": sorted(random.sample(_TOPICS, random.randint(0, 3))) or None,
        }
        for title in titles(random, ENTRIES)
    }
    texts = {title: _wikitext(random, title, facts) for title, facts in articles.items()}
    truth: Truth = {}
    with tempfile.TemporaryDirectory() as folder, MediaWiki(folder) as wiki:
        wiki.edit("Admin", texts | {"Main_Page": "".join(f"* [[{title}]]\n" for title in articles)})
        with Path(folder, "LocalSettings.php").open("a") as settings:
            settings.write("$wgGroupPermissions['*']['read'] = true;\n")
        for title, facts in articles.items():
            name, edited = title.replace(" ", "_"), _some_time(random)
            _set_last_edit(Path(folder, "data/wiki.sqlite"), name, edited)
            url = f"{wiki.url}/index.php/{quote(name, safe=',')}"
            truth[url] = [{"title": title, **facts, "edited": f"{edited:%-d %B %Y}"}]
        crawl(job, f"{wiki.url}/index.php/Main_Page", exclude=[_ONLY_LOCAL, r"\?", "Special:"])
    return {"articles": truth}


def _some_time(random: Random) -> datetime:
    return datetime(2018, 1, 1) + timedelta(minutes=random.randrange(2_000_000))


def _wikitext(random: Random, title: str, facts: Item) -> str:
    rows = [
        f"|-\n! Country\n| [[{facts['country']}]]\n",
        shown("|-\n! Population\n| {}\n", facts["population"]),
        shown("|-\n! Founded\n| {}\n", facts["founded"]),
        shown("|-\n! Rebuilt\n| {}\n", maybe(random, 0.4, str(random.randint(1950, 2000)))),
    ]
    random.shuffle(rows)
    notice = maybe(random, 0.3, '{| class="ambox"\n| This article needs sources.\n|}\n') or ""
    infobox = f'{{| class="infobox"\n! colspan=2 | {title}\n{"".join(rows)}|}}\n'
    text = f"'''{title}''' is a town in [[{facts['country']}]].\n== History ==\n{sentences(random, 6)}\n"
    return notice + infobox + text + "".join(f"[[Category:{name}]]" for name in facts["categories"] or [])


def _set_last_edit(database: Path, name: str, time: datetime) -> None:
    statement = """UPDATE revision SET rev_timestamp = ?
        WHERE rev_id = (SELECT page_latest FROM page WHERE page_title = ?)"""
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        connection.execute(statement, (f"{time:%Y%m%d%H%M%S}", name))


APPLICATIONS = (oscar, wordpress, mediawiki)
