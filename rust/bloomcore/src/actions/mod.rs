//! Recognizes links that change something on a site when they are requested, such as "delete" or "revert".
//!
//! A GET is meant to be safe, but many applications act on one. They usually give it away, by a verb in the
//! URL or by a token against request forgery. The rules here name no application, so that they also hold for
//! those that we have never seen.

mod target;
mod tokens;
mod verbs;
mod words;

use std::fmt;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use target::Target;
pub use tokens::{has_any_token, tokens_of_page};

/// What shows that a URL is an action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// The part of the URL that has the verb.
    Verb(String),
    /// The name of the parameter that has the token.
    Token(String),
}

impl fmt::Display for Evidence {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Verb(part) => write!(out, "it has a verb, in \"{part}\""),
            Self::Token(name) => write!(out, "it has a token, in the parameter \"{name}\""),
        }
    }
}

/// A pattern that every action of a visitor matches, so most links need no closer look.
static MAY_ACT_FOR_VISITOR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "cart|basket|bag|wish|compare|korb|panier|buy|remove[-_]item|vote|do=edit|nonce|[cx]srf|sectok|sesskey",
    )
});
static LOGOUT: LazyLock<Regex> = LazyLock::new(|| {
    let words = "log[-_]?out|(^|[^a-z])(sign[-_]?(out|off)|log[-_]?off|end[-_]?session)|abmelden|deconnexion";
    pattern(&format!("({words})([^a-z]|$)"))
});

fn pattern(text: &str) -> Regex {
    // A URL is too short for a search by its words' first letters to pay.
    Regex::builder()
        .configure(Regex::config().auto_prefilter(false))
        .syntax(syntax::Config::new().case_insensitive(true).unicode(false).utf8(false))
        .build(text)
        .expect("the pattern is valid")
}

/// Returns the evidence that requesting a path and query would act on behalf of a user who is logged in.
pub fn for_user(target: &str) -> Option<Evidence> {
    let target = Target::parse(target);
    verbs::find(&target).or_else(|| tokens::find(&target))
}

/// Returns the evidence that it would act for anybody: fill a cart, cast a vote or lock a wiki's page.
pub fn for_visitor(target: &str) -> Option<Evidence> {
    if !MAY_ACT_FOR_VISITOR.is_match(target) {
        return None;
    }
    let target = Target::parse(target);
    // A site that gives a visitor a token for some action lets that visitor carry it out.
    verbs::find_for_visitor(&target)
        .or_else(|| verbs::find(&target).filter(|_| tokens::has_csrf_token(&target)))
}

/// Returns the evidence that a request from a page's script would act. Scripts add tokens even when they only read.
pub fn for_script(target: &str) -> Option<Evidence> {
    verbs::find(&Target::parse(target))
}

/// Whether it ends the session. A manual's page about logging out does not, and nor does a search for one.
pub fn is_logout(target: &str) -> bool {
    if !LOGOUT.is_match(target) {
        return false;
    }
    let target = Target::parse(target);
    let in_path = |(at, segment): (usize, &String)| LOGOUT.is_match(segment) && !target.is_title_at(at);
    target.segments.iter().enumerate().any(in_path)
        || target.parameters.iter().any(|each| {
            LOGOUT.is_match(&each.name) || (LOGOUT.is_match(&each.value) && !each.holds_free_text())
        })
}
