//! A seen set together with the rules by which its keys were made.

use super::error::Error;
use super::file::{Reader, Saved, Stored, Writer};
use super::scalable::SeenSet;
use super::set::Set;
use crate::hash;
use crate::url::KeyRules;

const BAD_LINES_KEPT: usize = 10;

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

/// What `UrlSet::sift_lines` made of a text.
#[derive(Debug, Default)]
pub struct Sifted<'a> {
    /// The lines whose keys were new, trimmed, each with a line feed.
    pub new: Vec<u8>,
    pub lines: usize,
    pub urls: usize,
    pub bad: usize,
    /// The first lines that are not URLs, counted from 0.
    pub first_bad: Vec<(usize, &'a [u8])>,
}

impl UrlSet {
    /// Adds the URL on each line. Blank lines and `#` comments are passed over.
    pub fn sift_lines<'a>(&mut self, text: &'a [u8]) -> Result<Sifted<'a>, Error> {
        let (mut rules, mut sifted) = (self.options.rules(), Sifted::default());
        let (mut urls, mut hashes, mut start) = (Vec::new(), Vec::new(), 0);
        let unended = text.last().is_some_and(|last| *last != b'\n').then_some(text.len());
        for end in memchr::memchr_iter(b'\n', text).chain(unended) {
            let bytes = &text[start..end];
            match str::from_utf8(bytes).map(|line| line.trim().trim_start_matches('\u{feff}')) {
                Ok(line) if line.is_empty() || line.starts_with('#') => {}
                line => match line.ok().and_then(|line| Some((line, hash(rules.normalize(line).ok()?)))) {
                    Some((line, hash)) => {
                        urls.push(line);
                        hashes.push(hash);
                    }
                    None => {
                        sifted.bad += 1;
                        sifted
                            .first_bad
                            .extend((sifted.bad <= BAD_LINES_KEPT).then_some((sifted.lines, bytes)));
                    }
                },
            }
            (start, sifted.lines) = (end + 1, sifted.lines + 1);
        }
        sifted.urls = urls.len();
        sifted.new.reserve(text.len() + 1);
        for (url, _) in urls.iter().zip(self.set.insert_many(&hashes)?).filter(|(_, new)| *new) {
            sifted.new.extend_from_slice(url.as_bytes());
            sifted.new.push(b'\n');
        }
        Ok(sifted)
    }
}

impl Stored for UrlSet {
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

impl Saved for UrlSet {
    const KIND: usize = 2;
}
