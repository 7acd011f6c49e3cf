//! Finds the notices that ask for consent to cookies.
//!
//! A text may well be about cookies, so the word alone is never enough. A notice is also a dialog, has a
//! button that accepts, or stands outside the page's `<main>` and is named or worded as a notice.

use foldhash::HashSet;
use memchr::memmem::Finder;

use super::hidden::is_aria_hidden;
use super::landmarks::{Elements, Landmarks};
use crate::dom::{Dom, Id};
use crate::names::Names;

const SUBJECT_WORDS: [&str; 8] =
    ["cookie", "cookies", "consent", "gdpr", "cmp", "onetrust", "cookiebot", "cookieconsent"];
const NOTICE_WORDS: [&str; 8] =
    ["banner", "bar", "dialog", "modal", "notice", "notification", "overlay", "popup"];
/// The bits of an element's name.
const SUBJECT: u32 = 1;
const NOTICE: u32 = 2;

#[rustfmt::skip]
const ACCEPTING_WORDS: [&str; 14] = [
    "accept", "agree", "allow", "ok", "okay", "got", "understand", "akzeptieren", "zustimmen", "accepter",
    "aceptar", "aceitar", "accetta", "accepteren",
];
#[rustfmt::skip]
const PHRASES: [&str; 20] = [
    "use cookies", "uses cookies", "using cookies", "use of cookies", "cookies are used", "cookie policy",
    "accept cookies", "cookies to improve", "cookies help us", "verwenden cookies", "verwendet cookies",
    "nutzen cookies", "nutzt cookies", "utilise des cookies", "utilisons des cookies", "utiliza cookies",
    "utilizamos cookies", "utilizza cookie", "gebruiken cookies", "gebruikt cookies",
];
/// Each mention is followed up through its ancestors, so their number is bounded.
const MAX_MENTIONS: usize = 2_000;
const MAX_BUTTON_BYTES: usize = 40;
/// A longer element must be a dialog, or be named as a notice.
const MAX_UNNAMED_BYTES: usize = 2_000;

pub fn find(dom: &Dom, names: &Names, landmarks: &Landmarks) -> HashSet<Id> {
    let finders = ["ookie", "onsent", "rivacy", "ersonal data"].map(Finder::new);
    let mentions = |id: Id, finder: &Finder| finder.find(dom.own_text(id).as_bytes()).is_some();
    let mut texts = dom
        .ids()
        .filter(|&id| dom.is_text(id) && finders.iter().any(|finder| mentions(id, finder)))
        .filter(|&id| dom.name(dom.parent(id)) != "script")
        .take(MAX_MENTIONS)
        .peekable();
    if texts.peek().is_none() {
        return HashSet::default();
    }
    let body = dom.find(0, "body").unwrap_or(0);
    let search = Search {
        covered: dom.children(body).find(|&id| is_aria_hidden(dom, id) && landmarks.text_in(dom, id) > 0),
        dom,
        landmarks,
        names: names.matches(&[&SUBJECT_WORDS, &NOTICE_WORDS]),
        has_marked_content: !landmarks.mains.0.is_empty()
            || landmarks.articles.0.iter().any(|&id| landmarks.top_headings.any_in(dom, id)),
        accepting: Elements(dom.ids().filter(|&id| is_accepting_button(dom, landmarks, id)).collect()),
    };
    // A page that has nothing else keeps its notice.
    let text_in_body = landmarks.text_in(dom, body);
    texts
        .filter_map(|text| search.notice_around(text, mentions(text, &finders[0])))
        .filter(|&id| landmarks.text_in(dom, id) < text_in_body)
        .collect()
}

fn is_accepting_button(dom: &Dom, landmarks: &Landmarks, id: Id) -> bool {
    let runs_script = |href: &str| href == "#" || href.starts_with("javascript:");
    let label = match dom.name(id) {
        _ if landmarks.text_in(dom, id) > MAX_BUTTON_BYTES => return false,
        "button" => dom.text(id),
        "a" if dom.attribute(id, "href").map_or(dom.attribute(id, "class").is_some(), runs_script) => {
            dom.text(id)
        }
        "input" if matches!(dom.attribute(id, "type"), Some("submit" | "button")) => {
            dom.attribute(id, "value").unwrap_or_default().into()
        }
        _ => return false,
    };
    label
        .to_lowercase()
        .split(|letter: char| !letter.is_alphabetic())
        .any(|word| ACCEPTING_WORDS.contains(&word))
}

struct Search<'a> {
    dom: &'a Dom<'a>,
    landmarks: &'a Landmarks,
    names: Vec<u32>,
    accepting: Elements,
    /// Whether the page has a `<main>`, or an `<article>` with an `<h1>`.
    has_marked_content: bool,
    /// The first child of the body that has text and is hidden from screen readers.
    covered: Option<Id>,
}

impl Search<'_> {
    /// Returns the notice that a text about cookies, consent or privacy is part of.
    fn notice_around(&self, text: Id, is_about_cookies: bool) -> Option<Id> {
        let (dom, landmarks) = (self.dom, self.landmarks);
        let around = || {
            dom.lineage(dom.parent(text)).take_while(|&id| {
                !matches!(dom.name(id), "body" | "head")
                    && !landmarks.mains.any_in(dom, id)
                    && !landmarks.marked_as_main.any_in(dom, id)
            })
        };
        let is_in = |elements: &Elements| dom.lineage(text).any(|id| elements.contains(id));
        if is_in(&landmarks.marked_as_main) {
            return None;
        }
        if let Some(dialog) = around().filter(|&id| landmarks.dialogs.contains(id)).last() {
            let is_named = around().any(|id| self.names[id] & SUBJECT != 0);
            let is_notice = is_about_cookies || is_named || self.accepting.any_in(dom, dialog);
            return is_notice.then_some(dialog);
        }
        let is_in_content = is_in(&landmarks.mains) || is_in(&landmarks.articles);
        let is_outside_content = !is_in_content && self.has_marked_content;
        let candidates = || {
            around().take_while(|&id| {
                !landmarks.top_headings.any_in(dom, id) && !landmarks.articles.any_in(dom, id)
            })
        };
        let is_named = |&id: &Id| {
            let is_named_notice = !is_in_content && self.names[id] & NOTICE != 0;
            self.names[id] & SUBJECT != 0
                && (is_outside_content || is_named_notice || self.accepting.any_in(dom, id))
        };
        if let Some(named) = candidates().filter(is_named).last() {
            return Some(named);
        }
        if is_in_content || !(is_about_cookies || is_outside_content || self.covers_page(text)) {
            return None;
        }
        let short = || candidates().take_while(|&id| landmarks.text_in(dom, id) <= MAX_UNNAMED_BYTES);
        let paragraph = short().find(|&id| matches!(dom.name(id), "p" | "div" | "aside" | "section"));
        short().find(|&id| self.accepting.any_in(dom, id)).or_else(|| {
            let wording = dom.own_text(text).to_lowercase();
            paragraph.filter(|_| is_outside_content && PHRASES.iter().any(|each| wording.contains(each)))
        })
    }

    /// Whether another part of the body than that with this text is hidden from screen readers.
    fn covers_page(&self, text: Id) -> bool {
        self.covered.is_some_and(|id| !self.dom.subtree(id).contains(&text))
    }
}
