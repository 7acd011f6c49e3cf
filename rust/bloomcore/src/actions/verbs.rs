//! Finds a verb in a place where it is a command: `?do=revert`, `/posts/7/delete` or `?remove_item=7`.
//!
//! The same word is no command in `/search?q=delete` or `/docs/sql-rollback.html`. So the less certain a verb
//! is, the more its place has to show.

use super::Evidence;
use super::target::{Parameter, Target, is_number, is_script};
use super::words::{self, *};

/// How likely a word is to be meant as a verb. `words` has examples of each.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Certainty {
    Noun,
    Transitive,
    Plain,
}

use Certainty::*;

/// Longer names are titles, such as `how-to-delete-an-account`.
const MAX_WORDS: usize = 4;
/// With one of these endings a verb names a state or a list, as in `deleted` or `watchlist`.
const ENDINGS: [&str; 9] = ["ed", "ing", "er", "ion", "able", "ment", "list", "log", "hist"];

fn certainty(word: &str) -> Option<Certainty> {
    [(&PLAIN_VERBS, Plain), (&TRANSITIVE_VERBS, Transitive), (&NOUN_VERBS, Noun)]
        .into_iter()
        .find_map(|(verbs, certainty)| verbs.has(word).then_some(certainty))
}

/// Splits a name into words, also where no letter case or mark separates them, as in `approvecomment`.
fn phrase(text: &str) -> Vec<String> {
    words::split(text).into_iter().flat_map(|word| split_after_verb(&word).unwrap_or(vec![word])).collect()
}

fn split_after_verb(word: &str) -> Option<Vec<String>> {
    if word.len() > 30 || certainty(word).is_some() {
        return None;
    }
    let splits = (3..word.len()).rev().filter_map(|at| word.split_at_checked(at));
    splits
        .filter(|(verb, _)| certainty(verb).is_some())
        .find_map(|(verb, rest)| Some([vec![verb.to_string()], split_into_objects(rest)?].concat()))
}

/// Splits `allread` into `all` and `read`. Returns None if a part of the text is no known object.
fn split_into_objects(mut text: &str) -> Option<Vec<String>> {
    let mut objects = Vec::new();
    while !text.is_empty() {
        let mut splits = (2..=text.len()).rev().filter_map(|at| text.split_at_checked(at));
        let (object, rest) = splits.find(|(object, _)| OBJECTS.has(object))?;
        objects.push(object.to_string());
        text = rest;
    }
    Some(objects)
}

/// Whether a word such as `deletethread` begins with a plain verb, whatever its object is.
fn begins_with_plain_verb(word: &str) -> bool {
    (5..word.len().min(15)).filter_map(|at| word.split_at_checked(at)).any(|(verb, rest)| {
        PLAIN_VERBS.has(verb) && rest.len() > 2 && !ENDINGS.iter().any(|ending| rest.starts_with(ending))
    })
}

/// Returns the certainty of a whole name. A verb with a known object, such as `mark-all-read`, is always a
/// command.
fn certainty_of_phrase(words: &[String]) -> Option<Certainty> {
    let (first, rest) = words.split_first()?;
    let Some(last) = rest.last() else { return certainty(first) };
    if words.len() > MAX_WORDS || READING.has(first) {
        return None;
    }
    match certainty(first) {
        // `edit-comments` lists them.
        Some(Plain | Transitive) if first != "edit" && rest.iter().all(|word| OBJECTS.has(word)) => {
            Some(Plain)
        }
        Some(Plain | Transitive) => Some(Transitive),
        _ if rest.len() == 1 && certainty(last) >= Some(Transitive) => Some(Transitive),
        of_first => of_first.filter(|_| rest.iter().all(|word| OBJECTS.has(word))),
    }
}

pub fn find(target: &Target) -> Option<Evidence> {
    if let Some(found) = target.parameters.iter().find(|each| is_command(each, target)) {
        return Some(Evidence::Verb(format!("{}={}", found.name, found.value)));
    }
    let at = (0..target.segments.len()).find(|&at| is_command_at(at, target))?;
    Some(Evidence::Verb(target.segments[at].clone()))
}

/// Finds only the commands that need no login.
pub fn find_for_visitor(target: &Target) -> Option<Evidence> {
    let names_cart = |text: &str| CARTS.has_any(&phrase(text));
    let is_about_cart = target.segments.iter().any(|segment| names_cart(segment))
        || target.parameters.iter().any(|each| !each.holds_free_text() && names_cart(&each.value));
    let acts = |text: &str| {
        let words = phrase(text);
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        let changes_list = has(&["add", "remove", "delete", "update", "clear", "empty"]);
        (changes_list && (is_about_cart || names_cart(text)))
            || has(&["vote", "upvote", "downvote", "buy"])
            || words == ["remove", "item"]
    };
    let in_query = target.parameters.iter().find(|each| {
        // DokuWiki locks a page for whoever opens its editor.
        let takes_lock = each.name == "do" && each.value == "edit";
        takes_lock || ((acts(&each.name) || acts(&each.value)) && is_command(each, target))
    });
    if let Some(found) = in_query {
        return Some(Evidence::Verb(format!("{}={}", found.name, found.value)));
    }
    // Without an object, `/add-to-cart` is as likely an article about such a button.
    let has_object = target.has_id_in_path() || !target.parameters.is_empty() || target.segments.len() > 1;
    let mut segments = target.segments.iter().enumerate();
    let (_, found) =
        segments.find(|(at, segment)| has_object && acts(segment) && is_command_at(*at, target))?;
    Some(Evidence::Verb(found.clone()))
}

