//! Finds the words, names and operators of a text.
//!
//! A name gives its words and itself, so `json.dumps` is found by "json", by "dump" and, best, by
//! "json.dumps". Scripts that are written without spaces give each pair of characters.

use std::borrow::Cow;

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{UnicodeNormalization, is_nfkc};

use crate::Stems;

/// A longer run of letters is data, such as a hash or an image in base64.
const MAX_TERM_BYTES: usize = 80;
/// Markdown's own syntax and ordinary punctuation consist of these alone.
const MARKUP: &str = "#*-_.,;|()[]{}\"'\\";

/// Gives the terms of plain text or Markdown in their order, each followed by a space.
pub fn terms(text: &str, stems: &mut Stems) -> String {
    let mut output = Output { terms: Vec::with_capacity(text.len() + text.len() / 4), stems };
    for field in text.split_ascii_whitespace() {
        // Most of a text is plain words, which need none of the other rules.
        if let Some(word) = plain_word(field) {
            output.stem(word);
        } else {
            normalized(field).split('`').for_each(|part| output.field(part));
        }
    }
    String::from_utf8(output.terms).expect("each term is UTF-8")
}

/// Gives the word, if a field is only a word of prose and its punctuation.
fn plain_word(field: &str) -> Option<&str> {
    let word = field.strip_suffix([',', '.']).unwrap_or(field);
    let (first, rest) = word.as_bytes().split_first()?;
    let is_plain = first.is_ascii_alphabetic() && rest.iter().all(u8::is_ascii_lowercase);
    (is_plain && word.len() <= MAX_TERM_BYTES).then_some(word)
}

/// Removes Markdown's escapes and soft hyphens, and gives ligatures and wide letters their plain forms.
fn normalized(field: &str) -> Cow<'_, str> {
    let mut field = Cow::Borrowed(field);
    if field.contains("\\_") {
        field = field.replace("\\_", "_").into();
    }
    if !field.is_ascii() && (!is_nfkc(&field) || field.contains('\u{ad}')) {
        field = field.nfkc().filter(|&c| c != '\u{ad}').collect::<String>().into();
    }
    field
}

struct Output<'a> {
    terms: Vec<u8>,
    stems: &'a mut Stems,
}

impl Output<'_> {
    /// Adds the terms of a text that has no spaces.
    fn field(&mut self, field: &str) {
        if is_operator(field) {
            return self.exact(field);
        }
        let mut rest = field;
        while let Some(start) = rest.find(|c| is_in_name(c) || is_unspaced(c)) {
            rest = &rest[start..];
            let (run, after) = if rest.starts_with(is_unspaced) {
                let (run, after) = split_where(rest, |c| !is_unspaced(c));
                self.unspaced(run);
                (run, after)
            } else {
                let (run, after) = split_where(rest, |c| !is_in_name(c));
                self.name(run);
                (run, after)
            };
            if let Some(suffix) =
                ["++", "#"].iter().find(|suffix| run.len() == 1 && after.starts_with(**suffix))
            {
                self.exact(&rest[..1 + suffix.len()]);
            }
            rest = after_contraction(after);
        }
    }

    /// Adds a word, or a name such as `os.path.join`, `max_size` or `--dry-run`.
    fn name(&mut self, name: &str) {
        let name = name.trim_matches(['.', ':']).trim_end_matches('-');
        if name.len() > MAX_TERM_BYTES {
            return self.words(name);
        }
        let mut previous = None;
        let mut segments = 0;
        for segment in name.split(['.', ':']).filter(|segment| segment.contains(is_letter)) {
            self.words(segment);
            if segment.contains(['_', '-']) {
                self.exact(segment);
            }
            if let Some(previous) = previous {
                self.exact(&format!("{previous}.{segment}"));
            }
            previous = Some(segment);
            segments += 1;
        }
        if segments > 2 {
            self.exact(name);
        }
    }

    fn words(&mut self, name: &str) {
        for word in name.split(|c| !is_letter(c)).filter(|word| (1..=MAX_TERM_BYTES).contains(&word.len())) {
            self.stem(word);
            let mut start = 0;
            for boundary in inner_boundaries(word) {
                self.stem(&word[start..boundary]);
                start = boundary;
            }
            if start > 0 {
                self.stem(&word[start..]);
            }
        }
    }

    /// Adds each pair of characters. An ideograph can be a word by itself, so it is added alone too.
    fn unspaced(&mut self, run: &str) {
        let mut previous = None;
        for (start, c) in run.char_indices() {
            let end = start + c.len_utf8();
            if let Some(previous) = previous {
                self.exact(&run[previous..end]);
            }
            if is_ideograph(c) || c.len_utf8() == run.len() {
                self.exact(&run[start..end]);
            }
            previous = Some(start);
        }
    }

    fn stem(&mut self, word: &str) {
        self.stems.push(word, &mut self.terms);
        self.terms.push(b' ');
    }

    fn exact(&mut self, term: &str) {
        self.terms.extend_from_slice(term.to_lowercase().as_bytes());
        self.terms.push(b' ');
    }
}

