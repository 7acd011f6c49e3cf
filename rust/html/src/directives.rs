//! Reads what a page tells its visitors to do: its instructions to robots, and its redirects by refresh or script.

use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use crate::headers::{after_word, is_space};

/// These directives have a colon, which in any other ends the name of an agent.
const VALUED_DIRECTIVES: [&str; 4] =
    ["unavailable_after", "max-snippet", "max-image-preview", "max-video-preview"];

/// Matches a script that only sets the location to a plain string, and captures that with its quotes.
static SETS_LOCATION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"^\s*(?:(?:window|document|top|self|parent)\.){0,2}location
        (?:(?:\.href)?\s*=|\.(?:replace|assign)\s*\()\s*
        ("(?:[^"\\\n]|\\/)+"|'(?:[^'\\\n]|\\/)+')
        (?:\s*\+\s*(?:window\.)?location\.(?:hash|search))*\s*\)?[\s;]*$"#;
    let syntax = syntax::Config::new().unicode(false).utf8(false).ignore_whitespace(true);
    Regex::builder().syntax(syntax).build(pattern).expect("the pattern is valid")
});

/// What X-Robots-Tag headers and robots meta tags ask of us.
#[derive(Clone, Copy, Default)]
pub struct Directives {
    pub noindex: bool,
    pub nofollow: bool,
}

impl Directives {
    /// Adds what one header or tag says to this agent, as in `googlebot: noindex, nofollow`.
    pub fn add(&mut self, value: &str, agent: &str) {
        let is_in_name = |byte: u8| byte.is_ascii_lowercase() || b"_*-".contains(&byte);
        let mut is_addressed = true;
        for mut part in value.to_ascii_lowercase().split(',') {
            if let Some((name, rest)) = part.split_once(':')
                && let name = name.trim_matches(is_space)
                && !name.is_empty()
                && name.bytes().all(is_in_name)
                && !VALUED_DIRECTIVES.contains(&name)
            {
                (is_addressed, part) = (name == agent || name == "*", rest);
            }
            if is_addressed {
                for word in part.split(|c| c == ';' || is_space(c)) {
                    self.noindex |= word == "noindex" || word == "none";
                    self.nofollow |= word == "nofollow" || word == "none";
                }
            }
        }
    }
}

/// Returns the href in a Refresh header or meta tag, such as `5; url=/next`.
pub fn refresh_target(content: &str) -> Option<&str> {
    let from_delay = content.trim_start_matches(is_space);
    let after_delay = from_delay.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let after_separator = after_word(after_delay, ";").or_else(|| after_word(after_delay, ","));
    let target = after_separator.or_else(|| after_delay.strip_prefix(is_space))?.trim_start_matches(is_space);
    let target = after_word(target, "url").and_then(|rest| after_word(rest, "=")).unwrap_or(target);
    let href = match target.chars().next()? {
        quote @ ('\'' | '"') => target[1..].split(quote).next()?,
        _ => target,
    };
    (after_delay.len() < from_delay.len() && !href.is_empty()).then_some(href)
}

/// Returns the href in a script that is only `window.location = "/a.pdf"` or the like.
pub fn script_target(script: &str) -> Option<String> {
    if !script.contains("location") {
        return None;
    }
    let mut captures = SETS_LOCATION.create_captures();
    SETS_LOCATION.captures(script, &mut captures);
    let quoted = captures.get_group(1)?;
    Some(script[quoted.start + 1..quoted.end - 1].replace("\\/", "/"))
}
