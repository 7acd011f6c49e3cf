"""MediaWiki on SQLite. Two users have edited each article, so its history offers a rollback."""

import contextlib
import sqlite3

from support.web_apps.base import PASSWORD, Application, random_paragraph

CODE = "/usr/share/mediawiki"
ARTICLES = ("Tides", "Harbour", "Rollback", "Delete_key", "Watch")
"""Some have the names of actions."""

_SETTINGS = """
$wgPingback = false;
$wgJobRunRate = 0;
$wgEnableEmail = false;
$wgMainCacheType = CACHE_NONE;
$wgCacheDirectory = __DIR__ . '/cache';
$wgLocalisationCacheConf['store'] = 'array';
$wgGroupPermissions['*']['read'] = false;
"""


class MediaWiki(Application):
    needs = (CODE, "/usr/bin/php")
    texts = tuple(f"Second thoughts about {title}." for title in ARTICLES)

    @property
    def login(self):
        return {
            "login": f"{self.url}/index.php?title=Special:UserLogin",
            "login_field": ["wpName=Admin", f"wpPassword={PASSWORD}"],
        }

    def set_up(self):
        (self.folder / "cache").mkdir()
        self._maintain(
            *("install", "--dbtype", "sqlite", "--dbpath", self.folder / "data", "--dbname", "wiki"),
            *("--confpath", self.folder, "--server", self.url, "--scriptpath", "", "--skins", "Vector"),
            *("--pass", PASSWORD, "Wiki", "Admin"),
        )
        with self._settings.open("a") as settings:
            settings.write(_SETTINGS)
        self._maintain("createAndPromote", "Editor", PASSWORD)
        index = "".join(f"* [[{title}]]\n" for title in ARTICLES)
        self.edit("Admin", {title: f"First thoughts about {title}." for title in ARTICLES})
        self.edit("Editor", dict(zip(ARTICLES, self.texts, strict=True)))
        self.edit("Admin", {"Main_Page": index})
        self.save_folder("data")
        self.serve_php(CODE, MW_CONFIG_FILE=str(self._settings))

    def edit(self, user, texts):
        """Saves a new revision of each page. `texts` has the wikitext by title."""
        for title, text in texts.items():
            (self.folder / f"{title}.txt").write_text(text)
        self._maintain(
            "importTextFiles", "--overwrite", "--rc", "-u", user, *(f"{title}.txt" for title in texts)
        )

    def edit_at_random(self, random):
        """Rewrites two articles. One of them links to a new article."""
        first, second = random.sample(ARTICLES, 2)
        new = f"Note_{random.randrange(1000)}"
        texts = {title: random_paragraph(random) for title in (first, second, new)}
        texts[first] += f" See [[{new}]]."
        self.edit("Editor", texts)

    def record(self):
        queries = {
            "revision": "SELECT rev_id, rev_page, rev_deleted FROM revision",
            "logging": "SELECT log_type, log_action, log_title FROM logging",
            "watchlist": "SELECT wl_user, wl_namespace, wl_title FROM watchlist",
            "preferences": "SELECT * FROM user_properties WHERE up_property != 'watchlisttoken'",
            "patrolled": "SELECT rc_id, rc_patrolled FROM recentchanges",
        }
        with contextlib.closing(sqlite3.connect(self.folder / "data/wiki.sqlite")) as database:
            return {name: database.execute(query).fetchall() for name, query in queries.items()}

    def restore(self):
        self.restore_folder("data")

    @property
    def _settings(self):
        return self.folder / "LocalSettings.php"

    def _maintain(self, script, *arguments):
        self.run("php", f"{CODE}/maintenance/{script}.php", *arguments, MW_CONFIG_FILE=str(self._settings))
