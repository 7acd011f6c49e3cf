//! Classifies an element by its tag name (`Kind`) and by its attributes (`Role`).

use std::sync::LazyLock;

use wide::u8x16;

use crate::tags::{Attribute, Name, NameTable, Scanner, Tag};

const INLINE: &str =
    "a span b i em strong code tt font u s small big sub sup abbr cite kbd var samp mark time q wbr";
/// The void elements, and those whose tags are optional and so say nothing about the structure.
const VOID: &str =
    "br img hr meta link input area base col embed frame param source track wbr html head body";
const RAW_TEXT: &str = "script style title textarea iframe";
const HEADINGS: &str = "h1 h2 h3 h4 h5 h6";
const LISTS_AND_BLOCKS: &str = "div ul ol p table td center section";
/// These may stand inside a paragraph. Every other element that is not inline closes it.
const WITHIN_PARAGRAPHS: &str = "svg button select script label math picture";
const PARAGRAPH: u8 = 1 << 7;
/// Each pair lists elements whose end tag is optional, and the start tags that close them.
const IMPLIED_ENDS: [(&str, &str); 6] =
    [("td th", "td th tr"), ("dd dt", "dd dt"), ("li", "li"), ("tr", "tr"), ("option", "option"), ("a", "a")];
const ROLES: [(&str, Role); 6] = [
    ("template svg select button dialog", Role::Hidden),
    (RAW_TEXT, Role::Hidden),
    ("nav footer", Role::Boilerplate),
    ("header aside form noscript", Role::LikelyBoilerplate),
    ("main", Role::Main),
    ("article", Role::Article),
];

/// Yields the lists of all the names that have a `Kind` of their own.
pub fn known_names() -> impl Iterator<Item = &'static str> {
    let lists = [INLINE, VOID, RAW_TEXT, HEADINGS, LISTS_AND_BLOCKS, WITHIN_PARAGRAPHS];
    lists.into_iter().chain(IMPLIED_ENDS.map(|each| each.0)).chain(ROLES.map(|each| each.0))
}

/// What a tag's name alone says about its element.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub struct Kind {
    pub is_inline: bool,
    pub is_void: bool,
    pub is_raw_text: bool,
    pub is_heading: bool,
    pub is_list_or_block: bool,
    pub role: Role,
    /// The element's own groups, as one bit for each entry of `IMPLIED_ENDS` and the `PARAGRAPH` bit.
    group: u8,
    /// The groups that the element's start tag closes, in the same bits.
    ended_groups: u8,
}

impl Kind {
    pub fn of(name: Name) -> Self {
        let bits =
            |lists: [&str; 6]| lists.iter().rfold(0, |bits, list| bits << 1 | u8::from(name.is_in(list)));
        let paragraph_bit = |is_set: bool| if is_set { PARAGRAPH } else { 0 };
        let ends_paragraph = !name.is_in(INLINE) && !name.is_in(WITHIN_PARAGRAPHS);
        Self {
            is_inline: name.is_in(INLINE),
            is_void: name.is_in(VOID),
            is_raw_text: name.is_in(RAW_TEXT),
            is_heading: name.is_in(HEADINGS),
            is_list_or_block: name.is_in(LISTS_AND_BLOCKS),
            role: ROLES.iter().find(|each| name.is_in(each.0)).map_or(Role::Plain, |each| each.1),
            group: bits(IMPLIED_ENDS.map(|each| each.0)) | paragraph_bit(name.is_in("p")),
            ended_groups: bits(IMPLIED_ENDS.map(|each| each.1)) | paragraph_bit(ends_paragraph),
        }
    }

    /// Whether this start tag ends an open element.
    #[inline(always)]
    pub fn ends(self, open: Self) -> bool {
        self.ended_groups & open.group != 0
    }
}

/// What an element is for, as far as finding the main content is concerned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Plain,
    /// The element is `LikelyBoilerplate` if `has_boilerplate_name` says so, and else `Plain`. Few are asked.
    Named,
    Link,
    /// The element is not shown, or holds no readable text.
    Hidden,
    /// The element declares itself as navigation, a banner or a footer.
    Boilerplate,
    /// The element's tag, class or id suggests boilerplate, but it may be content.
    LikelyBoilerplate,
    Main,
    Article,
    /// React sends the element hidden, and a script moves its children into the page.
    Streamed,
}

const BOILERPLATE_WORDS: &str = "nav navbar navigation navheader navfooter menu sidebar header masthead footer \
    breadcrumb breadcrumbs banner cookie consent related share social ad ads pagination pager comments \
    newsletter copyright";

/// The words of a class or an id that suggest boilerplate.
struct BoilerplateWords {
    words: NameTable<bool>,
    /// For each first letter and length, one bit for each last letter. It rules out nearly all other words.
    last_letters: [[u32; 16]; 32],
}

static BOILERPLATE: LazyLock<BoilerplateWords> = LazyLock::new(|| {
    let mut last_letters = [[0; 16]; 32];
    for word in BOILERPLATE_WORDS.split(' ').map(str::as_bytes) {
        last_letters[usize::from(word[0] & 31)][word.len()] |= 1 << (word[word.len() - 1] & 31);
    }
    BoilerplateWords {
        words: NameTable::of([BOILERPLATE_WORDS], |name| name.is_in(BOILERPLATE_WORDS)),
        last_letters,
    }
});

impl BoilerplateWords {
    /// Whether any word of a value is one of them. The ends of the words are found 64 bytes at a time.
    fn any_in(&self, mut value: &[u8]) -> bool {
        while value.len() > 63 {
            // Only a word that is too long to count is cut, and it is then skipped.
            let cut = value[..64].iter().rposition(|b| !b.is_ascii_alphabetic());
            if cut.is_some_and(|cut| self.any_in_short(&value[..cut])) {
                return true;
            }
            let end_of_long_word = || value.iter().take_while(|b| b.is_ascii_alphabetic()).count();
            value = &value[cut.map_or_else(end_of_long_word, |cut| cut + 1)..];
        }
        self.any_in_short(value)
    }

