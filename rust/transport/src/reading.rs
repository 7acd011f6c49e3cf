//! Lets the caller have an HTML page read on the client's threads, as soon as it has arrived.

use crate::head::{Framing, Head};

/// A page that is likely to inflate to no more than this is read at once on the client's own thread. Handing
/// it to another would take nearly as long.
const MAX_QUICK_BYTES: usize = 64 * 1024;
const USUAL_COMPRESSION_RATIO: usize = 6;

/// What the caller wants done with the response to one request, if that is an HTML page.
///
/// Such a page is downloaded without an `Event::Head`.
pub trait Reading: Send + Sync + 'static {
    type Page: Send + 'static;

    /// A page that says that it is longer than this is treated like any other response.
    const MAX_BYTES: u64;

    fn read(&self, head: &Head, body: &[u8]) -> Option<Self::Page>;
}

/// Whether a response is a success with one Content-Type, which is HTML, and is not known to be too long.
pub(crate) fn is_page<R: Reading>(head: &Head) -> bool {
    let mut types = head.values("content-type");
    let media_type = types.next().and_then(|value| value.split(|&byte| byte == b';').next());
    let is_html = media_type.is_some_and(|name| name.trim_ascii().eq_ignore_ascii_case(b"text/html"));
    let is_long = matches!(head.framing(), Ok(Framing::Length(length)) if length > R::MAX_BYTES);
    head.status == 200 && is_html && types.next().is_none() && !is_long
}

pub(crate) fn is_quick(head: &Head, length: usize) -> bool {
    let ratio = if head.values("content-encoding").next().is_some() { USUAL_COMPRESSION_RATIO } else { 1 };
    length * ratio <= MAX_QUICK_BYTES
}

/// Makes the calling thread give way to the others. Reading can use any idle moment, whereas the caller
/// stores one batch after another, and downloads stop when that falls behind.
pub(crate) fn lower_priority() {
    // On other systems the whole process would be affected.
    if cfg!(target_os = "linux") {
        // SAFETY: the call takes no pointer, and a failure leaves the priority as it was.
        unsafe { libc::nice(10) };
    }
}
