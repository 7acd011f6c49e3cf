//! Captures, which say where the records of an exchange are, and the list of those that a commit accepts.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::RefersTo;

/// The segment of a capture whose records travel in its message.
pub const RELAYED: i64 = -1;

/// Where a record is: its segment, its offset and its length.
pub type Place = (i64, u64, u64);

/// An exchange as WARC records: a response, revisit or resource record, and any request record after it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Capture {
    pub url: String,
    pub date: String,
    pub status: u16,
    pub media_type: Option<String>,
    pub is_get: bool,
    pub digest: String,
    /// Equal payloads have equal hashes. It is empty if the response must never become a revisit record.
    #[serde(with = "serde_bytes")]
    pub payload_hash: Vec<u8>,
    pub place: Place,
    pub request_length: u64,
    /// It is set for a revisit record.
    pub refers_to: Option<RefersTo>,
    /// Where that response is, if it was written together with this one, and so is not yet committed.
    pub payload_place: Option<Place>,
    /// The start and the end of all the captures that were written together with this one.
    pub write: (u64, u64),
    /// Both records, if they are relayed.
    #[serde(with = "serde_bytes")]
    pub records: Vec<u8>,
}

impl Capture {
    /// The length of both records.
    pub fn length(&self) -> u64 {
        self.place.2 + self.request_length
    }
}

/// The capture that holds a payload.
#[derive(Clone)]
pub struct Original {
    pub id: i64,
    pub refers_to: RefersTo,
}

pub struct Accepted {
    pub id: i64,
    pub capture: Arc<Capture>,
    /// The earlier capture that has the same payload.
    pub original: Option<Original>,
    /// Whether later responses with its payload may refer to it.
    pub is_first: bool,
    /// For a sub-request, the key of the page that it was first archived with.
    pub brought_by: Option<Vec<u8>>,
    /// Where its records will stay, once that is known.
    pub place: Option<Place>,
}

impl Accepted {
    /// Whether it is a revisit record of its original or, if it has none, a response record.
    pub fn has_right_form(&self) -> bool {
        self.capture.refers_to.as_ref() == self.original.as_ref().map(|original| &original.refers_to)
    }
}

/// An object of a bucket: its segment, its size, and whether all of its captures were accepted.
pub type Upload = (i64, u64, bool);

/// The captures that one commit accepts, in the order of their ids.
#[derive(Default)]
pub struct AcceptedCaptures {
    pub all: Vec<Accepted>,
    /// By the hash of their payload, the originals that were added or looked up.
    pub originals: HashMap<Vec<u8>, Original>,
    pub last_id: i64,
    /// The index of each capture in `all`, by its segment and its offset.
    starting_at: HashMap<(i64, u64), usize>,
}

impl AcceptedCaptures {
    pub fn after(last_id: i64) -> Self {
        Self { last_id, ..Self::default() }
    }

    /// Returns the capture's id. Any original that the archive has for it must be in `originals`.
    pub fn add(&mut self, capture: Arc<Capture>, brought_by: Option<Vec<u8>>) -> i64 {
        self.last_id += 1;
        let id = self.last_id;
        let original = self.originals.get(&capture.payload_hash).cloned();
        let is_first = original.is_none() && !capture.payload_hash.is_empty();
        if is_first {
            let refers_to = (capture.url.clone(), capture.date.clone());
            self.originals.insert(capture.payload_hash.clone(), Original { id, refers_to });
        }
        self.starting_at.insert((capture.place.0, capture.place.1), self.all.len());
        self.all.push(Accepted { id, capture, original, is_first, brought_by, place: None });
        id
    }

    /// For a file, which can be cut: keeps the captures from `start` on where they are, up to the first that
    /// was refused or has the wrong form. Returns the end of those.
    pub fn keep_in_place(&mut self, segment: i64, start: u64) -> u64 {
        let mut end = start;
        while let Some(&index) = self.starting_at.get(&(segment, end))
            && self.all[index].has_right_form()
        {
            let accepted = &mut self.all[index];
            accepted.place = Some(accepted.capture.place);
            end += accepted.capture.length();
        }
        end
    }

    /// For objects, which cannot be changed: keeps each capture where it is, in the form that it has.
    ///
    /// Returns the objects, and the segment and id of each stand-in. That is a row for a refused response
    /// which holds the payload of an accepted revisit.
    pub fn keep_uploaded(&mut self) -> (Vec<Upload>, Vec<(i64, i64)>) {
        let mut accepted_bytes = BTreeMap::new();
        let count = self.all.len();
        for index in 0..count {
            let capture = self.all[index].capture.clone();
            *accepted_bytes.entry((capture.place.0, capture.write)).or_insert(0) += capture.length();
            let original = match (&capture.refers_to, capture.payload_place) {
                (None, _) => None,
                (Some(refers_to), Some(place)) => {
                    let id = self.id_or_stand_in(place, refers_to, &capture);
                    Some(Original { id, refers_to: refers_to.clone() })
                }
                // The Store has named this original itself, and none is deleted while the ring runs.
                (Some(_), None) => self.all[index].original.take(),
            };
            let accepted = &mut self.all[index];
            accepted.is_first &= original.is_none();
            accepted.original = original;
            accepted.place = Some(capture.place);
        }
        let uploads = accepted_bytes.into_iter();
        (
            uploads.map(|((segment, (start, end)), bytes)| (segment, end, bytes >= end - start)).collect(),
            self.all[count..].iter().map(|stand_in| (stand_in.capture.place.0, stand_in.id)).collect(),
        )
    }

    fn id_or_stand_in(&mut self, place: Place, (url, date): &RefersTo, revisit: &Capture) -> i64 {
        if let Some(&index) = self.starting_at.get(&(place.0, place.1)) {
            return self.all[index].id;
        }
        let (url, date) = (url.clone(), date.clone());
        let id =
            self.add(Arc::new(Capture { url, date, place, payload_hash: vec![], ..revisit.clone() }), None);
        self.all.last_mut().expect("it was just added").place = Some(place);
        id
    }
}
