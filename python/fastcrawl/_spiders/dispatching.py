"""Makes Scrapy's calls of its components cheaper. The same functions get the same arguments, in one order."""

import functools
import inspect
import itertools
from collections.abc import AsyncIterator, Callable
from types import CodeType, MethodType
from typing import Any

from pydispatch import dispatcher, robustapply  # type: ignore[import-untyped]
from scrapy.core.spidermw import SpiderMiddlewareManager
from scrapy.crawler import Crawler
from scrapy.http import Request, Response
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware
from scrapy.spidermiddlewares.depth import DepthMiddleware
from scrapy.statscollectors import StatsCollector
from scrapy.utils import signal as signal_functions


def shorten_calls(crawler: Crawler) -> None:
    """Changes Scrapy for the whole process. The crawler must have its engine."""
    _skip_unheard_signals(crawler)
    vars(signal_functions)["robustApply"] = _call_receiver
    # At each access, this method makes sure that a deprecated argument would be warned of.
    if "__getattribute__" in vars(StatsCollector):
        del StatsCollector.__getattribute__
    _join_middlewares(crawler.engine.scraper.spidermw)


def _skip_unheard_signals(crawler: Crawler) -> None:
    """Makes a signal that has no receiver cost next to nothing. Several are sent for each request."""
    manager, send = crawler.signals, crawler.signals.send_catch_log
    connections: dict[int, dict[object, object]] = dispatcher.connections
    own, anyone = id(manager.sender), id(dispatcher.Any)

    def send_if_heard(signal: object, **arguments: Any) -> list[tuple[Any, Any]]:
        heard = connections.get(own, ())
        if signal in heard or dispatcher.Any in heard or "sender" in arguments:
            return send(signal, **arguments)
        heard = connections.get(anyone, ())
        return send(signal, **arguments) if signal in heard or dispatcher.Any in heard else []

    manager.send_catch_log = send_if_heard  # type: ignore[method-assign]


def _call_receiver(receiver: Any, *args: object, **named: object) -> object:
    """Calls a signal's receiver with those of the arguments that it takes."""
    if args or type(receiver) is not MethodType or (code := getattr(receiver, "__code__", None)) is None:
        return robustapply.robustApply(receiver, *args, **named)
    if (names := _parameters(code)) is None:
        return receiver(**named)
    return receiver(**{name: named[name] for name in names if name in named})


@functools.cache
def _parameters(method: CodeType) -> tuple[str, ...] | None:
    """The names of a method's parameters, or None if it takes any."""
    return None if method.co_flags & inspect.CO_VARKEYWORDS else method.co_varnames[1 : method.co_argcount]


def _join_middlewares(manager: SpiderMiddlewareManager) -> None:
    """Runs neighbours among Scrapy's own spider middlewares in one loop, and not in three generators each."""
    methods = manager.methods["process_spider_output"]
    owners = [getattr(method, "__self__", None) for method in methods]
    handlers = manager.methods["process_spider_exception"]

    def is_plain(place: int) -> bool:
        owner = owners[place]
        is_scrapys = type(owner).__module__.startswith("scrapy.spidermiddlewares.")
        return is_scrapys and isinstance(owner, BaseSpiderMiddleware) and handlers[place] is None

    for may_join, group in itertools.groupby(range(len(methods)), is_plain):
        if may_join:
            places = list(group)
            for place in places:
                methods[place] = None
            methods[places[-1]] = _joined([owners[place] for place in places])


def _joined(middlewares: list[Any]) -> Callable[..., AsyncIterator[Any]]:
    for_requests = [each.get_processed_request for each in middlewares]
    depths = [each for each in middlewares if isinstance(each, DepthMiddleware)]

    async def process(response: Response | None, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        if response is not None:
            for middleware in depths:
                middleware._init_depth(response)
        async for output in result:
            # None of these middlewares does anything to an item.
            if isinstance(output, Request):
                for step in for_requests:
                    if (output := step(output, response)) is None:
                        break
            if output is not None:
                yield output

    return process
