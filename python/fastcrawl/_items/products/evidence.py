"""All that a page says about its product. The costly sources are read only when they are asked for."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from selectolax.lexbor import LexborHTMLParser

from fastcrawl._content import structured
from fastcrawl._items.currencies import Locale
from fastcrawl._items.products import embedded, identifiers, markup, schema, values
from fastcrawl._items.products.declared import Declared
from fastcrawl._items.products.identity import Identity
from fastcrawl._items.products.meta import MetaTags
from fastcrawl._items.products.record import Source
from fastcrawl._items.products.script_values import ScriptReader
from fastcrawl._items.products.shown.reading import Shown, read_shown
from fastcrawl._items.products.things import Thing

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

MIN_AGREEMENT = 0.3
MAX_OCCURRENCES = 200
MAX_TEXT_BEFORE = 80
_TEXT_BEFORE = re.compile(rb"""> [^<>"'={]*+ \Z""", re.VERBOSE)


def _json_ld_entities(tree: LexborHTMLParser) -> list[structured.Entity]:
    """Also reads what it can of a product that is not JSON, as when its description has bare quotes."""
    reader = ScriptReader()
    found = []
    for script in structured.scripts(tree):
        parsed = structured.entities([script])
        if not parsed and "Product" in script:
            parsed = [{"@graph": list(reader.literals(script, {}).values())}]
        found += parsed
    return found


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
        self._embedded: list[Declared] | None = None
        self._add(Source.JSON_LD, _json_ld_entities(tree))
        # Each further syntax costs a search of the page, and mostly repeats the one before it.
        if not any(each.offer.price and each.sku for each in self.structured):
            self._add(Source.MICRODATA, markup.marked_entities(tree, markup.MICRODATA))
        if not any(each.offer.price for each in self.structured):
            self._add(Source.RDFA, markup.marked_entities(tree, markup.RDFA))
            self._add(Source.MICROFORMAT, markup.microformat_entities(tree))
        self.in_meta_tags = self.meta.product()

    def _add(self, source: Source, entities: list[structured.Entity]) -> None:
        things = schema.subjects(entities)
        self.types.update(*(thing.types for thing in things if not self._is_teaser(thing)))
        candidates = list(schema.products(things, source))
        own = self.identity.own(candidates)
        self.structured += own
        self.other_products += sum(each.is_product_type for each in candidates)
        self.other_products -= sum(each.is_product_type for each in own)

    def _is_teaser(self, thing: Thing) -> bool:
        """Whether a thing is about another page, as are the latest posts in a shop's footer."""
        headline = thing.first(values.text, "headline", "name")
        return bool(headline) and self.identity.agreement(headline) < MIN_AGREEMENT

    @property
    def declared(self) -> list[Declared]:
        """What the page declares by any standard, the most reliable first."""
        return [*self.structured, self.in_meta_tags]

    @property
    def embedded(self) -> list[Declared]:
        """What the page's scripts hold, and its `data-*` attributes if the scripts have no price."""
        if self._embedded is None:
            self._embedded = embedded.in_scripts(self.tree, self.identity)
            if not any(each.offer.price for each in self._embedded):
                self._embedded += embedded.in_attributes(self.tree, self.identity)
        return self._embedded

    @property
    def embedded_if_read(self) -> list[Declared]:
        """For the fields that are not worth reading the scripts for."""
        return self._embedded or []

    def has_in_text(self, code: str) -> bool:
        """Whether a code follows a tag and a few words, and so is not only in attributes and scripts."""
        utf8, wanted = self.body.utf8, code.encode(errors="replace")
        found = -1
        for _ in range(MAX_OCCURRENCES):
            found = utf8.find(wanted, found + 1)
            if found < 0:
                break
            if _TEXT_BEFORE.search(utf8, max(found - MAX_TEXT_BEFORE, 0), found):
                return True
        return False

    @cached_property
    def marked_codes(self) -> identifiers.MarkedCodes:
        return identifiers.marked_codes(self.tree, self.identity)

    @cached_property
    def shown(self) -> Shown:
        return read_shown(self.body, [each.name for each in self.structured if each.name])

    @cached_property
    def locale(self) -> Locale:
        return Locale.of(self.body.url, self.tree.root.attrs.get("lang") if self.tree.root else None)
