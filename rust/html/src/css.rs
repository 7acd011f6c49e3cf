//! Finds the URLs that a stylesheet or a `style` attribute refers to.

use std::ops::Range;

use cssparser::{Parser, Token};

/// A bracket or function that is open at the current token.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Block {
    Curly,
    Square,
    Parentheses,
    ImageSet,
}

/// Returns the unescaped values of `url()`, `@import` and `image-set()`, in order. Empty ones are left out.
pub fn urls(css: &str) -> Vec<String> {
    urls_with_places(css).into_iter().map(|(url, _)| url).collect()
}

/// Returns what `urls` does, each with the bytes of its token, which is a string or a whole unquoted `url()`.
pub fn urls_with_places(css: &str) -> Vec<(String, Range<usize>)> {
    let mut urls = Vec::new();
    let mut open_blocks = Vec::new();
    // The URL in a `@namespace` rule is a name, and nothing is fetched from it.
    let mut in_namespace = false;
    let mut expects_url = false;
    for (token, place) in tokens(css) {
        let string_is_url = std::mem::take(&mut expects_url) || open_blocks.last() == Some(&Block::ImageSet);
        match (token, open_blocks.last()) {
            (Token::UnquotedUrl(url), _) if !in_namespace => urls.push((url.to_string(), place)),
            (Token::QuotedString(url), _) if string_is_url && !in_namespace => {
                urls.push((url.to_string(), place))
            }
            (Token::AtKeyword(name), _) => {
                in_namespace = name.eq_ignore_ascii_case("namespace");
                expects_url = name.eq_ignore_ascii_case("import");
            }
            (Token::Semicolon, _) => in_namespace = false,
            (Token::Function(name), _) if is_image_set(&name) => open_blocks.push(Block::ImageSet),
            (Token::Function(name), _) => {
                expects_url = name.eq_ignore_ascii_case("url");
                open_blocks.push(Block::Parentheses);
            }
            (Token::ParenthesisBlock, _) => open_blocks.push(Block::Parentheses),
            (Token::SquareBracketBlock, _) => open_blocks.push(Block::Square),
            (Token::CurlyBracketBlock, _) => {
                in_namespace = false;
                open_blocks.push(Block::Curly);
            }
            (Token::CloseParenthesis, Some(Block::Parentheses | Block::ImageSet))
            | (Token::CloseSquareBracket, Some(Block::Square))
            | (Token::CloseCurlyBracket, Some(Block::Curly)) => {
                open_blocks.pop();
            }
            _ => {}
        }
    }
    urls.retain(|(url, _)| !url.is_empty());
    urls
}

fn is_image_set(function: &str) -> bool {
    function.eq_ignore_ascii_case("image-set") || function.eq_ignore_ascii_case("-webkit-image-set")
}

/// Yields every token at every depth, except white space and comments.
///
/// A `Parser` either skips a block or enters it by recursion. Starting a new one for each token does
/// neither, so any nesting is read in linear time and constant stack.
fn tokens(css: &str) -> impl Iterator<Item = (Token<'_>, Range<usize>)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let mut parser = Parser::new(&css[end..]);
        parser.skip_whitespace();
        let start = end + parser.position().byte_index();
        let token = parser.next().ok()?.clone();
        end += parser.position().byte_index();
        Some((token, start..end))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_urls(cases: &[(&str, &[&str])]) {
        for (css, expected) in cases {
            assert_eq!(urls(css), *expected, "{css}");
        }
    }

    #[test]
    fn urls_come_in_order() {
        assert_urls(&[
            (
                "@import 'a'; @IMPORT/**/\"b\" print; @import url(c); p { b: URL( \"d\" ) }",
                &["a", "b", "c", "d"],
            ),
            ("background: url( a ), url('b')", &["a", "b"]),
            ("@media print { @font-face { src: url(a) format('woff2'), local('no') } }", &["a"]),
            ("b: image-set('a' 1x, url(b) 2x, 'c' type('image/avif')); content: 'no'", &["a", "b", "c"]),
            ("b: -webkit-image-set(\"a\" 96dpi, \"b\" 192dpi)", &["a", "b"]),
        ]);
    }

    #[test]
    fn escapes_are_decoded() {
        assert_urls(&[
            (r"b: url(a\(1\).png)", &["a(1).png"]),
            (r"b: \75rl('\e9 t\0000e9')", &["été"]),
            (r"b: url(\d800 \110000)", &["\u{fffd}\u{fffd}"]),
            ("b: url('a\\\nb')", &["ab"]),
        ]);
    }

    #[test]
    fn other_text_is_ignored() {
        assert_urls(&[
            ("/* url(no) */ p { content: 'url(no)' } /* url(no)", &[]),
            ("@namespace url(no); @namespace svg url('no'); @namespace x 'no'; p { b: url(a) }", &["a"]),
            ("@charset 'no'; a[href='no'] { b: myurl(no), url(), url('') }", &[]),
            ("b: url(n o); c: 'unclosed\n; d: url(a)", &["a"]),
        ]);
    }

    #[test]
    fn deep_and_unclosed_blocks_are_read_to_the_end() {
        for bracket in ["{", "(", "[", "image-set(", "a{b:c(", ")", "}"] {
            assert_eq!(urls(&(bracket.repeat(200_000) + " url(a")), ["a"], "{bracket}");
        }
    }
}
