//! Finds tokens against request forgery. An application adds one to a link because the link acts.

use foldhash::{HashMap, HashSet};

use super::target::{Parameter, Target, is_file_name, is_uuid, looks_random};
use super::words::{self, *};
use super::{Evidence, is_logout};
use crate::url::UrlParts;

/// A name that contains one of these is used for nothing else.
const CSRF_NAMES: [&str; 12] = [
    "csrf",
    "xsrf",
    "nonce",
    "sectok",
    "sesskey",
    "authenticity",
    "formkey",
    "formhash",
    "formtoken",
    "postkey",
    "securitytoken",
    "verificationtoken",
];
/// These also sign downloads and feeds.
const TOKEN_NAMES: [&str; 5] = ["token", "tok", "tkn", "crumb", "secret"];
/// The least length of a value that is a token only by its looks.
const MIN_RANDOM_LENGTH: usize = 8;

fn has_csrf_name(parameter: &Parameter) -> bool {
    let name = parameter.words.concat();
    // French sites have parameters named `annonce`.
    !parameter.value.is_empty()
        && !name.contains("annonce")
        && CSRF_NAMES.iter().any(|each| name.contains(each))
}

fn has_token_name(parameter: &Parameter) -> bool {
    let name = parameter.words.concat();
    let mut prefixes = TOKEN_NAMES.iter().filter_map(|each| name.strip_suffix(each));
    let is_for_paging =
        |prefix: &str| POSITIONS.has_any(&parameter.words) || POSITIONS.has(prefix) || prefix == "nextpage";
    parameter.value.len() >= 4 && prefixes.next().is_some_and(|prefix| !is_for_paging(prefix))
}

/// Whether its value is random, and its name gives no other reason for that, as `id` or `cursor` does.
fn is_unexplained(parameter: &Parameter, target: &Target) -> bool {
    let is_in_path =
        |word: &String| word.len() > 3 && target.segments.iter().any(|s| s.contains(word.as_str()));
    let is_explained = parameter.is_named_as_id()
        || parameter.is_session_id()
        || [&SUBJECTS, &PAGES, &DISPATCHERS].iter().any(|names| parameter.is_named(names))
        || parameter.holds_free_text()
        || POSITIONS.has_any(&parameter.words)
        || parameter.words.iter().any(is_in_path)
        || TRACKING.has_any(&parameter.words);
    !is_explained && !is_uuid(&parameter.value) && looks_random(&parameter.value, MIN_RANDOM_LENGTH)
}

/// Whether the URL says that it reads, as `/download?token=…` and `?action=view&key=…` do.
fn only_reads(target: &Target) -> bool {
    let starts_reading = |text: &str| words::split(text).first().is_some_and(|word| READING.has(word));
    let mut dispatchers = target.parameters.iter().filter(|each| each.is_named(&DISPATCHERS)).peekable();
    if dispatchers.peek().is_some() {
        return dispatchers.any(|each| starts_reading(&each.value) || each.value.starts_with("feed"));
    }
    // The word may be followed by an id, but not by another word, as in `/list/7/bump`.
    let last_word = (0..target.segments.len()).rfind(|&at| !target.is_id_at(at));
    last_word.is_some_and(|at| starts_reading(&target.segments[at]))
        || target.parameters.iter().any(|each| is_file_name(&each.value))
}

pub fn has_csrf_token(target: &Target) -> bool {
    target.parameters.iter().any(has_csrf_name)
}

pub fn find(target: &Target) -> Option<Evidence> {
    // OpenID Connect has a `nonce` of another kind.
    if target.is_file() || target.parameters.iter().any(|each| each.name == "response_type") {
        return None;
    }
    // Some frameworks write parameters into the path, as in `/form_key/5f2b…/`.
    let pairs = target.segments.windows(2).filter(|pair| looks_random(&pair[1], MIN_RANDOM_LENGTH));
    let in_path: Vec<_> = pairs.map(|pair| Parameter::new(&pair[0], &pair[1])).collect();
    let mut all = target.parameters.iter().chain(&in_path);
    let found = all.find(|each| has_csrf_name(each) || is_token_as_name(each, target)).or_else(|| {
        // A random value may be what the link is about, unless the link also has an id or a command.
        let has_command = target.parameters.iter().any(|each| each.is_named(&DISPATCHERS));
        let has_subject = has_command || target.has_id_in_query() || target.has_id_in_path();
        let is_token =
            |each: &&Parameter| has_token_name(each) || (has_subject && is_unexplained(each, target));
        target.parameters.iter().find(is_token).filter(|_| !only_reads(target))
    })?;
    Some(Evidence::Token(found.name.clone()))
}

