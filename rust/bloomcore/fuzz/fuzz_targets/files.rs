//! Fuzzes saved sets. Any file with a correct checksum must either be refused or load as a set that works.
#![no_main]

use bloomcore::seen::{BloomFilter, CountingBloomFilter, Persistent, Set, UrlSet};

fn load<T: Persistent>(file: &[u8]) -> Option<T> {
    T::load(&mut &*file, file.len() as u64).ok()
}

fn exercise(set: &mut impl Set) {
    for hash in (0..4u8).map(|number| bloomcore::hash(&[number])) {
        assert!(set.insert(hash).is_err() || set.contains(hash));
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let file = [data, &xxhash_rust::xxh3::xxh3_64(data).to_le_bytes()].concat();
    if let Some(mut filter) = load::<BloomFilter>(&file) {
        exercise(&mut filter);
    }
    if let Some(mut filter) = load::<CountingBloomFilter>(&file) {
        filter.remove(1);
        exercise(&mut filter);
    }
    if let Some(mut urls) = load::<UrlSet>(&file) {
        urls.options.rules().normalize("http://a.com/?b=1").unwrap();
        urls.set.expected_errors();
        exercise(&mut urls.set);
    }
});
