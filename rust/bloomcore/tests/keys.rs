//! Property tests of URL keys, on URLs built from the pieces that the normalization rules act on.

use bloomcore::url::KeyRules;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

fn pieces(all: &'static str, max_pieces: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(all.split('¦').collect::<Vec<_>>()), 0..max_pieces)
        .prop_map(|pieces| pieces.concat())
}

fn urls() -> impl Strategy<Value = String> {
    let scheme = select(vec!["http://", "https://", "http://", "https://", "HTTP://", "http:/", " http://"]);
    let host = prop_oneof![
        pieces("a¦www.example¦.com¦long-host-name¦.a¦1¦0x1¦.¦-¦xn--¦_", 5),
        pieces("a¦B¦é¦.¦1¦127.0.0.1¦0x7f¦:¦80¦443¦0¦@¦[::1]¦%41", 5),
    ];
    let target = prop_oneof![
        pieces("/¦/¦a¦Some-Long_Segment~1¦.¦..¦=¦@¦:¦(¦*", 8),
        pieces("/¦a¦.¦%¦%2e¦%2F¦%41¦%34¦1¦;¦;jsessionid=¦?¦&¦=¦b¦utm_x¦#¦'¦^¦`¦\\¦ ¦\t¦é¦|¦[¦{", 12),
    ];
    (scheme, host, target).prop_map(|(scheme, host, target)| format!("{scheme}{host}/{target}"))
}

fn rules() -> impl Strategy<Value = KeyRules> {
    (pieces("b¦*", 2), pieces("jsessionid¦*", 2), any::<bool>())
        .prop_map(|(drop, keep, slash)| KeyRules::new(&[drop], &[keep], slash))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_key_of_a_key_is_itself(url in urls(), mut rules in rules()) {
        if let Ok(key) = rules.normalize(&url).map(|key| String::from_utf8(key.to_vec()).unwrap()) {
            prop_assert_eq!(rules.normalize_by_parsing(&key), Ok(key.as_bytes()));
        }
    }

    #[test]
    fn the_fast_paths_agree_with_the_parser(url in urls(), mut rules in rules()) {
        let mut same_rules = rules.clone();
        prop_assert_eq!(rules.normalize(&url), same_rules.normalize_by_parsing(&url));
    }
}
