//! Collects what a page says about itself in meta tags, links and JSON-LD.

use super::dom::Dom;
use super::words::collapse_spaces;

#[derive(Default)]
pub struct Head {
    pub title: String,
    pub language: Option<String>,
    pub base: Option<String>,
    pub canonical: Option<String>,
    /// The name, in lower case, and the content of each meta tag.
    pub metas: Vec<(String, String)>,
    pub json_ld: Vec<String>,
}

impl Head {
    pub fn of(dom: &Dom) -> Self {
        let mut head = Self::default();
        for id in dom.ids() {
            let value = |name| dom.decoded(id, name).map(|value| value.trim().to_string());
            let has = |name, word: &str| {
                let words = dom.attribute(id, name).unwrap_or_default();
                words.split([' ', ';']).any(|each| each.eq_ignore_ascii_case(word))
            };
            match dom.name(id) {
                "html" => head.language = value("lang").or_else(|| value("xml:lang")),
                "title" if head.title.is_empty() && !dom.lineage(id).any(|each| dom.name(each) == "svg") => {
                    head.title = collapse_spaces(&dom.text(id));
                }
                "base" if head.base.is_none() => head.base = value("href"),
                "link" if head.canonical.is_none() && has("rel", "canonical") => {
                    head.canonical = value("href")
                }
                "script" if has("type", "application/ld+json") => head.json_ld.push(dom.text(id)),
                "meta" => {
                    let Some(content) = value("content").filter(|content| !content.is_empty()) else {
                        continue;
                    };
                    for name in ["property", "name", "itemprop", "http-equiv"].into_iter().filter_map(value) {
                        head.metas.push((name.to_lowercase(), content.clone()));
                    }
                }
                _ => {}
            }
        }
        head
    }

    pub fn meta(&self, name: &str) -> Option<&str> {
        self.metas.iter().find(|each| each.0 == name).map(|each| each.1.as_str())
    }
}
