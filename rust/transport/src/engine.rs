//! Runs the client on a thread of its own, and queues its results as events for a synchronous caller.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use crate::body::BodyUse;
use crate::dns::Dns;
use crate::error::HttpError;
use crate::exchange::Client;
use crate::head::Head;
use crate::message::{HttpRequest, HttpResponse};
use crate::tls::Tls;

/// Waking the client's thread costs more than a request does, so requests are handed over in batches.
const MAX_UNSENT: usize = 8;

pub struct Config {
    /// The trusted certificates in PEM, or None to accept any certificate.
    pub trusted: Option<Vec<u8>>,
    /// How many idle connections are kept open.
    pub max_idle: usize,
    /// A name server to ask instead of the system's.
    pub name_server: Option<SocketAddr>,
}

/// A result for the caller. Each event carries the id of its request or lookup.
pub enum Event {
    /// A response's head has arrived. The download waits for `set_wants_body` while its timeout keeps
    /// running.
    Head(u64, Head),
    Response(u64, HttpResponse),
    Addresses(u64, Result<Vec<IpAddr>, HttpError>),
}

#[derive(Default)]
struct Queue {
    unsent: Vec<(u64, HttpRequest)>,
    /// The head and address events. Downloads are waiting on them, so they are delivered first.
    urgent: Vec<Event>,
    responses: VecDeque<Event>,
    is_woken: bool,
    /// The downloads that are waiting for `set_wants_body`.
    undecided: HashMap<u64, oneshot::Sender<BodyUse>>,
}

/// The state that the caller's thread and the client's thread share.
struct Shared {
    client: Client,
    dns: LazyLock<Dns, Box<dyn FnOnce() -> Dns + Send>>,
    queue: Mutex<Queue>,
    has_events: Condvar,
}

impl Shared {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Changes the queue and wakes the caller if it may be blocked in `wait`.
    fn notify(&self, change: impl FnOnce(&mut Queue)) {
        let mut queue = self.queue();
        let was_idle = queue.is_idle();
        change(&mut queue);
        drop(queue);
        if was_idle {
            self.has_events.notify_all();
        }
    }

    async fn download(self: Arc<Self>, id: u64, request: HttpRequest) {
        let wants_body = |head: &Head| {
            let (decision, decided) = oneshot::channel();
            self.notify(|queue| {
                queue.undecided.insert(id, decision);
                queue.urgent.push(Event::Head(id, head.clone()));
            });
            async { decided.await.unwrap_or(BodyUse::Skip) }
        };
        let response = self.client.fetch(&request, wants_body).await;
        self.notify(|queue| {
            queue.undecided.remove(&id);
            queue.responses.push_back(Event::Response(id, response));
        });
    }
}

impl Queue {
    fn is_idle(&self) -> bool {
        self.urgent.is_empty() && self.responses.is_empty() && !self.is_woken
    }
}

/// The handle to the client's thread. Dropping it ends the thread and closes every connection.
pub struct Engine {
    shared: Arc<Shared>,
    runtime: Handle,
    _shutdown: oneshot::Sender<()>,
}

impl Engine {
    pub fn new(config: Config) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let shared = Shared {
            client: Client::new(Tls::new(config.trusted.as_deref()), config.max_idle),
            dns: LazyLock::new(Box::new(move || Dns::new(config.name_server))),
            queue: Mutex::default(),
            has_events: Condvar::new(),
        };
        let (shutdown, dropped) = oneshot::channel();
        let engine = Self { shared: shared.into(), runtime: runtime.handle().clone(), _shutdown: shutdown };
        std::thread::Builder::new().name("transport".into()).spawn(move || runtime.block_on(dropped))?;
        Ok(engine)
    }

    /// Queues a request, which starts no later than the next `wait`. It ends in exactly one
    /// `Event::Response`, which an `Event::Head` may precede.
    pub fn send(&self, id: u64, request: HttpRequest) {
        let mut queue = self.shared.queue();
        queue.unsent.push((id, request));
        if queue.unsent.len() >= MAX_UNSENT {
            self.flush(queue);
        }
    }

    fn flush(&self, mut queue: MutexGuard<Queue>) {
        let requests = std::mem::take(&mut queue.unsent);
        drop(queue);
        if requests.is_empty() {
            return;
        }
        let shared = self.shared.clone();
        self.runtime.spawn(async move {
            for (id, request) in requests {
                tokio::spawn(shared.clone().download(id, request));
            }
        });
    }

    /// Answers an `Event::Head`.
    pub fn set_wants_body(&self, id: u64, body_use: BodyUse) {
        let decision = self.shared.queue().undecided.remove(&id);
        if let Some(decision) = decision {
            // Sending fails only if the download has timed out meanwhile.
            let _ = decision.send(body_use);
        }
    }

    /// Starts a DNS lookup, which ends in one `Event::Addresses`.
    pub fn look_up(&self, id: u64, host: String, timeout: Duration) {
        let shared = self.shared.clone();
        self.runtime.spawn(async move {
            let found = tokio::time::timeout(timeout, shared.dns.look_up(&host)).await;
            let event = Event::Addresses(id, found.unwrap_or(Err(HttpError::NoAnswer)));
            shared.notify(|queue| queue.urgent.push(event));
        });
    }

    /// Blocks until there is an event or `wake` is called. Returns all head and address events, followed by
    /// at most `max_responses` responses.
    pub fn wait(&self, max_responses: usize) -> Vec<Event> {
        self.flush(self.shared.queue());
        let waited = self.shared.has_events.wait_while(self.shared.queue(), |queue| queue.is_idle());
        let mut queue = waited.unwrap_or_else(|poisoned| poisoned.into_inner());
        let mut events = std::mem::take(&mut queue.urgent);
        let count = max_responses.min(queue.responses.len());
        events.extend(queue.responses.drain(..count));
        queue.is_woken = false;
        events
    }

    /// Makes the current or the next `wait` return. Any thread may call it.
    pub fn wake(&self) {
        self.shared.notify(|queue| queue.is_woken = true);
    }
}
