"""Decides from a response's headers whether its body is downloaded."""

from typing import TYPE_CHECKING

from fastcrawl import _core
from fastcrawl._model import file_types
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.request import Kind, Request
from fastcrawl._settings import Settings, media_types

if TYPE_CHECKING:
    from fastcrawl._fetcher.extraction.items import Extraction


class WantedBodies:
    def __init__(self, settings: Settings, extraction: "Extraction | None") -> None:
        self._settings = settings
        self._extraction = extraction
        self._wants_pdfs = media_types.is_wanted(settings, file_types.PDF)

    def wants(self, request: Request, response: HttpResponse) -> bool:
        kind = request.kind
        if kind is Kind.SITEMAP or kind.is_site_file:
            return response.is_success
        if kind in (Kind.CHECK, Kind.PING, Kind.CONNECTIVITY_CHECK) or response.is_redirect:
            return False
        return self._is_surely_wanted(request, response) or self._may_be_pdf(request, response)

    def is_mistake(self, request: Request, response: HttpResponse) -> bool:
        """Whether a body was downloaded only because it might be a PDF, and is none."""
        return (
            self._wants_pdfs
            and bool(response.body)
            and request.kind.has_record
            and not self._is_surely_wanted(request, response)
            and not file_types.begins_as_pdf(response.body or b"")
        )

    def _is_surely_wanted(self, request: Request, response: HttpResponse) -> bool:
        media_type, _ = _core.content_type(response.headers)
        if media_type is None or request.kind in (Kind.ASSET, Kind.GATE_STEP, Kind.RESOURCE):
            return True
        disposition = response.header("content-disposition")
        is_wanted = media_types.is_file_wanted(self._settings, media_type, request.current_url, disposition)
        return is_wanted or self._is_for_user_code(request)

    def _may_be_pdf(self, request: Request, response: HttpResponse) -> bool:
        media_type, _ = _core.content_type(response.headers)
        disposition = response.header("content-disposition")
        return media_types.may_be_wanted_pdf(
            self._settings, media_type or "", request.current_url, disposition
        )

    def _is_for_user_code(self, request: Request) -> bool:
        """Whether the user has meant this URL for a function. Only a handler overrules --content-type."""
        if request.handler:
            return True
        settings, extraction = self._settings, self._extraction
        if (
            settings.content_type
            or not extraction
            or not extraction.has_function_for(request.current_url, None)
        ):
            return False
        return request.is_seed or request.kind is Kind.FOLLOWED or bool(settings.extract_on)
