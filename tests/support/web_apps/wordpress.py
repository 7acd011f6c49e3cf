"""WordPress on MariaDB, with published, private and draft posts, and comments that await moderation."""

import getpass
import shutil
import subprocess
import tempfile

from support.command import wait_until
from support.web_apps.base import PASSWORD, Application, random_paragraph

CODE = "/usr/share/wordpress"
POSTS = {
    "Tides": "publish",
    "Harbour": "publish",
    "Delete": "publish",
    "How to approve a comment": "publish",
    "Accounts": "private",
    "Plans": "private",
}

_CONFIG = """<?php
define('DB_NAME', 'blog');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:{socket}');
define('WP_HOME', '{url}');
define('WP_SITEURL', '{url}');
define('WP_DEFAULT_THEME', 'twentytwentyone');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
$table_prefix = 'wp_';
defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
"""
_INSTALL = """<?php
define('WP_INSTALLING', true);
function wp_new_blog_notification() {{}}
require 'site/wp-load.php';
require 'site/wp-admin/includes/upgrade.php';
wp_install('Blog', 'admin', 'admin@blog.example', true, '', '{password}');
update_option('show_avatars', 0);
$wp_rewrite->set_permalink_structure('/%year%/%monthnum%/%day%/%postname%/');
delete_option('rewrite_rules');
wp_insert_post(['post_title' => 'Unfinished', 'post_status' => 'draft', 'post_author' => 1]);
wp_insert_post(['post_title' => 'Discarded', 'post_status' => 'trash', 'post_author' => 1]);
"""
_ROUTER = """<?php
if (file_exists('site' . parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH))) {
    return false;
}
error_log("{$_SERVER['REQUEST_METHOD']} {$_SERVER['REQUEST_URI']}", 4);
$_SERVER['SCRIPT_NAME'] = $_SERVER['PHP_SELF'] = '/index.php';
require 'site/index.php';
"""
"""It does what WordPress's rewrite rules do in a web server, for permalinks and robots.txt."""
_POST = """
$id = wp_insert_post(
    ['post_title' => '{title}', 'post_content' => '{text}', 'post_status' => '{status}', 'post_author' => 1]
);
wp_insert_comment(
    ['comment_post_ID' => $id, 'comment_content' => 'Well said.', 'comment_approved' => {approved}]
);
"""
_EDITS = """<?php
require 'site/wp-load.php';
$id_of = fn($title) => get_page_by_title($title, OBJECT, 'post')->ID;
wp_update_post(['ID' => $id_of('{rewritten}'), 'post_content' => '{texts[0]}']);
wp_insert_comment(['comment_post_ID' => $id_of('{commented}'), 'comment_content' => '{texts[1]}']);
wp_trash_post($id_of('{trashed}'));
wp_insert_post(
    ['post_title' => 'News', 'post_content' => '{texts[2]}', 'post_status' => 'publish', 'post_author' => 1]
);
"""
_RECORD = """
SELECT ID, post_status, post_modified, MD5(post_content) FROM wp_posts WHERE post_status != 'auto-draft';
SELECT post_id, meta_key FROM wp_postmeta WHERE meta_key != '_wp_suggested_privacy_policy_content';
SELECT comment_ID, comment_approved FROM wp_comments;
SELECT term_id, name FROM wp_terms;
SELECT ID, user_login FROM wp_users;
SELECT option_name, option_value FROM wp_options WHERE option_name IN ('active_plugins', 'template');
"""
"""It leaves out what the mere sight of the dashboard writes: an empty `auto-draft`, and a cached text."""


class WordPress(Application):
    needs = (f"{CODE}/wp-content/themes/twentytwentyone", "/usr/sbin/mariadbd", "/usr/bin/php")
    texts = tuple(f"All there is to say about {title}." for title in POSTS)

    @property
    def login(self):
        return {"login": f"{self.url}/wp-login.php", "login_field": ["log=admin", f"pwd={PASSWORD}"]}

    def set_up(self):
        self._start_database()
        shutil.copytree(CODE, self.folder / "site")
        (self.folder / "site/wp-config.php").write_text(_CONFIG.format(socket=self._socket, url=self.url))
        script = _INSTALL.format(password=PASSWORD)
        for number, ((title, status), text) in enumerate(zip(POSTS.items(), self.texts, strict=True)):
            script += _POST.format(title=title, text=text, status=status, approved=number % 2)
        self.run("php", input=script)
        # The database lists posts of the same second in any order.
        self.sql("UPDATE wp_posts SET post_date = DATE(post_date) + INTERVAL ID SECOND")
        self._dump = self.run("mariadb-dump", "--no-defaults", "--socket", self._socket, "blog")
        (self.folder / "router.php").write_text(_ROUTER)
        self.serve_php("site", "router.php")

    def sql(self, statements):
        return self.run("mariadb", "--no-defaults", "--socket", self._socket, "blog", input=statements)

    def edit_at_random(self, random):
        """Rewrites a post, comments on another, moves a third to the trash, and publishes a new one."""
        published = [title for title, status in POSTS.items() if status == "publish"]
        rewritten, commented, trashed = random.sample(published, 3)
        texts = [random_paragraph(random) for _ in range(3)]
        script = _EDITS.format(rewritten=rewritten, commented=commented, trashed=trashed, texts=texts)
        self.run("php", input=script)

    def record(self):
        return self.sql(_RECORD).splitlines()

    def restore(self):
        self.sql(self._dump)

    def _start_database(self):
        # The path of a socket may have only 107 bytes, and a test's folder may have more.
        self._socket = f"{self._processes.enter_context(tempfile.TemporaryDirectory(dir='/tmp'))}/socket"
        (self.folder / "database/blog").mkdir(parents=True)
        self.start(
            *("/usr/sbin/mariadbd", "--no-defaults", f"--datadir={self.folder / 'database'}"),
            *(f"--socket={self._socket}", f"--user={getpass.getuser()}", "--skip-networking"),
            *("--skip-grant-tables", "--skip-innodb", "--default-storage-engine=MyISAM"),
        )
        ping = ["mariadb-admin", "--no-defaults", "--socket", self._socket, "ping"]
        wait_until(lambda: subprocess.run(ping, capture_output=True).returncode == 0)
