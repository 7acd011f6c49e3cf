//! Runs the client on a thread of its own, and queues its results as events for a synchronous caller.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use crate::body::BodyUse;
use crate::dns::Dns;
use crate::error::HttpError;
use crate::exchange::Client;
use crate::head::Head;
use crate::message::{HttpRequest, HttpResponse};
use crate::reading::{self, Reading};
use crate::tls::Tls;

/// Waking the client's thread costs more than a request does, so requests are handed over in batches.
const MAX_UNSENT: usize = 8;
/// Pages are read on a thread for each core, up to this number. The caller could not keep up with more.
const MAX_READING_THREADS: usize = 4;

pub struct Config {
    /// The trusted certificates in PEM, or None to accept any certificate.
    pub trusted: Option<Vec<u8>>,
    /// How many idle connections are kept open.
    pub max_idle: usize,
    /// A name server to ask instead of the system's.
    pub name_server: Option<SocketAddr>,
}

/// A result for the caller. Each event carries the id of its request or lookup.
pub enum Event<R: Reading> {
    /// A response's head has arrived. The download waits for `set_wants_body` while its timeout keeps
    /// running.
    Head(u64, Head),
    /// A request has ended. The page is there if the request had a `Reading`, and that has succeeded.
    Response(u64, HttpResponse, Option<R::Page>),
    Addresses(u64, Result<Vec<IpAddr>, HttpError>),
}

struct Queue<R: Reading> {
    unsent: Vec<(u64, HttpRequest, Option<R>)>,
    /// The head and address events. Downloads are waiting on them, so they are delivered first.
    urgent: Vec<Event<R>>,
    responses: VecDeque<Event<R>>,
    is_woken: bool,
    /// The downloads that are waiting for `set_wants_body`.
    undecided: HashMap<u64, oneshot::Sender<BodyUse>>,
    cancellable: HashMap<u64, AbortHandle>,
}

/// The state that the caller's thread and the client's thread share.
struct Shared<R: Reading> {
    client: Client,
    dns: LazyLock<Dns, Box<dyn FnOnce() -> Dns + Send>>,
    queue: Mutex<Queue<R>>,
    has_events: Condvar,
}

impl<R: Reading> Shared<R> {
    fn queue(&self) -> MutexGuard<'_, Queue<R>> {
        self.queue.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Changes the queue and wakes the caller if it may be blocked in `wait`.
    fn notify(&self, change: impl FnOnce(&mut Queue<R>)) {
        let mut queue = self.queue();
        let was_idle = queue.is_idle();
        change(&mut queue);
        drop(queue);
        if was_idle {
            self.has_events.notify_all();
        }
    }

    async fn download(self: Arc<Self>, id: u64, request: HttpRequest, reading: Option<R>) {
        let wants_body = |head: &Head| {
            let is_page = reading.is_some() && reading::is_page::<R>(head);
            let decided = (!is_page).then(|| self.ask_about_body(id, head));
            async {
                match decided {
                    Some(decided) => decided.await.unwrap_or(BodyUse::Skip),
                    None => BodyUse::Read,
                }
            }
        };
        let response = self.client.fetch(&request, wants_body).await;
        let (Some(head), Some(body), None) = (&response.head, &response.body, &response.error) else {
            return self.finish(id, response, None);
        };
        let reading = reading.filter(|_| reading::is_page::<R>(head));
        if reading.is_none() || reading::is_quick(head, body.length()) {
            self.finish(id, response, reading);
        } else {
            tokio::task::spawn_blocking(move || self.finish(id, response, reading));
        }
    }

    fn ask_about_body(&self, id: u64, head: &Head) -> oneshot::Receiver<BodyUse> {
        let (decision, decided) = oneshot::channel();
        self.notify(|queue| {
            queue.undecided.insert(id, decision);
            queue.urgent.push(Event::Head(id, head.clone()));
        });
        decided
    }

    /// Reads the page if there is one to read, and gives the response to the caller.
    fn finish(&self, id: u64, mut response: HttpResponse, reading: Option<R>) {
        let page = reading
            .and_then(|reading| reading.read(response.head.as_ref()?, response.body.as_mut()?.in_memory()?));
        self.notify(|queue| {
            queue.undecided.remove(&id);
            queue.cancellable.remove(&id);
            queue.responses.push_back(Event::Response(id, response, page));
        });
    }
}