/// Whether a parameter's name is a token, as in Joomla's `&5f2b…=1`. Alone and with no value, a random name
/// only defeats a cache.
fn is_token_as_name(parameter: &Parameter, target: &Target) -> bool {
    let name = &parameter.name;
    let is_whole = parameter.value == "1" || !name.contains(['_', '-', '.']);
    let is_alone = parameter.value.is_empty() && target.parameters.len() == 1 && !target.has_id_in_path();
    is_whole && !is_alone && name.contains(|each: char| each.is_ascii_digit()) && looks_random(name, 16)
}

/// Returns the values that a page shows to be its session's tokens, whatever they are called in a link.
///
/// `fields` are the names and values of its hidden fields and `<meta>` tags. A value is a token if such a field
/// says so, if the link to log out has it, or if links to different places share it for no reason in sight.
pub fn tokens_of_page<'a>(
    page: &str,
    links: impl Iterator<Item = &'a str>,
    fields: &[(String, String)],
) -> HashSet<String> {
    let own = Target::parse(UrlParts::of(page).target);
    let fields: Vec<_> = fields.iter().map(|(name, value)| Parameter::new(name, value)).collect();
    let is_named = |field: &&Parameter| has_csrf_name(field) || has_token_name(field);
    let mut tokens: Vec<_> = fields.iter().filter(is_named).map(|field| field.value.clone()).collect();
    let in_fields: HashSet<_> = fields.iter().map(|field| &field.value).collect();
    let mut places_by_name: HashMap<String, HashMap<String, HashSet<&str>>> = HashMap::default();
    for link in links.map(|url| UrlParts::of(url).target).filter(|target| target.contains('?')) {
        let target = Target::parse(link);
        for parameter in &target.parameters {
            let is_random =
                !parameter.is_session_id() && looks_random(&parameter.value, 2 * MIN_RANDOM_LENGTH);
            let logs_out =
                is_random && !parameter.holds_free_text() && !parameter.is_named_as_id() && is_logout(link);
            if has_csrf_name(parameter) || logs_out {
                tokens.push(parameter.value.clone());
            } else if !is_unexplained(parameter, &target) || page.contains(&parameter.value) {
                continue;
            } else if is_logout(link) || in_fields.contains(&parameter.value) {
                tokens.push(parameter.value.clone());
            } else if !only_reads(&target) && !target.is_file() {
                let places = places_by_name.entry(parameter.name.clone()).or_default();
                places.entry(parameter.value.clone()).or_default().insert(link);
            }
        }
    }
    // A name that has several values on one page tells things apart, so it is an id.
    for (name, places) in places_by_name {
        if places.len() == 1 && !own.parameters.iter().any(|each| each.name == name) {
            tokens.extend(places.into_iter().filter(|(_, links)| links.len() > 1).map(|(value, _)| value));
        }
    }
    tokens.into_iter().filter(|token| token.len() >= MIN_RANDOM_LENGTH).collect()
}

/// Whether a path and query has one of its page's tokens, as a value, as a name or as a segment.
pub fn has_any_token(target: &str, tokens: &HashSet<String>) -> bool {
    if tokens.is_empty() {
        return false;
    }
    let target = Target::parse(target);
    let in_query = |each: &Parameter| {
        tokens.contains(&each.name) || (tokens.contains(&each.value) && !each.is_session_id())
    };
    let has_token =
        target.parameters.iter().any(in_query) || target.segments.iter().any(|each| tokens.contains(each));
    has_token && !target.is_file() && !only_reads(&target)
}
