//! Prepares a file for a reader that needs offsets into it, which `lines` and `pieces` do not keep.

use super::lines::{Fence, component_at_start, too_deep_marker};

/// A window ends at the next block after so many line ends and marks of punctuation, which are what the
/// parser spends memory on. That is about 3 MB of a manual.
const MAX_MARKS: usize = 300_000;
const MASK: &str = "x";

/// Returns a file in windows that the parser can take one at a time, each with its offset.
///
/// A letter replaces each byte that the parser would misread, or on which it would take quadratic time.
pub fn windows(markdown: &str) -> Vec<(usize, String)> {
    let mut windows = Vec::new();
    let (mut start, mut text) = (0, String::new());
    let mut fence: Option<Fence> = None;
    // A plain-text file is one block of code, which costs the parser little.
    let mut is_in_first_fence = false;
    let mut marks = 0;
    for line in markdown.split_inclusive('\n') {
        let begins_block = fence.is_none() && text.ends_with("\n\n") && !line.starts_with([' ', '\t']);
        if marks > MAX_MARKS && begins_block || marks > 2 * MAX_MARKS {
            let length = text.len();
            windows.push((start, std::mem::take(&mut text)));
            (start, marks, fence) = (start + length, 0, None);
        }
        let at = text.len();
        text.push_str(line);
        if let Some(marker) = too_deep_marker(line) {
            text.replace_range(at + marker..=at + marker, MASK);
        }
        if fence.is_some() {
            is_in_first_fence &= fence.take_if(|open| open.is_closed_by(line)).is_none();
        } else if component_at_start(line.trim_ascii_end()).is_some() {
            // As HTML, the tag would take in the start of the code that follows it.
            let tag = text.len() - line.trim_ascii_start().len();
            text.replace_range(tag..=tag, MASK);
        } else {
            fence = Fence::opened_by(line);
            is_in_first_fence = fence.is_some() && start + at == 0 && line.starts_with('`');
        }
        if !is_in_first_fence {
            marks += mask_excess(&mut text, at);
        }
    }
    windows.push((start, text));
    windows
}

/// Counts the marks of the last line, which begins at `start`, and replaces those beyond the limit.
fn mask_excess(text: &mut String, start: usize) -> usize {
    let marks = || text[start..].match_indices(|each: char| each.is_ascii_punctuation());
    let count = 1 + marks().count();
    if count > MAX_MARKS
        && let Some((at, _)) = marks().nth(MAX_MARKS)
    {
        let excess = text.split_off(start + at);
        text.push_str(&excess.replace(|each: char| each.is_ascii_punctuation(), MASK));
    }
    count
}
