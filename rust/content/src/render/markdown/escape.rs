//! Keeps a page's text from being read as Markdown, with as few backslashes as that allows.

use std::fmt::Write;

/// Escapes what would be markup anywhere in a line. It assumes the worst about what stands on either side.
pub fn text(text: &str, out: &mut String) {
    let mut previous = None;
    for (at, letter) in text.char_indices() {
        let rest = &text[at + letter.len_utf8()..];
        let is_markup = match letter {
            '*' | '`' | '[' | ']' | '~' => true,
            '\\' => rest.chars().next().is_none_or(|next| next.is_ascii_punctuation()),
            '_' => !(previous.is_some_and(char::is_alphanumeric) && rest.starts_with(char::is_alphanumeric)),
            '<' => !rest.starts_with(' '),
            '&' => may_be_reference(rest),
            _ => false,
        };
        if is_markup {
            out.push('\\');
        }
        out.push(letter);
        previous = Some(letter);
    }
}

/// Takes what follows an ampersand.
fn may_be_reference(rest: &str) -> bool {
    let after_name = rest.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '#');
    after_name.is_empty() || after_name.starts_with(';')
}

/// Escapes what would start a heading, a list, a quotation or a table.
pub fn line_start(line: &str) -> String {
    let (digits, rest) = line.split_at(line.bytes().take_while(u8::is_ascii_digit).count());
    let is_markup = match rest.as_bytes() {
        [b'.' | b')'] | [b'.' | b')', b' ', ..] => !digits.is_empty(),
        [b'#' | b'>' | b'-' | b'+' | b'=' | b'|' | b':', ..] => digits.is_empty(),
        _ => false,
    };
    if is_markup { format!("{digits}\\{rest}") } else { line.into() }
}

/// Escapes the `#` signs that would be taken for the end of a heading.
pub fn heading(mut text: String) -> String {
    let start = text.trim_end_matches('#');
    if start.len() < text.len() && (start.is_empty() || start.ends_with(' ')) {
        text.insert(start.len(), '\\');
    }
    text
}

pub fn url(url: &str, out: &mut String) {
    for (at, letter) in url.char_indices() {
        match letter {
            '(' | ')' => out.extend(['\\', letter]),
            '&' if may_be_reference(&url[at + 1..]) => out.push_str("\\&"),
            _ if letter.is_whitespace() || letter.is_control() || "<>\\`|".contains(letter) => {
                for byte in letter.encode_utf8(&mut [0; 4]).bytes() {
                    let _ = write!(out, "%{byte:02X}");
                }
            }
            _ => out.push(letter),
        }
    }
}

pub fn code(code: &str, out: &mut String) {
    if out.ends_with('`') {
        out.push(' ');
    }
    let fence = "`".repeat(longest_run_of_backticks(code) + 1);
    let padding = if code.starts_with('`') || code.ends_with('`') { " " } else { "" };
    out.extend([&fence, padding, code, padding, &fence]);
}

pub fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0)
}

/// Writes a formula between dollar signs. TeX cannot be escaped. Where a reader that knows no TeX would find
/// markup in it, it is put in a code span between the dollar signs, which GitHub and GitLab typeset too.
pub fn tex(tex: &str, is_display: bool, out: &mut String) {
    let may_open_emphasis = |(at, _): (usize, &str)| !tex[..at].ends_with(char::is_alphanumeric);
    let has_markup = tex.contains(['*', '`', '$'])
        || ["](", "~~"].iter().any(|mark| tex.contains(mark))
        || tex.matches('[').count() != tex.matches(']').count()
        || tex.match_indices('<').any(|(at, _)| !tex[at + 1..].starts_with(' '))
        || tex.match_indices('_').any(may_open_emphasis) && tex.matches('_').count() > 1;
    if has_markup {
        out.push('$');
        code(tex, out);
        out.push('$');
    } else if !tex.is_empty() {
        let dollars = if is_display { "$$" } else { "$" };
        out.extend([dollars, tex, dollars]);
    }
}
