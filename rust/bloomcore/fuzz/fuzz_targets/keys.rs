//! Fuzzes URL keys. On any text, nothing panics, the fast paths agree with the parser, and a key is its own
//! key.
#![no_main]

use bloomcore::url::KeyRules;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for url in [text.to_owned(), format!("http://{text}"), format!("https://a.com/{text}")] {
        let mut rules = KeyRules::new(&[], &[], text.len() % 2 == 1);
        let key = rules.normalize(&url).map(|key| String::from_utf8(key.to_vec()).unwrap());
        assert_eq!(key.as_ref().ok().map(String::as_bytes), rules.normalize_by_parsing(&url).ok(), "{url:?}");
        if let Ok(key) = key {
            assert_eq!(rules.normalize_by_parsing(&key), Ok(key.as_bytes()), "{url:?}");
        }
    }
});
