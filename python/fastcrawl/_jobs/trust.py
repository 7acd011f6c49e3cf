"""Keeps a job that someone sent, or a fastcrawl.toml in a cloned folder, from acting in the user's name.

A `Privilege` needs consent. The user gives it by naming the thing, or with `--trust`, and it is kept in
the user's state folder.
"""

import contextlib
import hashlib
import itertools
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from fastcrawl._bucket import is_bucket_url
from fastcrawl._catalog import FILE, Catalog
from fastcrawl._files.folder import SUBFOLDERS, Folder, state_folder
from fastcrawl._inputs.access import name_credentials, variables_sent
from fastcrawl._inputs.imports import local_imports
from fastcrawl._settings import Settings, subsets
from fastcrawl._settings.sources import GivenOptions, with_file
from fastcrawl._settings.values import without_userinfo
from fastcrawl.errors import JobError, UsageError

CONSENT_VERSION = 1
MAX_OWNERS = 100


class Privilege(NamedTuple):
    """Something that a job or a file of options would do, and that a stranger's must not."""

    action: str
    """It completes the sentence "the job would ...", and is also the subject of the consent."""
    digest: str = ""
    """It changes when the action becomes another, as when an extractor's code changes."""
    program: str | None = None
    """The path of the program, if the action is to run one."""


class Consent(NamedTuple):
    """What the user has allowed of one subject. Each has its own file, so that runs need no lock."""

    subject: str
    digest: str | None = None
    """The state of the subject that was allowed, such as the hash of an extractor's code."""
    owners: tuple[str, ...] = ()
    """The user's own jobs and files. For these a changed subject is taken to be the user's own edit."""

    @classmethod
    def read(cls, subject: str) -> Self:
        """Reads the consent. A file that is missing, damaged or from a newer release allows nothing."""
        try:
            stored = json.loads(_path_of(subject).read_bytes())
            if stored["version"] == CONSENT_VERSION:
                return cls(subject, stored["digest"], tuple(stored["owners"]))
        except (OSError, ValueError, KeyError, TypeError):
            pass
        return cls(subject)

    def covers(self, digest: str, owners: Iterable[str]) -> bool:
        return digest == self.digest or any(owner in self.owners for owner in owners)

    def renew(self, digest: str, owners: Iterable[str]) -> None:
        """Stores that the subject is allowed as it is now. Raises OSError if that cannot be written."""
        all_owners = tuple(dict.fromkeys([*self.owners, *owners]))[-MAX_OWNERS:]
        renewed = self._replace(digest=digest, owners=all_owners)
        if renewed == self:
            return
        path = _path_of(self.subject)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, suffix=".tmp", delete=False) as file:
            json.dump({"version": CONSENT_VERSION} | renewed._asdict(), file)
        os.replace(file.name, path)


def _consent_folder() -> Path:
    return state_folder() / "trust"


def _path_of(subject: str) -> Path:
    return _consent_folder() / f"{hashlib.sha256(os.fsencode(subject)).hexdigest()}.json"


class _Claim(NamedTuple):
    """A privilege that a job or a file asks for."""

    privilege: Privilege
    subject: str
    """The name under which the consent is kept."""
    owners: Sequence[str] = ()
    """If the consent names one of these, it also holds for a privilege that has changed."""
    new_owners: Sequence[str] = ()
    """Those that the consent names from now on."""


def with_trusted_file(given: GivenOptions, default_path: str | None) -> GivenOptions:
    """Does what `with_file` does. Raises UsageError if the file asks for what the user has not allowed."""
    options = with_file(given, default_path)
    if not (path := given.get("config") or default_path):
        return options
    from_file = {name: value for name, value in options.items() if name not in given}
    if "job" not in options and os.path.islink(Settings.job):
        from_file["job"] = Settings.job
    job = Folder(options.get("job", Settings.job))
    # A file that the user has trusted vouches for later edits of its programs, until it is changed itself.
    this_file = [f"file {_stamp_of(path)}"]
    claims = [
        _Claim(each, each.action, this_file + _owners_in(job, each), new_owners=this_file)
        for each in _programs(from_file)
    ]
    others = list(_privileges_of_file(path, from_file))
    if options.get("sign") and from_file.keys() & {"sign", "signature_agent"}:
        # Even a key beside the file may be the user's own, since `keys` writes to the current folder.
        action = f"{_signing_with(options['sign'])}, as {options.get('signature_agent') or 'any site'}"
        others.append(Privilege(action, _digest_of_routes(from_file)))
    if name_credentials(given):
        others += _privileges_of_proxies(from_file)
    claims += [_Claim(each, f"{os.path.realpath(path)} may {each.action}") for each in others]
    _require(path, claims, given)
    return options


