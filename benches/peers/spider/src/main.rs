//! The `spider` crate on the seeds given as arguments, with a line for each page in pages.tsv.

use std::fs::File;
use std::io::{BufWriter, Write};

use spider::tokio;
use spider::website::Website;

/// A `Website` keeps to one host, so there is one for each seed, and they run side by side.
async fn crawl(seed: String) -> Vec<String> {
    let mut site = Website::new(&seed);
    site.with_respect_robots_txt(true).with_delay(0).with_depth(0).with_concurrency_limit(Some(8));
    let mut pages = site.subscribe(16384);
    let lines = tokio::spawn(async move {
        let mut lines = Vec::new();
        while let Ok(page) = pages.recv().await {
            let size = page.get_html_bytes_u8().len();
            lines.push(format!("{}\t{}\t{size}", page.get_url(), page.status_code.as_u16()));
        }
        lines
    });
    site.crawl_raw().await;
    site.unsubscribe();
    lines.await.expect("the listener ends with the crawl")
}

fn main() -> std::io::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let crawls: Vec<_> = std::env::args().skip(1).map(|seed| runtime.spawn(crawl(seed))).collect();
    let mut file = BufWriter::new(File::create("pages.tsv")?);
    for crawl in crawls {
        for line in runtime.block_on(crawl)? {
            writeln!(file, "{line}")?;
        }
    }
    file.flush()
}
