"""A script that gives up root and then becomes the browser. It imports nothing of fastcrawl."""

import os
import sys


def main() -> None:
    del os.environ["FASTCRAWL_PYTHON"]
    program = os.environ.pop("FASTCRAWL_BROWSER")
    user, group = map(int, os.environ.pop("FASTCRAWL_USER").split(":"))
    home = os.environ["HOME"]
    # Playwright has made its folder for the profile as root.
    arguments = [
        f"--user-data-dir={home}/profile" if argument.startswith("--user-data-dir=") else argument
        for argument in sys.argv[1:]
    ]
    os.setgroups([])
    os.setgid(group)
    os.setuid(user)
    os.chdir(home)
    os.execv(program, [program, *arguments])


if __name__ == "__main__":
    main()
