//! Finds the signs that a page only stands in for another: an empty shell for a script, or a form for a password.

use std::sync::LazyLock;

use memchr::memmem;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use crate::copies;

/// A page that has more words is more than a form.
const MAX_WORDS_AROUND_FORM: u32 = 150;
/// The type of an `<input>` is looked for within so many bytes.
const MAX_INPUT_BYTES: usize = 500;
pub const SPINNER_WORDS: [&str; 5] = ["splash", "loader", "loading", "spinner", "skeleton"];

/// Matches an `<input>` up to its type, and captures what stands before that.
static PASSWORD_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let syntax = syntax::Config::new().case_insensitive(true).unicode(false).utf8(false);
    let pattern = r#"<input\s([^<>]*?)\btype\s*=\s*["']?password"#;
    Regex::builder().syntax(syntax).build(pattern).expect("the pattern is valid")
});

/// What the markup of a page with little text shows. On any other page, all are false.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Signs {
    pub has_script: bool,
    /// Whether it has one of the `SPINNER_WORDS`.
    pub may_have_spinner: bool,
    pub has_password_field: bool,
}

impl Signs {
    /// Looks at a page in UTF-8, if its fingerprint shows that it has little text. So most pages cost nothing.
    pub fn of(html: &[u8], fingerprint: &[u8]) -> Self {
        let has = |word: &str| memmem::find(html, word.as_bytes()).is_some();
        let is_short = copies::is_short(fingerprint);
        Self {
            has_script: is_short && (has("<script") || has("as=\"script\"")),
            may_have_spinner: is_short && SPINNER_WORDS.into_iter().any(has),
            has_password_field: copies::word_count(fingerprint) <= MAX_WORDS_AROUND_FORM
                && has("assword")
                && has_password_field(html),
        }
    }

    pub fn any(self) -> bool {
        self != Self::default()
    }
}

fn has_password_field(html: &[u8]) -> bool {
    let mut lengths = PASSWORD_FIELD.captures_iter(html).filter_map(|found| Some(found.get_group(1)?.len()));
    lengths.any(|length| length <= MAX_INPUT_BYTES)
}
