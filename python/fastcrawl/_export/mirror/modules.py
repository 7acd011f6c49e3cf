"""Makes a mirror's JavaScript modules load from disk. `loader.js` says how."""

import functools
import hashlib
import json
import posixpath
import re
from collections.abc import Iterable
from importlib import resources
from typing import TYPE_CHECKING, NamedTuple

from fastcrawl import _core
from fastcrawl._export.file_names import fragment_of, relative_href
from fastcrawl._fetcher.parse import assets, scripts
from fastcrawl._fetcher.parse.import_maps import ImportMap, url_of_specifier
from fastcrawl._fetcher.parse.scripts import Use

if TYPE_CHECKING:
    from fastcrawl._export.mirror.writer import Mirror

FOLDER = "_fastcrawl"
"""The folder, within that of a host, for the scripts that a mirror adds."""
_DATA_TYPES = re.compile(r"text/css|.*[/+]json")
"""These can be imported too, as in `import data from "./a.json" with { type: "json" }`."""
_HASHBANG = re.compile(r"\A#!")

Target = int | str
"""The number of a module among those that a page loads, or the URL of one that the mirror lacks."""


class Script(NamedTuple):
    """A script whose imports no longer depend on where it is."""

    source: str
    specifiers: tuple[str, ...]
    """What it imports: absolute URLs, and bare names."""
    has_static_imports: bool


class _Module(NamedTuple):
    url: str
    wrapper: str
    """The path of the classic script that holds it."""
    specifiers: tuple[str, ...]


class Modules:
    """Writes each module's wrapper, and each loader, when the first page needs it."""

    def __init__(self, files: "Mirror") -> None:
        self._files = files
        self._module_at = functools.lru_cache(50_000)(self._wrap)
        self.imports_of = functools.lru_cache(50_000)(self._read_imports)
        self.loader_for = functools.lru_cache(1000)(self._write_loader)
        self.text_keeper_for = functools.lru_cache(1000)(self._write_text_keeper)

    def relinked(self, source: str, url: str, path: str) -> Script:
        """Rewrites the script that has the base `url`, and is or is within the file at `path`."""
        pieces: list[str] = []
        specifiers = []
        done = 0
        references = scripts.references_in(source)
        for use, specifier, start, end in references:
            if use is Use.FILE:
                new = self._href_of_file(specifier, url, path)
            else:
                new = url_of_specifier(specifier, url) or specifier
                specifiers.append(new)
            if new != specifier:
                pieces += source[done:start], literal(new)
                done = end
        is_module = any(each.use is Use.STATIC_IMPORT for each in references)
        return Script("".join([*pieces, source[done:]]), tuple(dict.fromkeys(specifiers)), is_module)

    def _href_of_file(self, href: str, url: str, path: str) -> str:
        if not (target := _core.resolve_all(url, [href], None, "utf-8")[0]):
            return href
        found = self._files.path_of(target)
        return (relative_href(found, path) if found else target) + fragment_of(href)

    def _read_imports(self, path: str) -> tuple[str, ...]:
        """What the classic script at this path asks for with `import()`."""
        body = self._files.read(path)
        is_script = body and assets.is_readable_script(body)
        return self.relinked(body.text, body.url, path).specifiers if body and is_script else ()

    def _wrap(self, path: str) -> _Module | None:
        if not (body := self._files.read(path)):
            return None
        if assets.is_readable_script(body):
            media_type = "text/javascript"
            text = _HASHBANG.sub("//", body.content.decode("utf-8-sig", errors="replace"))
            source, specifiers, _ = self.relinked(text, body.url, path)
        elif _DATA_TYPES.fullmatch(media_type := body.media_type or ""):
            source, specifiers = body.text, ()
        else:
            return None
        arguments = ", ".join(map(json.dumps, (relative_href(path, path), media_type, source)))
        wrapper = self._files.add(f"{path}.wrapped.js", f"mirroredModules.define({arguments});\n".encode())
        return _Module(body.url, wrapper, specifiers)

    def _write_loader(self, host: str, base: str, import_map: ImportMap, specifiers: tuple[str, ...]) -> str:
        """Returns the path of a script that provides these modules of a page, and all that they import."""
        modules: list[_Module] = []
        numbers: dict[str, int] = {}

        def target_of(url: str | None) -> Target | None:
            path = self._files.path_of(url) if url and url.startswith("http") else None
            if not path or not (module := self._module_at(path)):
                return url
            if path not in numbers:
                numbers[path] = len(modules)
                modules.append(module)
            return numbers[path]

        def targets_of(names: Iterable[str], importer: str) -> dict[str, Target]:
            targets = {name: target_of(import_map.resolve(name, importer)) for name in names}
            return {name: target for name, target in targets.items() if target is not None}

        # A script may compute the name of any module in the map.
        mapped = [rule.specifier for rule in import_map.rules if not rule.specifier.endswith("/")]
        imports = targets_of((*specifiers, *mapped), base)
        scopes: dict[int, dict[str, Target]] = {}
        # The list grows while it is read.
        for number, module in enumerate(modules):
            for name, target in targets_of(module.specifiers, module.url).items():
                if imports.setdefault(name, target) != target:
                    scopes.setdefault(number, {})[name] = target
        folder = posixpath.join(host, FOLDER, "")
        files = [relative_href(module.wrapper, folder) for module in modules]
        manifest = json.dumps({"files": files, "imports": imports, "scopes": scopes})
        content = f"(\n{_source_of('loader.js')})({manifest});\n".encode()
        return self._files.add(
            f"{folder}modules-{hashlib.blake2b(content, digest_size=6).hexdigest()}.js", content
        )

    def _write_text_keeper(self, host: str) -> str:
        return self._files.add(f"{host}/{FOLDER}/keep-text.js", _source_of("keep_text.js").encode())


def literal(text: str) -> str:
    """A JavaScript string that cannot end the `<script>` element that it is in."""
    return json.dumps(text).replace("<", "\\u003c")


@functools.cache
def _source_of(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")
