//! Finds a page's main content, and writes it as text or as Markdown.
//!
//! `page` parses the HTML and splits it into blocks, `model` scores the blocks, `select` chooses among them,
//! and `render` writes those that were chosen. `chunks` divides that Markdown into sections.

mod admonitions;
mod blocks;
pub mod chunks;
mod code;
pub mod credits;
mod dom;
pub mod facts;
pub mod head;
pub mod language;
mod layout;
pub mod markdown_file;
mod math;
pub mod model;
mod names;
pub mod page;
pub mod render;
pub mod select;
mod styles;
mod tables;
mod words;