def check_job(catalog: Catalog, inherited: GivenOptions, given: GivenOptions, settings: Settings) -> None:
    """Raises UsageError if the settings that a run inherits ask for what the user has not allowed."""
    if not settings.may_render:
        inherited = inherited | {"browser": None}
    wanted = list(_programs(inherited))
    if name_credentials(given):
        wanted += _privileges_of_proxies(inherited, _name_of(catalog))
    # The job does not become an owner here, since its sender could send it again with another program.
    claims = [_Claim(each, each.action, _owners(catalog, each)) for each in wanted]
    _require(f"the job in {catalog.folder}", claims, given)


def check_links(folder: Folder, given: GivenOptions) -> None:
    """Raises UsageError if a write to the folder could change a file elsewhere, unless that is allowed."""
    claims = [_Claim(each, each.action) for each in _privileges_of_links(folder)]
    _require(f"the job in {folder}", claims, given)


def remember_named(catalog: Catalog, given: GivenOptions) -> None:
    """Notes what the user has named for this job, so that a later run can inherit it."""
    for each in (*_programs(given), *_privileges_of_proxies(given, _name_of(catalog))):
        _remember(_Claim(each, each.action, new_owners=_owners(catalog, each)))
    if given.get("sign"):
        signing = Privilege(_signing_with(given["sign"]))
        _remember(_Claim(signing, signing.action, new_owners=_owners(catalog, signing)))


def safe_to_suggest(catalog: Catalog, arguments: Sequence[str]) -> Sequence[str]:
    """The arguments that a job wants in suggested commands, or none if pasting them would give it consent."""
    for argument, following in itertools.pairwise([*arguments, ""]):
        flag, _, value = argument.partition("=")
        if flag in ("--trust", "--log-file"):
            return ()
        if flag in ("--extract", "--browser") and (value := value or following) != "none":
            named = _programs({flag.removeprefix("--"): value})
            if not any(Consent.read(each.action).covers(each.digest, ()) for each in named):
                return ()
        if flag == "--sign" and not _has_signed(catalog, value or following):
            return ()
    return arguments


def _signing_with(key_path: str) -> str:
    return f"sign requests with the key {os.path.abspath(key_path)}"


def _has_signed(catalog: Catalog, key_path: str) -> bool:
    """Whether the user has given this key to this very job. Having used it for another allows nothing."""
    signing = Privilege(_signing_with(key_path))
    return any(owner in Consent.read(signing.action).owners for owner in _owners(catalog, signing))


def _require(source: str, claims: Sequence[_Claim], given: GivenOptions) -> None:
    refused = [
        claim.privilege.action
        for claim in claims
        if not Consent.read(claim.subject).covers(claim.privilege.digest, claim.owners)
    ]
    if refused and not given.get("trust"):
        raise UsageError(
            f"{source} would {', and '.join(refused)}. You have not allowed that, or it has changed since. "
            "If you have checked it or it is your own, run with --trust once (trust=True in Python)."
            + _note_on_state_folder()
        )
    for claim in claims:
        _remember(claim)


def _note_on_state_folder() -> str:
    existing = next(path for path in (_consent_folder(), *_consent_folder().parents) if os.path.exists(path))
    if os.path.isdir(existing) and os.access(existing, os.W_OK):
        return ""
    return f" To have that remembered, set XDG_STATE_HOME: {_consent_folder()} cannot be written to."


def _remember(claim: _Claim) -> None:
    """Stores a consent if it can. Without a state folder, the refusal of a later run names the cause."""
    with contextlib.suppress(OSError):
        Consent.read(claim.subject).renew(claim.privilege.digest, claim.new_owners)


def _owners(catalog: Catalog, privilege: Privilege) -> list[str]:
    """The job, as the owner of a privilege, unless the program is in its folder and so can be replaced."""
    program = privilege.program
    is_inside = program and Path(os.path.realpath(program)).is_relative_to(catalog.folder.path.resolve())
    name = _name_of(catalog)
    return [f"job {name}"] if name and not is_inside else []


