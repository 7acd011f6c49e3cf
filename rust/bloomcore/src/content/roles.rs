//! What a tag's name and attributes say of its element.

use crate::tags::Name;

use super::kinds::Kind;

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
