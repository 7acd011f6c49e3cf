//! A site's link graph: click depth, inlinks and PageRank. A node is a URL, and is known by a number.

use std::collections::VecDeque;
use std::ops::Range;

pub type Node = u32;

/// The chance that PageRank's visitor follows a link, and does not jump to any page.
const DAMPING: f64 = 0.85;
/// The ranks are settled once a round changes them by less than this in all. That takes at most 150 rounds.
const TOLERANCE: f64 = 1e-10;

/// A link's target, with `nofollow` in the lowest bit. A followed link so sorts before a nofollow one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link(u32);

impl Link {
    pub fn new(target: Node, is_nofollow: bool) -> Self {
        Self(target << 1 | u32::from(is_nofollow))
    }

    fn target(self) -> Node {
        self.0 >> 1
    }

    fn is_nofollow(self) -> bool {
        self.0 & 1 == 1
    }
}

/// A list for each node, all in one buffer.
pub struct Lists<T> {
    items: Vec<T>,
    ranges: Vec<Range<u32>>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { items: Vec::new(), ranges: Vec::new() }
    }
}

impl<T> Lists<T> {
    pub fn set(&mut self, node: Node, items: impl IntoIterator<Item = T>) {
        let start = self.items.len() as u32;
        self.items.extend(items);
        self.ranges.resize(self.ranges.len().max(node as usize + 1), 0..0);
        self.ranges[node as usize] = start..self.items.len() as u32;
    }

    pub fn get(&self, node: Node) -> &[T] {
        self.ranges
            .get(node as usize)
            .map_or(&[], |range| &self.items[range.start as usize..range.end as usize])
    }
}

/// Where a node's redirects lead. Both are the node itself unless it redirects.
#[derive(Clone, Copy)]
pub struct Redirect {
    pub next: Node,
    /// A loop has no end, so this is the node itself.
    pub end: Node,
}

/// How a visitor gets to a node with the fewest clicks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    pub clicks: u32,
    /// The page that has the last link.
    pub parent: Option<Node>,
}

/// The methods that take `redirects` need one for each node.
#[derive(Default)]
pub struct Graph {
    links: Lists<Link>,
}

impl Graph {
    /// Sets a page's links. Repeats and links to the page itself are dropped.
    pub fn set_links(&mut self, page: Node, mut links: Vec<Link>) {
        links.retain(|link| link.target() != page);
        links.sort_unstable();
        links.dedup_by_key(|link| link.target());
        self.links.set(page, links);
    }

    pub fn count_links(&self, page: Node) -> usize {
        self.links.get(page).len()
    }

    /// Finds the shortest routes from the seeds. A redirect is no click.
    pub fn routes(&self, seeds: &[Node], redirects: &[Redirect]) -> Vec<Option<Route>> {
        let mut routes = vec![None; redirects.len()];
        let mut queue = VecDeque::new();
        let mut reach = |mut node: Node, route: Route, queue: &mut VecDeque<(Node, u32)>| {
            while routes[node as usize].is_none() {
                routes[node as usize] = Some(route);
                queue.push_back((node, route.clicks));
                node = redirects[node as usize].next;
            }
        };
        for &seed in seeds {
            reach(seed, Route { clicks: 0, parent: None }, &mut queue);
        }
        while let Some((page, clicks)) = queue.pop_front() {
            for link in self.links.get(page) {
                reach(link.target(), Route { clicks: clicks + 1, parent: Some(page) }, &mut queue);
            }
        }
        routes
    }

    /// Counts for each node the other pages that link to it, or to a redirect that ends at it.
    pub fn inlinks(&self, redirects: &[Redirect]) -> Vec<u32> {
        let mut counts = vec![0; redirects.len()];
        let mut last_sources: Vec<Node> = (0..redirects.len() as Node).collect();
        for (page, target) in self.pairs(redirects.len()) {
            for node in [target, redirects[target as usize].end] {
                if node != page && last_sources[node as usize] != page {
                    last_sources[node as usize] = page;
                    counts[node as usize] += 1;
                }
            }
        }
        counts
    }