impl<R: Reading> Queue<R> {
    fn new() -> Self {
        Self {
            unsent: Vec::new(),
            urgent: Vec::new(),
            responses: VecDeque::new(),
            is_woken: false,
            undecided: HashMap::new(),
            cancellable: HashMap::new(),
        }
    }

    fn is_idle(&self) -> bool {
        self.urgent.is_empty() && self.responses.is_empty() && !self.is_woken
    }
}

/// The handle to the client's thread. Dropping it ends the thread and closes every connection.
pub struct Engine<R: Reading> {
    shared: Arc<Shared<R>>,
    runtime: Handle,
    shutdown: Mutex<Option<oneshot::Sender<()>>>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl<R: Reading> Engine<R> {
    pub fn new(config: Config) -> io::Result<Self> {
        let reading_threads =
            std::thread::available_parallelism().map_or(1, usize::from).min(MAX_READING_THREADS);
        let runtime = Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(reading_threads)
            .thread_name("reading")
            .on_thread_start(reading::lower_priority)
            .build()?;
        let shared = Shared {
            client: Client::new(Tls::new(config.trusted.as_deref()), config.max_idle),
            dns: LazyLock::new(Box::new(move || Dns::new(config.name_server))),
            queue: Mutex::new(Queue::new()),
            has_events: Condvar::new(),
        };
        let (shutdown, dropped) = oneshot::channel();
        let handle = runtime.handle().clone();
        let thread = std::thread::Builder::new().name("transport".into()).spawn(move || {
            // The sender never sends, and is dropped to end the thread.
            let _ = runtime.block_on(dropped);
        })?;
        Ok(Self {
            shared: shared.into(),
            runtime: handle,
            shutdown: Mutex::new(Some(shutdown)),
            thread: Mutex::new(Some(thread)),
        })
    }

    /// Queues a request, which starts no later than the next `wait`. It ends in exactly one
    /// `Event::Response`, which an `Event::Head` may precede.
    pub fn send(&self, id: u64, request: HttpRequest, reading: Option<R>) {
        let mut queue = self.shared.queue();
        queue.unsent.push((id, request, reading));
        if queue.unsent.len() >= MAX_UNSENT {
            self.flush(queue);
        }
    }

    /// Starts a request at once, in such a way that `cancel` can end it.
    pub fn send_cancellable(&self, id: u64, request: HttpRequest, reading: Option<R>) {
        // While the queue is locked, the download cannot finish before it is listed.
        let mut queue = self.shared.queue();
        let task = self.runtime.spawn(self.shared.clone().download(id, request, reading));
        queue.cancellable.insert(id, task.abort_handle());
    }

    /// Breaks off a request of `send_cancellable`. An event that is already on its way may still come.
    pub fn cancel(&self, id: u64) {
        let mut queue = self.shared.queue();
        if let Some(task) = queue.cancellable.remove(&id) {
            task.abort();
        }
        queue.undecided.remove(&id);
    }

    fn flush(&self, mut queue: MutexGuard<Queue<R>>) {
        let requests = std::mem::take(&mut queue.unsent);
        drop(queue);
        if requests.is_empty() {
            return;
        }
        let shared = self.shared.clone();
        self.runtime.spawn(async move {
            for (id, request, reading) in requests {
                tokio::spawn(shared.clone().download(id, request, reading));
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

    /// Blocks until there is an event, `wake` is called or the time is up. Returns all head and address
    /// events, followed by at most `max_responses` responses.
    pub fn wait(&self, max_responses: usize, timeout: Duration) -> Vec<Event<R>> {
        self.flush(self.shared.queue());
        let waited =
            self.shared.has_events.wait_timeout_while(self.shared.queue(), timeout, |queue| queue.is_idle());
        let (mut queue, _) = waited.unwrap_or_else(|poisoned| poisoned.into_inner());
        let mut events = std::mem::take(&mut queue.urgent);
        let count = max_responses.min(queue.responses.len());
        events.extend(queue.responses.drain(..count));
        queue.is_woken = false;
        events
    }

    /// Ends the client's thread and closes every connection.
    pub fn close(&self) {
        self.shutdown.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).take();
    }

    /// Waits until `close` has taken effect.
    pub fn join(&self) {
        let thread = self.thread.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).take();
        if let Some(thread) = thread {
            // A panic of the thread has been reported already.
            let _ = thread.join();
        }
    }

    /// Makes the current or the next `wait` return. Any thread may call it.
    pub fn wake(&self) {
        self.shared.notify(|queue| queue.is_woken = true);
    }
}
