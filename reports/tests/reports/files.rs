use std::fs;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};

use clivet_reports::*;

use crate::sample::*;

fn loaded(bytes: impl AsRef<[u8]>) -> Result<Report, String> {
    let file = tempfile::NamedTempFile::with_suffix("-saved.json").unwrap();
    fs::write(&file, bytes).unwrap();
    Report::load(&file).map_err(|error| error.to_string())
}

#[test]
fn a_report_loads_as_it_was_saved_also_after_windows_tools() {
    let report = saying(HOSTILE);
    let text = rendered(Kind::Json, &report);
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), marked.into_bytes(), utf16] {
        assert_eq!(loaded(bytes).as_ref(), Ok(&report));
    }
}

#[test]
fn a_bad_report_is_refused_with_its_name_and_the_cause() {
    for (text, cause) in [
        ("{\"format\":1,\n\"verdict\":7}", "line 2"),
        ("", "EOF"),
        (r#"{"format":2,"else":[]}"#, "a report of format 2"),
    ] {
        let error = loaded(text).unwrap_err();
        assert!(
            error.contains("-saved.json") && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn a_file_is_private_and_whole_or_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/report.json");
    write_private(&path, |out| out.write_all(b"first")).unwrap();
    assert_eq!(
        fs::metadata(&path).unwrap().permissions().mode() & 0o777,
        0o600
    );
    let half = write_private(&path, |out| {
        out.write_all(&[0; 1 << 20])?;
        Err(io::ErrorKind::StorageFull.into())
    });
    assert!(half.is_err());
    assert_eq!(fs::read(&path).unwrap(), b"first");
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_link_stays_a_link() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("latest");
    symlink("runs/1.json", &link).unwrap();
    write_private(&link, |out| out.write_all(b"text")).unwrap();
    assert!(link.is_symlink());
    assert_eq!(
        fs::read(folder.path().join("runs/1.json")).unwrap(),
        b"text"
    );
}

#[test]
fn an_open_descriptor_is_written_through() {
    let mut log = tempfile::NamedTempFile::new().unwrap();
    log.write_all(b"before ").unwrap();
    write_private(format!("/dev/fd/{}", log.as_raw_fd()), |out| {
        out.write_all(b"report")
    })
    .unwrap();
    assert_eq!(fs::read(&log).unwrap(), b"before report");
}
