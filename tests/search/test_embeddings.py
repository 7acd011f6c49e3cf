"""Search with the real embedding model, which `make .venv/model/made` downloads."""

import sys

import pytest
from huggingface_hub import constants

import fastcrawl
from fastcrawl._search import model
from support.command import fastcrawl_in_process
from support.searching import article, crawl_all, paths
from support.server import reply
from support.shared import ROOT, require

CACHE = ROOT / ".venv" / "model"


@pytest.fixture
def animals(serve, crawl, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(CACHE))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    pages = {
        "/cats": article("Cats", "A kitten purrs and chases mice."),
        "/cars": article("Cars", "An engine burns petrol."),
        "/zh": article("网络", "如何设置网络接口的固定地址。", language="zh"),
    }
    return pages, crawl_all(serve, crawl, pages)[1]


def test_a_page_is_found_by_its_meaning_and_embedded_once(animals, monkeypatch):
    require(CACHE.exists(), "the embedding model")
    pages, job = animals
    embedded, embed = [], model.Model.embed
    monkeypatch.setattr(
        model.Model, "embed", lambda self, texts: embedded.extend(texts) or embed(self, texts)
    )
    assert job.search("feline pets") == []
    assert paths(job.search("feline pets", embeddings=True)) == ["/cats", "/cars"]
    assert "/cars" in fastcrawl_in_process("search", "crawl", "vehicle", "--embeddings", "--limit=1").stdout
    assert paths(job.search("固定地址", embeddings=True)) == ["/zh"]

    pages["/cats"] = article(
        "Cats", "A kitten purrs and chases mice.", "<h2 id=dogs>Dogs</h2>", "A puppy barks."
    )
    pages["/cars"] = reply(status=404)
    fastcrawl.recrawl(all=True)
    embedded.clear()
    assert paths(job.search("canine", embeddings=True)) == ["/cats#dogs", "/cats"]
    assert embedded == ["Cats Dogs A puppy barks.", "canine"]


def test_what_is_missing_is_named(animals, monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    with pytest.raises(fastcrawl.FastcrawlError, match="cannot download Xenova/all-MiniLM-L6-v2"):
        animals[1].search("cats", embeddings=True)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(fastcrawl.UsageError, match="pip install huggingface_hub onnxruntime tokenizers"):
        animals[1].search("cats", embeddings=True)
