import math
import shlex

import pytest
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.settings import Settings as ScrapySettings
from scrapy.settings import iter_default_settings

from fastcrawl._settings import Settings
from fastcrawl._spiders.setting_table import REFUSALS, USES
from fastcrawl._spiders.settings import Equivalents, refuse_unsupported
from fastcrawl.errors import UsageError


def scrapy_settings(own, typed=None):
    settings = ScrapySettings()
    settings.setdict(typed or {}, priority="cmdline")
    settings.setdict(own, priority="spider")
    return settings


def test_every_setting_of_scrapy_is_classified():
    assert USES.keys() - {"CONCURRENT_REQUESTS_PER_IP"} == dict(iter_default_settings()).keys()


def another_value(name):
    default = ScrapySettings()[name]
    if name.endswith("_ENABLED") and name.startswith(("TELNET", "REMOTE")):
        return True
    if isinstance(default, bool):
        return not default
    if isinstance(default, int | float):
        return default + 1
    return {"shop.example": {"delay": 1}} if name == "DOWNLOAD_SLOTS" else "shop.Other"


@pytest.mark.parametrize(
    "own",
    [
        *({name: another_value(name)} for name in REFUSALS),
        {"DOWNLOAD_HANDLERS": {"http": None}},
        {"SCHEDULER_DISK_QUEUE": "shop.Queue"},
        {"DOWNLOAD_HANDLERS": {"https": "scrapy_playwright.handler.Handler", "shop": "shop.Handler"}},
    ],
    ids=lambda own: next(iter(own)),
)
def test_a_refusal_names_the_setting_and_its_advice_lifts_it(own):
    with pytest.raises(UsageError, match=next(iter(own))) as refusal:
        refuse_unsupported(scrapy_settings(own))
    advice = shlex.split(str(refusal.value).partition("To run without, add ")[2])
    refuse_unsupported(scrapy_settings(own, dict(pair.split("=", 1) for pair in advice[1::2])))


@pytest.mark.parametrize(
    ("own", "typed", "given", "expected"),
    [
        ({}, {}, {}, {"requests_per_second": 2, "per_domain": 2, "ignore_robots": False, "insecure": False}),
        ({"DOWNLOAD_DELAY": 4}, {}, {}, {"requests_per_second": 0.25, "burst": 1}),
        ({"DOWNLOAD_DELAY": 0.01}, {}, {}, {"requests_per_second": 2, "burst": 1}),
        ({"CONCURRENT_REQUESTS_PER_DOMAIN": 64}, {}, {}, {"per_domain": 2}),
        ({"CONCURRENT_REQUESTS_PER_DOMAIN": 1}, {}, {}, {"per_domain": 1}),
        ({"AUTOTHROTTLE_ENABLED": True}, {}, {}, {"per_domain": 1, "autothrottle": True}),
        ({"AUTOTHROTTLE_ENABLED": False}, {}, {}, {"autothrottle": True}),
        ({}, {"AUTOTHROTTLE_ENABLED": "0"}, {}, {"autothrottle": False}),
        ({"DOWNLOAD_DELAY": 4}, {"DOWNLOAD_DELAY": "0"}, {}, {"requests_per_second": math.inf}),
        ({}, {"CONCURRENT_REQUESTS_PER_DOMAIN": "8"}, {}, {"per_domain": 8}),
        ({"DOWNLOAD_DELAY": 4}, {}, {"rate": 50.0}, {"requests_per_second": 50, "burst": 5}),
        ({"ROBOTSTXT_OBEY": False}, {}, {}, {"ignore_robots": True}),
        ({"ROBOTSTXT_OBEY": False}, {}, {"ignore_robots": False}, {"ignore_robots": False}),
        ({"DOWNLOADER_MIDDLEWARES": {RobotsTxtMiddleware: None}}, {}, {}, {"ignore_robots": True}),
        ({"USER_AGENT": "a", "ROBOTSTXT_USER_AGENT": "b"}, {}, {}, {"user_agent": "b"}),
        ({"JOBDIR": "saved", "SHOP_COLOUR": "red"}, {}, {}, {"job": "saved"}),
    ],
)
def test_a_spider_may_only_slow_a_crawl_and_the_command_line_decides_freely(own, typed, given, expected):
    ours = Settings(**Equivalents(scrapy_settings(own, typed), typed, given).options)
    assert {name: getattr(ours, name) for name in expected} == expected


@pytest.mark.parametrize("delay", ["soon", -1, "nan"])
def test_a_delay_must_be_a_number(delay):
    with pytest.raises(UsageError, match="DOWNLOAD_DELAY must be a number"):
        Equivalents(scrapy_settings({"DOWNLOAD_DELAY": delay}), {}, {})
