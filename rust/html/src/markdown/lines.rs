//! Rewrites the lines that the parser would misread, or on which it would take quadratic time.

/// A marker of a quote or a list item that stands further right than this is taken as text. The parser walks
/// through all open quotes and items for each line, so their number must be bounded.
const MAX_MARKER_COLUMN: usize = 80;

/// The line that opens or closes a block of code.
#[derive(Clone, Copy)]
pub struct Fence {
    mark: char,
    length: usize,
}

impl Fence {
    pub fn opened_by(line: &str) -> Option<Self> {
        let text = line[markers(line).last().map_or(0, |at| at + 1)..].trim_ascii_start();
        let mark = text.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
        let info = text.trim_start_matches(mark);
        let length = text.len() - info.len();
        (length >= 3 && !info.contains('`')).then_some(Self { mark, length })
    }

    pub fn is_closed_by(self, line: &str) -> bool {
        let text = line.trim_start_matches([' ', '\t', '>']).trim_ascii_end();
        text.len() >= self.length && text.chars().all(|each| each == self.mark)
    }
}

/// Returns the Markdown with LF at the end of each line, with its nesting bounded, and with the content of MDX
/// components as plain Markdown.
///
/// Documentation sites wrap text in tags such as `<Note>` and `<Steps>`, and indent it. CommonMark would take that
/// text as raw HTML or as code, and miss its links.
pub fn prepare(markdown: &str) -> String {
    let mut out = String::with_capacity(markdown.len() + 1);
    let mut fence: Option<Fence> = None;
    // The least indent so far of the content of each open component. It is None until that content begins.
    let mut indents: Vec<Option<usize>> = Vec::new();
    for mut line in markdown.lines().flat_map(|line| line.split('\r')) {
        let own_indent = indent_of(line);
        if let Some(indent) = indents.last_mut().filter(|_| own_indent < line.len()) {
            let shared = indent.map_or(own_indent, |indent| indent.min(own_indent));
            if fence.is_none() {
                *indent = Some(shared);
            }
            line = &line[shared..];
        }
        if fence.is_some() {
            fence.take_if(|open| open.is_closed_by(line));
        } else if let Some(name) = component_at_start(line).filter(|_| !indents.is_empty() || own_indent < 4)
        {
            add_component_line(&mut out, &mut indents, line.trim_ascii(), name);
            continue;
        } else {
            fence = Fence::opened_by(line);
        }
        add_line(&mut out, line);
    }
    out
}

/// Adds a line that begins with a component's tag, as a block of its own.
fn add_component_line(out: &mut String, indents: &mut Vec<Option<usize>>, line: &str, name: &str) {
    if line.starts_with("</") {
        indents.pop();
    } else if !line.ends_with("/>") && !line.ends_with(&format!("</{name}>")) {
        indents.push(None);
    }
    let is_whole_tag = line.contains('>');
    out.push('\n');
    out.push_str(line);
    out.push_str(if is_whole_tag { "\n\n" } else { "\n" });
}

/// Returns where a line's first marker is that stands too far right.
pub fn too_deep_marker(line: &str) -> Option<usize> {
    let mut column = 0;
    let mut counted = 0;
    markers(line).find(|&at| {
        column += line[counted..at].bytes().map(|byte| if byte == b'\t' { 4 } else { 1 }).sum::<usize>();
        counted = at;
        column > MAX_MARKER_COLUMN
    })
}

fn add_line(out: &mut String, line: &str) {
    match too_deep_marker(line) {
        Some(at) => out.extend([&line[..at], "\\", &line[at..]]),
        None => out.push_str(line),
    }
    out.push('\n');
}

/// Yields where the last byte is of each marker of a quote or a list item that a line begins with.
fn markers(line: &str) -> impl Iterator<Item = usize> {
    let mut rest = line;
    std::iter::from_fn(move || {
        let text = rest.trim_ascii_start();
        let after_number = text.trim_start_matches(|each: char| each.is_ascii_digit());
        let is_item = |marks: &[char]| {
            let after = after_number.strip_prefix(marks)?;
            after.bytes().next().is_none_or(|byte| byte.is_ascii_whitespace()).then_some(after)
        };
        rest = if after_number.len() < text.len() {
            is_item(&['.', ')'])?
        } else {
            text.strip_prefix('>').or_else(|| is_item(&['-', '+', '*']))?
        };
        Some(line.len() - rest.len() - 1)
    })
}

/// Returns the name of the component whose start or end tag a line begins with. It is written as `CodeGroup` is.
pub fn component_at_start(line: &str) -> Option<&str> {
    let tag = line.trim_ascii_start().strip_prefix('<')?;
    let tag = tag.strip_prefix('/').unwrap_or(tag);
    let rest = tag.trim_start_matches(|each: char| each.is_ascii_alphanumeric() || each == '.');
    let name = &tag[..tag.len() - rest.len()];
    let is_capitalized =
        name.starts_with(|each: char| each.is_ascii_uppercase()) && name.contains(char::is_lowercase);
    (is_capitalized && (rest.is_empty() || rest.starts_with([' ', '\t', '>', '/']))).then_some(name)
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_ascii_start().len()
}
