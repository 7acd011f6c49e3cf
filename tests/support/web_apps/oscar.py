"""Oscar, a shop on Django and SQLite. A cookie fills each product's list of recently viewed products."""

import contextlib
import sqlite3
import sys
from pathlib import Path

import requests

from support.command import is_listening, wait_until
from support.web_apps.base import Application

PROGRAMS = Path(sys.prefix, "applications/bin")
LONG_NAME = "Barometer in a brass case with a chain"
"""Oscar cuts a name short in a list, after four words."""
PRODUCTS = ("Kettle", "Toaster", "Teapot", "Lantern", "Compass", "Anchor", "Oilskin", LONG_NAME, "Sextant")
SOLD_OUT = "Lantern"

_SETTINGS = """
import oscar
from oscar.defaults import *

DEBUG = True
SECRET_KEY = "only for tests"
SITE_ID = 1
ROOT_URLCONF = "urls"
STATIC_URL = "/static/"
MEDIA_URL = "/media/"
MEDIA_ROOT = "media"
OSCAR_PRODUCTS_PER_PAGE = 4
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "data/shop.sqlite"}}
INSTALLED_APPS = [*oscar.INSTALLED_APPS, "sorl.thumbnail"]
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "search.Engine"}}
AUTHENTICATION_BACKENDS = ["oscar.apps.customer.auth_backends.EmailBackend"]
MIDDLEWARE = [
    "django.middleware.common.CommonMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "oscar.apps.basket.middleware.BasketMiddleware",
]
processors = [
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
    "django.template.context_processors.request",
    "oscar.apps.search.context_processors.search_form",
    "oscar.apps.checkout.context_processors.checkout",
    "oscar.core.context_processors.metadata",
]
backend = "django.template.backends.django.DjangoTemplates"
TEMPLATES = [{"BACKEND": backend, "APP_DIRS": True, "OPTIONS": {"context_processors": processors}}]


class NoMigrations(dict):
    # The tables are then made straight from the models, which is many times as quick.
    def __contains__(self, application):
        return True

    def __missing__(self, application):
        return None


MIGRATION_MODULES = NoMigrations()
"""
_URLS = """
from django.apps import apps
from django.urls import include, path

urlpatterns = [path("", include(apps.get_app_config("oscar").urls[0]))]
"""
_SEARCH = """
from haystack.backends import simple_backend


class Backend(simple_backend.SimpleSearchBackend):
    def search(self, query, start_offset=0, end_offset=None, **options):
        found = [each for each in super().search("*")["results"] if each.object.is_public]
        return {"results": found[start_offset:end_offset], "hits": len(found)}


class Engine(simple_backend.SimpleEngine):
    backend = Backend
"""
"""Oscar takes its lists of products from a search engine. This one finds every public product."""
_INSTALL_AND_SERVE = """
import django
from django.core.management import call_command

django.setup()
call_command("migrate", run_syncdb=True, skip_checks=True, verbosity=0)

from oscar.apps.catalogue.categories import create_from_breadcrumbs
from oscar.apps.catalogue.models import Product, ProductClass
from oscar.apps.partner.models import Partner

kind = ProductClass.objects.create(name="Goods")
partner = Partner.objects.create(name="Chandler")
category = create_from_breadcrumbs("Equipment")
for number, (title, text, stock) in enumerate({products!r}):
    product = Product.objects.create(title=title, description=text, upc=1000 + number, product_class=kind)
    product.categories.add(category)
    product.stockrecords.create(partner=partner, partner_sku=title, price=10 + 3 * number, num_in_stock=stock)
call_command("runserver", "127.0.0.1:{port}", use_reloader=False, skip_checks=True)
"""


class Oscar(Application):
    needs = (str(PROGRAMS / "django-admin"),)
    texts = tuple(f"This {title.lower()} is made by hand, and lasts for many years." for title in PRODUCTS)

    def set_up(self):
        (self.folder / "data").mkdir()
        (self.folder / "settings.py").write_text(_SETTINGS)
        (self.folder / "urls.py").write_text(_URLS)
        (self.folder / "search.py").write_text(_SEARCH)
        stock = [0 if title == SOLD_OUT else 5 for title in PRODUCTS]
        products = list(zip(PRODUCTS, self.texts, stock, strict=True))
        (self.folder / "shop.py").write_text(_INSTALL_AND_SERVE.format(products=products, port=self.port))
        self.start(PROGRAMS / "python", "shop.py", DJANGO_SETTINGS_MODULE="settings")
        wait_until(lambda: is_listening(self.port))
        # Two first requests at once would each make the same thumbnail, and one would get another name.
        for path in ("/catalogue/", "/catalogue/kettle_1/"):
            requests.get(f"http://127.0.0.1:{self.port}{path}", timeout=60).raise_for_status()
        self.save_folder("data")

    def sql(self, statement, *values):
        with contextlib.closing(sqlite3.connect(self.folder / "data/shop.sqlite")) as database, database:
            return database.execute(statement, values).fetchall()

    def prices(self):
        """The price of each public product, by its name."""
        rows = self.sql(
            "SELECT title, price FROM catalogue_product AS product "
            "JOIN partner_stockrecord ON product_id = product.id WHERE is_public"
        )
        return {title: f"{price:.2f}" for title, price in rows}

    def edit_at_random(self, random):
        """Changes one product's price and another's text, and withdraws a third."""
        public = [number for (number,) in self.sql("SELECT id FROM catalogue_product WHERE is_public")]
        repriced, rewritten, withdrawn = random.sample(public, 3)
        price = random.randrange(50, 100)
        self.sql("UPDATE partner_stockrecord SET price = ? WHERE product_id = ?", price, repriced)
        text = f" It now comes in {random.randrange(2, 100)} colours."
        self.sql("UPDATE catalogue_product SET description = description || ? WHERE id = ?", text, rewritten)
        self.sql("UPDATE catalogue_product SET is_public = 0 WHERE id = ?", withdrawn)

    def record(self):
        tables = ("basket_line", "catalogue_product", "partner_stockrecord", "reviews_productreview")
        return {table: self.sql(f"SELECT * FROM {table}") for table in tables}

    def restore(self):
        self.restore_folder("data")
