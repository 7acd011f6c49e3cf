//! Reads a page's markup: by one scan if it can, after a repair if it must, and as a last resort from a DOM.

use std::borrow::Cow;

use crate::copies::Outline;
use crate::directives::{refresh_target, script_target};
use crate::headers::is_space;
use crate::limits::TOO_DEEP;
use crate::repair::repair;
use crate::scan::Scan;
use crate::skim::{MAX_SCRIPT_BYTES, Skim};
use crate::tree;

const MAX_TITLE_CHARS: usize = 2000;

/// A page in UTF-8 and what has been found in it.
pub struct Document<'a> {
    /// The markup, rewritten where an HTML parser would read it differently from a browser.
    pub html: Cow<'a, [u8]>,
    /// Its title is as a browser shows it. Its refresh tags all have targets, which are among its other hrefs.
    pub skim: Skim,
    pub outline: Option<Outline>,
    /// Whether the skim had to be made from a DOM.
    pub has_needed_dom: bool,
    /// Where a small page's only script sends the visitor, if it does nothing else.
    pub script_target: Option<String>,
}

/// Scans a page, and repairs it first if it needs that. Returns the markup that the scan is of.
pub fn scan_repaired<'a>(
    html: &'a [u8],
    is_xhtml: bool,
    agent: &str,
    fingerprint_version: Option<u8>,
) -> (Cow<'a, [u8]>, Scan) {
    let scan = |html: &[u8]| Scan::of(html, agent, fingerprint_version);
    let first = (!is_xhtml).then(|| scan(html));
    let may_need_repair = first.as_ref().is_none_or(|scan| scan.skim.is_none());
    match may_need_repair.then(|| repair(html, is_xhtml)).flatten() {
        Some(repaired) => {
            let second = scan(&repaired);
            (repaired.into(), second)
        }
        None => (html.into(), first.unwrap_or_else(|| scan(html))),
    }
}

impl<'a> Document<'a> {
    /// Reads a page. The error is the name of a limit that it exceeds.
    pub fn read(
        html: &'a [u8],
        is_xhtml: bool,
        agent: &str,
        fingerprint_version: Option<u8>,
    ) -> Result<Self, &'static str> {
        let (html, Scan { skim, limit_error, outline }) =
            scan_repaired(html, is_xhtml, agent, fingerprint_version);
        if let Some(limit) = limit_error {
            return Err(limit);
        }
        let has_needed_dom = skim.is_none();
        let mut skim = match skim {
            Some(skim) => skim,
            None => Skim::of_tree(&tree::parse(&html, false).ok_or(TOO_DEEP)?, agent),
        };
        skim.title = skim.title.as_deref().map(shown_title);
        let is_only_script = skim.scripts == 1 && html.len() <= MAX_SCRIPT_BYTES;
        let script_target =
            skim.first_script.take().filter(|_| is_only_script).as_deref().and_then(script_target);
        add_redirects(&mut skim, script_target.as_deref());
        Ok(Self { html, skim, outline, has_needed_dom, script_target })
    }
}

/// Turns each run of white space into one space, as a browser does, and cuts off a very long title.
pub(crate) fn shown_title(title: &str) -> String {
    let collapsed = title.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    let title = collapsed.trim_matches(is_space);
    title.char_indices().nth(MAX_TITLE_CHARS).map_or(title, |(end, _)| &title[..end]).to_owned()
}

/// Adds the targets of the refresh tags to the hrefs. A script's target counts as one more such tag.
fn add_redirects(skim: &mut Skim, script_target: Option<&str>) {
    let hrefs = &mut skim.other_hrefs;
    skim.refresh_tags
        .retain(|content| refresh_target(content).map(|target| hrefs.push(target.as_bytes())).is_some());
    if let Some(target) = script_target {
        hrefs.push(target.as_bytes());
        skim.refresh_tags.push(format!("0; url={target}"));
    }
}
