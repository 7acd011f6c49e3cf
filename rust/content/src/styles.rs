//! Reads the few styles that change what a text says: struck text, and white space that is kept.
//!
//! They come from an element's `style`, from the utility classes of Tailwind and Bootstrap, and from those
//! rules of the page's `<style>` elements that select by tags, classes and ids.

use foldhash::HashMap;
use memchr::memmem;

use super::dom::{Dom, Id};

/// A rule's start is looked for this far before a declaration.
const MAX_RULE_BYTES: usize = 1_000;
/// These bound the time that it takes to match the rules with one element.
const MAX_SELECTOR_BYTES: usize = 100;
const MAX_RULES_OF_NAME: usize = 8;
const MAX_ANCESTORS: usize = 8;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum WhiteSpace {
    #[default]
    Collapsed,
    /// `pre-line`: line breaks are kept.
    Lines,
    /// `pre-wrap`: spaces are kept too. Editors set this on prose.
    Wrapped,
    /// `pre`
    Preformatted,
}

/// What is set on an element itself, without what it inherits.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct OwnStyle {
    pub is_struck: bool,
    pub is_monospace: bool,
    pub white_space: Option<WhiteSpace>,
}

impl OwnStyle {
    fn add_declarations(&mut self, text: &str) {
        for (property, value) in declarations(text) {
            let is = |name: &str| property.eq_ignore_ascii_case(name);
            if is("text-decoration") || is("text-decoration-line") {
                self.is_struck = value.to_ascii_lowercase().contains("line-through");
            } else if is("font-family") || is("font") {
                self.is_monospace = ["mono", "Mono", "Courier"].iter().any(|name| value.contains(name));
            } else if is("white-space") {
                let keyword = value.split(['!', ' ']).next().unwrap_or_default().to_ascii_lowercase();
                self.white_space = Some(white_space(&keyword));
            }
        }
    }

    fn add_utility(&mut self, class: &str) {
        self.is_struck |= matches!(class, "line-through" | "text-decoration-line-through" | "strikethrough");
        self.is_monospace |= matches!(class, "font-mono" | "font-monospace");
        if let Some(keyword) = class.strip_prefix("whitespace-") {
            self.white_space = Some(white_space(keyword));
        }
    }
}

fn white_space(keyword: &str) -> WhiteSpace {
    match keyword {
        "pre" => WhiteSpace::Preformatted,
        "pre-wrap" | "break-spaces" => WhiteSpace::Wrapped,
        "pre-line" => WhiteSpace::Lines,
        _ => WhiteSpace::Collapsed,
    }
}

/// Yields the properties and the values of a `style` attribute, or of a rule's body.
pub fn declarations(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split(';').filter_map(|each| each.split_once(':')).map(|(name, value)| (name.trim(), value.trim()))
}

/// Returns the style of each node.
pub fn of(dom: &Dom) -> Vec<OwnStyle> {
    let rules = rules(dom);
    let mut utilities: HashMap<&str, OwnStyle> = HashMap::default();
    let style_of = |id: Id| {
        let mut style = dom.attribute(id, "class").map_or_else(OwnStyle::default, |classes| {
            *utilities.entry(classes).or_insert_with(|| {
                let mut style = OwnStyle::default();
                dom.classes(id).for_each(|class| style.add_utility(class));
                style
            })
        });
        if !rules.is_empty() && !dom.is_text(id) {
            let names = [dom.name(id)].into_iter().chain(dom.classes(id)).chain(dom.attribute(id, "id"));
            for rule in
                names.filter_map(|name| rules.get(name)).flatten().filter(|rule| rule.matches(dom, id))
            {
                style.add_declarations(rule.body);
            }
        }
        style.add_declarations(dom.attribute(id, "style").unwrap_or_default());
        style.is_struck |= matches!(dom.name(id), "s" | "del" | "strike");
        style
    };
    dom.ids().map(style_of).collect()
}

/// A rule whose selector has only tags, classes and ids, such as `.price span.old`.
struct Rule<'a> {
    /// The parts of the selector, from the element itself outwards.
    compounds: Vec<&'a str>,
    body: &'a str,
}

impl Rule<'_> {
    /// Whether the selector matches an element. A child is taken for any near descendant.
    fn matches(&self, dom: &Dom, id: Id) -> bool {
        let mut ancestors = dom.lineage(dom.parent(id)).take(MAX_ANCESTORS);
        let has_ancestor = |compound: &&str| ancestors.any(|each| matches_compound(dom, each, compound));
        matches_compound(dom, id, self.compounds[0]) && self.compounds[1..].iter().all(has_ancestor)
    }
}

fn matches_compound(dom: &Dom, id: Id, compound: &str) -> bool {
    let mut names = compound.split(['.', '#']);
    names.next().is_some_and(|tag| tag.is_empty() || tag == dom.name(id))
        && compound.matches(['.', '#']).zip(names).all(|(mark, name)| match mark {
            "." => dom.has_class(id, &[name]),
            _ => dom.attribute(id, "id") == Some(name),
        })
}

/// Returns the rules that strike text or keep white space, by the last name in their selectors.
fn rules<'a>(dom: &Dom<'a>) -> HashMap<&'a str, Vec<Rule<'a>>> {
    let mut rules: HashMap<&str, Vec<Rule>> = HashMap::default();
    let is_simple = |selector: &&str| {
        selector.len() <= MAX_SELECTOR_BYTES
            && selector.chars().all(|c| c.is_alphanumeric() || c.is_whitespace() || "-_.#>".contains(c))
    };
    for sheet in &dom.stylesheets {
        let places = ["line-through", "white-space"]
            .into_iter()
            .flat_map(|word| memmem::find_iter(sheet.as_bytes(), word));
        for (selectors, body) in places.filter_map(|at| rule_around(sheet, at)) {
            let mut style = OwnStyle::default();
            style.add_declarations(body);
            if !style.is_struck && style.white_space <= Some(WhiteSpace::Collapsed) {
                continue;
            }
            for selector in selectors.split(',').filter(is_simple) {
                let parts = selector.rsplit(|letter: char| letter.is_whitespace() || letter == '>');
                let compounds: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
                let Some(name) = compounds.first().and_then(|own| own.rsplit(['.', '#']).next()) else {
                    continue;
                };
                let of_name = rules.entry(name).or_default();
                if of_name.len() < MAX_RULES_OF_NAME {
                    of_name.push(Rule { compounds, body });
                }
            }
        }
    }
    rules
}

/// Returns the selectors and the body of the rule that a position is in.
fn rule_around(sheet: &str, at: usize) -> Option<(&str, &str)> {
    let bytes = sheet.as_bytes();
    let from = at.saturating_sub(MAX_RULE_BYTES);
    let open = from + memchr::memrchr(b'{', &bytes[from..at])?;
    let close = at + memchr::memchr(b'}', &bytes[at..bytes.len().min(at + MAX_RULE_BYTES)])?;
    // The previous rule, a comment or a statement such as `@import` ends before the selectors.
    let start = memchr::memrchr3(b'}', b'/', b';', &bytes[from..open]).map(|end| from + end + 1);
    Some((&sheet[start.or((from == 0).then_some(0))?..open], &sheet[open + 1..close]))
}
