//! Classifies an element by its tag name (`Kind`) and by its attributes (`Role`).

use std::sync::LazyLock;

use crate::tags::{Name, Vocabulary};

const INLINE: &str =
    "a span b i em strong code tt font u s small big sub sup abbr cite kbd var samp mark time q wbr";
/// With the elements that need neither tag, and so say nothing.
const VOID: &str =
    "br img hr meta link input area base col embed frame param source track wbr html head body";
const RAW_TEXT: &str = "script style title textarea iframe";
const HEADINGS: &str = "h1 h2 h3 h4 h5 h6";
const LISTS_AND_BLOCKS: &str = "div ul ol p table td center section";
/// Every other element that is not inline ends a paragraph.
const WITHIN_PARAGRAPHS: &str = "svg button select script label math picture";
const PARAGRAPH: u8 = 1 << 7;
/// Elements that need no end tag, and the start tags that end them.
const ENDINGS: [(&str, &str); 6] =
    [("td th", "td th tr"), ("dd dt", "dd dt"), ("li", "li"), ("tr", "tr"), ("option", "option"), ("a", "a")];
const ROLES: [(&str, Role); 6] = [
    ("template svg select button dialog", Role::Hidden),
    (RAW_TEXT, Role::Hidden),
    ("nav footer", Role::Chrome),
    ("header aside form noscript", Role::Suspect),
    ("main", Role::Main),
    ("article", Role::Article),
];

pub static KINDS: LazyLock<Vocabulary<Kind>> = LazyLock::new(|| {
    let lists = [INLINE, VOID, RAW_TEXT, HEADINGS, LISTS_AND_BLOCKS, WITHIN_PARAGRAPHS];
    Vocabulary::of(
        lists.into_iter().chain(ENDINGS.map(|each| each.0)).chain(ROLES.map(|each| each.0)),
        Kind::of,
    )
});

#[derive(Clone, Copy)]
#[repr(align(8))]
pub struct Kind {
    pub is_inline: bool,
    pub is_void: bool,
    pub is_raw_text: bool,
    pub is_heading: bool,
    pub is_list_or_block: bool,
    pub role: Role,
    /// A bit for each of `ENDINGS`, and `PARAGRAPH`.
    group: u8,
    ended_groups: u8,
}

impl Kind {
    pub fn of(name: Name) -> Self {
        let bits =
            |lists: [&str; 6]| lists.iter().rfold(0, |bits, list| bits << 1 | u8::from(name.is_in(list)));
        let ends_paragraph = !name.is_in(INLINE) && !name.is_in(WITHIN_PARAGRAPHS);
        Self {
            is_inline: name.is_in(INLINE),
            is_void: name.is_in(VOID),
            is_raw_text: name.is_in(RAW_TEXT),
            is_heading: name.is_in(HEADINGS),
            is_list_or_block: name.is_in(LISTS_AND_BLOCKS),
            role: ROLES.iter().find(|each| name.is_in(each.0)).map_or(Role::Plain, |each| each.1),
            group: bits(ENDINGS.map(|each| each.0)) | (PARAGRAPH * u8::from(name.is_in("p"))),
            ended_groups: bits(ENDINGS.map(|each| each.1)) | (PARAGRAPH * u8::from(ends_paragraph)),
        }
    }

    /// Whether this start tag ends an open element.
    pub fn ends(self, open: Self) -> bool {
        self.ended_groups & open.group != 0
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
    #[inline(always)]
    pub fn of<'a>(name: Name, kind: Kind, attributes: impl Iterator<Item = (Name, &'a [u8])>) -> Self {
        let (mut role, may_be_suspect) = (kind.role, !kind.is_inline && !kind.is_heading);
        for (attribute, value) in attributes {
            role = match (attribute.bytes(), value) {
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
                    let is_named = name.bytes() != b"section" || attribute.bytes() != b"id";
                    let mut words = value.split(|b| !b.is_ascii_alphabetic());
                    if is_named && words.any(is_chrome_word) { Self::Suspect } else { role }
                }
                _ => role,
            };
        }
        role
    }
}
