"""All that a page says about its product. The costly sources are read only when they are asked for."""

from functools import cached_property
from typing import TYPE_CHECKING

from selectolax.lexbor import LexborHTMLParser

from fastcrawl._content import structured
from fastcrawl._items.currencies import Locale
from fastcrawl._items.products import embedded, markup, schema
from fastcrawl._items.products.declared import Declared
from fastcrawl._items.products.identity import Identity
from fastcrawl._items.products.meta import MetaTags
from fastcrawl._items.products.record import Source
from fastcrawl._items.products.shown.reading import Shown, read_shown

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body


class Evidence:
    """The sources of one HTML page, each reduced to what concerns the page's own product."""

    def __init__(self, body: "Body", tree: LexborHTMLParser) -> None:
        self.body = body
        self.tree = tree
        self.meta = MetaTags(tree)
        self.identity = Identity(body, tree, self.meta)
        self.types: set[str] = set()
        """The types of the things that the page says it is about, such as `newsarticle`."""
        self.structured: list[Declared] = []
        """The page's product in JSON-LD, microdata, RDFa and microformats, in that order."""
        self.other_products = 0
        """How many other products those declare at their top level."""
        for source, entities in (
            (Source.JSON_LD, structured.entities(structured.scripts(tree))),
            (Source.MICRODATA, markup.marked_entities(tree, markup.MICRODATA)),
            (Source.RDFA, markup.marked_entities(tree, markup.RDFA)),
            (Source.MICROFORMAT, markup.microformat_entities(tree)),
        ):
            things = schema.subjects(entities)
            self.types.update(*(thing.types for thing in things))
            candidates = list(schema.products(things, source))
            own = self.identity.own(candidates)
            self.structured += own
            self.other_products += len(candidates) - len(own)
        self.in_meta_tags = self.meta.product()

    @property
    def declared(self) -> list[Declared]:
        """What the page declares by any standard, the most reliable first."""
        return [*self.structured, self.in_meta_tags]

    @cached_property
    def embedded(self) -> list[Declared]:
        """What the page's scripts and `data-*` attributes hold."""
        return embedded.in_scripts(self.tree, self.identity) + embedded.in_attributes(
            self.tree, self.identity
        )

    @cached_property
    def shown(self) -> Shown:
        return read_shown(self.body, [each.name for each in self.structured if each.name])

    @cached_property
    def locale(self) -> Locale:
        return Locale.of(self.body.url, self.tree.root.attrs.get("lang") if self.tree.root else None)
