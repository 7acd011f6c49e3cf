//! Decides what kind of body a response has, by its Content-Type and by the WHATWG standard on MIME sniffing.

use percent_encoding::percent_decode_str;

use crate::headers::after_word;

pub const XHTML: &str = "application/xhtml+xml";
/// How much of a body is looked at.
pub const SNIFFED_BYTES: usize = 1445;

#[rustfmt::skip]
pub const MARKDOWN_TYPES: [&str; 5] =
    ["text/markdown", "text/x-markdown", "text/x-web-markdown", "text/mdx", "application/markdown"];
/// The types that say nothing about a file.
#[rustfmt::skip]
pub const GENERIC_TYPES: [&str; 7] = [
    "application/octet-stream", "application/x-octet-stream", "binary/octet-stream", "application/binary",
    "application/download", "application/x-download", "application/force-download",
];

/// The tags of the standard's patterns, and `<meta>` and `<link>`.
const FIRST_TAGS: &str = "html head script iframe h1 div font table a style title b body br p meta link";
const ZIP: &str = "application/zip";
const OLE: &str = "application/x-ole-storage";
const OGG: &str = "application/ogg";
const WEBM: &str = "video/webm";
const MP4: &str = "video/mp4";
/// Files of many types begin as these do. A Word document is a zip file, for example.
const CONTAINER_TYPES: [&str; 5] = [ZIP, OLE, OGG, WEBM, MP4];
const SIGNATURES: [(&[u8], &str); 17] = [
    (b"%PDF-", "application/pdf"),
    (b"%!PS-Adobe-", "application/postscript"),
    (b"GIF87a", "image/gif"),
    (b"GIF89a", "image/gif"),
    (b"\x89PNG\r\n", "image/png"),
    (b"\xff\xd8\xff", "image/jpeg"),
    (b"\x1f\x8b\x08", "application/gzip"),
    (b"PK\x03\x04", ZIP),
    (b"Rar!\x1a\x07", "application/vnd.rar"),
    (b"OggS\0", OGG),
    (b"ID3\x02", "audio/mpeg"),
    (b"ID3\x03", "audio/mpeg"),
    (b"ID3\x04", "audio/mpeg"),
    (b"\x1a\x45\xdf\xa3", WEBM),
    (b"wOFF", "font/woff"),
    (b"wOF2", "font/woff2"),
    (b"\xd0\xcf\x11\xe0", OLE),
];
const RIFF_FORMATS: [(&[u8], &str); 3] =
    [(b"WEBP", "image/webp"), (b"WAVE", "audio/wav"), (b"AVI ", "video/x-msvideo")];

/// Whether a body begins as a PDF, an image, an archive or the like does, whatever the server calls it.
pub fn is_binary(start: &[u8]) -> bool {
    binary_type(start).is_some()
}

/// Returns the type whose signature a body begins with.
fn binary_type(start: &[u8]) -> Option<&'static str> {
    let (signatures, bytes) = match start {
        [b'R', b'I', b'F', b'F', _, _, _, _, rest @ ..] => (&RIFF_FORMATS[..], rest),
        [0, 0, _, _, rest @ ..] => return rest.starts_with(b"ftyp").then_some(MP4),
        _ => (&SIGNATURES[..], start),
    };
    signatures.iter().find(|(signature, _)| bytes.starts_with(signature)).map(|&(_, name)| name)
}

/// Returns the type that a body is read as, or None if nothing tells it. `name` gives its `file_name`.
pub fn identified_type<'a>(
    media_type: Option<&'a str>,
    start: &[u8],
    name: impl FnOnce() -> String,
) -> Option<&'a str> {
    if start.is_empty() {
        return None;
    }
    if let Some(found) = binary_type(start) {
        let specific_type = media_type.filter(|given| !is_text(given) && !GENERIC_TYPES.contains(given));
        return specific_type.filter(|_| CONTAINER_TYPES.contains(&found)).or(Some(found));
    }
    if is_markdown(media_type, start, name) {
        return Some("text/markdown");
    }
    media_type.or_else(|| begins_as_html(start).then_some("text/html"))
}

