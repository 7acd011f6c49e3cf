"""The licences of all that users get: the Python packages, with every extra, and the crates."""

import importlib.metadata
import json
import re
import subprocess
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.shared import ROOT, require

PERMISSIVE = {
    "0BSD",
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "ISC",
    "MIT",
    "MIT-0",
    "PSF-2.0",
    "Unicode-3.0",
    "Unlicense",
    "Zlib",
}
SPDX_NAMES = {
    "3-Clause BSD License": "BSD-3-Clause",
    "Apache 2.0": "Apache-2.0",
    "Apache Software License": "Apache-2.0",
    "BSD License": "BSD-3-Clause",
    "MIT License": "MIT",
    "Python Software Foundation License": "PSF-2.0",
}
"""What packages without an SPDX expression write instead. Each of the BSD licences is permissive."""
JUDGED = {
    # The MPL covers only these packages' own files, which we use unchanged and whose source is public.
    "certifi": "Mozilla Public License 2.0 (MPL 2.0)",
    "cssparser": "MPL-2.0",
    "dtoa-short": "MPL-2.0",
    "tqdm": "MPL-2.0 AND MIT",
    # Twisted needs it. The Zope Public License is the BSD licence with a clause on trademarks.
    "zope-interface": "ZPL-2.1",
    # The dependencies are PDFium's libraries and the compiler's runtime. None binds a program that uses it.
    "pypdfium2": "BSD-3-Clause, Apache-2.0, dependency licenses",
}
"""The packages that we accept under another licence. One whose licence changes must be judged again."""


def is_permissive(expression):
    """Evaluates an SPDX expression. Older crates write `/` for OR."""
    innermost = re.compile(r"\(([^()]*)\)")
    while innermost.search(expression):
        expression = innermost.sub(lambda group: "MIT" if is_permissive(group[1]) else "other", expression)
    return any(
        all(name.strip() in PERMISSIVE for name in choice.split(" AND "))
        for choice in re.split(" OR |/", expression)
    )


def unjudged(licences):
    return [
        (name, licence)
        for name, licence in licences
        if not is_permissive(licence) and JUDGED.get(name) != licence
    ]


def licence_of(package):
    metadata = importlib.metadata.metadata(package)
    if expression := metadata.get("License-Expression"):
        return expression
    classifiers = [each for each in metadata.get_all("Classifier", []) if each.startswith("License ::")]
    names = [each.rpartition(" :: ")[2] for each in classifiers] or [metadata.get("License") or "unknown"]
    return " AND ".join(SPDX_NAMES.get(name, name) for name in names)


def installed_with(requirements):
    """The names of the packages that these requirements bring on this platform."""
    waiting = [(Requirement(text), "") for text in requirements]
    seen = set()
    while waiting:
        requirement, wanted_by_extra = waiting.pop()
        if requirement.marker and not requirement.marker.evaluate({"extra": wanted_by_extra}):
            continue
        name = canonicalize_name(requirement.name)
        for extra in ("", *requirement.extras):
            if (name, extra) not in seen:
                seen.add((name, extra))
                waiting += [(Requirement(text), extra) for text in importlib.metadata.requires(name) or ()]
    return sorted({name for name, _ in seen})


def test_the_python_packages_have_licences_that_we_accept():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [each for extra in project["optional-dependencies"].values() for each in extra]
    packages = installed_with(project["dependencies"] + extras)
    assert {"ray", "playwright", "numpy"} <= set(packages)
    assert unjudged((name, licence_of(name)) for name in packages) == []


def test_the_crates_have_licences_that_we_accept():
    command = ["cargo", "metadata", "--format-version", "1", "--all-features", "--locked", "--offline"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    require(result.returncode == 0, f"the source of every crate; run `cargo fetch`\n{result.stderr}")
    crates = json.loads(result.stdout)["packages"]
    assert {"pyo3", "hyper"} <= {crate["name"] for crate in crates}
    assert unjudged((crate["name"], crate["license"] or "unknown") for crate in crates) == []


def test_a_package_under_the_agpl_would_be_found():
    packages = installed_with(["surt"])
    assert "surt" in dict(unjudged((name, licence_of(name)) for name in packages))


@pytest.mark.parametrize(
    ("expression", "is_accepted"),
    [
        ("MIT/Apache-2.0", True),
        ("MIT OR LGPL-2.1-or-later", True),
        ("(MIT OR GPL-2.0-only) AND Unicode-3.0", True),
        ("(MIT OR Apache-2.0) AND GPL-3.0-only", False),
        ("MPL-2.0", False),
        ("unknown", False),
    ],
)
def test_an_expression_needs_one_choice_that_is_wholly_permissive(expression, is_accepted):
    assert is_permissive(expression) == is_accepted
