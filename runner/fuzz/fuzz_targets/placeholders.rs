//! Expansion asks for exactly the names that a text is said to use, and changes nothing else.

#![no_main]

use clivet_suites::placeholder::{expand, expand_known, names, whole};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut asked = Vec::new();
    let expanded = expand(text, |name| {
        asked.push(name.to_owned());
        Ok::<_, ()>(format!("{{{name}}}"))
    });
    assert_eq!(asked, names(text).collect::<Vec<_>>());
    assert_eq!(expanded.unwrap().replace('\\', ""), text.replace('\\', ""));
    assert_eq!(expand_known(text, |name| Some(format!("{{{name}}}"))), text);
    if let Some(name) = whole(text) {
        assert_eq!(asked, [name]);
    }
});
