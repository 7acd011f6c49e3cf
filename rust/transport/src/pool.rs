//! The pool of connections that can take a request. When it is full, it closes the connections of the key
//! that has the least recently used one.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::connect::Connection;

const MAX_DOWNGRADES: usize = 10_000;

/// Invariant: `by_age` holds the sequence number and the key of exactly the connections in `by_key`.
#[derive(Default)]
pub struct Pool {
    max_idle: usize,
    /// Each key's connections with their sequence numbers, the oldest first.
    by_key: HashMap<String, Vec<(u64, Connection)>>,
    by_age: BTreeMap<u64, String>,
    last_sequence: u64,
    /// The keys for which HTTP/2 is no longer offered.
    downgraded: HashSet<String>,
}

impl Pool {
    pub fn new(max_idle: usize) -> Self {
        Self { max_idle, ..Self::default() }
    }

    /// Takes the newest connection for a key. An HTTP/2 connection also stays in the pool, to be shared.
    pub fn take(&mut self, key: &str) -> Option<Connection> {
        let connections = self.by_key.get_mut(key)?;
        let (sequence, connection) = connections.pop()?;
        if connections.is_empty() {
            self.by_key.remove(key);
        }
        self.by_age.remove(&sequence);
        self.share(key, &connection);
        Some(connection)
    }

    /// Makes an HTTP/2 connection the only one for its key. An HTTP/1 connection cannot be shared.
    pub fn share(&mut self, key: &str, connection: &Connection) {
        if let Connection::Http2(sender, address) = connection {
            self.remove_all(key);
            if !sender.is_closed() {
                self.put(key, Connection::Http2(sender.clone(), *address));
            }
        }
    }

    pub fn put(&mut self, key: &str, connection: Connection) {
        self.last_sequence += 1;
        self.by_key.entry(key.into()).or_default().push((self.last_sequence, connection));
        self.by_age.insert(self.last_sequence, key.into());
        if self.by_age.len() > self.max_idle
            && let Some((_, key)) = self.by_age.pop_first()
        {
            self.remove_all(&key);
        }
    }

    /// Drops all of a key's connections.
    pub fn remove_all(&mut self, key: &str) {
        for (sequence, _) in self.by_key.remove(key).into_iter().flatten() {
            self.by_age.remove(&sequence);
        }
    }

    /// Stops offering HTTP/2 to a server that negotiates it and then fails.
    pub fn downgrade(&mut self, key: &str) {
        if self.downgraded.len() >= MAX_DOWNGRADES {
            self.downgraded.clear();
        }
        self.downgraded.insert(key.into());
    }

    pub fn offers_http2(&self, key: &str) -> bool {
        !self.downgraded.contains(key)
    }
}
