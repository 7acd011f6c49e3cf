//! Bindings for the native HTTP client, and for the head parser that both transports share.

use std::io;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyTuple};
use transport::head::{self, Framing, Head};
use transport::{BodyUse, Config, Engine, Event, HttpError, HttpRequest, Method, Proxy, Reading, Timeouts};

use super::links::PyRobots;
use super::page::{Page, PageReader};
use bloomcore::robots::Robots;

use super::payload::{PySpooling, into_payload, os_error};

/// The fields of a `Proxy`, in their order.
type ProxyParts = (String, Option<String>, Option<(String, String)>);

/// Timeouts are capped at this many seconds, because a longer one could overflow the clock.
const MAX_TIMEOUT_SECONDS: f64 = 1e9;

fn latin1(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::mem::decode_latin1(bytes)
}

/// Converts a head to its status, its headers by name, and its raw lines.
fn head_parts<'py>(py: Python<'py>, head: &Head) -> PyResult<(u16, Bound<'py, PyDict>, Bound<'py, PyList>)> {
    let headers = PyDict::new(py);
    for (name, value) in &head.fields {
        let name = latin1(name).into_pyobject(py)?;
        match headers.get_item(&name)? {
            Some(values) => values.cast::<PyList>()?.append(latin1(value))?,
            None => headers.set_item(name, [latin1(value)])?,
        }
    }
    Ok((head.status, headers, PyList::new(py, head.lines.iter().map(|line| PyBytes::new(py, line)))?))
}

#[pyclass(module = "fastcrawl._core")]
pub struct HeadReader(head::Reader);

#[pymethods]
impl HeadReader {
    #[new]
    fn new(max_bytes: usize) -> Self {
        Self(head::Reader::new(max_bytes))
    }

    fn feed<'py>(&mut self, py: Python<'py>, bytes: &[u8]) -> PyResult<Option<Bound<'py, PyTuple>>> {
        let value_error =
            |error: HttpError| PyValueError::new_err((error.parts().0, error.parts().1.to_owned()));
        let Some((head, used)) = self.0.feed(bytes).map_err(value_error)? else { return Ok(None) };
        let framing = head.framing().map_err(value_error)?;
        let (status, headers, lines) = head_parts(py, &head)?;
        let length = if let Framing::Length(length) = framing { Some(length) } else { None };
        (used, status, headers, lines, length, framing == Framing::Chunked, head.keeps_alive(framing))
            .into_pyobject(py)
            .map(Some)
    }
}

/// Python's `Timeouts`, whose times are in seconds.
#[derive(FromPyObject)]
struct PyTimeouts(f64, f64, f64, f64, u32, f64);

impl From<PyTimeouts> for Timeouts {
    fn from(PyTimeouts(connect, head, stall, lag, min_speed, whole): PyTimeouts) -> Self {
        let [connect, head, stall, lag, whole] = [connect, head, stall, lag, whole].map(duration);
        Self { connect, head, stall, lag, min_speed, whole }
    }
}

/// Python's `Reading`: the reader, the page's URL, its site's robots.txt and the limit on its size.
type PyReading<'py> = (Py<PageReader>, String, Option<PyRef<'py, PyRobots>>, usize);

/// What the client's threads need in order to read one page without Python.
struct PageReading {
    reader: Py<PageReader>,
    url: String,
    robots: Option<Arc<Robots>>,
    max_bytes: usize,
}

impl Reading for PageReading {
    type Page = Page;

    const MAX_BYTES: u64 = compression::MAX_SMALL_BYTES as u64;

    fn read(&self, head: &Head, body: &[u8]) -> Option<Page> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        let robots = self.robots.as_deref();
        self.reader.get().read(&self.url, head.status, &head.fields, body, robots, self.max_bytes, now)
    }
}

#[pyclass(module = "fastcrawl._core", frozen)]
pub struct HttpClient {
    engine: Engine<PageReading>,
}

#[pymethods]
impl HttpClient {
    #[new]
    fn new(trusted: Option<Vec<u8>>, max_idle: usize, name_server: Option<&str>) -> PyResult<Self> {
        let name_server = name_server.map(str::parse).transpose()?;
        Ok(Self { engine: Engine::new(Config { trusted, max_idle, name_server })? })
    }

