"""DokuWiki, whose pages each have an older revision to revert to. Only its users may read `private:`."""

import hashlib
import os
import shutil
import time

from support.web_apps.base import PASSWORD, Application, random_paragraph

CODE = "/usr/share/dokuwiki"
PAGES = ("tides", "revert", "howto:delete", "private:accounts")

_SETTINGS = """<?php
$conf['savedir'] = '{data}';
$conf['useacl'] = 1;
$conf['superuser'] = '@admin';
$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
"""
_ACCESS = "* @ALL 1\n* @user 8\nprivate:* @ALL 0\n"
_DATA = "attic cache index locks log media media_attic media_meta meta pages tmp"


class DokuWiki(Application):
    needs = (CODE, "/usr/bin/php")
    texts = tuple(f"Second thoughts about {page}." for page in PAGES)

    @property
    def login(self):
        return {
            "login": f"{self.url}/doku.php?id=start&do=login",
            "login_field": ["u=admin", f"p={PASSWORD}"],
        }

    def set_up(self):
        site, conf = self.folder / "site", self.folder / "site/conf"
        shutil.copytree(CODE, site)
        shutil.copytree("/etc/dokuwiki", conf)
        for name in _DATA.split():
            (self.folder / "data" / name).mkdir(parents=True)
        (site / "inc/preload.php").write_text(f"<?php define('DOKU_CONF', '{conf}/');")
        (conf / "local.php").write_text(_SETTINGS.format(data=self.folder / "data"))
        (conf / "acl.auth.php").write_text(_ACCESS)
        digest = hashlib.md5(PASSWORD.encode()).hexdigest()
        (conf / "users.auth.php").write_text(f"admin:{digest}:Admin:admin@wiki.example:admin,user\n")
        self.edit("start", "".join(f"  * [[{page}]]\n" for page in PAGES))
        for page in PAGES:
            self.edit(page, f"First thoughts about {page}.")
        # A revision is named by its time in seconds.
        time.sleep(1)
        for page, text in zip(PAGES, self.texts, strict=True):
            self.edit(page, text)
        self.save_folder("data")
        self.serve_php("site")

    def edit(self, page, text):
        (self.folder / "page.txt").write_text(text)
        self.run("php", "site/bin/dwpage.php", "-u", "admin", "commit", "-m", "Edit", "page.txt", page)

    def edit_at_random(self, random):
        """Rewrites a page, which then links to a new one, and deletes another."""
        rewritten, deleted = random.sample(PAGES, 2)
        new = f"note{random.randrange(1000)}"
        self.edit(new, random_paragraph(random))
        self.edit(rewritten, f"{random_paragraph(random)} See [[:{new}]].")
        (self.folder / "data/pages" / f"{deleted.replace(':', '/')}.txt").unlink(missing_ok=True)

    def record(self):
        data = self.folder / "data"
        files = [path for name in ("attic", "locks", "pages") for path in (data / name).rglob("*.*")]
        files += [*data.glob("meta/**/*.mlist"), *self.folder.glob("site/conf/*.php")]
        return {os.path.relpath(path, self.folder): path.read_bytes() for path in files if path.is_file()}

    def restore(self):
        self.restore_folder("data")
