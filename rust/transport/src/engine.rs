//! The client's thread, and the queue in which its results wait for a caller that is not asynchronous.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use crate::dns::Dns;
use crate::exchange::Client;
use crate::fault::Fault;
use crate::head::Head;
use crate::message::{Order, Reply};
use crate::tls::Tls;

/// Waking the thread costs more than a request, so it is woken for several.
const MOST_UNSENT: usize = 8;

pub struct Config {
    /// Certificates in PEM, or None to accept any.
    pub trusted: Option<Vec<u8>>,
    pub most_idle: usize,
    /// In place of the system's.
    pub name_server: Option<SocketAddr>,
}

/// Each has the number that its request or lookup was given.
pub enum Event {
    /// The download waits for `decide`, and its deadline does not.
    Head(u64, Head),
    Reply(u64, Reply),
    Addresses(u64, Result<Vec<IpAddr>, Fault>),
}

#[derive(Default)]
struct Queue {
    unsent: Vec<(u64, Order)>,
    /// Heads and addresses, for which a download is waiting.
    urgent: Vec<Event>,
    replies: VecDeque<Event>,
    is_nudged: bool,
    undecided: HashMap<u64, oneshot::Sender<bool>>,
}

struct Shared {
    client: Client,
    dns: LazyLock<Dns, Box<dyn FnOnce() -> Dns + Send>>,
    queue: Mutex<Queue>,
    has_news: Condvar,
}

impl Shared {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn announce(&self, change: impl FnOnce(&mut Queue)) {
        let mut queue = self.queue();
        let was_quiet = queue.is_quiet();
        change(&mut queue);
        drop(queue);
        if was_quiet {
            self.has_news.notify_all();
        }
    }

    async fn download(self: Arc<Self>, number: u64, order: Order) {
        let ask = |head: &Head| {
            let (decision, decided) = oneshot::channel();
            self.announce(|queue| {
                queue.undecided.insert(number, decision);
                queue.urgent.push(Event::Head(number, head.clone()));
            });
            async { decided.await == Ok(true) }
        };
        let reply = self.client.get(&order, ask).await;
        self.announce(|queue| {
            queue.undecided.remove(&number);
            queue.replies.push_back(Event::Reply(number, reply));
        });
    }
}

impl Queue {
    fn is_quiet(&self) -> bool {
        self.urgent.is_empty() && self.replies.is_empty() && !self.is_nudged
    }
}

/// Dropping it ends the thread and closes every connection.
pub struct Engine {
    shared: Arc<Shared>,
    runtime: Handle,
    _alive: oneshot::Sender<()>,
}

impl Engine {
    pub fn new(config: Config) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let shared = Shared {
            client: Client::new(Tls::new(config.trusted.as_deref()), config.most_idle),
            dns: LazyLock::new(Box::new(move || Dns::new(config.name_server))),
            queue: Mutex::default(),
            has_news: Condvar::new(),
        };
        let (alive, dropped) = oneshot::channel();
        let engine = Self { shared: shared.into(), runtime: runtime.handle().clone(), _alive: alive };
        std::thread::Builder::new().name("transport".into()).spawn(move || runtime.block_on(dropped))?;
        Ok(engine)
    }

    /// Starts with the next `wait` at the latest. Ends in one `Event::Reply`, perhaps after an `Event::Head`.
    pub fn get(&self, number: u64, order: Order) {
        let mut queue = self.shared.queue();
        queue.unsent.push((number, order));
        if queue.unsent.len() >= MOST_UNSENT {
            self.send(queue);
        }
    }

    fn send(&self, mut queue: MutexGuard<Queue>) {
        let orders = std::mem::take(&mut queue.unsent);
        drop(queue);
        if orders.is_empty() {
            return;
        }
        let shared = self.shared.clone();
        self.runtime.spawn(async move {
            for (number, order) in orders {
                tokio::spawn(shared.clone().download(number, order));
            }
        });
    }

    pub fn decide(&self, number: u64, wants_body: bool) {
        let decision = self.shared.queue().undecided.remove(&number);
        decision.map(|decision| decision.send(wants_body));
    }

    pub fn look_up(&self, number: u64, host: String, patience: Duration) {
        let shared = self.shared.clone();
        self.runtime.spawn(async move {
            let found = tokio::time::timeout(patience, shared.dns.look_up(&host)).await;
            let event = Event::Addresses(number, found.unwrap_or(Err(Fault::NoAnswer)));
            shared.announce(|queue| queue.urgent.push(event));
        });
    }

    /// Blocks until there is an event or a nudge. Gives all that is urgent, and then some replies.
    pub fn wait(&self, most_replies: usize) -> Vec<Event> {
        self.send(self.shared.queue());
        let waited = self.shared.has_news.wait_while(self.shared.queue(), |queue| queue.is_quiet());
        let mut queue = waited.unwrap_or_else(|poisoned| poisoned.into_inner());
        let (mut events, replies) =
            (std::mem::take(&mut queue.urgent), most_replies.min(queue.replies.len()));
        events.extend(queue.replies.drain(..replies));
        queue.is_nudged = false;
        events
    }

    pub fn nudge(&self) {
        self.shared.announce(|queue| queue.is_nudged = true);
    }
}
