//! What a tag's name and attributes say of its element.

use crate::tags::Name;

impl Name {
    pub fn is_heading(self) -> bool {
        matches!(self.bytes(), [b'h', b'1'..=b'6'])
    }

    #[rustfmt::skip]
    pub fn is_inline(self) -> bool {
        matches!(self.bytes(), b"a" | b"span" | b"b" | b"i" | b"em" | b"strong" | b"code" | b"tt" | b"font"
            | b"u" | b"s" | b"small" | b"big" | b"sub" | b"sup" | b"abbr" | b"cite" | b"kbd" | b"var"
            | b"samp" | b"mark" | b"time" | b"q" | b"wbr")
    }

    /// With the elements that need neither tag, and so say nothing.
    #[rustfmt::skip]
    pub fn is_void(self) -> bool {
        matches!(self.bytes(), b"br" | b"img" | b"hr" | b"meta" | b"link" | b"input" | b"area" | b"base"
            | b"col" | b"embed" | b"frame" | b"param" | b"source" | b"track" | b"wbr" | b"html" | b"head"
            | b"body")
    }

    pub fn is_raw_text(self) -> bool {
        matches!(self.bytes(), b"script" | b"style" | b"title" | b"textarea" | b"iframe")
    }

    /// Given the last byte before its `>`. An unquoted href may end in a slash.
    pub fn closes_itself(self, last: u8) -> bool {
        last == b'/' && self.bytes() != b"a"
    }

    pub fn is_list_or_block(self) -> bool {
        matches!(self.bytes(), b"div" | b"ul" | b"ol" | b"p" | b"table" | b"td" | b"center" | b"section")
    }

    /// Whether this start tag ends an open element.
    pub fn ends(self, open: Self) -> bool {
        match (open.bytes(), self.bytes()) {
            (b"p", b"svg" | b"button" | b"select" | b"script" | b"label" | b"math" | b"picture") => false,
            (b"p", _) => !self.is_inline(),
            (b"td" | b"th", b"td" | b"th" | b"tr") | (b"dd" | b"dt", b"dd" | b"dt") => true,
            (b"li" | b"tr" | b"option" | b"a", _) => self == open,
            _ => false,
        }
    }

    pub fn is_ended_by(self, end: Self) -> bool {
        self == end || (self.is_heading() && end.is_heading())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    Link,
    /// Is not shown, or holds no text to read.
    Hidden,
    /// Says that it is navigation or a footer.
    Chrome,
    /// Is named as if it were.
    Suspect,
    Main,
    Article,
}

#[rustfmt::skip]
fn is_chrome_word(word: &[u8]) -> bool {
    matches!(Name::of(word).bytes(), b"nav" | b"navbar" | b"navigation" | b"navheader" | b"navfooter"
        | b"menu" | b"sidebar" | b"header" | b"masthead" | b"footer" | b"breadcrumb" | b"breadcrumbs"
        | b"banner" | b"cookie" | b"consent" | b"related" | b"share" | b"social" | b"ad" | b"ads"
        | b"pagination" | b"pager" | b"comments" | b"newsletter" | b"copyright")
}

impl Role {
    /// Reads all of the attributes.
    pub fn of<'a>(name: Name, attributes: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Self {
        let mut role = match name.bytes() {
            b"template" | b"svg" | b"select" | b"button" | b"dialog" => Self::Hidden,
            _ if name.is_raw_text() => Self::Hidden,
            b"nav" | b"footer" => Self::Chrome,
            b"header" | b"aside" | b"form" | b"noscript" => Self::Suspect,
            b"main" => Self::Main,
            b"article" => Self::Article,
            _ => Self::Plain,
        };
        let may_be_suspect = !name.is_inline() && !name.is_heading();
        for (attribute, value) in attributes {
            role = match (Name::of(attribute).bytes(), value) {
                _ if role == Self::Hidden => role,
                (b"hidden", _) if value != b"until-found" => Self::Hidden,
                (b"aria-hidden", b"true") | (b"class", b"headerlink") => Self::Hidden,
                (b"style", _)
                    if value.starts_with(b"display:none") || value.starts_with(b"display: none") =>
                {
                    Self::Hidden
                }
                (b"href", _) if name.bytes() == b"a" => Self::Link,
                (b"role", b"main") => Self::Main,
                (b"role", b"navigation" | b"banner" | b"contentinfo" | b"search" | b"dialog") => Self::Chrome,
                (b"role", b"complementary") => Self::Suspect,
                (b"class" | b"id", _) if role == Self::Plain && may_be_suspect => {
                    // A section's id is made from its heading, which may be about menus or cookies.
                    let is_named = name.bytes() != b"section" || !attribute.eq_ignore_ascii_case(b"id");
                    let mut words = value.split(|b| !b.is_ascii_alphabetic());
                    if is_named && words.any(is_chrome_word) { Self::Suspect } else { role }
                }
                _ => role,
            };
        }
        role
    }
}
