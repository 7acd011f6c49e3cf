//! Which links a job follows: its scope and its filters.

use std::collections::HashSet;
use std::sync::LazyLock;

use fancy_regex::Regex;
use xxhash_rust::xxh3::xxh3_64;

use crate::url::Parts;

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
}

impl Refusal {
    pub fn from_code(code: u8) -> Option<Self> {
        use Refusal::*;
        [InvalidUrl, NotHttp, OutOfScope, Excluded, NotIncluded, Robots, Nofollow, Logout]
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
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Host,
    Domain,
    Prefix,
    Any,
}

/// The host and port, less any `www.`, which a host shares with its twin.
pub fn site_name<'a>(url: &Parts<'a>) -> &'a str {
    let host = url.host_and_port();
    host.strip_prefix("www.")
        .filter(|rest| rest.contains('.') || rest.starts_with("localhost"))
        .unwrap_or(host)
}

/// The path up to and with its last `/`.
pub fn folder<'a>(url: &Parts<'a>) -> &'a str {
    let (path, _) = url.path_and_query();
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

static LOGOUT: LazyLock<Regex> = LazyLock::new(|| {
    let words = "log[-_]?out|(^|[^a-z])(sign[-_]?(out|off)|log[-_]?off|end[-_]?session)|abmelden|deconnexion";
    Regex::new(&format!("(?i)({words})([^a-z]|$)")).expect("a constant")
});

pub struct Rules {
    pub skips_logout: bool,
    scope: Scope,
    /// What the seeds opened, hashed: a job may have millions of them.
    roots: HashSet<u64>,
    include: Vec<Regex>,
    exclude: Vec<Regex>,
}

impl Rules {
    pub fn new(
        scope: Scope,
        include: &[String],
        exclude: &[String],
    ) -> Result<Self, Box<fancy_regex::Error>> {
        let compile =
            |all: &[String]| all.iter().map(|p| Regex::new(p).map_err(Box::new)).collect::<Result<_, _>>();
        Ok(Self {
            skips_logout: false,
            scope,
            roots: HashSet::new(),
            include: compile(include)?,
            exclude: compile(exclude)?,
        })
    }

    fn root(&self, url: &Parts, folder: &str) -> u64 {
        match self.scope {
            Scope::Host => xxh3_64(site_name(url).as_bytes()),
            Scope::Domain => xxh3_64(url.domain().as_bytes()),
            Scope::Prefix => xxh3_64([site_name(url), folder].concat().as_bytes()),
            Scope::Any => 0,
        }
    }

    /// Opens the scope of a seed, or of a URL that a seed redirects to. True if the scope grew.
    pub fn add_root(&mut self, url: &Parts) -> bool {
        self.scope != Scope::Any && self.roots.insert(self.root(url, folder(url)))
    }

    pub fn in_scope(&self, url: &Parts) -> bool {
        match self.scope {
            Scope::Any => true,
            Scope::Prefix => {
                let path = folder(url);
                path.match_indices('/')
                    .any(|(slash, _)| self.roots.contains(&self.root(url, &path[..=slash])))
            }
            Scope::Host | Scope::Domain => self.roots.contains(&self.root(url, "")),
        }
    }

    /// The place of the first `--exclude` pattern that matches.
    pub fn excluding(&self, url: &str) -> Option<usize> {
        // A pattern that runs out of its backtracking budget keeps the URL out.
        self.exclude.iter().position(|pattern| pattern.is_match(url).unwrap_or(true))
    }

    /// Judges a fetch URL.
    pub fn judge(&self, url: &str) -> Option<Refusal> {
        if !self.in_scope(&Parts::of(url)) {
            Some(Refusal::OutOfScope)
        } else if self.excluding(url).is_some() {
            Some(Refusal::Excluded)
        } else if self.skips_logout && LOGOUT.is_match(Parts::of(url).target).unwrap_or(true) {
            Some(Refusal::Logout)
        } else if self.include.is_empty() || self.include.iter().any(|p| p.is_match(url).unwrap_or(false)) {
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
        let seed = Parts::of("http://www.a.com/docs/index.html?x=/y/");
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
                assert_eq!(rules.judge(url).is_none(), inside, "{url} under {scope:?}");
            }
        }
    }

    #[test]
    fn exclude_beats_include() {
        let rules = Rules::new(Scope::Any, &["/a(?!b)".into()], &[r"\.zip$".into()]).unwrap();
        assert_eq!(rules.judge("http://x.com/a"), None);
        assert_eq!(rules.judge("http://x.com/ab"), Some(Refusal::NotIncluded));
        assert_eq!(rules.judge("http://x.com/a.zip"), Some(Refusal::Excluded));
    }
}
