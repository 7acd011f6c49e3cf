//! Writes the heads of HTTP messages as the archive keeps them: without chunk framing and without secrets.

const RENAMED: &[u8] = b"X-Archive-Orig-";
const CRLF: &[u8] = b"\r\n";

/// Returns a request as it was on the wire, with the values of secret headers redacted.
pub fn request<'a>(
    method: &str,
    url: &str,
    headers: impl Iterator<Item = (&'a str, &'a str)>,
    body: Option<&[u8]>,
    is_secret: impl Fn(&str) -> bool,
) -> Vec<u8> {
    let after_scheme = url.split_once("//").map_or(url, |(_, rest)| rest);
    let target = after_scheme.find('/').map_or("/", |start| &after_scheme[start..]);
    let mut head = String::with_capacity(512);
    head.extend([method, " ", target, " HTTP/1.1\r\n"]);
    for (name, value) in headers {
        head.extend([name, ": ", if is_secret(name) { "[redacted]" } else { value }, "\r\n"]);
    }
    if let Some(body) = body {
        head += &format!("Content-Length: {}\r\n", body.len());
    }
    [head.as_bytes(), CRLF, body.unwrap_or_default()].concat()
}

/// Returns the head of a response whose stored payload has this length.
///
/// Framing headers that do not describe that payload are renamed, and true ones are added.
pub fn response_head(lines: &[&[u8]], length: usize, is_secret: impl Fn(&str) -> bool) -> Vec<u8> {
    let length = length.to_string();
    let transfer_encodings = values(lines, "transfer-encoding");
    let framing_fits = transfer_encodings.is_empty() && values(lines, "content-length") == [length.as_str()];
    let mut head = write_lines(lines, !framing_fits, is_secret);
    let codings = transfer_encodings.iter().flat_map(|value| value.split(',')).map(str::trim);
    let codings: Vec<_> = codings.filter(|coding| matches!(*coding, "gzip" | "x-gzip" | "deflate")).collect();
    if !codings.is_empty() {
        // The payload is still compressed, and a reader of the archive must be told so.
        head.extend(format!("Content-Encoding: {}\r\n", codings.join(", ")).bytes());
    }
    if !framing_fits {
        head.extend(format!("Content-Length: {length}\r\n").bytes());
    }
    head.extend(CRLF);
    head
}

/// Returns the status line and the headers. Those that set a cookie or give a token are renamed and redacted.
pub fn without_secrets(lines: &[&[u8]], is_secret: impl Fn(&str) -> bool) -> Vec<u8> {
    write_lines(lines, false, is_secret)
}

fn write_lines(lines: &[&[u8]], renames_framing: bool, is_secret: impl Fn(&str) -> bool) -> Vec<u8> {
    let mut head = Vec::with_capacity(lines.iter().map(|line| line.len() + 2).sum::<usize>() + 64);
    let mut is_redacted = false;
    for (number, &line) in lines.iter().enumerate().filter(|(_, line)| !line.trim_ascii().is_empty()) {
        if number > 0 && !is_continuation(line) {
            let (name, _) = split(line);
            is_redacted = is_secret(&name.iter().map(|&byte| char::from(byte)).collect::<String>());
            if is_redacted {
                head.extend(RENAMED);
                head.extend(title_case(name.strip_prefix(RENAMED).unwrap_or(name)));
                head.extend(b": [redacted]\r\n");
            } else if renames_framing && is_framing(name) {
                head.extend(RENAMED);
            }
        }
        if !is_redacted {
            head.extend(if number == 0 { line.trim_ascii() } else { line.trim_ascii_end() });
            head.extend(CRLF);
        }
    }
    head
}

fn is_continuation(line: &[u8]) -> bool {
    matches!(line.first(), Some(b' ' | b'\t'))
}

fn is_framing(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"content-length") || name.eq_ignore_ascii_case(b"transfer-encoding")
}

/// Splits a header line into its name and its value.
fn split(line: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = line.splitn(2, |&byte| byte == b':').map(<[u8]>::trim_ascii);
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

/// Returns the values of the headers with this name. A folded one is joined into one line.
fn values(lines: &[&[u8]], name: &str) -> Vec<String> {
    let headers = lines.get(1..).unwrap_or_default().chunk_by(|_, next| is_continuation(next));
    headers
        .filter(|header| split(header[0]).0.eq_ignore_ascii_case(name.as_bytes()))
        .map(|header| String::from_utf8_lossy(split(&header.concat()).1).to_ascii_lowercase())
        .collect()
}

fn title_case(name: &[u8]) -> impl Iterator<Item = u8> {
    name.iter().enumerate().map(|(at, byte)| {
        let starts_word = at == 0 || !name[at - 1].is_ascii_alphabetic();
        if starts_word { byte.to_ascii_uppercase() } else { byte.to_ascii_lowercase() }
    })
}

#[cfg(test)]
mod tests {
    use super::response_head;

    fn archived(headers: &str) -> String {
        let head = format!("HTTP/1.1 200 OK\n{headers}");
        let lines: Vec<_> = head.as_bytes().split_inclusive(|&byte| byte == b'\n').collect();
        let head = response_head(&lines, 5, |name| name.eq_ignore_ascii_case("set-cookie"));
        String::from_utf8(head).unwrap().lines().skip(1).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn a_secret_goes_with_its_continuation() {
        assert_eq!(
            archived("set-cookie: a=1;\n b=2\nContent-Length: 5\n"),
            "X-Archive-Orig-Set-Cookie: [redacted]|Content-Length: 5|"
        );
    }

    #[test]
    fn folded_framing_is_read_whole() {
        assert_eq!(
            archived("Transfer-Encoding:\n GZIP, chunked\n"),
            "X-Archive-Orig-Transfer-Encoding:| GZIP, chunked|Content-Encoding: gzip|Content-Length: 5|"
        );
        assert_eq!(
            archived("Content-Length: 5\n 0\n"),
            "X-Archive-Orig-Content-Length: 5| 0|Content-Length: 5|"
        );
    }
}