    /// Computes the PageRank of the pages, which adds up to 1. Any other node has none.
    ///
    /// Rank passes through redirects, and not through nofollow links.
    pub fn ranks(&self, pages: &[Node], redirects: &[Redirect]) -> Vec<Option<f64>> {
        let mut places = vec![None; redirects.len()];
        for (place, &page) in pages.iter().enumerate() {
            places[page as usize] = Some(place as Node);
        }
        let mut between_pages = Self::default();
        for (place, &page) in pages.iter().enumerate() {
            let followed = self.links.get(page).iter().filter(|link| !link.is_nofollow());
            let targets = followed.filter_map(|link| places[redirects[link.target() as usize].end as usize]);
            between_pages.set_links(place as Node, targets.map(|target| Link::new(target, false)).collect());
        }
        let ranks = between_pages.page_rank(pages.len());
        places.into_iter().map(|place| Some(ranks[place? as usize])).collect()
    }

    /// Lists for each of so many nodes the pages that link straight to it.
    pub fn sources(&self, nodes: usize) -> Lists<Node> {
        let mut counts = vec![0; nodes];
        self.pairs(nodes).for_each(|(_, target)| counts[target as usize] += 1);
        let mut sources = Lists { items: vec![0; self.links.items.len()], ranges: Vec::with_capacity(nodes) };
        let mut start = 0;
        for count in counts {
            sources.ranges.push(start..start);
            start += count;
        }
        for (page, target) in self.pairs(nodes) {
            let range = &mut sources.ranges[target as usize];
            sources.items[range.end as usize] = page;
            range.end += 1;
        }
        sources
    }

    /// Yields the source and the target of each link, in the order of the sources.
    fn pairs(&self, nodes: usize) -> impl Iterator<Item = (Node, Node)> {
        (0..nodes as Node).flat_map(|page| self.links.get(page).iter().map(move |link| (page, link.target())))
    }

    /// Iterates until the ranks settle. A page without links gives its rank to all pages.
    fn page_rank(&self, pages: usize) -> Vec<f64> {
        let mut ranks = vec![1.0 / pages as f64; pages];
        loop {
            let mut next = vec![0.0; pages];
            for (page, rank) in ranks.iter().enumerate() {
                let links = self.links.get(page as Node);
                let share = DAMPING * rank / links.len() as f64;
                links.iter().for_each(|link| next[link.target() as usize] += share);
            }
            let rest = (1.0 - next.iter().sum::<f64>()) / pages as f64;
            next.iter_mut().for_each(|rank| *rank += rest);
            let change: f64 = ranks.iter().zip(&next).map(|(old, new)| (old - new).abs()).sum();
            ranks = next;
            if change < TOLERANCE {
                return ranks;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Page 0 links to 1, which redirects to 2. Pages 3 and 4 link to each other, and 3 also to 1 and 2.
    fn example() -> (Graph, Vec<Redirect>) {
        let mut graph = Graph::default();
        for (page, targets) in [(0, &[0, 1, 1][..]), (2, &[1]), (3, &[1, 2, 4]), (4, &[3])] {
            graph.set_links(page, targets.iter().map(|&target| Link::new(target, false)).collect());
        }
        (graph, [0, 2, 2, 3, 4].map(|end| Redirect { next: end, end }).into())
    }

    #[test]
    fn a_redirect_is_no_click_and_a_cluster_is_not_reached() {
        let (graph, redirects) = example();
        let (seed, linked) = (Route { clicks: 0, parent: None }, Route { clicks: 1, parent: Some(0) });
        assert_eq!(graph.routes(&[0], &redirects), [Some(seed), Some(linked), Some(linked), None, None]);
    }

    #[test]
    fn each_other_page_counts_once() {
        let (graph, redirects) = example();
        assert_eq!(graph.inlinks(&redirects), [0, 3, 2, 1, 1]);
        assert_eq!(graph.sources(5).get(1), [0, 2, 3]);
    }

    #[test]
    fn the_ranks_of_the_pages_add_up_to_one() {
        let (graph, redirects) = example();
        let ranks = graph.ranks(&[0, 2, 3, 4], &redirects);
        assert_eq!(ranks[1], None);
        assert!((ranks.iter().flatten().sum::<f64>() - 1.0).abs() < 1e-9);
        assert_eq!(graph.ranks(&[], &redirects), [None; 5]);
    }
}