/// Whether a body is HTML. Its start counts only if it has no type.
pub fn is_html(media_type: Option<&str>, start: &[u8]) -> bool {
    media_type.map_or_else(|| begins_as_html(start), |name| name == "text/html" || name == XHTML)
}

/// Whether a media type is that of text, XML or JSON.
pub fn is_text(media_type: &str) -> bool {
    let suffix = media_type.rsplit_once(['/', '+']).map(|(_, suffix)| suffix);
    media_type.starts_with("text/") || matches!(suffix, Some("xml" | "json"))
}

/// Returns a file's name in lower case: that in its Content-Disposition header, or else the end of its URL's path.
pub fn file_name(url: &str, disposition: Option<&str>) -> String {
    let given = disposition.and_then(|value| {
        let name = value.split(';').find_map(|parameter| {
            after_word(after_word(parameter, "filename")?.trim_start_matches('*'), "=")
        })?;
        // A name in another charset begins as `UTF-8''` does.
        name.trim().trim_matches('"').rsplit("''").next().filter(|name| !name.is_empty())
    });
    let path = given.unwrap_or_else(|| {
        let address = url.split(['?', '#']).next().unwrap_or_default();
        address.split_once("://").map_or(address, |(_, rest)| rest.split_once('/').unwrap_or_default().1)
    });
    let name = path.rsplit('/').next().unwrap_or_default();
    percent_decode_str(name).decode_utf8_lossy().trim().to_lowercase()
}

/// Whether a `file_name` is that of Markdown. An llms.txt is Markdown, and so are its kin such as llms-full.txt.
pub fn is_markdown_name(name: &str) -> bool {
    match name.rsplit_once('.') {
        Some((_, "md" | "mdx" | "markdown")) => true,
        Some((stem, "txt")) => stem == "llms" || stem.starts_with("llms-") || stem.starts_with("llms_"),
        _ => false,
    }
}

/// Whether a body is Markdown: by its type, or by its name if the type says too little. `name` gives that name.
///
/// Scripts that make an llms.txt often leave its type at `text/html`. The heading at its start then gives it away.
pub fn is_markdown(media_type: Option<&str>, start: &[u8], name: impl FnOnce() -> String) -> bool {
    let name_counts = match media_type {
        Some("text/html") => without_bom(start).trim_ascii_start().starts_with(b"# "),
        Some(given) if MARKDOWN_TYPES.contains(&given) => return true,
        Some(given) => given == "text/plain" || GENERIC_TYPES.contains(&given),
        None => !begins_as_html(start),
    };
    name_counts && is_markdown_name(&name())
}

fn without_bom(start: &[u8]) -> &[u8] {
    start.strip_prefix(b"\xef\xbb\xbf").unwrap_or(start)
}

/// Whether a body begins with a comment, a doctype or a common tag. A byte order mark and an XML declaration may
/// come before that.
fn begins_as_html(start: &[u8]) -> bool {
    let start = without_bom(start).trim_ascii_start().to_ascii_lowercase();
    let declaration_end = start.iter().position(|&byte| byte == b'>').filter(|_| start.starts_with(b"<?xml"));
    let markup = declaration_end.map_or(&start[..], |end| start[end + 1..].trim_ascii_start());
    let Some(tag) = markup.strip_prefix(b"<") else { return false };
    let has_name = |tag: &[u8], name: &str| {
        let next = tag.strip_prefix(name.as_bytes()).and_then(<[u8]>::first);
        next.is_some_and(|byte| byte.is_ascii_whitespace() || b"/>".contains(byte))
    };
    if has_name(tag, "!doctype") {
        return has_name(tag["!doctype".len()..].trim_ascii_start(), "html");
    }
    tag.starts_with(b"!--") || FIRST_TAGS.split(' ').any(|name| has_name(tag, name))
}
