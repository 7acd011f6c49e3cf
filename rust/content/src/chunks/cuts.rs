//! Lists the places where a section can be cut. A paragraph, code or a table has some inside it only if it is
//! too large.

use std::ops::Range;
use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64;

use super::Unit;
use crate::render::markdown::outline::{Kind, is_empty_line};

/// A chunk is known by so many bytes of its opening words.
pub const OPENING_BYTES: usize = 20;
/// Cuts inside a unit are deeper than any between two.
const INNER_DEPTH: usize = 1_000;

#[derive(Clone, Default)]
pub struct Cut {
    /// Where the text before the cut ends, and where that after it starts.
    pub end: usize,
    pub start: usize,
    /// The unit that `start` is in.
    pub unit: usize,
    pub depth: usize,
    pub follows_label: bool,
    /// Whether it would part code, a table or a list from the sentence that introduces it.
    pub follows_introduction: bool,
    pub frame: Frame,
}

/// What makes both sides of a cut valid Markdown: the fences of code, or the header of a table.
#[derive(Clone, Default)]
pub struct Frame {
    pub close: Rc<str>,
    pub reopen: Rc<str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Boundary {
    Sentence,
    Line,
    /// A space that is not inside a link or code.
    Word,
    Space,
    Character,
}

const IN_TEXT: &[Boundary] =
    &[Boundary::Sentence, Boundary::Line, Boundary::Word, Boundary::Space, Boundary::Character];
const IN_CODE: &[Boundary] = &[Boundary::Line, Boundary::Space, Boundary::Character];

/// Returns the cuts in their order. The first is the section's start, and the last its end.
pub fn find(markdown: &str, units: &[Unit], size: usize) -> Vec<Cut> {
    let mut finder = Finder { markdown, units, size, cuts: Vec::new() };
    let mut labels_start = None;
    let mut number = 0;
    while let Some(unit) = units.get(number) {
        finder.add_before(number, Frame::default());
        let start = *labels_start.get_or_insert(unit.leaf.start);
        let rows = units[number + 1..].iter().take_while(|unit| unit.leaf.kind == Kind::Row);
        let count = 1 + if unit.leaf.kind == Kind::TableHead { rows.count() } else { 0 };
        let length = units[number + count - 1].end - unit.leaf.start;
        match unit.leaf.kind {
            Kind::Heading(_) | Kind::Paragraph | Kind::Row => {
                let labels = if unit.is_label { 0 } else { unit.leaf.start - start };
                finder.cut_text(number, size - labels.min(size / 2));
            }
            _ if length <= size => {}
            Kind::FencedCode | Kind::Verbatim => finder.cut_code(number),
            Kind::TableHead => finder.cut_table(number..number + count),
        }
        labels_start.take_if(|_| !unit.is_label);
        number += count;
    }
    let end = units.last().map_or(0, |unit| unit.end);
    finder.cuts.push(Cut { end, start: end, unit: units.len(), ..Cut::default() });
    finder.cuts
}

struct Finder<'a> {
    markdown: &'a str,
    units: &'a [Unit],
    size: usize,
    cuts: Vec<Cut>,
}

