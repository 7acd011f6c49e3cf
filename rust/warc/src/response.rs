//! The records of one exchange: a response, revisit or resource record, and the request record that follows.

use std::sync::OnceLock;

use crate::Record;

const REQUEST: &str = "application/http; msgtype=request";
const RESPONSE: &str = "application/http; msgtype=response";
const IDENTICAL_PAYLOAD: &str = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest";

/// The URL and the date of the response that holds a revisit record's payload.
pub type RefersTo = (String, String);

/// All that the archive keeps of a response, except for its payload.
#[derive(Clone, Default)]
pub struct Response {
    pub id: String,
    pub date: String,
    pub url: String,
    /// The status line and the headers. A resource has none.
    pub head: Vec<u8>,
    /// The server's IP address.
    pub address: Option<String>,
    pub is_http2: bool,
    /// Why the payload is not whole, as the field WARC-Truncated says it.
    pub truncation: Option<String>,
    /// What the payload was found to be. A revisit record keeps it, since it may get the payload back.
    pub payload_type: OnceLock<String>,
}

impl Response {
    /// Reads a response or revisit record up to its payload, so that it can be written in the other form.
    /// Also returns the payload's digest.
    pub fn parse(header: &str, head: &[u8]) -> Option<(Self, String)> {
        let field = |name: &str| {
            let mut fields = header.lines().filter_map(|line| line.strip_prefix("WARC-")?.split_once(": "));
            fields.find(|field| field.0 == name).map(|field| field.1.to_owned())
        };
        let response = Self {
            id: field("Record-ID")?,
            date: field("Date")?,
            url: field("Target-URI")?,
            head: head.into(),
            address: field("IP-Address"),
            is_http2: field("Protocol").is_some(),
            truncation: None,
            payload_type: field("Identified-Payload-Type").map(OnceLock::from).unwrap_or_default(),
        };
        Some((response, field("Payload-Digest")?))
    }

    /// Returns its revisit record if it refers to another response, and else its response record.
    pub fn record<'a>(&'a self, digest: &'a str, refers_to: Option<&'a RefersTo>) -> Record<'a> {
        let mut fields =
            self.first_fields(if refers_to.is_some() { "revisit" } else { "response" }, &self.id);
        fields.extend(self.payload_fields(digest));
        if let Some((url, date)) = refers_to {
            fields.push(("Profile", IDENTICAL_PAYLOAD));
            fields.extend([("Refers-To-Target-URI", url.as_str()), ("Refers-To-Date", date.as_str())]);
            // The payload is left out, which WARC 1.1, section 6.7.2, counts as a truncation.
            fields.push(("Truncated", "length"));
        } else if let Some(truncation) = &self.truncation {
            fields.push(("Truncated", truncation));
        }
        if let Some(address) = &self.address {
            fields.push(("IP-Address", address));
        }
        if self.is_http2 {
            fields.push(("Protocol", "h2"));
        }
        Record { fields, content_type: RESPONSE, head: &self.head }
    }

    /// Returns the record of content that was made here, and not received.
    pub fn resource_record<'a>(&'a self, digest: &'a str, content_type: &'a str) -> Record<'a> {
        let mut fields = self.first_fields("resource", &self.id);
        fields.extend(self.payload_fields(digest));
        Record { fields, content_type, head: &[] }
    }

    pub fn request_record<'a>(&'a self, id: &'a str, request: &'a [u8]) -> Record<'a> {
        let mut fields = self.first_fields("request", id);
        fields.push(("Concurrent-To", &self.id));
        Record { fields, content_type: REQUEST, head: request }
    }

    fn payload_fields<'a>(&'a self, digest: &'a str) -> Vec<(&'a str, &'a str)> {
        let mut fields = vec![("Payload-Digest", digest)];
        fields.extend(self.payload_type.get().map(|name| ("Identified-Payload-Type", name.as_str())));
        fields
    }

    fn first_fields<'a>(&'a self, kind: &'a str, id: &'a str) -> Vec<(&'a str, &'a str)> {
        vec![("Type", kind), ("Record-ID", id), ("Date", &self.date), ("Target-URI", &self.url)]
    }
}
