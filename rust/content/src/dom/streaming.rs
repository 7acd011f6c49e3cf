//! Moves the late parts of a streamed React page into their places, as its scripts would.
//!
//! React sends a late part in a hidden element with an id such as `S:0`. A script then moves its children to
//! the `<template>` with the id `P:0`, or to that with the id `B:0`, where they replace a fallback.

use foldhash::HashMap;

use super::sink::{Data, Tree};
use super::{Attribute, value_in};

/// Each move walks up the tree, so their number is bounded.
const MAX_PARTS: usize = 2_000;

pub fn complete(tree: &mut Tree, attributes: &[Attribute]) {
    let mut parts = Vec::new();
    let mut places = HashMap::default();
    for (node, each) in tree.nodes.iter().enumerate() {
        let Data::Element(name, range) = &each.data else { continue };
        let id = value_in(&attributes[range.clone()], "id").and_then(|id| id.rsplit_once(':'));
        match id {
            Some((prefix, number)) if prefix.ends_with('S') => parts.push((node, number)),
            Some((prefix, number)) if prefix.ends_with(['B', 'P']) && &*name.local == "template" => {
                places.insert(number, (node, prefix.ends_with('B')));
            }
            _ => {}
        }
    }
    for (part, number) in parts.into_iter().take(MAX_PARTS) {
        let Some((place, has_fallback)) = places.remove(number) else { continue };
        let mut ancestors = std::iter::successors(Some(place), |&node| tree.nodes[node].parent);
        let Some(parent) = tree.nodes[place].parent.filter(|_| !ancestors.any(|node| node == part)) else {
            continue;
        };
        if has_fallback {
            remove_fallback(tree, place);
        }
        while let Some(child) = tree.nodes[part].first_child {
            tree.insert(child, parent, Some(place));
        }
    }
}

/// Removes what stands between the template and the comment `/$` that closes its boundary.
fn remove_fallback(tree: &mut Tree, place: usize) {
    let mut fallback = Vec::new();
    let mut open_boundaries = 1;
    for node in std::iter::successors(tree.nodes[place].next, |&node| tree.nodes[node].next) {
        if let Data::Comment(text) = &tree.nodes[node].data {
            open_boundaries += if &**text == "/$" { -1 } else { 1 };
        }
        if open_boundaries == 0 {
            break;
        }
        fallback.push(node);
    }
    if open_boundaries == 0 {
        fallback.into_iter().for_each(|node| tree.detach(node));
    }
}
