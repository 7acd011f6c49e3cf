//! Classifies an element by its tag name (`Kind`) and by its attributes (`Role`).

use std::sync::LazyLock;

use wide::u8x16;

use crate::tags::{Name, NameTable, Scanner};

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

pub static KINDS: LazyLock<NameTable<Kind>> = LazyLock::new(|| {
    let lists = [INLINE, VOID, RAW_TEXT, HEADINGS, LISTS_AND_BLOCKS, WITHIN_PARAGRAPHS];
    NameTable::of(
        lists.into_iter().chain(IMPLIED_ENDS.map(|each| each.0)).chain(ROLES.map(|each| each.0)),
        Kind::of,
    )
});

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
    pub fn ends(self, open: Self) -> bool {
        self.ended_groups & open.group != 0
    }
}

/// What an element is for, as far as finding the main content is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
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
    shapes: [[u32; 16]; 32],
}

static BOILERPLATE: LazyLock<BoilerplateWords> = LazyLock::new(|| {
    let mut shapes = [[0; 16]; 32];
    for word in BOILERPLATE_WORDS.split(' ').map(str::as_bytes) {
        shapes[usize::from(word[0] & 31)][word.len()] |= 1 << (word[word.len() - 1] & 31);
    }
    BoilerplateWords {
        words: NameTable::of([BOILERPLATE_WORDS], |name| name.is_in(BOILERPLATE_WORDS)),
        shapes,
    }
});

impl BoilerplateWords {
    /// Classes make up much of a modern page, so the ends of their words are found 64 bytes at a time.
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
            let last_letters = self.shapes[usize::from(value[first] & 31)][(last - first + 1).min(15)];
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

impl Role {
    /// Looks again at the attributes of a hidden element, which a click or a script may reveal.
    pub fn of_hidden(mut attributes: Scanner) -> Self {
        let role_of = |(name, value): (Name, &[u8])| match (name.bytes(), value) {
            (b"id", [b'S', b':', ..]) => Some(Self::Streamed),
            (b"role", b"tabpanel" | b"region") => Some(Self::Plain),
            _ => None,
        };
        std::iter::from_fn(|| attributes.attribute()).find_map(role_of).unwrap_or(Self::Hidden)
    }

    /// Classifies an element. It always consumes all of the attributes.
    #[inline(always)]
    pub fn of<'a>(name: Name, kind: Kind, attributes: impl Iterator<Item = (Name, &'a [u8])>) -> Self {
        let mut role = kind.role;
        let may_be_boilerplate = !kind.is_inline && !kind.is_heading;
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
                (b"role", b"navigation" | b"banner" | b"contentinfo" | b"search" | b"dialog") => {
                    Self::Boilerplate
                }
                (b"role", b"complementary") => Self::LikelyBoilerplate,
                (b"class" | b"id", _) if role == Self::Plain && may_be_boilerplate => {
                    // A section's id is made from its heading, which may be about menus or cookies.
                    let is_meaningful = name.bytes() != b"section" || attribute.bytes() != b"id";
                    if is_meaningful && BOILERPLATE.any_in(value) { Self::LikelyBoilerplate } else { role }
                }
                _ => role,
            };
        }
        role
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
