//! Finds the text that a page's fingerprint covers: the page without its navigation, header, footer and
//! hidden elements.
//!
//! It is cruder than `content`, but it is quick enough for every page of a crawl, and needs no model.

mod classify;
mod outline;

use classify::Role;
use outline::{Element, Gap, Outline};

pub struct MainText<'a> {
    html: &'a [u8],
    outline: Outline,
    /// The index of the element that holds the main content.
    root: usize,
    /// For each element, whether it is part of the main content.
    kept: Vec<bool>,
}

impl<'a> MainText<'a> {
    pub fn of(html: &'a [u8], version: u8) -> Self {
        let outline = Outline::of(html, version >= 2);
        let root = find_root(&outline.elements);
        let mut content = Self { html, outline, root, kept: Vec::new() };
        // If almost nothing is left, less is dropped. An index page is all links, and a page with an unclosed
        // <nav> is all navigation.
        for strictness in [Strictness::LinkLists, Strictness::Boilerplate, Strictness::Hidden] {
            content.keep(strictness);
            let kept: usize = content.runs().map(|run| run.bytes.len()).sum();
            if kept >= 200 || 10 * kept > content.outline.elements[root].text {
                break;
            }
        }
        content
    }

    fn keep(&mut self, strictness: Strictness) {
        let (elements, root) = (&self.outline.elements, self.root);
        self.kept = vec![false; elements.len()];
        self.kept[root] = true;
        for (at, element) in elements.iter().enumerate().skip(root + 1) {
            self.kept[at] = element.role == Role::Streamed
                || self.kept[element.parent] && !is_dropped(element, &elements[root], strictness);
        }
    }

    fn runs(&self) -> impl Iterator<Item = &outline::Run> {
        self.outline.runs.iter().filter(|run| self.kept[run.parent])
    }

    /// Returns the text, with a line for each block and without a closing timestamp. Character references are
    /// left as they are written.
    pub fn text(&self) -> Vec<u8> {
        let mut text = Vec::with_capacity(self.html.len() / 2);
        let mut last_blocks = [0; 2];
        for run in self.runs() {
            match run.gap {
                Gap::Block => {
                    last_blocks = [text.len(), last_blocks[0]];
                    text.push(b'\n');
                }
                Gap::Space => text.push(b' '),
                Gap::None => {}
            }
            text.extend(&self.html[run.bytes.clone()]);
        }
        let mut end = text.len();
        for start in last_blocks.into_iter().filter(|&start| start > 0) {
            if is_timestamp(&text[start..end]) {
                text.drain(start..end);
            }
            end = start;
        }
        text
    }

    /// Returns the text of the content's first heading, or else the page's title.
    pub fn heading(&self) -> Vec<u8> {
        let elements = &self.outline.elements;
        let heading = (0..elements.len())
            .find(|&at| self.kept[at] && elements[at].kind.is_heading && elements[at].text > 0);
        let source = heading.or_else(|| elements.iter().position(|element| element.name.bytes() == b"title"));
        let Some(bytes) = source.map(|at| &elements[at].bytes) else { return Vec::new() };
        if heading.is_none() {
            return self.html[bytes.clone()].into();
        }
        let within = self
            .runs()
            .skip_while(|run| run.bytes.start < bytes.start)
            .take_while(|run| run.bytes.end <= bytes.end);
        within.flat_map(|run| &self.html[run.bytes.clone()]).copied().collect()
    }
}

/// Whether a closing line only says when the page was generated, updated or copyrighted.
fn is_timestamp(line: &[u8]) -> bool {
    const WORDS: [&str; 12] = [
        "generated",
        "rendered",
        "page served",
        "last updated",
        "last modified",
        "copyright",
        "&copy;",
        "©",
        "生成于",
        "最后更新",
        "最後更新",
        "最終更新",
    ];
    if line.len() >= 160 || !line.iter().any(u8::is_ascii_digit) {
        return false;
    }
    let line = String::from_utf8_lossy(line).to_lowercase();
    WORDS.iter().any(|word| line.contains(word))
}

