"""Calls the scripts in `js/` within a frame.

page.js shares the page's globals, since it must see its timers. The others run in an isolated world, which
has the same DOM and globals of its own.
"""

import functools
import json
from pathlib import Path
from typing import Any

from playwright.async_api import CDPSession, Error

PAGE_SCRIPT = Path(__file__).with_name("js") / "page.js"
_FOR_READING = ("visibility", "styles", "snapshot", "reading")
_FOR_SCROLLING = ("merging", "scrolling")
WORLD = "fastcrawl"


class Scripts:
    """Runs our scripts in one document. A frame that loads another needs a new one."""

    def __init__(self, session: CDPSession, frame: str, *, may_scroll: bool = False) -> None:
        self._session = session
        self._frame = frame
        self._source = _source_of(_FOR_READING + _FOR_SCROLLING if may_scroll else _FOR_READING)
        self._world: int | None = None

    async def call_in_page(self, function: str) -> Any:
        """Calls a function of page.js."""
        return await self._run("Runtime.evaluate", {"expression": f"__fastcrawl.{function}()"})

    async def call(self, function: str, *arguments: object) -> Any:
        """Calls one of the `tools` of reading.js or scrolling.js."""
        expression = f"globalThis.fastcrawlTools.{function}(...{json.dumps(arguments)})"
        return await self._run(
            "Runtime.evaluate", {"expression": expression, "contextId": await self._enter()}
        )

    async def set_frame(self, frame: str, content: object) -> None:
        """Tells this document what one of its frames shows."""
        owner = await self._session.send("DOM.getFrameOwner", {"frameId": frame})
        place = {"backendNodeId": owner["backendNodeId"], "executionContextId": await self._enter()}
        element = (await self._session.send("DOM.resolveNode", place))["object"]
        options = {
            "objectId": element["objectId"],
            "functionDeclaration": "function (content) { fastcrawlTools.setFrame(this, content) }",
            "arguments": [{"value": content}],
        }
        await self._run("Runtime.callFunctionOn", options)

    async def _enter(self) -> int:
        if self._world is None:
            options = {"frameId": self._frame, "worldName": WORLD}
            world: int = (await self._session.send("Page.createIsolatedWorld", options))["executionContextId"]
            await self._run("Runtime.evaluate", {"expression": self._source, "contextId": world})
            self._world = world
        return self._world

    async def _run(self, command: str, options: dict[str, Any]) -> Any:
        answer = await self._session.send(command, options | {"awaitPromise": True, "returnByValue": True})
        if details := answer.get("exceptionDetails"):
            raise Error(details.get("exception", {}).get("description", details["text"]))
        return answer["result"].get("value")


@functools.cache
def _source_of(names: tuple[str, ...]) -> str:
    """The files share one scope."""
    files = "\n".join(PAGE_SCRIPT.with_name(f"{name}.js").read_text(encoding="utf-8") for name in names)
    return f"(() => {{\n{files}\nglobalThis.fastcrawlTools = tools;\n}})()"
