//! Finds the title of a Markdown file, in its front matter or its headings.

use htmlize::unescape;

const MAX_FRONT_MATTER_BYTES: usize = 20_000;

/// Splits a file into its front matter, which may be empty, and the rest. Front matter stands between two rules at
/// the start, and begins with a key of YAML.
pub fn split_front_matter(source: &str) -> (&str, &str) {
    let mut lines = source.split_inclusive('\n');
    let Some(first) = lines.next().filter(|line| line.trim_ascii_end() == "---") else { return ("", source) };
    let mut end = first.len();
    for line in lines {
        if matches!(line.trim_ascii_end(), "---" | "...") {
            let fields = &source[first.len()..end];
            if begins_with_key(fields) {
                return (fields, &source[end + line.len()..]);
            }
            break;
        }
        end += line.len();
        if end > MAX_FRONT_MATTER_BYTES {
            break;
        }
    }
    ("", source)
}

fn begins_with_key(fields: &str) -> bool {
    let first = fields.lines().find(|line| !line.trim_ascii().is_empty() && !line.starts_with('#'));
    let key = first.and_then(|line| line.split_once(':')).map(|(key, _)| key);
    key.is_some_and(|key| key.chars().all(|each| each.is_alphanumeric() || "_-.$\"' ".contains(each)))
}

/// Returns the value of `title`, which may be quoted or go on in indented lines.
pub fn in_front_matter(fields: &str) -> Option<String> {
    let mut lines = fields.lines();
    let first = lines.find_map(|line| line.strip_prefix("title:"))?.trim_ascii();
    let first = if first.starts_with(['>', '|']) { "" } else { first };
    let more = lines.take_while(|line| line.starts_with(' ')).map(str::trim_ascii);
    let value = std::iter::once(first).chain(more).collect::<Vec<_>>().join(" ");
    let value = value.trim_ascii();
    let quoted_by = |quote| Some(value.strip_prefix(quote)?.rsplit_once(quote)?.0);
    let title = match (quoted_by('"'), quoted_by('\'')) {
        (Some(text), _) => text.replace("\\\"", "\"").replace("\\\\", "\\"),
        (_, Some(text)) => text.replace("''", "'"),
        _ => value.split(" #").next()?.to_owned(),
    };
    Some(title).filter(|title| !title.is_empty())
}

/// Returns the text of the first heading of the highest level. It reads the HTML, since many files write that
/// heading as raw HTML.
pub fn in_headings(html: &str) -> Option<String> {
    (1..=6).find_map(|level| {
        let (_, rest) = html.split_once(&format!("<h{level}"))?;
        let (heading, _) = rest.split_once(&format!("</h{level}>"))?;
        let text: String = heading.split('<').filter_map(|part| Some(part.split_once('>')?.1)).collect();
        (!text.trim().is_empty()).then(|| unescape(text).into_owned())
    })
}