/// What is dropped. Each level also drops what the levels after it do.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strictness {
    LinkLists,
    Boilerplate,
    Hidden,
}

/// Finds the element that holds the content: the `<main>` with the most text, or else a sole `<article>` that
/// holds most of the prose, or else the whole page.
fn find_root(elements: &[Element]) -> usize {
    let mut shown = vec![true; elements.len()];
    for (at, element) in elements.iter().enumerate().skip(1) {
        shown[at] = shown[element.parent] && element.role != Role::Hidden;
    }
    let largest = |role| {
        let candidates = (0..elements.len()).rev().filter(|&at| elements[at].role == role && shown[at]);
        candidates.max_by_key(|&at| elements[at].text).filter(|&at| elements[at].text > 0)
    };
    let is_sole = || elements.iter().filter(|element| element.role == Role::Article).count() == 1;
    let article =
        || largest(Role::Article).filter(|&at| 2 * elements[at].prose() > elements[0].prose() && is_sole());
    largest(Role::Main).or_else(article).unwrap_or(0)
}

/// Whether an element is left out. Inside `<main>` or `<article>`, only obvious navigation is.
fn is_dropped(element: &Element, root: &Element, strictness: Strictness) -> bool {
    let is_root_declared = root.role != Role::Plain;
    let is_mostly_links = element.links > 0 && 2 * element.link_text > element.text;
    match element.role {
        Role::Hidden => true,
        _ if strictness == Strictness::Hidden => false,
        Role::Boilerplate => true,
        Role::LikelyBoilerplate if is_root_declared => is_mostly_links && element.links > 1,
        Role::LikelyBoilerplate => {
            is_mostly_links || 2 * element.prose() < root.prose() || element.text < 200
        }
        _ if is_root_declared || strictness != Strictness::LinkLists => false,
        _ => {
            element.kind.is_list_or_block
                && element.links >= 3
                && 10 * element.prose() < element.text
                && element.prose() < 80
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_kept() {
        let menu = "<a href=1>Home</a> | <a href=2>Products and more</a> | <a href=3>About us all</a>";
        for (html, kept) in [
            ("<title>T</title><nav>n</nav><p>a<p>b<footer>f</footer>", "a b"),
            ("<p>x</p><div role=main>a<script>'</div>'</script><nav>n</nav></div>y", "a"),
            ("<main><header><h1>a</h1></header><aside>b</aside></main>", "a b"),
            (
                "<header><h1>The Bugle</h1></header><h2>Some news</h2><ul><li class=ad>x<li>b</ul>",
                "Some news b",
            ),
            (&format!("<div>{menu}</div><p>Some words of prose</p>"), "Some words of prose"),
            (&format!("<div>{menu}</div>"), "Home | Products and more | About us all"),
            ("<p>x</p><article>Some news</article>", "Some news"),
            ("<nav>never closed<p>a", "never closed a"),
            ("<p hidden>x<p>a < b<svg/>c<b aria-hidden=true>y</b>", "a < b c"),
        ] {
            assert_eq!([text(html, 1), text(html, 2)], [kept, kept]);
        }
    }

    #[test]
    fn version_2_reads_panels_and_streamed_parts() {
        let html = "<main>a<div hidden role=tabpanel>b</div><p hidden>x</main><div hidden id=S:0>c</div>";
        assert_eq!([text(html, 1), text(html, 2)], ["a", "a b c"]);
    }

    fn text(html: &str, version: u8) -> String {
        let text = String::from_utf8(MainText::of(html.as_bytes(), version).text()).unwrap();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn any_markup_gives_part_of_itself(html in "(</?(p|a href|li|nav|main|script|td|h1|b hidden)/?>|<!--|[<>é '])*") {
            proptest::prop_assert!(text(&html, 2).len() <= html.len());
        }
    }
}