    fn any_in_short(&self, value: &[u8]) -> bool {
        let mut padded = [0; 64];
        padded[..value.len()].copy_from_slice(value);
        let letters = padded.as_chunks().0.iter().rfold(0, |found, part| found << 16 | letters_in(*part));
        let (mut starts, mut ends) = (letters & !(letters << 1), letters & !(letters >> 1));
        while starts != 0 {
            let (first, last) = (starts.trailing_zeros() as usize, ends.trailing_zeros() as usize);
            let last_letters = self.last_letters[usize::from(value[first] & 31)][(last - first + 1).min(15)];
            if last_letters >> (value[last] & 31) & 1 == 1 && self.words.get(Name::of(&value[first..=last])) {
                return true;
            }
            starts &= starts - 1;
            ends &= ends - 1;
        }
        false
    }
}

/// Returns one bit for each byte that is an ASCII letter.
fn letters_in(bytes: [u8; 16]) -> u64 {
    let from_a = (u8x16::from_array(bytes) | u8x16::splat(0x20)) - u8x16::splat(b'a');
    from_a.min(u8x16::splat(b'z' - b'a')).simd_eq(from_a).to_bitmask().into()
}

/// Whether the class or the id suggests boilerplate. `tag` begins with the name of a start tag.
pub fn has_boilerplate_name(tag: &[u8]) -> bool {
    let mut scanner = Scanner(tag);
    // A section's id is made from its heading, which may be about menus or cookies.
    let is_id_meaningful = scanner.name().0.bytes() != b"section";
    std::iter::from_fn(|| scanner.attribute()).any(|(name, value)| {
        (name.bytes() == b"class" || (name.bytes() == b"id" && is_id_meaningful)) && BOILERPLATE.any_in(value)
    })
}

/// Yields all the attributes of a tag in order, repeated ones too.
fn attributes_of<'a>(tag: &Tag<'a>) -> impl Iterator<Item = (Name, &'a [u8])> + use<'a> {
    let mut scanner = Scanner(tag.source);
    scanner.name();
    std::iter::from_fn(move || scanner.attribute())
}

fn is_display_none(style: &[u8]) -> bool {
    style.starts_with(b"display:none") || style.starts_with(b"display: none")
}

impl Role {
    /// Classifies an element by its start tag. With `shows_panels`, one that a click or a script may reveal
    /// does not count as hidden.
    #[inline(always)]
    pub fn of(tag: &Tag, kind: Kind, shows_panels: bool) -> Self {
        let attributes = &tag.attributes;
        let is_link = attributes.has_any([Attribute::Href]) & (tag.name.bytes() == b"a");
        let mut role = if is_link { Self::Link } else { kind.role };
        let may_declare_role =
            attributes.has_any([Attribute::Hidden, Attribute::AriaHidden, Attribute::Role])
                | attributes.is_repeated(Attribute::Class)
                | attributes.is_repeated(Attribute::Style)
                || attributes.get(Attribute::Class) == Some(b"headerlink")
                || attributes.get(Attribute::Style).is_some_and(is_display_none);
        if may_declare_role && role != Self::Hidden {
            role = Self::declared(tag, kind);
            if shows_panels && role == Self::Hidden && kind.role == Self::Plain {
                return Self::of_hidden(tag);
            }
        }
        let is_named = attributes.has_any([Attribute::Class, Attribute::Id]);
        if (role == Self::Plain) & is_named & !kind.is_inline & !kind.is_heading { Self::Named } else { role }
    }

    /// Returns the role that the attributes declare. Of two, the later wins, unless one hides the element.
    fn declared(tag: &Tag, kind: Kind) -> Self {
        let mut role = kind.role;
        for (attribute, value) in attributes_of(tag) {
            role = match (attribute.bytes(), value) {
                (b"hidden", _) if value != b"until-found" => return Self::Hidden,
                (b"aria-hidden", b"true") | (b"class", b"headerlink") => return Self::Hidden,
                (b"style", _) if is_display_none(value) => return Self::Hidden,
                (b"href", _) if tag.name.bytes() == b"a" => Self::Link,
                (b"role", b"main") => Self::Main,
                (b"role", b"navigation" | b"banner" | b"contentinfo" | b"search" | b"dialog") => {
                    Self::Boilerplate
                }
                (b"role", b"complementary") => Self::LikelyBoilerplate,
                _ => role,
            };
        }
        role
    }

    /// Returns the role of a hidden element, which a click or a script may reveal.
    fn of_hidden(tag: &Tag) -> Self {
        let role_of = |(name, value): (Name, &[u8])| match (name.bytes(), value) {
            (b"id", [b'S', b':', ..]) => Some(Self::Streamed),
            (b"role", b"tabpanel" | b"region") => Some(Self::Plain),
            _ => None,
        };
        attributes_of(tag).find_map(role_of).unwrap_or(Self::Hidden)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn boilerplate_words_are_found_as_a_plain_split_finds_them(
            value in "([a-z]{1,70}|[ _1é-]|[ -][xyz]{1,9} ){0,12}(nav|Ad|breadCRUMBS|minu)?[ a-z-]{0,70}",
        ) {
            let is_listed = |word: &str| BOILERPLATE_WORDS.split(' ').any(|each| each.eq_ignore_ascii_case(word));
            let expected = value.split(|letter: char| !letter.is_ascii_alphabetic()).any(is_listed);
            prop_assert_eq!(BOILERPLATE.any_in(value.as_bytes()), expected);
        }
    }
}
