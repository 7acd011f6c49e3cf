//! Settles a text's language, from what its page declares and from what whatlang detects.

use isolang::Language;
use whatlang::Lang;

/// Detection needs no more than this, and takes time in proportion.
const MAX_SAMPLE_BYTES: usize = 1_000;
/// A shorter text does not overrule the page's own word.
const MIN_OVERRULING_BYTES: usize = 150;

/// Returns an ISO 639-1 code. `declared` is a tag such as `en-GB`.
pub fn settle(text: &str, declared: Option<&str>) -> Option<&'static str> {
    let declared = declared.and_then(parse_tag);
    let sample = sample(text);
    let detected =
        whatlang::detect(&sample).filter(whatlang::Info::is_reliable).and_then(|info| code(info.lang()));
    match declared {
        // A language that whatlang does not know would be taken for its nearest relative.
        Some(declared) if !Lang::all().iter().any(|&known| code(known) == Some(declared)) => Some(declared),
        Some(declared) if sample.len() < MIN_OVERRULING_BYTES => Some(declared),
        _ => detected.or(declared),
    }
}

fn parse_tag(tag: &str) -> Option<&'static str> {
    let primary = tag.trim().split(['-', '_', ',', ' ']).next()?.to_ascii_lowercase();
    match primary.as_str() {
        "nb" => Some("no"),
        "iw" => Some("he"),
        primary => Language::from_639_1(primary).or_else(|| Language::from_639_3(primary))?.to_639_1(),
    }
}

fn code(language: Lang) -> Option<&'static str> {
    match language {
        Lang::Cmn => Some("zh"),
        Lang::Pes => Some("fa"),
        Lang::Nob => Some("no"),
        language => Language::from_639_3(language.code())?.to_639_1(),
    }
}

/// Takes the longest lines, which are prose rather than code, names or labels.
fn sample(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
    let mut sample = String::new();
    for line in lines {
        if sample.len() >= MAX_SAMPLE_BYTES {
            break;
        }
        sample.extend(line.chars().take(MAX_SAMPLE_BYTES / 3).chain([' ']));
    }
    sample
}
