//! A seen set of URLs, which keeps the options by which its keys were made.

use super::error::Error;
use super::file::{Persistent, Reader, Serializable, Writer};
use super::scalable::SeenSet;
use super::set::Set;
use crate::hash;
use crate::url::KeyRules;

const MAX_BAD_LINES_KEPT: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyOptions {
    pub drop: Vec<String>,
    pub keep: Vec<String>,
    pub keep_trailing_slash: bool,
}

impl KeyOptions {
    pub fn rules(&self) -> KeyRules {
        KeyRules::new(&self.drop, &self.keep, self.keep_trailing_slash)
    }
}

pub struct UrlSet {
    pub options: KeyOptions,
    pub set: SeenSet,
}

/// The result of `UrlSet::dedup_lines`.
#[derive(Debug, Default)]
pub struct DedupedLines<'a> {
    /// The lines whose keys were new, trimmed and each ended by a line feed.
    pub new: Vec<u8>,
    pub lines: usize,
    pub urls: usize,
    pub bad: usize,
    /// The first few lines that are not URLs, each with its index from 0.
    pub first_bad: Vec<(usize, &'a [u8])>,
}

impl UrlSet {
    /// Adds the URL on each line. Blank lines and `#` comments are skipped.
    pub fn dedup_lines<'a>(&mut self, text: &'a [u8]) -> Result<DedupedLines<'a>, Error> {
        let mut rules = self.options.rules();
        let mut result = DedupedLines::default();
        let mut urls = Vec::new();
        let mut hashes = Vec::new();
        let mut start = 0;
        let unterminated_end = text.last().is_some_and(|last| *last != b'\n').then_some(text.len());
        for end in memchr::memchr_iter(b'\n', text).chain(unterminated_end) {
            let bytes = &text[start..end];
            match str::from_utf8(bytes).map(|line| line.trim().trim_start_matches('\u{feff}')) {
                Ok(line) if line.is_empty() || line.starts_with('#') => {}
                line => match line.ok().and_then(|line| Some((line, hash(rules.normalize(line).ok()?)))) {
                    Some((line, hash)) => {
                        urls.push(line);
                        hashes.push(hash);
                    }
                    None => {
                        result.bad += 1;
                        if result.bad <= MAX_BAD_LINES_KEPT {
                            result.first_bad.push((result.lines, bytes));
                        }
                    }
                },
            }
            start = end + 1;
            result.lines += 1;
        }
        result.urls = urls.len();
        result.new.reserve(text.len() + 1);
        for (url, _) in urls.iter().zip(self.set.insert_many(&hashes)?).filter(|(_, new)| *new) {
            result.new.extend_from_slice(url.as_bytes());
            result.new.push(b'\n');
        }
        Ok(result)
    }
}

impl Serializable for UrlSet {
    fn write(&self, out: &mut Writer) -> Result<(), Error> {
        out.texts(&self.options.drop)?;
        out.texts(&self.options.keep)?;
        out.numbers(&[self.options.keep_trailing_slash.into()])?;
        self.set.write(out)
    }

    fn read(input: &mut Reader) -> Result<Self, Error> {
        let (drop, keep, keep_trailing_slash) = (input.texts()?, input.texts()?, input.below(2)? == 1);
        Ok(Self { options: KeyOptions { drop, keep, keep_trailing_slash }, set: SeenSet::read(input)? })
    }
}

impl Persistent for UrlSet {
    const KIND: usize = 2;
}
