//! An on-disk hash table from each key of a fingerprint to the first page that had the key.
//!
//! Since a key has only one page, a lookup costs the same however many pages share a template. The index only
//! suggests candidates, so a lost or wrong entry at worst makes a copy go unnoticed.
//!
//! The file is a header followed by buckets, in the order of their keys' high bits. The header is `MAGIC`,
//! the number of entries (8 bytes) and the last page that is known to be on disk (8 bytes). A slot is a key
//! and a page (4 bytes each), or zeros. Numbers are little-endian.

use std::fs::{self, File};
use std::io::{BufWriter, Result, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use foldhash::HashMap;

use super::fingerprint::Fingerprint;

const MAGIC: &[u8; 16] = b"fastcrawl copy 1";
const BUCKET_SLOTS: usize = 16;
const BUCKET_BYTES: usize = BUCKET_SLOTS * 8;
const INITIAL_BUCKETS: u64 = 256;
/// Entries wait in memory until there are this many, and are then written in one pass through the file.
const MAX_PENDING: usize = 400_000;
const FILTER_BYTES_PER_PENDING: usize = 40;
/// The size of a page in the operating system's cache.
const BLOCK_BYTES: u64 = 4096;

type Bucket = [u8; BUCKET_BYTES];

pub struct Index {
    path: PathBuf,
    file: File,
    buckets: u64,
    entries: u64,
    /// The last page whose entries are known to be on disk.
    pub synced: u64,
    /// The entries that are not in the file yet.
    pending: HashMap<u32, u32>,
    /// If it is not empty, a key whose bit is clear has no entry. Keys share bits.
    filter: Vec<u8>,
}

/// Yields the key and the page of each used slot in a bucket.
fn slots(bucket: &[u8]) -> impl Iterator<Item = (u32, u32)> {
    let slots = bucket.as_chunks::<8>().0.iter().map(|slot| u64::from_le_bytes(*slot));
    slots.map(|slot| (slot as u32, (slot >> 32) as u32)).take_while(|&(_, page)| page != 0)
}

fn encode_slot(key: u32, page: u32) -> [u8; 8] {
    (u64::from(page) << 32 | u64::from(key)).to_le_bytes()
}

fn bucket_index(key: u32, buckets: u64) -> u64 {
    (u64::from(key) * buckets) >> 32
}

fn offset(key: u32, buckets: u64) -> u64 {
    (1 + bucket_index(key, buckets)) * BUCKET_BYTES as u64
}

impl Index {
    /// Opens the index. It is emptied if it is damaged or was synced past `last_page`.
    pub fn open(path: PathBuf, last_page: u64) -> Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
        let mut header = [0; 32];
        let length = file.metadata()?.len();
        let buckets = (length / BUCKET_BYTES as u64).saturating_sub(1);
        let is_intact = buckets.is_power_of_two() && file.read_exact_at(&mut header, 0).is_ok();
        let [_, _, entries, synced] = [0, 1, 2, 3].map(|at| u64::from_le_bytes(header.as_chunks().0[at]));
        let mut index =
            Self { path, file, buckets, entries, synced, pending: HashMap::default(), filter: Vec::new() };
        if !is_intact
            || !header.starts_with(MAGIC)
            || synced > last_page
            || entries > buckets * BUCKET_SLOTS as u64
        {
            index.buckets = INITIAL_BUCKETS;
            index.entries = 0;
            index.synced = 0;
            index.file.set_len(0)?;
            index.file.set_len((1 + INITIAL_BUCKETS) * BUCKET_BYTES as u64)?;
            index.file.write_all_at(&index.header(), 0)?;
        }
        Ok(index)
    }

    /// Spends memory on speed: lookups go through a filter of this size, and more entries wait in memory.
    pub fn use_filter(&mut self, bytes: usize) -> Result<()> {
        self.write()?;
        self.filter = vec![0; bytes.next_power_of_two()];
        let mut block = vec![0; INITIAL_BUCKETS.min(self.buckets) as usize * BUCKET_BYTES];
        for offset in (0..self.buckets * BUCKET_BYTES as u64).step_by(block.len()) {
            self.file.read_exact_at(&mut block, BUCKET_BYTES as u64 + offset)?;
            block.chunks(BUCKET_BYTES).flat_map(slots).for_each(|(key, _)| self.mark(key));
        }
        Ok(())
    }

    fn mark(&mut self, key: u32) {
        if let Some(mask) = self.filter.len().checked_sub(1) {
            self.filter[(key >> 3) as usize & mask] |= 1 << (key & 7);
        }
    }

    fn may_have(&self, key: u32) -> bool {
        let mask = self.filter.len().checked_sub(1);
        mask.is_none_or(|mask| self.filter[(key >> 3) as usize & mask] & (1 << (key & 7)) != 0)
    }

    /// Returns the pages that share a key with the fingerprint, the earliest first.
    pub fn candidates(&self, fingerprint: &Fingerprint) -> Result<Vec<u32>> {
        // The filter is read for all keys in one loop, so that its cache misses overlap.
        let mut keys: Vec<_> = fingerprint.keys().collect();
        keys.retain(|&key| self.may_have(key));
        let mut pages =
            keys.into_iter().filter_map(|key| self.page_of(key).transpose()).collect::<Result<Vec<_>>>()?;
        pages.sort_unstable();
        pages.dedup();
        Ok(pages)
    }

    /// Points each of the fingerprint's keys at `page`, unless it already points at a page that is not among
    /// the `stale` ones. `candidates` is what `candidates` returned for this fingerprint.
    pub fn add(
        &mut self,
        fingerprint: &Fingerprint,
        page: u32,
        candidates: &[u32],
        stale: &[u32],
    ) -> Result<()> {
        for key in fingerprint.keys() {
            let current = if candidates.is_empty() { None } else { self.page_of(key)? };
            if current.is_none_or(|current| stale.contains(&current)) {
                self.pending.insert(key, page);
                self.mark(key);
            }
        }
        Ok(())
    }

    /// Writes the pending entries if there are many. Call it once the added pages are committed, since no
    /// entry may reach the file before its page does.
    pub fn commit(&mut self) -> Result<()> {
        if self.pending.len() < MAX_PENDING.max(self.filter.len() / FILTER_BYTES_PER_PENDING) {
            Ok(())
        } else {
            self.write()
        }
    }

    /// Writes all pending entries. An entry whose bucket is full is dropped, which is rare.
    fn write(&mut self) -> Result<()> {
        while self.entries + self.pending.len() as u64 > self.buckets * BUCKET_SLOTS as u64 / 2 {
            self.double()?;
        }
        let mut entries: Vec<_> = self.pending.drain().collect();
        entries.sort_unstable();
        let buckets = self.buckets;
        let mut block = [0; BLOCK_BYTES as usize];
        let at = |entry: &(u32, u32)| offset(entry.0, buckets);
        for group in entries.chunk_by(|one, next| at(one) / BLOCK_BYTES == at(next) / BLOCK_BYTES) {
            let start = at(&group[0]);
            let span = &mut block[..(at(&group[group.len() - 1]) - start) as usize + BUCKET_BYTES];
            self.file.read_exact_at(span, start)?;
            for entry @ &(key, page) in group {
                let bucket = &mut span[(at(entry) - start) as usize..][..BUCKET_BYTES];
                let place = slots(bucket).take_while(|slot| slot.0 != key).count();
                if place < BUCKET_SLOTS {
                    if place == slots(bucket).count() {
                        self.entries += 1;
                    }
                    bucket[8 * place..][..8].copy_from_slice(&encode_slot(key, page));
                }
            }
            self.file.write_all_at(span, start)?;
        }
        self.file.write_all_at(&self.header(), 0)
    }

    /// Makes all entries durable and records that the index is complete up to `last_page`.
    pub fn sync(&mut self, last_page: u64) -> Result<()> {
        self.write()?;
        self.file.sync_data()?;
        self.synced = last_page;
        self.file.write_all_at(&self.header(), 0)
    }

    fn header(&self) -> Bucket {
        let mut header = [0; BUCKET_BYTES];
        header[..32]
            .copy_from_slice(&[&MAGIC[..], &self.entries.to_le_bytes(), &self.synced.to_le_bytes()].concat());
        header
    }

    fn page_of(&self, key: u32) -> Result<Option<u32>> {
        if let Some(&page) = self.pending.get(&key) {
            return Ok(Some(page));
        }
        let mut bucket = [0; BUCKET_BYTES];
        if self.entries > 0 {
            self.file.read_exact_at(&mut bucket, offset(key, self.buckets))?;
        }
        Ok(slots(&bucket).find(|slot| slot.0 == key).map(|slot| slot.1))
    }

    /// Doubles the table. Each bucket splits into two neighbours, so both files are accessed sequentially.
    fn double(&mut self) -> Result<()> {
        let path = self.path.with_extension("tmp");
        let file = File::options().read(true).write(true).create(true).truncate(true).open(&path)?;
        // The file is written a page at a time. Linux would cache larger writes as one unit, and later write
        // the whole unit back for a small change.
        let mut writer = BufWriter::with_capacity(4096, &file);
        writer.write_all(&self.header())?;
        let mut block = vec![0; INITIAL_BUCKETS.min(self.buckets) as usize * BUCKET_BYTES];
        for offset in (0..self.buckets * BUCKET_BYTES as u64).step_by(block.len()) {
            self.file.read_exact_at(&mut block, BUCKET_BYTES as u64 + offset)?;
            for (bucket, half) in block.chunks(BUCKET_BYTES).flat_map(|bucket| [(bucket, 0), (bucket, 1)]) {
                let mut new = [0; BUCKET_BYTES];
                let moved = slots(bucket).filter(|slot| bucket_index(slot.0, 2 * self.buckets) % 2 == half);
                for (place, (key, page)) in new.as_chunks_mut().0.iter_mut().zip(moved) {
                    *place = encode_slot(key, page);
                }
                writer.write_all(&new)?;
            }
        }
        writer.flush()?;
        drop(writer);
        file.sync_data()?;
        fs::rename(&path, &self.path)?;
        self.file = file;
        self.buckets *= 2;
        Ok(())
    }
}
