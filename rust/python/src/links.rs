//! Bindings for robots.txt, the scope and filter rules, and link extraction.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use super::gil::detach_if_long;
use super::urls::bad_url;
use bloomcore::links::{self, Link, Source, key_in};
use bloomcore::robots::{self, Robots};
use bloomcore::rules::{Refusal, Rules, Scope};
use bloomcore::url::{self, KeyRules, UrlParts};
use bloomcore::{actions, aliases, shards};

/// Resolving a link takes about as long as decoding this many bytes.
const BYTES_PER_LINK: usize = 512;

#[pyclass(name = "Robots", module = "fastcrawl._core", frozen)]
pub struct PyRobots(pub Arc<Robots>);

#[pymethods]
impl PyRobots {
    #[new]
    fn new(py: Python, body: &[u8], user_agent: &str) -> Self {
        Self(detach_if_long(py, body.len(), || Robots::parse(body, user_agent)).into())
    }

    #[getter]
    fn crawl_delay(&self) -> Option<f64> {
        self.0.crawl_delay
    }

    fn disallowing_rule(&self, url: &str) -> Option<(usize, &str)> {
        self.0.disallowing_rule(UrlParts::of(url).target).map(|rule| (rule.line, rule.text.as_str()))
    }
}

#[pyclass(name = "Rules", module = "fastcrawl._core")]
pub struct PyRules {
    /// A `PageReader` shares them, so that it learns of credentials. They can then get no more roots.
    pub(super) rules: Arc<Rules>,
    pub(super) keys: KeyRules,
}

#[pymethods]
impl PyRules {
    #[new]
    #[pyo3(signature = (
        scope, include, exclude, drop_params = Vec::new(), keep_params = Vec::new(),
        keep_trailing_slash = false, skip_logout = None, follow_actions = None
    ))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        scope: &str,
        include: Vec<String>,
        exclude: Vec<String>,
        drop_params: Vec<String>,
        keep_params: Vec<String>,
        keep_trailing_slash: bool,
        skip_logout: Option<bool>,
        follow_actions: Option<bool>,
    ) -> PyResult<Self> {
        let scope = match scope {
            "host" => Scope::Host,
            "domain" => Scope::Domain,
            "prefix" => Scope::Prefix,
            "any" => Scope::Any,
            _ => return Err(PyValueError::new_err(format!("there is no scope {scope:?}"))),
        };
        let mut rules = Rules::new(scope, &include, &exclude).map_err(PyValueError::new_err)?;
        rules.skips_logout = skip_logout;
        rules.follows_actions = follow_actions;
        Ok(Self { rules: rules.into(), keys: KeyRules::new(&drop_params, &keep_params, keep_trailing_slash) })
    }

    fn add_root(&mut self, url: &str) -> PyResult<bool> {
        let rules = Arc::get_mut(&mut self.rules);
        Ok(rules
            .ok_or_else(|| PyValueError::new_err("a PageReader has these rules"))?
            .add_root(&UrlParts::of(url)))
    }

    #[pyo3(signature = (url, *, is_requested = false))]
    fn refusal(&self, url: &str, is_requested: bool) -> Option<&'static str> {
        let refusal = if is_requested { self.rules.refusal_of_request(url) } else { self.rules.refusal(url) };
        refusal.map(Refusal::name)
    }

    fn note_credentials(&self) {
        self.rules.note_credentials();
    }

    #[getter]
    fn skips_all_actions(&self) -> bool {
        self.rules.skips_all_actions()
    }

    fn action(&self, url: &str) -> Option<String> {
        self.rules.action(url).map(|evidence| evidence.to_string())
    }

    fn is_excluded(&self, url: &str) -> bool {
        self.rules.exclude.any_matches(url)
    }

    fn matching_exclude(&self, url: &str) -> Option<usize> {
        self.rules.exclude.first_match(url)
    }

    #[pyo3(signature = (url, space = ""))]
    fn key(&self, url: &str, space: &str) -> [u8; 16] {
        key_in(space, self.keys.clone().key_of(UrlParts::of(url))).to_le_bytes()
    }

    fn spelling(&self, url: &str) -> String {
        String::from_utf8_lossy(&self.keys.spelling(UrlParts::of(url))).into_owned()
    }

    #[pyo3(signature = (urls, space = ""))]
    fn pack(&self, urls: Vec<PyBackedStr>, space: &str) -> Vec<u8> {
        let mut keys = self.keys.clone();
        let mut packed = Vec::new();
        for url in &urls {
            Link { refusal: None, key: key_in(space, keys.key_of(UrlParts::of(url))), url }.pack(&mut packed);
        }
        packed
    }

    #[pyo3(signature = (
        url, hrefs, nofollow = Vec::new(), base_href = None, encoding = "utf-8", robots = None,
        max_links = None, space = "", is_requested = false
    ))]
    #[allow(clippy::too_many_arguments)]
    fn links(
        &self,
        py: Python,
        url: &str,
        hrefs: Vec<Option<PyBackedStr>>,
        nofollow: Vec<Option<PyBackedStr>>,
        base_href: Option<&str>,
        encoding: &str,
        robots: Option<&PyRobots>,
        max_links: Option<usize>,
        space: &str,
        is_requested: bool,
    ) -> PyResult<(Vec<u8>, bool)> {
        let encoding = Encoding::for_label(encoding.as_bytes()).unwrap_or(UTF_8);
        let max_links = max_links.unwrap_or(usize::MAX);
        let robots = robots.map(|robots| &*robots.0);
        let source = Source { url, base_href, encoding, robots, max_links, space, is_requested };
        let followed = hrefs.iter().flatten().map(|href| (&**href, false));
        let all = followed.chain(nofollow.iter().flatten().map(|href| (&**href, true)));
        let work = (hrefs.len() + nofollow.len()) * BYTES_PER_LINK;
        detach_if_long(py, work, || links::extract(&source, all, &self.rules, &mut self.keys.clone()))
            .map_err(|cause| bad_url(url, &cause))
    }
}

