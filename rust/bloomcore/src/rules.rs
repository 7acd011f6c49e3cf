//! Decides which links a job follows, by its scope and its include and exclude patterns.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};

use xxhash_rust::xxh3::xxh3_64;

use crate::actions::{self, Evidence};
use crate::patterns::Patterns;
use crate::url::UrlParts;

/// Why a link is not followed. The numbers and the names are stored in jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Refusal {
    InvalidUrl = 1,
    NotHttp = 2,
    OutOfScope = 3,
    Excluded = 4,
    NotIncluded = 5,
    Robots = 6,
    Nofollow = 7,
    Logout = 8,
    Action = 9,
}

impl Refusal {
    pub fn from_code(code: u8) -> Option<Self> {
        use Refusal::*;
        [InvalidUrl, NotHttp, OutOfScope, Excluded, NotIncluded, Robots, Nofollow, Logout, Action]
            .into_iter()
            .find(|refusal| *refusal as u8 == code)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::InvalidUrl => "invalid_url",
            Self::NotHttp => "not_http",
            Self::OutOfScope => "out_of_scope",
            Self::Excluded => "excluded",
            Self::NotIncluded => "not_included",
            Self::Robots => "robots",
            Self::Nofollow => "nofollow",
            Self::Logout => "logout",
            Self::Action => "action",
        }
    }

    /// Whether the request could do harm. Such a reason comes before those that an option can lift, and before
    /// those for which a link check still requests the URL.
    pub fn prevents_harm(self) -> bool {
        matches!(self, Self::Logout | Self::Action)
    }
}

/// What a URL must share with a seed to be crawled. `Prefix` is the host and the seed's directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Host,
    Domain,
    Prefix,
    Any,
}

/// Returns the host and port without `www.`, so that `www.example.com` and `example.com` are one site.
pub fn site_name<'a>(url: &UrlParts<'a>) -> &'a str {
    let host = url.host_and_port();
    host.strip_prefix("www.")
        .filter(|rest| rest.contains('.') || rest.starts_with("localhost"))
        .unwrap_or(host)
}

/// Returns the path up to and including its last `/`.
pub fn directory<'a>(url: &UrlParts<'a>) -> &'a str {
    let (path, _) = url.split_route().0.path_and_query();
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

/// A job's scope, its patterns, and the actions that it skips.
pub struct Rules {
    /// Whether links that log out are skipped. With None, they are once there are credentials.
    pub skips_logout: Option<bool>,
    /// Whether actions are followed. With None, only a visitor's are skipped until there are credentials.
    pub follows_actions: Option<bool>,
    /// Whether the crawl has credentials. The user's code can log in while other threads use the rules.
    has_credentials: AtomicBool,
    scope: Scope,
    /// The hosts, domains or prefixes that are in scope. They are hashed because a job may have millions.
    roots: HashSet<u64>,
    include: Patterns,
    pub exclude: Patterns,
}

impl Rules {
    pub fn new(scope: Scope, include: &[String], exclude: &[String]) -> Result<Self, String> {
        // A pattern that runs out of its backtracking budget keeps the URL out.
        Ok(Self {
            skips_logout: None,
            follows_actions: None,
            has_credentials: AtomicBool::new(false),
            scope,
            roots: HashSet::new(),
            include: Patterns::new(include, false)?,
            exclude: Patterns::new(exclude, true)?,
        })
    }

    fn root_hash(&self, url: &UrlParts, directory: &str) -> u64 {
        match self.scope {
            Scope::Host => xxh3_64(site_name(url).as_bytes()),
            Scope::Domain => xxh3_64(url.domain().as_bytes()),
            Scope::Prefix => xxh3_64([site_name(url), directory].concat().as_bytes()),
            Scope::Any => 0,
        }
    }

    /// Adds a seed, or a URL that a seed redirects to, to the scope. Returns whether the scope grew.
    pub fn add_root(&mut self, url: &UrlParts) -> bool {
        self.scope != Scope::Any && self.roots.insert(self.root_hash(url, directory(url)))
    }

    pub fn in_scope(&self, url: &UrlParts) -> bool {
        match self.scope {
            Scope::Any => true,
            Scope::Prefix => {
                let path = directory(url);
                path.match_indices('/')
                    .any(|(slash, _)| self.roots.contains(&self.root_hash(url, &path[..=slash])))
            }
            Scope::Host | Scope::Domain => self.roots.contains(&self.root_hash(url, "")),
        }
    }

    pub fn note_credentials(&self) {
        self.has_credentials.store(true, Ordering::Relaxed);
    }

    /// Whether all that looks like an action is skipped, and not only what any visitor can do.
    pub fn skips_all_actions(&self) -> bool {
        self.follows_actions.map_or(self.has_credentials.load(Ordering::Relaxed), |follows| !follows)
    }

    /// Returns what shows that a fetch URL is an action, if it is one that these rules skip.
    pub fn action(&self, url: &str) -> Option<Evidence> {
        let target = UrlParts::of(url).target;
        if self.skips_all_actions() {
            actions::for_user(target).filter(|_| !actions::is_logout(target))
        } else if self.follows_actions.is_none() {
            actions::for_visitor(target).filter(|_| !actions::is_logout(target))
        } else {
            None
        }
    }

    /// Returns why a link or a redirect to a fetch URL is not to be followed, or None if it is.
    pub fn refusal(&self, url: &str) -> Option<Refusal> {
        self.action(url).map(|_| Refusal::Action).or_else(|| self.refusal_of_request(url))
    }

    /// Returns why a request that the user's code has asked for is not to be sent. It may be meant to act.
    pub fn refusal_of_request(&self, url: &str) -> Option<Refusal> {
        let skips_logout = self.skips_logout.unwrap_or(self.has_credentials.load(Ordering::Relaxed));
        if skips_logout && actions::is_logout(UrlParts::of(url).target) {
            Some(Refusal::Logout)
        } else if self.scope != Scope::Any && !self.in_scope(&UrlParts::of(url)) {
            Some(Refusal::OutOfScope)
        } else if self.exclude.any_matches(url) {
            Some(Refusal::Excluded)
        } else if self.include.is_empty() || self.include.any_matches(url) {
            None
        } else {
            Some(Refusal::NotIncluded)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scopes() {
        let seed = UrlParts::of("http://www.a.com/docs/index.html?x=/y/");
        for (url, host, domain, prefix) in [
            ("https://a.com/docs/deep/page", true, true, true),
            ("http://www.a.com/docs", true, true, false),
            ("http://a.com/docs2/", true, true, false),
            ("http://blog.a.com/docs/", false, true, false),
            ("http://a.com:81/docs/", false, true, false),
            ("http://a.com@b.com/docs/", false, false, false),
        ] {
            for (scope, inside) in [(Scope::Host, host), (Scope::Domain, domain), (Scope::Prefix, prefix)] {
                let mut rules = Rules::new(scope, &[], &[]).unwrap();
                assert!(rules.add_root(&seed));
                assert_eq!(rules.refusal(url).is_none(), inside, "{url} under {scope:?}");
            }
        }
    }

    #[test]
    fn exclude_beats_include() {
        let rules = Rules::new(Scope::Any, &["/a(?!b)".into()], &[r"\.zip$".into()]).unwrap();
        assert_eq!(rules.refusal("http://x.com/a"), None);
        assert_eq!(rules.refusal("http://x.com/ab"), Some(Refusal::NotIncluded));
        assert_eq!(rules.refusal("http://x.com/a.zip"), Some(Refusal::Excluded));
    }
}
