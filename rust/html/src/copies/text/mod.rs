//! Finds the text that a page's fingerprint covers: the page without its navigation, header, footer and
//! hidden elements.
//!
//! It is cruder than `content`, but it is quick enough for every page of a crawl, and needs no model.

mod classify;
mod outline;

use std::ops::Range;

use classify::Role;
pub(crate) use classify::{Kind, known_names};
pub use outline::Outline;
use outline::{Element, Gap};

/// The parts of a page that its fingerprint covers.
pub struct MainText<'a> {
    html: &'a [u8],
    outline: &'a Outline,
    /// The index of the element that holds the main content.
    root: usize,
    /// For each element, whether it is part of the main content.
    kept: Vec<bool>,
}

impl<'a> MainText<'a> {
    pub fn of(html: &'a [u8], outline: &'a Outline) -> Self {
        let root = find_root(&outline.elements);
        let mut content = Self { html, outline, root, kept: Vec::new() };
        // If almost nothing is left, less is dropped. An index page is all links, and a page with an unclosed
        // <nav> is all navigation.
        for strictness in [Strictness::LinkLists, Strictness::Boilerplate, Strictness::Hidden] {
            content.keep(strictness);
            let kept: usize = content.runs().map(|run| run.bytes.len()).sum();
            if kept >= 200 || 10 * kept > outline.elements[root].text as usize {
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
                || self.kept[element.parent as usize] && !self.is_dropped(element, strictness);
        }
    }

    /// Whether an element is left out. Its class and id are read only if they make a difference.
    fn is_dropped(&self, element: &Element, strictness: Strictness) -> bool {
        let with_role = |role| is_dropped_as(role, element, &self.outline.elements[self.root], strictness);
        if element.role != Role::Named {
            return with_role(element.role);
        }
        let (if_plain, if_boilerplate) = (with_role(Role::Plain), with_role(Role::LikelyBoilerplate));
        let is_boilerplate = if_plain != if_boilerplate
            && element.text > 0
            && classify::has_boilerplate_name(&self.source(&element.bytes)[1..]);
        if is_boilerplate { if_boilerplate } else { if_plain }
    }

    fn source(&self, bytes: &Range<u32>) -> &'a [u8] {
        &self.html[bytes.start as usize..bytes.end as usize]
    }

    fn runs(&self) -> impl Iterator<Item = &outline::Run> {
        self.outline.runs.iter().filter(|run| self.kept[run.parent as usize])
    }

    /// Returns the text, with a line for each block and without a closing timestamp. Character references are
    /// left as they are written.
    pub fn text(&self) -> Vec<u8> {
        let mut text = Vec::with_capacity(self.runs().map(|run| 1 + run.bytes.len()).sum());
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
            text.extend_from_slice(self.source(&run.bytes));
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

    /// Returns the place of each piece of text on the page, whether or not it is part of the main content.
    pub fn all_runs(&self) -> impl Iterator<Item = Range<usize>> {
        self.outline.runs.iter().map(|run| run.bytes.start as usize..run.bytes.end as usize)
    }

    /// Returns the source of the first `<title>`, with its tags.
    pub fn title(&self) -> &'a [u8] {
        self.outline.title.map_or(&[], |at| self.source(&self.outline.elements[at].bytes))
    }

    /// Returns the text of the content's first heading, or else the page's title.
    pub fn heading(&self) -> Vec<u8> {
        let elements = &self.outline.elements;
        let heading =
            (0..elements.len()).find(|&at| self.kept[at] && elements[at].is_heading && elements[at].text > 0);
        let Some(bytes) = heading.map(|at| &elements[at].bytes) else { return self.title().into() };
        let within = self
            .runs()
            .skip_while(|run| run.bytes.start < bytes.start)
            .take_while(|run| run.bytes.end <= bytes.end);
        within.flat_map(|run| self.source(&run.bytes)).copied().collect()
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
    let (mut main, mut article, mut articles) = (None, None, 0);
    for (at, element) in elements.iter().enumerate().skip(1) {
        shown[at] = shown[element.parent as usize] & (element.role != Role::Hidden);
        let largest = match element.role {
            Role::Main => &mut main,
            Role::Article => &mut article,
            _ => continue,
        };
        articles += usize::from(element.role == Role::Article);
        if shown[at] && element.text > largest.map_or(0, |at: usize| elements[at].text) {
            *largest = Some(at);
        }
    }
    main.or(article.filter(|&at| articles == 1 && 2 * elements[at].prose() > elements[0].prose()))
        .unwrap_or(0)
}

/// Whether an element of this role is left out. Inside `<main>` or `<article>`, only obvious navigation is.
fn is_dropped_as(role: Role, element: &Element, root: &Element, strictness: Strictness) -> bool {
    let is_root_declared = root.role != Role::Plain;
    let is_mostly_links = element.links > 0 && u64::from(element.link_text) > element.prose();
    match role {
        Role::Hidden => true,
        _ if strictness == Strictness::Hidden => false,
        Role::Boilerplate => true,
        Role::LikelyBoilerplate if is_root_declared => is_mostly_links && element.links > 1,
        Role::LikelyBoilerplate => {
            is_mostly_links || 2 * element.prose() < root.prose() || element.text < 200
        }
        _ if is_root_declared || strictness != Strictness::LinkLists => false,
        _ => {
            element.is_list_or_block
                && element.links >= 3
                && 10 * element.prose() < element.text.into()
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
        let outline = crate::scan::outline_of(html.as_bytes(), version);
        let text = String::from_utf8(MainText::of(html.as_bytes(), &outline).text()).unwrap();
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