fn is_command(parameter: &Parameter, target: &Target) -> bool {
    !target.is_file() && (is_command_in_name(parameter) || is_command_in_value(parameter, target))
}

/// Whether a parameter's name is a command, as in `?delete=7`, `?add-to-cart=7` or `?fn[delete]=1`.
fn is_command_in_name(parameter: &Parameter) -> bool {
    let mut words = phrase(&parameter.name);
    words.retain(|word| !DISPATCHERS.has(word) && word != "id");
    // These switch a filter or a feature of the page on or off.
    let is_switch = matches!(parameter.value.as_str(), "1" | "true" | "on" | "yes")
        && words.first().is_some_and(|verb| {
            ["reset", "clear", "follow", "enable", "disable", "hide", "mute", "sync"].contains(&verb.as_str())
        });
    if is_switch || matches!(parameter.value.as_str(), "0" | "false" | "off" | "no") {
        return false;
    }
    match certainty_of_phrase(&words) {
        Some(Plain) => words[0] != "like" || is_number(&parameter.value),
        Some(Transitive) => is_number(&parameter.value) || (words == ["vote"] && !parameter.value.is_empty()),
        Some(Noun) => false,
        None => matches!(&words[..], [word] if begins_with_plain_verb(word)) && is_number(&parameter.value),
    }
}

/// Whether a parameter's value is a command, as in `?action=delete`, `?x=delete` or `?r=post/delete&id=7`.
fn is_command_in_value(parameter: &Parameter, target: &Target) -> bool {
    let has_object = || target.has_id_in_query() || target.has_id_in_path();
    // Some frameworks take the whole route as a parameter, and Drupal calls that `q`.
    let is_route = matches!(parameter.name.as_str(), "r" | "q" | "route" | "rest_route" | "path" | "_url");
    if is_route && parameter.value.contains('/') && !parameter.value.contains([' ', '?', ':']) {
        let route = Target::parse(&parameter.value);
        let last = route.segments.last().and_then(|last| certainty_of_phrase(&phrase(last)));
        return find(&route).is_some() || (last >= Some(Transitive) && has_object());
    }
    let words = phrase(&parameter.value);
    if parameter.is_named(&DISPATCHERS) && !is_title_of_record(parameter, &words) {
        let is_verb = |word: &String| certainty(word) >= Some(Transitive) || begins_with_plain_verb(word);
        let reads = [words.first(), words.last()].into_iter().flatten().any(|word| READING.has(word));
        return certainty_of_phrase(&words).is_some_and(|found| found == Plain || !reads)
            || (!reads && words.iter().any(is_verb));
    }
    if parameter.holds_free_text() || parameter.is_named(&SUBJECTS) || parameter.value.contains(' ') {
        return false;
    }
    match certainty_of_phrase(&words) {
        Some(Plain) if !parameter.is_named(&PAGES) => true,
        Some(Plain | Transitive) => certainty(&words[0]).is_some() && has_object(),
        Some(Noun) => !parameter.is_named(&PAGES) && target.has_id_in_query(),
        None => false,
    }
}

/// Whether a value only names something. `?event=how-to-close-a-sale` names an event, and `?mode=new` a view
/// of a list.
fn is_title_of_record(parameter: &Parameter, words: &[String]) -> bool {
    words.len() > MAX_WORDS + 1
        || (["mode", "event", "a", "method"].contains(&parameter.name.as_str())
            && matches!(words, [word] if ["new", "archive", "post"].contains(&word.as_str())))
}

fn is_command_at(at: usize, target: &Target) -> bool {
    let segment = &target.segments[at];
    let (stem, extension) = segment.rsplit_once('.').unwrap_or((segment, ""));
    let is_script = is_script(segment);
    let is_last = at + 1 == target.segments.len();
    let has_id_before = at > 0 && target.is_id_at(at - 1);
    let has_own_id = target.is_id_at(at + 1) || (is_last && target.has_id_in_query());
    // In `/cart/add/product/7`, the id comes with its name.
    let has_id_after = has_own_id || target.is_id_at(at + 2);
    if target.is_file()
        || !(extension.is_empty() || is_script || (extension.starts_with("htm") && has_own_id))
    {
        return false;
    }
    if segment.contains(':') && at > 0 && COLLECTIONS.has(&target.segments[at - 1].to_lowercase()) {
        // It is a page in a wiki's namespace, such as `Talk:Delete`.
        return false;
    }
    let words = phrase(stem);
    let is_compound_script = is_script && words.len() == 2 && !READING.has(&words[0]);
    let is_title = target.is_title_at(at);
    let is_for_cart = at > 0 && CARTS.has(&target.segments[at - 1].to_lowercase());
    // `/tree/delete?id=5f2b…` shows a file as it was in some commit.
    let is_at_revision =
        target.parameters.iter().any(|each| each.is_named_as_id() && !is_number(&each.value));
    // `/questions/7/delete-a-branch` is a title that follows its id.
    let is_slug = words.len() > 2 && segment.contains('-');
    match certainty_of_phrase(&words) {
        Some(Plain) if is_title => has_own_id && words.len() == 1 && !is_at_revision,
        Some(Plain) => is_last || has_id_before || has_id_after || at + 2 == target.segments.len(),
        Some(Transitive) if words.len() == 1 => has_id_before || has_id_after || is_for_cart,
        Some(Transitive) if is_script => has_id_after || words[0] != "edit",
        Some(Transitive) => !is_title && !is_slug && ((has_id_before && is_last) || has_id_after),
        Some(Noun) => (has_id_before && is_last && at > 1) || is_for_cart,
        None => is_compound_script && words[1] == "new",
    }
}