#[pyfunction]
pub fn unpack_links(packed: &[u8]) -> Vec<([u8; 16], &str)> {
    links::unpack(packed).map(|link| (link.key.to_le_bytes(), link.url)).collect()
}

#[pyfunction]
pub fn links_hash(packed: &[u8]) -> i64 {
    links::hash_of_set(packed) as i64
}

#[pyfunction]
pub fn with_key(packed: &[u8], key: [u8; 16]) -> Vec<u8> {
    let mut changed = Vec::with_capacity(packed.len());
    links::unpack(packed).for_each(|link| Link { key: u128::from_le_bytes(key), ..link }.pack(&mut changed));
    changed
}

#[pyfunction]
pub fn variant_key(key: [u8; 16], difference: &str) -> [u8; 16] {
    aliases::variant_key(u128::from_le_bytes(key), difference.as_bytes()).to_le_bytes()
}

#[pyfunction]
pub fn has_campaign(url: &str) -> bool {
    url::has_campaign(UrlParts::of(url))
}

#[pyfunction]
pub fn tokens_of_page(page: &str, urls: Vec<PyBackedStr>, fields: Vec<(String, String)>) -> Vec<String> {
    actions::tokens_of_page(page, urls.iter().map(|url| &**url), &fields).into_iter().collect()
}

#[pyfunction]
pub fn refuse_actions(packed: &[u8], buttons: Vec<PyBackedStr>, tokens: Vec<String>) -> Vec<u8> {
    links::refuse_actions(packed, &buttons.iter().map(|url| &**url).collect(), &tokens.into_iter().collect())
}

#[pyfunction]
pub fn has_command(url: &str) -> bool {
    actions::for_script(UrlParts::of(url).target).is_some()
}

#[pyfunction]
pub fn sitemaps_in(robots_txt: &[u8]) -> Vec<&str> {
    robots::sitemaps(robots_txt).collect()
}

#[pyfunction]
pub fn shard_of(url: &str, shards: NonZeroU64) -> u64 {
    shards::shard_of(url, shards)
}

#[pyfunction]
pub fn split_by_shard(packed: &[u8], shards: NonZeroU64) -> BTreeMap<u64, Vec<u8>> {
    shards::split(packed, shards)
}