impl<'a> Finder<'a> {
    fn text_of(&self, unit: usize) -> &'a str {
        &self.markdown[self.units[unit].leaf.start..self.units[unit].end]
    }

    fn add_before(&mut self, number: usize, frame: Frame) {
        let leaf = self.units[number].leaf;
        let previous = &self.units[number.saturating_sub(1)];
        let is_introduced = matches!(leaf.kind, Kind::FencedCode | Kind::TableHead)
            || self.markdown[..previous.end].ends_with([':', '：']);
        self.cuts.push(Cut {
            end: previous.end,
            start: leaf.start,
            unit: number,
            depth: if leaf.kind == Kind::Row { INNER_DEPTH } else { leaf.depth },
            follows_label: previous.is_label
                || previous.leaf.kind == Kind::TableHead && leaf.kind == Kind::Row,
            follows_introduction: is_introduced,
            frame,
        });
    }

    fn cut_text(&mut self, number: usize, room: usize) {
        let unit = &self.units[number];
        if unit.end - unit.leaf.start > room {
            let margin = Some(margin_of(self.text_of(number))).filter(|margin| margin.len() <= room / 2);
            let frame = Frame { close: "".into(), reopen: margin.unwrap_or_default().into() };
            self.cut_inside(number, unit.leaf.start..unit.end, room - frame.reopen.len(), IN_TEXT, &frame);
        }
    }

    fn cut_code(&mut self, number: usize) {
        let (unit, text) = (&self.units[number], self.text_of(number));
        let mut lines = unit.leaf.start..unit.end;
        let mut frame = Frame::default();
        if let (Kind::FencedCode, Some((first, rest))) = (unit.leaf.kind, text.split_once('\n'))
            && let Some(at) = first.find(['`', '~'])
            && 2 * first.len() <= self.size / 2
        {
            let (margin, opener) = (margin_of(first), &first[at..]);
            let fence = &opener[..opener.len() - opener.trim_start_matches(['`', '~']).len()];
            frame = Frame {
                close: format!("\n{margin}{fence}").into(),
                reopen: format!("{margin}{opener}\n").into(),
            };
            let closer = rest.rsplit_once('\n').map(|(_, last)| last).filter(|last| last.contains(fence));
            lines = lines.start + first.len() + 1..lines.end - closer.map_or(0, |closer| closer.len() + 1);
        }
        let margin = if frame.reopen.is_empty() { String::new() } else { margin_of(text) };
        let room = self.size - 2 * frame.reopen.len() - margin.len();
        let first = self.cuts.len();
        self.cut_inside(number, lines, room, IN_CODE, &frame);
        // The rest of a line that is cut must stay inside the list or the quotation.
        let within_line: Rc<str> = format!("{}{margin}", frame.reopen).into();
        for cut in self.cuts[first..].iter_mut().filter(|cut| cut.end == cut.start) {
            cut.frame.reopen = within_line.clone();
        }
    }

    /// Cuts a table between its rows, and inside a row that does not fit under the header.
    fn cut_table(&mut self, numbers: Range<usize>) {
        let head = self.text_of(numbers.start);
        let margin = margin_of(head);
        let mut header = format!("{margin}{}\n", &head[margin.len()..]);
        if header.len() > self.size * 3 / 4 {
            header.clear();
            self.cut_text(numbers.start, self.size);
        }
        let frame = Frame { close: "".into(), reopen: header.as_str().into() };
        for number in numbers.skip(1) {
            self.add_before(number, frame.clone());
            if header.len() + self.text_of(number).len() > self.size {
                self.cut_row(number, &header, &margin);
            }
        }
    }

    /// The rest of a row that is cut goes on in the same column.
    fn cut_row(&mut self, number: usize, header: &str, margin: &str) {
        let (start, text) = (self.units[number].leaf.start, self.text_of(number));
        let is_border = |&at: &usize| !text[..at].ends_with('\\');
        let borders: Vec<_> = text.match_indices('|').map(|(at, _)| at).filter(is_border).collect();
        let overhead = header.len() + margin.len() + "| ".len() * (borders.len() + 1);
        if overhead > self.size * 7 / 8 {
            return self.cut_text(number, self.size - header.len());
        }
        let first = self.cuts.len();
        self.cut_inside(number, start..start + text.len(), self.size - overhead, IN_TEXT, &Frame::default());
        for cut in &mut self.cuts[first..] {
            let cells = "| ".repeat(borders.partition_point(|&at| start + at < cut.start));
            let close = if self.markdown[..cut.end].ends_with('|') { "" } else { " |" };
            cut.frame = Frame { close: close.into(), reopen: format!("{header}{margin}{cells}").into() };
        }
    }

    /// Cuts at the first kind of boundary, and at the next kinds where a stretch still exceeds the room.
    fn cut_inside(
        &mut self,
        unit: usize,
        range: Range<usize>,
        room: usize,
        kinds: &[Boundary],
        frame: &Frame,
    ) {
        let Some((&kind, finer)) = kinds.split_first().filter(|_| range.len() > room) else { return };
        let is_code = matches!(self.units[unit].leaf.kind, Kind::FencedCode | Kind::Verbatim);
        let mut from = range.start;
        for start in boundaries(&self.markdown[range.clone()], kind, room) {
            let start = range.start + start;
            let before = &self.markdown[from..start];
            let is_at_line = before.ends_with('\n');
            let kept = if is_code { before.strip_suffix('\n').unwrap_or(before) } else { before.trim_end() };
            self.cut_inside(unit, from..from + kept.len(), room, finer, frame);
            // Code is best cut at an empty line, and where it is indented least.
            let follows_empty_line = kept.rsplit('\n').next().is_some_and(is_empty_line);
            let indentation =
                self.markdown[start..].bytes().take(40).take_while(|&byte| byte == b' ').count();
            let in_code = if is_code { indentation + if follows_empty_line { 0 } else { 50 } } else { 0 };
            self.cuts.push(Cut {
                end: from + kept.len(),
                start,
                unit,
                depth: INNER_DEPTH * (2 + kind as usize) + in_code,
                follows_label: false,
                follows_introduction: false,
                frame: if is_at_line && !is_code { Frame::default() } else { frame.clone() },
            });
            from = start;
        }
        self.cut_inside(unit, from..range.end, room, finer, frame);
    }
}

