"""Real web applications, each set up in a folder of its own and served on loopback."""

from support.web_apps.cgit import Cgit
from support.web_apps.dokuwiki import DokuWiki
from support.web_apps.mediawiki import MediaWiki
from support.web_apps.oscar import Oscar
from support.web_apps.wordpress import WordPress

__all__ = ["Cgit", "DokuWiki", "MediaWiki", "Oscar", "WordPress"]
