"""The browser of a crawl that root has started runs as an unprivileged user, and in its sandbox if it can."""

import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from fastcrawl import UsageError
from fastcrawl._render.program import prepared
from support.applications import scripted
from support.command import COMMAND, wait_until
from support.server import reply
from support.shared import require

DEBIANS_BROWSER = Path("/usr/lib/chromium")
NOBODY = pwd.getpwnam("nobody")
# The first namespace stands for a container: it has all users, but allows no further user namespace.
WITHOUT_USER_NAMESPACES = """
import ctypes, os, signal, sys
if child := os.fork():
    os.waitpid(child, os.WUNTRACED)
    for name in ("uid_map", "gid_map"):
        with open(f"/proc/{child}/{name}", "w") as file:
            file.write("0 0 65536")
    os.kill(child, signal.SIGCONT)
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
CLONE_NEWUSER = 0x10000000
assert ctypes.CDLL(None).unshare(CLONE_NEWUSER) == 0
os.kill(os.getpid(), signal.SIGSTOP)
with open("/proc/sys/user/max_user_namespaces", "w") as file:
    file.write("0")
os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture(autouse=True)
def _as_root():
    require(os.geteuid() == 0, "root")
    as_nobody = subprocess.run(["unshare", "--user", "true"], user=NOBODY.pw_uid, cwd="/")
    require(as_nobody.returncode == 0, "user namespaces")


@pytest.fixture
def site(serve):
    """A page that notes the browser's processes while it is rendered."""
    seen = SimpleNamespace(processes=[], users=set(), groups=set(), has_sandbox=None)
    earlier = set(psutil.Process().children(recursive=True))

    def look(hit):
        children = set(psutil.Process().children(recursive=True)) - earlier
        seen.processes = [each for each in children if each.name().startswith(("chrom", "headless"))]
        for process in seen.processes:
            seen.users |= set(process.uids())
            seen.groups |= set(process.gids())
        own_namespace = os.readlink("/proc/self/ns/pid")
        renderers = [each for each in seen.processes if "--type=renderer" in " ".join(each.cmdline())]
        seen.has_sandbox = any(os.readlink(f"/proc/{each.pid}/ns/pid") != own_namespace for each in renderers)
        return reply()

    seen.url = serve(
        {"/": scripted("fetch('/look').then(() => show('Built by a script'))"), "/look": look}
    ).url
    return seen


@pytest.fixture
def private_browser(tmp_path, monkeypatch):
    """A browser where Playwright installs its own, in a folder that only root can enter."""
    require(DEBIANS_BROWSER.exists(), "chromium-headless-shell")
    folder = tmp_path / "private/ms-playwright/chromium_headless_shell-1/chrome-linux"
    shutil.copytree(DEBIANS_BROWSER, folder)
    (tmp_path / "private").chmod(0o700)
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path / "private/ms-playwright"))
    yield folder / "chromium-headless-shell"
    shutil.rmtree(folder)


def get(url, *prefix):
    command = [*prefix, *COMMAND, "get", url, "--render", "always", "--text"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert (done.returncode, "Built by a script" in done.stdout) == (0, True), done.stderr
    return done.stderr


def test_the_browser_runs_as_nobody_in_its_sandbox(site):
    assert "sandbox" not in get(site.url)
    assert (site.users, site.groups, site.has_sandbox) == ({NOBODY.pw_uid}, {NOBODY.pw_gid}, True)


def test_a_browser_and_a_tmpdir_that_are_only_roots_in_a_container(site, private_browser, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(private_browser.parents[3]))
    assert "without its sandbox" in get(site.url, COMMAND[0], "-c", WITHOUT_USER_NAMESPACES)
    assert (site.users, site.has_sandbox) == ({NOBODY.pw_uid}, False)
    wait_until(
        lambda: not any(each.is_running() and each.status() != "zombie" for each in site.processes), 20
    )


def test_root_that_may_not_change_its_user_is_warned(site):
    assert "runs as root" in get(site.url, "setpriv", "--bounding-set=-setuid,-setgid")


def test_only_the_browsers_own_files_are_copied_and_none_is_changed(private_browser):
    (private_browser.parent / "key.pem").write_text("secret")
    private_browser.chmod(0o700)
    with prepared(str(private_browser)) as program:
        copy = Path(program.path)
        version = subprocess.run([copy, "--version"], user=NOBODY.pw_uid, cwd="/", capture_output=True)
        assert b"Chromium" in version.stdout
        assert [(copy.parent / name).exists() for name in ("icudtl.dat", "key.pem")] == [True, False]
    assert (copy.parent.exists(), private_browser.stat().st_mode & 0o777) == (False, 0o700)


def test_a_browser_that_works_only_for_root_is_refused(render, browser):
    with tempfile.TemporaryDirectory() as private:
        Path(private, "browser").symlink_to(browser)
        wrapper = Path("wrapper")
        wrapper.write_text(f'#!/bin/sh\nexec {private}/browser "$@"\n')
        wrapper.chmod(0o755)
        with pytest.raises(UsageError, match=r"for the user nobody.*Permission denied"):
            render("http://127.0.0.1:9/", browser="./wrapper")
