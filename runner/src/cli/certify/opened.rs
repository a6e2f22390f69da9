//! Sees whether any process opens a file, or a file below a folder.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

pub struct Watch(#[cfg_attr(not(target_os = "linux"), expect(dead_code))] OwnedFd);

#[cfg(target_os = "linux")]
impl Watch {
    pub fn start(path: &Path) -> io::Result<Self> {
        use rustix::fs::inotify::{CreateFlags, WatchFlags, add_watch, init};

        let entries: Vec<_> = walkdir::WalkDir::new(path)
            .into_iter()
            .collect::<Result<_, _>>()?;
        let events = init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        // A folder's watch tells of its own files, but not of a file that one of its links leads to.
        let is_needed = |entry: &&walkdir::DirEntry| {
            entry.depth() == 0
                || entry.file_type().is_dir()
                || (entry.path_is_symlink() && entry.path().is_file())
        };
        for entry in entries.iter().filter(is_needed) {
            add_watch(&events, entry.path(), WatchFlags::OPEN)?;
        }
        Ok(Self(events))
    }

    pub fn saw_a_file_opened(&self) -> bool {
        use rustix::fs::inotify::{ReadFlags, Reader};

        let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
        let mut reader = Reader::new(&self.0, &mut buffer);
        let mut events = std::iter::from_fn(|| reader.next().ok().map(|event| event.events()));
        events.any(|event| !event.intersects(ReadFlags::ISDIR | ReadFlags::IGNORED))
    }
}

#[cfg(not(target_os = "linux"))]
impl Watch {
    pub fn start(_: &Path) -> io::Result<Self> {
        Err(io::Error::other("that takes Linux"))
    }

    pub fn saw_a_file_opened(&self) -> bool {
        false
    }
}
