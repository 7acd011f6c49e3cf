//! Finds a page's main content, and writes it as text or as Markdown.
//!
//! `page` parses the HTML and splits it into blocks, `model` scores the blocks, `select` chooses among them,
//! and `render` writes those that were chosen.

mod blocks;
mod code;
pub mod credits;
mod dom;
pub mod head;
pub mod language;
mod layout;
mod math;
pub mod model;
mod names;
pub mod page;
pub mod render;
pub mod select;
mod tables;
mod words;
