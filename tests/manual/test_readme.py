"""The README's examples, with the demo's shop standing in for shop.example."""

import csv
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from fastcrawl._demo.server import serving
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import read_file
from support.command import export, fastcrawl, fastcrawl_in_process
from support.shared import ROOT


@pytest.fixture
def examples():
    with serving() as url:
        text = (ROOT / "README.md").read_text().replace("https://shop.example/", url)
        yield lambda language: re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_shop_to_csv(examples):
    run, export = (shlex.split(line)[2:] for line in examples("console")[0].splitlines())
    fastcrawl(*run, "--rate", "inf")
    fastcrawl(*export)
    rows = list(csv.DictReader(Path("products.csv").read_text("utf-8-sig").splitlines()))
    assert rows
    assert all(row["name"] and float(row["price"]) > 0 for row in rows)


def test_the_commands(examples):
    for line in examples("console")[1].splitlines():
        fastcrawl(*shlex.split(line)[2:])
    lines = Path("shop.jsonl").read_text().splitlines()
    assert len(lines) == 30
    assert any('"price": "$' in line for line in lines)


def test_the_file(examples):
    Path("fastcrawl.toml").write_text(examples("toml")[0])
    assert "excluded: 2" in fastcrawl_in_process("run").stderr
    assert sum(record["data"] is not None for record in export()) == 4


def test_the_manuals_examples():
    code = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "dedup.md").read_text(), re.DOTALL)[0]
    subprocess.run([sys.executable, "-c", code], check=True)
    Path("f.toml").write_text(
        re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "politeness.md").read_text(), re.DOTALL)[0]
    )
    assert Settings(**read_file("f.toml")).for_domain("example.com").per_domain == 1


def test_the_python(examples):
    output = subprocess.check_output([sys.executable, "-c", "\n".join(examples("python"))], text=True)
    assert "200 {'title': 'The Bookshop'}" in output
