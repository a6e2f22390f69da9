//! Any bytes get one reading however they are cut, and serde_json's verdict on their grammar.

#![no_main]

use std::sync::{Arc, LazyLock};

use clivet::framing::{Format, Reader, embedded_objects, value};
use clivet_suites::Schema;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

static SCHEMA: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    let source = json!({
        "items": {"$ref": "#"},
        "additionalProperties": {"$ref": "#"},
        "propertyNames": {"maxLength": 3},
        "uniqueItems": true,
        "minimum": -1,
        "not": {"enum": [null, "a", [1]]},
    });
    Arc::new(Schema::from_value("probe", source).unwrap())
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&chunk, text)) = input.split_first() else {
        return;
    };
    let read = |format, chunk: usize| {
        let mut reader = Reader::new(format, vec![SCHEMA.clone()]);
        text.chunks(chunk + 1).for_each(|chunk| reader.feed(chunk));
        reader.finish(false)
    };
    let [document, _] = [Format::Document, Format::Lines].map(|format| {
        let reading = read(format, text.len());
        assert_eq!(reading, read(format, chunk.into()));
        assert!(reading.readable || !reading.flaws.is_empty() || reading.limit.is_some());
        for flaw in reading.flaws.iter().chain(&reading.schema_flaws[0]) {
            assert!(text[flaw.offset as usize..].starts_with(&flaw.context[flaw.marked.clone()]));
        }
        reading
    });

    let grammatical = |text: &[u8]| {
        str::from_utf8(text).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok())
    };
    assert_eq!(
        document.readable || document.limit.is_some(),
        grammatical(text)
    );
    if let Ok(expected) = serde_json::from_slice::<Value>(text) {
        if document.flaws.is_empty() {
            let matches = SCHEMA.validator().is_valid(&expected);
            assert_eq!(document.schema_flaws[0].is_empty(), matches);
        }
        assert_eq!(value(text), Some(expected));
    }
    assert!(
        embedded_objects(text)
            .into_iter()
            .all(|span| grammatical(&text[span]))
    );
});
