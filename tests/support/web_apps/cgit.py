"""cgit behind nginx, with one repository. It has no users, and marks every page as nofollow."""

import getpass

from support.cluster import free_port
from support.command import is_listening, wait_until
from support.web_apps.base import Application, random_paragraph

PROGRAM = "/usr/lib/cgit/cgit.cgi"
FILES = ("README", "delete", "src/reset.c")

_NGINX = """
daemon off;
user {user};
pid nginx.pid;
events {{}}
http {{
    access_log server.log;
    client_body_temp_path temp; fastcgi_temp_path temp; proxy_temp_path temp;
    scgi_temp_path temp; uwsgi_temp_path temp;
    types {{ text/css css; image/png png; }}
    server {{
        listen 127.0.0.1:{port};
        root /usr/share/cgit;
        try_files $uri @cgit;
        location @cgit {{
            include /etc/nginx/fastcgi_params;
            fastcgi_param SCRIPT_FILENAME {program};
            fastcgi_param PATH_INFO $uri;
            fastcgi_param HTTP_HOST $http_host;
            fastcgi_param CGIT_CONFIG {folder}/cgitrc;
            fastcgi_pass 127.0.0.1:{wrapper};
        }}
    }}
}}
"""


class Cgit(Application):
    needs = (PROGRAM, "/usr/sbin/fcgiwrap", "/usr/sbin/nginx", "/usr/bin/git")
    texts = tuple(f"The text of {name}." for name in FILES)

    def set_up(self):
        self.run("git", "init", "--quiet", "--initial-branch", "main", "repository")
        for name, text in zip(FILES, self.texts, strict=True):
            self.commit(name, text)
        self.save_folder("repository")
        (self.folder / "cgitrc").write_text(
            f"virtual-root=/\nrepo.url=tools\nrepo.path={self.folder}/repository/.git\n"
        )
        wrapper = free_port()
        (self.folder / "nginx.conf").write_text(
            _NGINX.format(
                user=getpass.getuser(), port=self.port, program=PROGRAM, folder=self.folder, wrapper=wrapper
            )
        )
        self.start("/usr/sbin/fcgiwrap", "-c", 2, "-s", f"tcp:127.0.0.1:{wrapper}")
        self.start("/usr/sbin/nginx", "-p", self.folder, "-c", "nginx.conf", "-e", "stderr")
        wait_until(lambda: is_listening(wrapper) and is_listening(self.port))

    def commit(self, name, text):
        path = self.folder / "repository" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"{text}\n")
        self._git("add", name)
        self._git("commit", "--quiet", "--message", f"Write {name}")

    def edit_at_random(self, random):
        """Commits a change to a file, and a new file."""
        self.commit(random.choice(FILES), random_paragraph(random))
        self.commit(f"note{random.randrange(1000)}", random_paragraph(random))

    def record(self):
        return self._git("show-ref")

    def restore(self):
        self.restore_folder("repository")

    def _git(self, *arguments):
        author = ("-c", "user.name=Author", "-c", "user.email=author@git.example")
        return self.run("git", "-C", "repository", *author, *arguments)
