//! Connections that can take a request. Beyond a limit, those that were used least lately are closed.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::connect::Connection;

const MOST_DOWNGRADES: usize = 10_000;

/// Invariant: `by_age` has the number and the key of exactly the connections in `by_key`.
#[derive(Default)]
pub struct Pool {
    most: usize,
    /// The oldest first.
    by_key: HashMap<String, Vec<(u64, Connection)>>,
    by_age: BTreeMap<u64, String>,
    count: u64,
    downgraded: HashSet<String>,
}

impl Pool {
    pub fn new(most: usize) -> Self {
        Self { most, ..Self::default() }
    }

    /// One with HTTP/2 also stays, for other requests to share.
    pub fn take(&mut self, key: &str) -> Option<Connection> {
        let connections = self.by_key.get_mut(key)?;
        let (number, connection) = connections.pop()?;
        if connections.is_empty() {
            self.by_key.remove(key);
        }
        self.by_age.remove(&number);
        self.share(key, &connection);
        Some(connection)
    }

    pub fn share(&mut self, key: &str, connection: &Connection) {
        if let Connection::Http2(sender) = connection {
            self.forget(key);
            if !sender.is_closed() {
                self.put(key, Connection::Http2(sender.clone()));
            }
        }
    }

    pub fn put(&mut self, key: &str, connection: Connection) {
        self.count += 1;
        self.by_key.entry(key.into()).or_default().push((self.count, connection));
        self.by_age.insert(self.count, key.into());
        if self.by_age.len() > self.most
            && let Some((_, key)) = self.by_age.pop_first()
        {
            self.forget(&key);
        }
    }

    pub fn forget(&mut self, key: &str) {
        for (number, _) in self.by_key.remove(key).into_iter().flatten() {
            self.by_age.remove(&number);
        }
    }

    /// For a server that offers HTTP/2 and fails at it.
    pub fn downgrade(&mut self, key: &str) {
        if self.downgraded.len() >= MOST_DOWNGRADES {
            self.downgraded.clear();
        }
        self.downgraded.insert(key.into());
    }

    pub fn offers_http2(&self, key: &str) -> bool {
        !self.downgraded.contains(key)
    }
}
