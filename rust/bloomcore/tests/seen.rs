//! Tests the properties, the error rates and the file format of the seen sets.

use std::collections::HashMap;
use std::ops::Range;

use bloomcore::seen::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

fn key(number: u64) -> u128 {
    bloomcore::hash(&number.to_le_bytes())
}

fn keys(numbers: Range<u64>) -> Vec<u128> {
    numbers.map(key).collect()
}

fn saved(set: &impl Persistent) -> Vec<u8> {
    let mut bytes = Vec::new();
    set.save(&mut bytes).unwrap();
    bytes
}

fn loaded<T: Persistent>(bytes: &[u8]) -> Result<T, Error> {
    T::load(&mut &*bytes, bytes.len() as u64)
}

fn url_set(mode: Mode, capacity: u64, error_rate: f64) -> UrlSet {
    UrlSet { options: KeyOptions::default(), set: SeenSet::new(mode, Some(capacity), error_rate).unwrap() }
}

fn batch_equals_one_at_a_time<T: Set>(make: impl Fn() -> T, hashes: &[u128]) {
    let (mut one, mut many) = (make(), make());
    let singly: Vec<_> = hashes.iter().map(|&hash| one.insert(hash).unwrap()).collect();
    assert_eq!(many.insert_many(hashes).unwrap(), singly);
    assert_eq!(many.count(), one.count());
    let others = keys(0..400);
    assert_eq!(
        many.contains_many(&others),
        others.iter().map(|&hash| one.contains(hash)).collect::<Vec<_>>()
    );
}

fn measured_rate(set: &impl Set, probes: u64) -> f64 {
    (0..probes).filter(|number| set.contains(key(u64::MAX - number))).count() as f64 / probes as f64
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_batch_equals_one_at_a_time(
        numbers in prop::collection::vec(0..300u64, 0..600),
        capacity in 1..200u64,
        rate in select(vec![0.5, 0.01, 1e-9]),
    ) {
        let hashes: Vec<_> = numbers.into_iter().map(key).collect();
        batch_equals_one_at_a_time(|| BloomFilter::new(capacity, rate).unwrap(), &hashes);
        batch_equals_one_at_a_time(|| CountingBloomFilter::new(capacity, rate).unwrap(), &hashes);
        for mode in [Mode::Exact, Mode::Bloom] {
            batch_equals_one_at_a_time(|| url_set(mode, capacity, rate).set, &hashes);
        }
    }

    #[test]
    fn nothing_is_forgotten_through_growth_save_and_load(
        batches in prop::collection::vec(0..700u64, 1..5),
        mode in select(vec![Mode::Exact, Mode::Bloom, Mode::Auto]),
        capacity in 1..100u64,
    ) {
        let (mut urls, mut end) = (url_set(mode, capacity, 0.05), 0);
        for size in batches {
            urls.set.insert_many(&keys(end..end + size)).unwrap();
            end += size;
            let count = urls.set.count();
            urls = loaded(&saved(&urls)).unwrap();
            prop_assert_eq!(urls.set.count(), count);
            prop_assert!(!urls.set.contains_many(&keys(0..end)).contains(&false));
        }
    }

    #[test]
    fn removals_never_hide_another_key(steps in prop::collection::vec((0..60u64, 0..3u8), 0..1500)) {
        // The filter is so small that its counters saturate.
        let mut filter = CountingBloomFilter::new(4, 0.01).unwrap();
        let mut model: HashMap<u64, u32> = HashMap::new();
        for (number, action) in steps {
            let count = model.entry(number).or_default();
            if action > 0 {
                filter.insert(key(number)).unwrap();
                *count += 1;
            } else if *count > 0 {
                prop_assert!(filter.remove(key(number)));
                *count -= 1;
            }
            prop_assert!(model.iter().all(|(&number, &count)| count == 0 || filter.contains(key(number))));
        }
    }
}

#[test]
fn a_full_filter_errs_at_just_under_its_rate() {
    for (rate, probes) in [(0.2, 200_000), (0.01, 2_000_000), (1e-4, 20_000_000)] {
        let mut bloom = BloomFilter::new(200_000, rate).unwrap();
        let mut counting = CountingBloomFilter::new(200_000, rate).unwrap();
        bloom.insert_many(&keys(0..200_000)).unwrap();
        counting.insert_many(&keys(0..200_000)).unwrap();
        for measured in [measured_rate(&bloom, probes), measured_rate(&counting, probes)] {
            assert!((0.8 * rate..1.03 * rate).contains(&measured), "{measured} for {rate}");
        }
    }
}

#[test]
fn a_set_that_outgrows_its_hint_keeps_its_rate_and_knows_its_errors() {
    let mut set = url_set(Mode::Bloom, 2000, 0.01).set;
    let errors = set.insert_many(&keys(0..1_000_000)).unwrap().iter().filter(|new| !**new).count() as f64;
    assert!(measured_rate(&set, 1_000_000) <= 0.0105);
    assert!((errors / set.expected_errors() - 1.0).abs() < 0.2, "{errors} and {}", set.expected_errors());
}

#[test]
fn a_restored_filter_is_the_one_that_insertion_makes() {
    let (mut inserted, mut restored) = (url_set(Mode::Bloom, 9000, 1e-9), url_set(Mode::Bloom, 9000, 1e-9));
    inserted.set.insert_many(&keys(0..5000)).unwrap();
    restored.set.restore(&keys(0..5000)).unwrap();
    assert!(saved(&inserted) == saved(&restored));
}

#[test]
fn auto_is_lossless_up_to_a_million_and_then_forgets_nothing() {
    let mut set = SeenSet::new(Mode::Auto, None, 0.3).unwrap();
    assert!(!set.insert_many(&keys(0..EXACT_LIMIT)).unwrap().contains(&false));
    assert!(set.is_exact());
    set.insert(key(EXACT_LIMIT)).unwrap();
    assert!(!set.is_exact());
    assert!(!set.contains_many(&keys(0..EXACT_LIMIT + 1)).contains(&false));
}

#[test]
fn every_cut_and_every_changed_bit_is_refused() {
    for mode in [Mode::Exact, Mode::Bloom] {
        let mut urls = url_set(mode, 4, 0.01);
        urls.options.drop.push("ref".into());
        urls.set.insert_many(&keys(0..10)).unwrap();
        let bytes = saved(&urls);
        assert!((0..bytes.len()).all(|length| loaded::<UrlSet>(&bytes[..length]).is_err()));
        assert!(loaded::<UrlSet>(&[&bytes[..], b"\0"].concat()).is_err());
        for bit in 0..bytes.len() * 8 {
            let mut changed = bytes.clone();
            changed[bit / 8] ^= 1 << (bit % 8);
            assert!(matches!(loaded::<UrlSet>(&changed), Err(Error::Invalid(_))), "bit {bit}");
        }
    }
}
