//! Any file is refused or read. What is read can be matched, scrubbed, written and read again.

#![no_main]

use std::path::Path;

use clivet_simulator::Recording;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let name = Path::new("fuzz.har");
    let Ok(recording) = Recording::parse(name, bytes) else {
        return;
    };
    for recording in [recording.scrubbed(&[]).0, recording] {
        for (index, entry) in recording.entries().iter().enumerate() {
            assert!(recording.matching(&entry.request).contains(&index));
        }
        let mut written = Vec::new();
        recording.write_har(&mut written).unwrap();
        let again = Recording::parse(name, &written).unwrap();
        assert_eq!(again.entries().len(), recording.entries().len());
    }
});