/// Returns the offsets inside a text at which a sentence, a line or a word begins.
fn boundaries(text: &str, kind: Boundary, room: usize) -> Vec<usize> {
    let mut found = Vec::new();
    let mut markup = Markup::default();
    let mut previous = ' ';
    // The last character that was neither a space nor the end of a quotation or of emphasis.
    let mut last_sign = ' ';
    let mut has_text = false;
    for (at, letter) in text.char_indices() {
        let is_closer = matches!(letter, '”' | '」' | '』' | '）');
        let begins_word = !letter.is_whitespace() && previous.is_whitespace();
        let follows = |stops: &str| {
            !previous.is_ascii() && stops.contains(previous) && !is_closer && !letter.is_whitespace()
        };
        let is_boundary = match kind {
            Boundary::Sentence => {
                let follows_stop = matches!(last_sign, '.' | '!' | '?' | '।') && !letter.is_lowercase();
                let begins = previous == '\n' || begins_word;
                let is_line_in_cell = letter == '<' && text[at..].starts_with("<br>");
                !markup.is_open()
                    && (begins && follows_stop && letter != '|' || follows("。！？") || is_line_in_cell)
            }
            Boundary::Line => previous == '\n' && !text[at..].split('\n').next().is_some_and(is_empty_line),
            Boundary::Word => !markup.is_open() && (begins_word && letter != '|' || follows("，、；：")),
            Boundary::Space => begins_word && letter != '|',
            Boundary::Character => at - found.last().unwrap_or(&0) >= room / 4 && previous != '\\',
        };
        if is_boundary && has_text {
            found.push(at);
            (has_text, last_sign) = (false, ' ');
        }
        has_text |= !letter.is_whitespace() && letter != '>' || kind == Boundary::Character;
        if !letter.is_whitespace() && !matches!(letter, '"' | '”' | ')' | '*') {
            last_sign = letter;
        }
        markup.read(previous, letter);
        previous = letter;
    }
    found
}

/// Follows whether a place in Markdown is inside the text of a link, or inside code.
#[derive(Default)]
struct Markup {
    brackets: usize,
    is_in_code: bool,
}

impl Markup {
    fn is_open(&self) -> bool {
        self.brackets > 0 || self.is_in_code
    }

    fn read(&mut self, previous: char, letter: char) {
        match letter {
            _ if previous == '\\' && !self.is_in_code => {}
            '`' if previous != '`' => self.is_in_code = !self.is_in_code,
            '[' if !self.is_in_code => self.brackets += 1,
            ']' if !self.is_in_code => self.brackets = self.brackets.saturating_sub(1),
            _ => {}
        }
    }
}

/// Returns what a further line of this one's lists and quotations begins with: "> - Tea" gives ">   ".
fn margin_of(line: &str) -> String {
    let mut rest = line;
    loop {
        rest = rest.trim_start_matches([' ', '>']);
        let after_number = rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let markers: &[char] = if after_number.len() < rest.len() { &['.', ')'] } else { &['-', '+', '*'] };
        match after_number.strip_prefix(markers).filter(|after| after.starts_with(' ')) {
            Some(after) => rest = after,
            None => break,
        }
    }
    line[..line.len() - rest.len()].chars().map(|letter| if letter == '>' { '>' } else { ' ' }).collect()
}

/// Returns the hash of a text's first bytes. It skips what comes before a letter, such as an item's number.
pub fn hash_of_opening(text: &str, bytes: usize) -> u64 {
    let words = &text.as_bytes()[text.find(char::is_alphabetic).unwrap_or(0)..];
    xxh3_64(&words[..words.len().min(bytes)])
}

pub fn opening_hash(markdown: &str, unit: &Unit) -> u64 {
    hash_of_opening(&markdown[unit.leaf.start..unit.end], OPENING_BYTES)
}
