//! Rewrites the markup that an HTML parser without scripts reads differently from a browser.
//!
//! - In a `<noscript>`, an element that is left open would swallow the rest of the page. It is removed.
//! - A `<template shadowrootmode>` is shown in place. It becomes a `<div>`.
//! - In XHTML, `<script/>` is an empty element and not a start tag. It gets an end tag.

use std::ops::Range;

use memchr::memchr;

use crate::tags::{Name, Scanner, Tag, Tokens};

const VOID_ELEMENTS: &str = "area base br col embed frame hr img input link meta param source track wbr";

/// Checks a page's `<noscript>` elements in order, and reads no part of the page twice.
#[derive(Default)]
pub(crate) struct Noscripts {
    /// The number of bytes that follow the last element that was checked.
    unchecked: Option<usize>,
}

impl Noscripts {
    /// Returns the range that would hide the end tag, in the `rest` that follows a `<noscript>` tag.
    pub fn unclosed_part(&mut self, rest: &[u8]) -> Option<Range<usize>> {
        if self.unchecked.is_some_and(|unchecked| rest.len() > unchecked) {
            return None;
        }
        let end = Scanner(rest).raw_text(Name::of(b"noscript")).len();
        self.unchecked = Some(rest.len() - end);
        let element = &rest[..=end + memchr(b'>', &rest[end..])?];
        let mut tokens = Tokens::of(element);
        let mut open = 0usize;
        let mut closed_up_to = 0;
        while let Some(tag) = tokens.next_tag() {
            let position = tokens.position();
            match tag.name.bytes() {
                b"noscript" if position > end && tag.is_end && open == 0 => return None,
                _ if position > end => break,
                b"svg" | b"math" if tag.closes_itself() => {}
                b"svg" | b"math" | b"select" | b"template" | b"plaintext" => {
                    open = if tag.is_end { open.saturating_sub(1) } else { open + 1 };
                }
                _ if tag.starts_raw_text() => {
                    tokens.scanner.raw_text(tag.name);
                    continue;
                }
                _ => {}
            }
            if open == 0 {
                closed_up_to = position;
            }
        }
        Some(closed_up_to..end)
    }
}

/// A copy of a page that is made only once something in it is replaced.
struct Rewriter<'a> {
    html: &'a [u8],
    rewritten: Option<Vec<u8>>,
    copied_up_to: usize,
}

impl Rewriter<'_> {
    /// Replaces a range of the page. The ranges must come in order.
    fn replace(&mut self, range: Range<usize>, parts: &[&[u8]]) {
        let rewritten = self.rewritten.get_or_insert_default();
        rewritten.extend_from_slice(&self.html[self.copied_up_to..range.start]);
        parts.iter().for_each(|part| rewritten.extend_from_slice(part));
        self.copied_up_to = range.end;
    }

    fn rename_to_div(&mut self, tag: &Tag) {
        let start = tag.span.end - 1 - tag.source.len();
        self.replace(start..start + tag.raw_name().len(), &[b"div"]);
    }

    fn finish(self) -> Option<Vec<u8>> {
        let mut rewritten = self.rewritten?;
        rewritten.extend_from_slice(&self.html[self.copied_up_to..]);
        Some(rewritten)
    }
}

/// Rewrites a page in UTF-8. Returns None if it needs no change.
pub fn repair(html: &[u8], is_xhtml: bool) -> Option<Vec<u8>> {
    let mut rewriter = Rewriter { html, rewritten: None, copied_up_to: 0 };
    let mut tokens = Tokens::of(html);
    let mut noscripts = Noscripts::default();
    // For each template that is open, whether it has become a `<div>`.
    let mut templates = Vec::new();
    let mut foreign_depth = 0usize;
    while let Some(tag) = tokens.next_tag() {
        let position = tokens.position();
        match tag.name.bytes() {
            _ if tag.closes_itself() && !tag.is_end && is_xhtml && !tag.name.is_in(VOID_ELEMENTS) => {
                rewriter.replace(position - 2..position, &[b"></", tag.raw_name(), b">"]);
            }
            // SVG and MathML close an element with a slash in HTML too.
            b"svg" | b"math" if tag.is_end => foreign_depth = foreign_depth.saturating_sub(1),
            b"svg" | b"math" if !tag.closes_itself() => foreign_depth += 1,
            _ if tag.closes_itself() && foreign_depth > 0 => {}
            b"template" => {
                let is_renamed = if tag.is_end {
                    templates.pop() == Some(true)
                } else {
                    templates.push(tag.starts_shadow_tree());
                    tag.starts_shadow_tree()
                };
                if is_renamed {
                    rewriter.rename_to_div(&tag);
                }
            }
            b"noscript" if !tag.is_end && !is_xhtml => {
                if let Some(unclosed) = noscripts.unclosed_part(tokens.scanner.0) {
                    rewriter.replace(position + unclosed.start..position + unclosed.end, &[]);
                    tokens.scanner.0 = &html[position + unclosed.end..];
                }
            }
            _ if tag.starts_raw_text() => {
                tokens.scanner.raw_text(tag.name);
            }
            _ => {}
        }
    }
    rewriter.finish()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn repaired(html: &str, is_xhtml: bool) -> Option<String> {
        repair(html.as_bytes(), is_xhtml).map(|bytes| String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn only_what_is_left_open_in_a_noscript_is_removed() {
        for open in
            ["<iframe src=t />", "<!-- x", "<a href='", "<select><option>", "<template><p>", "<style>"]
        {
            let html = format!("<noscript><a href=a>a</a>{open}</noscript><p>");
            assert_eq!(repaired(&html, false).as_deref(), Some("<noscript><a href=a>a</a></noscript><p>"));
        }
        assert_eq!(repaired("<noscript><iframe src=t></iframe><svg/></noscript>", false), None);
        assert_eq!(repaired("<noscript><iframe src=t>", false), None);
    }

    #[test]
    fn a_shadow_tree_becomes_a_div() {
        let html = "<template shadowrootmode=open><template>a</template></TEMPLATE>";
        let expected = "<div shadowrootmode=open><template>a</template></div>";
        assert_eq!(repaired(html, false).as_deref(), Some(expected));
    }

    #[test]
    fn an_empty_element_is_closed_only_in_xhtml() {
        let html = "<script src='a'/><br/><a href='b/' />";
        assert_eq!(repaired(html, true).as_deref(), Some("<script src='a'></script><br/><a href='b/' ></a>"));
        assert_eq!(repaired(html, false), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_markup_makes_it_panic_or_lose_the_start(
            html in "(</?(noscript|template|iframe|svg|a)( shadowrootmode=open)?/?>?|<!--|-->|')*",
            is_xhtml: bool,
        ) {
            let page = format!("<p>{html}");
            prop_assert!(repaired(&page, is_xhtml).is_none_or(|text| text.starts_with("<p>")));
        }
    }
}
