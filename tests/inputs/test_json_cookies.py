"""Cookie files in the JSON that browser extensions and drivers export."""

import json
import math
from pathlib import Path

import pytest

from fastcrawl import UsageError
from fastcrawl._inputs.cookies import read_browser_state
from fastcrawl._model.cookies import Cookie

PLAIN = {"name": "id", "value": "a=b", "domain": ".shop.example", "path": "/app", "secure": True}
EXPECTED = Cookie("shop.example", "/app", "id", "a=b", for_subdomains=True, secure=True, expires_at=4e9)


def read(content, warn=pytest.fail):
    Path("cookies.json").write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return read_browser_state("cookies.json", warn).cookies


@pytest.mark.parametrize(
    ("content", "changes"),
    [
        ([PLAIN | {"expirationDate": 4e9, "hostOnly": False}], {}),
        ({"cookies": [PLAIN | {"expires": 4e9}], "origins": []}, {}),
        ([PLAIN | {"expiry": 4_000_000_000, "domain": "shop.example"}], {"for_subdomains": False}),
        ([PLAIN | {"expires": "2096-10-02T07:06:40.000Z"}], {}),
        ([PLAIN | {"expires": -1}], {"expires_at": math.inf}),
        ({name.title(): value for name, value in PLAIN.items()}, {"expires_at": math.inf}),
    ],
)
def test_each_form_is_read(content, changes):
    assert read(content) == (EXPECTED._replace(**changes),)


def test_an_entry_that_is_no_cookie_is_named():
    warnings = []
    assert len(read([PLAIN, 3, PLAIN | {"value": "a\r\nX-Injected: 1"}], warnings.append)) == 1
    assert warnings == ["cookies.json has no cookie in entry 2, 3; the others are used."]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('\n[\n{"value": "hunter2"', "not valid JSON: .* line 3"),
        ({"id": "hunter2"}, "a name, a value and a domain"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(content, words):
    with pytest.raises(UsageError, match=words) as caught:
        read(content)
    assert "hunter2" not in str(caught.value)


def test_a_value_in_a_windows_code_page_is_refused_with_its_line():
    Path("c.json").write_text('[\n{"name": "city", "value": "Orléans", "domain": "a.example"}]', "cp1252")
    with pytest.raises(UsageError, match="line 2 cannot be read; save it as UTF-8"):
        read_browser_state("c.json", print)