fn split_where(text: &str, is_end: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(is_end).unwrap_or(text.len()))
}

/// Skips the end of "user's" or "don't".
fn after_contraction(text: &str) -> &str {
    let Some(rest) = text.strip_prefix(['\'', '’']) else { return text };
    let (ending, after) = split_where(rest, |c| !is_letter(c));
    if ["s", "t", "m", "d", "re", "ve", "ll"].contains(&ending) { after } else { text }
}

/// Where the parts of `XMLHttpRequest` or `sha256` begin.
fn inner_boundaries(word: &str) -> impl Iterator<Item = usize> {
    let bytes = word.as_bytes();
    (1..bytes.len()).filter(move |&at| {
        let (before, here) = (bytes[at - 1], bytes[at]);
        let starts_word =
            bytes.get(at + 1..at + 3).is_some_and(|next| next.iter().all(u8::is_ascii_lowercase));
        (here.is_ascii_uppercase() && (before.is_ascii_lowercase() || (before.is_ascii() && starts_word)))
            || (here.is_ascii_digit() && at > 2 && bytes[at - 3..at].iter().all(u8::is_ascii_alphabetic))
    })
}

/// Whether a text is an operator such as `->>` or `:=`.
fn is_operator(text: &str) -> bool {
    (2..=3).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_punctuation())
        && !text.chars().all(|c| MARKUP.contains(c))
}

fn is_in_name(c: char) -> bool {
    is_letter(c) || matches!(c, '_' | '-' | '.' | ':')
}

fn is_letter(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric();
    }
    (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c)
}

fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3005}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Whether a character is Chinese, Japanese, Korean, Thai, Lao, Burmese or Khmer.
fn is_unspaced(c: char) -> bool {
    is_ideograph(c)
        || matches!(c, '\u{3041}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}' | '\u{ac00}'..='\u{d7a3}')
        || matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(language: &str, text: &str, expected: &str) {
        assert_eq!(terms(text, &mut Stems::new(language)).trim_end(), expected);
    }

    #[test]
    fn words_are_stemmed_and_folded() {
        check("en", "Running **dogs**, the user's ﬁles.", "run dog the user file");
        check("fr", "l'été des Écoles", "l ete de ecol");
        check("de", "Bestel\u{ad}lungen", "bestell");
        check("ja", "ＡＰＩs", "api");
    }

    #[test]
    fn a_name_gives_its_words_and_itself() {
        check("en", "`json.dumps()`", "json dump json.dumps");
        check("en", "os.path.join", "os path os.path join path.join os.path.join");
        check("en", "(--dry-run)", "dri run --dry-run");
        check("en", "max\\_size:", "max size max_size");
        check("en", "XMLHttpRequest sha256", "xmlhttprequest xml http request sha256 sha 256");
        check("en", "C++ `->>` | --- |", "c c++ ->>");
    }

    #[test]
    fn unspaced_scripts_give_pairs() {
        check("zh", "用apt安装。", "用 apt 安 安装 装");
        check("ja", "ファイル", "ファ ァイ イル");
    }
}
