"""Each sample spider gives the same items under both engines, and sends the same requests for them."""

import pytest

from support.spider_runs import FLAT_OUT, PROJECT, SAMPLES

ARGUMENTS = {"arguments": ["-a", "category=tea", "-a", "label=a=b c", "-s", "SHOP_VAT=20"]}
# They go to a private address that none of their start requests has.
NEED_PERMISSION = {"local_file", "offsite", "other_hosts"}
LOG_A_TRACEBACK = {"media_pipelines", "signals_and_stats"}
# The first two stop with requests under way. In the others we repeat a GET if its reused connection closes.
REQUESTS_DEPEND_ON_TIMING = {"endless_start", "item_count", "downloader_middleware", "network_errors"}
# Many of their requests fail on purpose, for which we give the exit status 3.
FALL_SHORT = {
    "busy_server",
    "http_errors",
    "network_errors",
    "retries",
    "signals_and_stats",
    "size_limit",
}


@pytest.mark.parametrize("name", sorted({path.stem for path in SAMPLES.glob("*.py")} - {"resumable"}))
def test_a_spider(both, name):
    both.copy(SAMPLES / f"{name}.py")
    arguments = [f"{name}.py", *ARGUMENTS.get(name, [])]
    theirs = both.scrapy(*arguments)
    assert theirs.items, theirs.output
    assert ("Traceback" in theirs.output) == (name in LOG_A_TRACEBACK), theirs.output

    if name in NEED_PERMISSION:
        arguments += ["--allow-address", "127.0.0.0/30"]
    ours = both.fastcrawl(*arguments, *FLAT_OUT, status=3 if name in FALL_SHORT else 0)
    assert ours.items == theirs.items, ours.output
    assert ours.notes == theirs.notes, ours.output
    assert ("Traceback" in ours.output) == (name in LOG_A_TRACEBACK), ours.output
    if name not in REQUESTS_DEPEND_ON_TIMING:
        assert ours.requests == theirs.requests


def test_a_project_with_settings_loaders_and_two_pipelines(both):
    both.copy(PROJECT)
    theirs, ours = both.scrapy("products"), both.fastcrawl("products", *FLAT_OUT)
    assert len(theirs.items) == len(theirs.notes) == 15
    assert (ours.items, ours.notes, ours.requests) == (theirs.items, theirs.notes, theirs.requests)