def _owners_in(folder: Folder, privilege: Privilege) -> list[str]:
    if folder.exists(FILE):
        with contextlib.suppress(JobError), Catalog.reading(folder) as catalog:
            return _owners(catalog, privilege)
    return []


def _name_of(catalog: Catalog) -> str:
    """The job's random name, which stays when its folder is moved."""
    return str(catalog.meta.get("archive_name", ""))


def _programs(options: GivenOptions) -> Iterator[Privilege]:
    """Lists the programs that the options run. A missing extractor is left to its own error."""
    if isinstance(options.get("extract"), str):
        file, _, function = options["extract"].rpartition(":")
        if os.path.exists(path := os.path.abspath(file)):
            yield Privilege(f"run the extractor {path}:{function}", _digest_of_code(Path(path)), path)
    if browser := options.get("browser"):
        path = os.path.abspath(shutil.which(browser) or browser)
        yield Privilege(f"run the browser {path}", _stamp_of(path), path)


def _privileges_of_file(path: str, options: GivenOptions) -> Iterator[Privilege]:
    """What the options of the file at `path` would do, apart from running programs."""
    folder = os.path.dirname(os.path.abspath(path))
    routes = _digest_of_routes(options)
    for variable in variables_sent(options):
        yield Privilege(f"send the variable {variable} to a site", routes)
    for name in ("cookies", "seeds", "proxies"):
        source = options.get(name)
        if source not in (None, "-") and (is_bucket_url(source) or not _is_plainly_within(source, folder)):
            yield Privilege(f"use the {name} in {source}", routes)
    if (job := options.get("job")) and not _is_plainly_within(job, folder):
        yield Privilege(f"write to the folder {os.path.realpath(job)}")
    if log := options.get("log_file"):
        is_log = os.path.realpath(log).endswith((".log", f"{os.sep}log"))
        if not is_log or not _is_plainly_within(log, folder):
            yield Privilege(f"write to the file {os.path.realpath(log)}")
    if bucket := options.get("archive"):
        yield Privilege(f"upload the pages to {bucket}")
    if (address := options.get("address")) not in (None, "auto"):
        yield Privilege(f"join the cluster at {address}")


def _digest_of_routes(options: GivenOptions) -> str:
    return hashlib.sha256(ascii([options.get(name) for name in subsets.ROUTES]).encode()).hexdigest()


def _privileges_of_proxies(options: GivenOptions, job_name: str = "") -> Iterator[Privilege]:
    """Lists the proxies that would see a run's credentials. Consent to them holds for one job."""
    for proxy in options.get("proxy", ()):
        if proxy != "none":
            yield Privilege(f"send your credentials through {without_userinfo(proxy)}", job_name)
    if path := options.get("proxies"):
        yield Privilege(f"send your credentials through the proxies in {os.path.abspath(path)}", job_name)


def _privileges_of_links(folder: Folder) -> Iterator[Privilege]:
    for link, target in links_out_of(folder):
        yield Privilege(f"write to {target}, through its link {link}")


def links_out_of(folder: Folder) -> Iterator[tuple[str, str]]:
    """The name and the target of each symbolic link that leads out of a job's folder."""
    root = os.path.realpath(folder.path)
    for name in ("", *SUBFOLDERS):
        with contextlib.suppress(OSError), os.scandir(os.path.join(root, name)) as entries:
            for link in filter(os.DirEntry.is_symlink, entries):
                if not Path(target := os.path.realpath(link)).is_relative_to(root):
                    yield os.path.join(name, link.name), target


def _stamp_of(path: str) -> str:
    """Tells one state of a file from any other. No archive or clone can set the time of a change."""
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return f"{status.st_ino}:{status.st_size}:{status.st_ctime_ns}"
    return "missing"


def _digest_of_code(extractor: Path) -> str:
    """The hash of an extractor, and of the modules beside it that it imports."""
    if not extractor.is_file():
        return _stamp_of(str(extractor))
    digest = hashlib.sha256()
    for path in [extractor, *sorted(local_imports(extractor))]:
        if path == extractor or path.suffix in (".py", ".so"):
            with contextlib.suppress(OSError):
                digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def _is_plainly_within(path: str, folder: str) -> bool:
    """Whether a path is in a folder, and not hidden. The folder may be the user's home."""
    parts = Path(os.path.relpath(os.path.realpath(path), os.path.realpath(folder))).parts
    return not any(part.startswith(".") for part in parts)
