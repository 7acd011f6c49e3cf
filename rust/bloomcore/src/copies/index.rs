//! A hash table in a file, from a fingerprint's keys to the first page that had each.
//!
//! With one page for a key, a lookup costs the same however many pages share a template. It only names
//! candidates, so an entry that is lost or wrong costs at worst a copy that is missed.
//!
//! The file is a header and then buckets, in the order of their keys' high bits. The header is `MAGIC`,
//! then the number of entries and the last page that is surely on disk, in 8 bytes each. A slot is a key
//! and a page, in 4 bytes each, or zeros. Numbers are little-endian.

use std::fs::{self, File};
use std::io::{BufWriter, Result, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use foldhash::HashMap;

use super::fingerprint::Fingerprint;

const MAGIC: &[u8; 16] = b"fastcrawl copy 1";
const SLOTS: usize = 16;
const BUCKET: usize = SLOTS * 8;
const FIRST_BUCKETS: u64 = 256;
/// Entries wait in memory until there are so many, and are then written in one pass through the file.
const MOST_PENDING: usize = 400_000;
/// One page of the system's cache.
const BLOCK: u64 = 4096;

type Bucket = [u8; BUCKET];

pub struct Index {
    path: PathBuf,
    file: File,
    buckets: u64,
    entries: u64,
    pub synced: u64,
    /// Not yet in the file.
    pending: HashMap<u32, u32>,
}

fn slots(bucket: &[u8]) -> impl Iterator<Item = (u32, u32)> {
    let slots = bucket.as_chunks::<8>().0.iter().map(|slot| u64::from_le_bytes(*slot));
    slots.map(|slot| (slot as u32, (slot >> 32) as u32)).take_while(|&(_, page)| page != 0)
}

fn slot(key: u32, page: u32) -> [u8; 8] {
    (u64::from(page) << 32 | u64::from(key)).to_le_bytes()
}

fn home(key: u32, buckets: u64) -> u64 {
    (u64::from(key) * buckets) >> 32
}

fn offset(key: u32, buckets: u64) -> u64 {
    (1 + home(key, buckets)) * BUCKET as u64
}

impl Index {
    /// Starts afresh unless the file is an index that knows no page after `last_page`.
    pub fn open(path: PathBuf, last_page: u64) -> Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
        let (mut header, length) = ([0; 32], file.metadata()?.len());
        let buckets = (length / BUCKET as u64).saturating_sub(1);
        let is_whole = buckets.is_power_of_two() && file.read_exact_at(&mut header, 0).is_ok();
        let [_, _, entries, synced] = [0, 1, 2, 3].map(|at| u64::from_le_bytes(header.as_chunks().0[at]));
        let mut index = Self { path, file, buckets, entries, synced, pending: HashMap::default() };
        if !is_whole || !header.starts_with(MAGIC) || synced > last_page || entries > buckets * SLOTS as u64 {
            (index.buckets, index.entries, index.synced) = (FIRST_BUCKETS, 0, 0);
            index.file.set_len(0)?;
            index.file.set_len((1 + FIRST_BUCKETS) * BUCKET as u64)?;
            index.file.write_all_at(&index.header(), 0)?;
        }
        Ok(index)
    }

    /// The pages that share a key with it, the earliest first.
    pub fn candidates(&self, print: &Fingerprint) -> Result<Vec<u32>> {
        let mut pages =
            print.keys().filter_map(|key| self.holder(key).transpose()).collect::<Result<Vec<_>>>()?;
        pages.sort_unstable();
        pages.dedup();
        Ok(pages)
    }

    /// Takes the keys that no page holds, or only one that has `lapsed`.
    pub fn add(&mut self, print: &Fingerprint, page: u32, candidates: &[u32], lapsed: &[u32]) -> Result<()> {
        for key in print.keys() {
            let holder = if candidates.is_empty() { None } else { self.holder(key)? };
            if holder.is_none_or(|holder| lapsed.contains(&holder)) {
                self.pending.insert(key, page);
            }
        }
        Ok(())
    }

    /// For when the pages that were added are committed: no entry reaches the file before.
    pub fn commit(&mut self) -> Result<()> {
        if self.pending.len() < MOST_PENDING { Ok(()) } else { self.write() }
    }

    /// An entry that finds its bucket full is dropped, which is rare.
    fn write(&mut self) -> Result<()> {
        while self.entries + self.pending.len() as u64 > self.buckets * SLOTS as u64 / 2 {
            self.double()?;
        }
        let mut entries: Vec<_> = self.pending.drain().collect();
        entries.sort_unstable();
        let (buckets, mut block) = (self.buckets, [0; BLOCK as usize]);
        let at = |entry: &(u32, u32)| offset(entry.0, buckets);
        for near in entries.chunk_by(|one, next| at(one) / BLOCK == at(next) / BLOCK) {
            let start = at(&near[0]);
            let span = &mut block[..(at(&near[near.len() - 1]) - start) as usize + BUCKET];
            self.file.read_exact_at(span, start)?;
            for entry @ &(key, page) in near {
                let bucket = &mut span[(at(entry) - start) as usize..][..BUCKET];
                let place = slots(bucket).take_while(|slot| slot.0 != key).count();
                if place < SLOTS {
                    self.entries += u64::from(place == slots(bucket).count());
                    bucket[8 * place..][..8].copy_from_slice(&slot(key, page));
                }
            }
            self.file.write_all_at(span, start)?;
        }
        self.file.write_all_at(&self.header(), 0)
    }

    pub fn sync(&mut self, last_page: u64) -> Result<()> {
        self.write()?;
        self.file.sync_data()?;
        self.synced = last_page;
        self.file.write_all_at(&self.header(), 0)
    }

    fn header(&self) -> Bucket {
        let mut header = [0; BUCKET];
        header[..32]
            .copy_from_slice(&[&MAGIC[..], &self.entries.to_le_bytes(), &self.synced.to_le_bytes()].concat());
        header
    }

    fn holder(&self, key: u32) -> Result<Option<u32>> {
        if let Some(&page) = self.pending.get(&key) {
            return Ok(Some(page));
        }
        let mut bucket = [0; BUCKET];
        if self.entries > 0 {
            self.file.read_exact_at(&mut bucket, offset(key, self.buckets))?;
        }
        Ok(slots(&bucket).find(|slot| slot.0 == key).map(|slot| slot.1))
    }

    /// Each bucket splits into two neighbours, so both files are passed through once.
    fn double(&mut self) -> Result<()> {
        let path = self.path.with_extension("tmp");
        let file = File::options().read(true).write(true).create(true).truncate(true).open(&path)?;
        // Written a page at a time: Linux would cache larger pieces whole, and write them back whole.
        let mut writer = BufWriter::with_capacity(4096, &file);
        writer.write_all(&self.header())?;
        let mut block = vec![0; FIRST_BUCKETS.min(self.buckets) as usize * BUCKET];
        for offset in (0..self.buckets * BUCKET as u64).step_by(block.len()) {
            self.file.read_exact_at(&mut block, BUCKET as u64 + offset)?;
            for (bucket, half) in block.chunks(BUCKET).flat_map(|bucket| [(bucket, 0), (bucket, 1)]) {
                let mut new = [0; BUCKET];
                let own = slots(bucket).filter(|slot| home(slot.0, 2 * self.buckets) % 2 == half);
                new.as_chunks_mut()
                    .0
                    .iter_mut()
                    .zip(own)
                    .for_each(|(place, (key, page))| *place = slot(key, page));
                writer.write_all(&new)?;
            }
        }
        writer.flush()?;
        drop(writer);
        file.sync_data()?;
        fs::rename(&path, &self.path)?;
        (self.file, self.buckets) = (file, 2 * self.buckets);
        Ok(())
    }
}
