//! The native transport, and the head parser that both transports share.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyTuple};
use transport::head::{self, Framing, Head};
use transport::{Config, Engine, Event, Fault, Method, Order, Proxy};

use crate::compression;

/// A longer wait is as good as none, and would overflow a clock.
const LONGEST_WAIT: f64 = 1e9;

fn latin1(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::mem::decode_latin1(bytes)
}

/// The status, the headers by name, and the lines.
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
        let refusal = |fault: Fault| PyValueError::new_err((fault.parts().0, fault.parts().1.to_owned()));
        let Some((head, used)) = self.0.feed(bytes).map_err(refusal)? else { return Ok(None) };
        let (framing, (status, headers, lines)) = (head.framing().map_err(refusal)?, head_parts(py, &head)?);
        let length = if let Framing::Length(length) = framing { Some(length) } else { None };
        (used, status, headers, lines, length, framing == Framing::Chunked, head.stays(framing))
            .into_pyobject(py)
            .map(Some)
    }
}

#[pyclass(module = "fastcrawl._core", frozen)]
pub struct HttpClient {
    engine: Engine,
    /// By request: how many bytes its body may be decompressed to.
    to_decode: Mutex<HashMap<u64, usize>>,
}

type Decoded = Option<(Vec<u8>, Option<&'static str>)>;

#[pymethods]
impl HttpClient {
    #[new]
    fn new(trusted: Option<Vec<u8>>, max_idle: usize, name_server: Option<&str>) -> PyResult<Self> {
        let name_server = name_server.map(str::parse).transpose()?;
        Ok(Self {
            engine: Engine::new(Config { trusted, most_idle: max_idle, name_server })?,
            to_decode: Mutex::default(),
        })
    }

    #[pyo3(signature = (id, *, method, origin, target, headers, body, addresses, proxy, max_bytes, timeout, decompress))]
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
        proxy: Option<(String, Option<String>)>,
        max_bytes: usize,
        timeout: f64,
        decompress: bool,
    ) -> PyResult<()> {
        let method = method.parse::<Method>().map_err(|error| PyValueError::new_err(error.to_string()))?;
        let body = body.map(|body| body.to_vec().into());
        let named = headers;
        let mut headers = Vec::with_capacity(named.len());
        for (name, value) in named {
            let value: &str = value.extract()?;
            let narrow: Result<_, _> = value.chars().map(u8::try_from).collect();
            headers.push((name.extract()?, narrow.unwrap_or_else(|_| value.into())));
        }
        let addresses = addresses.iter().map(|address| address.parse()).collect::<Result<_, _>>()?;
        let proxy = proxy.map(|(origin, login)| Proxy { origin, login });
        let order = Order {
            method,
            origin,
            target,
            headers,
            body,
            addresses,
            proxy,
            most_bytes: max_bytes,
            timeout: duration(timeout),
        };
        if decompress {
            self.to_decode().insert(id, max_bytes);
        }
        self.engine.get(id, order);
        Ok(())
    }

    fn set_wants_body(&self, id: u64, wants_body: bool) {
        self.engine.decide(id, wants_body);
    }

    fn look_up(&self, id: u64, host: String, timeout: f64) {
        self.engine.look_up(id, host, duration(timeout));
    }

    fn wake(&self) {
        self.engine.nudge();
    }

    fn wait<'py>(&self, py: Python<'py>, max_responses: usize) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        let events: Vec<_> = py.detach(|| {
            self.engine.wait(max_responses).into_iter().map(|event| (self.decoded(&event), event)).collect()
        });
        events.into_iter().map(|(decoded, event)| to_python(py, event, decoded)).collect()
    }
}

impl HttpClient {
    fn to_decode(&self) -> MutexGuard<'_, HashMap<u64, usize>> {
        self.to_decode.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn decoded(&self, event: &Event) -> Decoded {
        let Event::Reply(id, reply) = event else { return None };
        let most = self.to_decode().remove(id)?;
        let codings: Vec<_> = reply.head.as_ref()?.values("content-encoding").collect();
        let body = reply.body.as_ref().filter(|body| !body.is_empty() && !codings.is_empty())?;
        let (body, fault) = compression::decompress(body, &latin1(&codings.join(&b',')), most);
        Some((body, fault.map(compression::Fault::name)))
    }
}

fn duration(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds.clamp(0.0, LONGEST_WAIT))
}

fn to_python(py: Python<'_>, event: Event, decoded: Decoded) -> PyResult<Bound<'_, PyTuple>> {
    match event {
        Event::Head(id, head) => ("head", id, head_parts(py, &head)?).into_pyobject(py),
        Event::Addresses(id, found) => {
            let addresses: Vec<_> = found.iter().flatten().map(IpAddr::to_string).collect();
            ("addresses", id, (addresses, found == Err(Fault::NoSuchName))).into_pyobject(py)
        }
        Event::Reply(id, reply) => {
            let head = reply.head.as_ref().map(|head| head_parts(py, head)).transpose()?;
            let (fault, latency) = (reply.fault.as_ref().map(Fault::parts), reply.latency.as_secs_f64());
            let parts = (head, reply.body, decoded, fault, reply.is_sent, reply.is_http2, latency);
            ("response", id, parts).into_pyobject(py)
        }
    }
}
