"""The checks of what is in a page: its title, description, headings, text, images and structured data."""

from fastcrawl._audit.checks.findings import Severity
from fastcrawl._audit.checks.query import QueryCheck
from fastcrawl._audit.facts.schema import Relation

MAX_TITLE_LENGTH = 70
MAX_DESCRIPTION_LENGTH = 160
MIN_WORDS = 30


def _repeated(column: str) -> str:
    return f"""
        SELECT id, '"' || {column} || '"', {column} FROM listable WHERE ({column}, locale) IN (
            SELECT {column}, locale FROM listable WHERE {column} != '' GROUP BY 1, 2 HAVING count(*) > 1)"""


def _longer_than(column: str, limit: int) -> str:
    return f"SELECT id, length({column}) || ' characters', '' FROM listable WHERE length({column}) > {limit}"


class TitleMissing(QueryCheck):
    name = "title_missing"
    title = "Pages without a title"
    severity = Severity.WARNING
    advice = "Give the page a title that says what it is about."
    query = "SELECT id, '', '' FROM listable WHERE ifnull(title, '') = ''"


class TitleDuplicate(QueryCheck):
    name = "title_duplicate"
    title = "Repeated titles"
    severity = Severity.WARNING
    advice = "Give each page a title of its own, so that people can tell them apart in search results."
    query = _repeated("title")


class TitleTooLong(QueryCheck):
    name = "title_too_long"
    title = f"Titles over {MAX_TITLE_LENGTH} characters"
    severity = Severity.NOTICE
    advice = "Shorten the title, or begin with what matters, since search results cut it off."
    query = _longer_than("title", MAX_TITLE_LENGTH)


class DescriptionMissing(QueryCheck):
    name = "description_missing"
    title = "Pages without a description"
    severity = Severity.NOTICE
    advice = "Add a meta description, which search results may show below the title."
    query = "SELECT id, '', '' FROM listable WHERE is_html AND ifnull(description, '') = ''"


class DescriptionDuplicate(QueryCheck):
    name = "description_duplicate"
    title = "Repeated descriptions"
    severity = Severity.NOTICE
    advice = "Describe each page in its own words."
    query = _repeated("description")


class DescriptionTooLong(QueryCheck):
    name = "description_too_long"
    title = f"Descriptions over {MAX_DESCRIPTION_LENGTH} characters"
    severity = Severity.NOTICE
    advice = "Shorten the description, since search results cut it off."
    query = _longer_than("description", MAX_DESCRIPTION_LENGTH)


class H1Missing(QueryCheck):
    name = "h1_missing"
    title = "Pages without an h1"
    severity = Severity.WARNING
    advice = "Put the page's main heading in an h1."
    query = "SELECT id, '', '' FROM listable WHERE h1_count = 0"


class H1Multiple(QueryCheck):
    name = "h1_multiple"
    title = "Pages with several h1"
    severity = Severity.NOTICE
    advice = "Keep one h1 for the main heading, and use h2 for the sections."
    query = "SELECT id, h1_count || ' of them', '' FROM listable WHERE h1_count > 1"


class Soft404(QueryCheck):
    name = "soft_404"
    title = "Error pages with a status of success"
    severity = Severity.WARNING
    advice = "Answer with 404 or 410, and correct the links to the page."
    query = """
        SELECT id, 'it says "' || iif(says_not_found(h1), h1, title) || '"', ''
        FROM readable JOIN records USING (id) WHERE is_soft_404 AND NOT noindex"""


class ContentDuplicate(QueryCheck):
    name = "content_duplicate"
    title = "Copies of another page"
    severity = Severity.WARNING
    advice = "Redirect the copy to the original, or name that as its canonical."
    query = "SELECT id, 'a copy of ' || original, original FROM candidates WHERE url != original"


class ContentThin(QueryCheck):
    name = "content_thin"
    title = f"Pages with under {MIN_WORDS} words"
    severity = Severity.NOTICE
    advice = "Write more, merge the page with another, or mark it noindex."
    query = (
        f"SELECT id, words || iif(words = 1, ' word', ' words'), '' FROM listable WHERE words < {MIN_WORDS}"
    )


class ImageAltMissing(QueryCheck):
    name = "image_alt_missing"
    title = "Images without alternative text"
    severity = Severity.WARNING
    advice = 'Describe the image in its alt attribute, or give alt="" if it only decorates.'
    query = f"""
        SELECT DISTINCT page_id, ifnull(url, href), ifnull(url, href) FROM refs
        WHERE relation = '{Relation.NO_ALT}' AND page_id IN (SELECT id FROM readable)"""


class MixedContent(QueryCheck):
    name = "mixed_content"
    title = "HTTPS pages that load a file over HTTP"
    severity = Severity.WARNING
    advice = "Load the file over HTTPS, since browsers block or rewrite such requests."
    query = f"""
        SELECT page_id, url || ' (' || min(value) || ')', url FROM refs WHERE relation = '{Relation.INSECURE}'
        GROUP BY page_id, url"""


class StructuredDataBroken(QueryCheck):
    name = "structured_data_broken"
    title = "JSON-LD that does not parse"
    severity = Severity.WARNING
    advice = "Correct the JSON, or search engines ignore the whole block."
    query = (
        "SELECT id, json_ld_error, '' FROM listable JOIN records USING (id) WHERE json_ld_error IS NOT NULL"
    )


CHECKS = (
    TitleMissing, TitleDuplicate, TitleTooLong, DescriptionMissing, DescriptionDuplicate, DescriptionTooLong,
    H1Missing, H1Multiple, Soft404, ContentDuplicate, ContentThin, ImageAltMissing, MixedContent,
    StructuredDataBroken,
)  # fmt: skip