    #[pyo3(signature = (
        id, *, method, origin, target, headers, body, addresses, proxy, max_bytes, timeouts, new_connection,
        pool, is_cancellable, spooling, reading
    ))]
    #[allow(clippy::too_many_arguments)]
    fn send(
        &self,
        id: u64,
        method: &str,
        origin: String,
        target: String,
        headers: Bound<'_, PyDict>,
        body: Option<&[u8]>,
        addresses: Vec<String>,
        proxy: Option<ProxyParts>,
        max_bytes: usize,
        timeouts: PyTimeouts,
        new_connection: bool,
        pool: String,
        is_cancellable: bool,
        spooling: PySpooling,
        reading: Option<PyReading>,
    ) -> PyResult<()> {
        let method = method.parse::<Method>().map_err(|error| PyValueError::new_err(error.to_string()))?;
        let body = body.map(|body| body.to_vec().into());
        let headers = encode_headers(&headers)?;
        let addresses = addresses.iter().map(|address| address.parse()).collect::<Result<_, _>>()?;
        let proxy = proxy.map(|(origin, authorization, login)| Proxy { origin, authorization, login });
        let request = HttpRequest {
            method,
            origin,
            target,
            headers,
            body,
            addresses,
            proxy,
            max_bytes,
            spooling: spooling.into(),
            timeouts: timeouts.into(),
            new_connection,
            pool,
        };
        let reading = reading.map(|(reader, url, robots, max_bytes)| PageReading {
            reader,
            url,
            robots: robots.map(|robots| robots.0.clone()),
            max_bytes,
        });
        if is_cancellable {
            self.engine.send_cancellable(id, request, reading);
        } else {
            self.engine.send(id, request, reading);
        }
        Ok(())
    }

    fn cancel(&self, id: u64) {
        self.engine.cancel(id);
    }

    #[pyo3(signature = (id, wants_body, append_to = None))]
    fn set_wants_body(&self, id: u64, wants_body: bool, append_to: Option<PathBuf>) {
        let body_use =
            if wants_body { append_to.map_or(BodyUse::Read, BodyUse::AppendTo) } else { BodyUse::Skip };
        self.engine.set_wants_body(id, body_use);
    }

    fn look_up(&self, id: u64, host: String, timeout: f64) {
        self.engine.look_up(id, host, duration(timeout));
    }

    fn close(&self) {
        self.engine.close();
    }

    fn join(&self, py: Python<'_>) {
        py.detach(|| self.engine.join());
    }

    fn wake(&self) {
        self.engine.wake();
    }

    fn wait<'py>(
        &self,
        py: Python<'py>,
        max_responses: usize,
        timeout: f64,
    ) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        let events = py.detach(|| self.engine.wait(max_responses, duration(timeout)));
        events.into_iter().map(|event| to_python(py, event)).collect()
    }
}

/// Encodes each value in Latin-1 if it can be, and otherwise in UTF-8.
fn encode_headers(headers: &Bound<'_, PyDict>) -> PyResult<Vec<(String, Vec<u8>)>> {
    let mut encoded = Vec::with_capacity(headers.len());
    for (name, value) in headers {
        let value: &str = value.extract()?;
        let latin1: Result<_, _> = value.chars().map(u8::try_from).collect();
        encoded.push((name.extract()?, latin1.unwrap_or_else(|_| value.into())));
    }
    Ok(encoded)
}

fn duration(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds.clamp(0.0, MAX_TIMEOUT_SECONDS))
}

fn to_python(py: Python<'_>, event: Event<PageReading>) -> PyResult<Bound<'_, PyTuple>> {
    match event {
        Event::Head(id, head) => ("head", id, head_parts(py, &head)?).into_pyobject(py),
        Event::Addresses(id, found) => {
            let addresses: Vec<_> = found.iter().flatten().map(IpAddr::to_string).collect();
            ("addresses", id, (addresses, found == Err(HttpError::NoSuchName))).into_pyobject(py)
        }
        Event::Response(id, response, page) => {
            if let Some(HttpError::Spool(number)) = response.error {
                return Err(os_error(io::Error::from_raw_os_error(number)));
            }
            let body = response.body.map(|body| into_payload(py, body)).transpose()?;
            let head = response.head.as_ref().map(|head| head_parts(py, head)).transpose()?;
            let error = response.error.as_ref().map(HttpError::parts);
            let latency = response.latency.as_secs_f64();
            let address = response.address.map(|address| address.to_string());
            let connection = (response.is_sent, response.is_reused, response.is_http2, address);
            let parts = (head, body, error, connection, latency, page);
            ("response", id, parts).into_pyobject(py)
        }
    }
}
