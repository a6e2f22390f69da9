//! What `/proc` says of other processes.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::process::Pid;

/// The start of a `stat` file.
struct Stat {
    name: String,
    state: char,
    group: i32,
}

impl Stat {
    fn of(task: &Path) -> Option<Self> {
        let bytes = fs::read(task.join("stat")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
        let mut fields = rest.split_whitespace();
        Some(Self {
            name: name.to_owned(),
            state: fields.next()?.parse().ok()?,
            group: fields.nth(1)?.parse().ok()?,
        })
    }

    fn is_living(&self) -> bool {
        !matches!(self.state, 'Z' | 'X')
    }
}

fn folder(pid: Pid) -> PathBuf {
    format!("/proc/{pid}").into()
}

fn parse(pid: &str) -> Option<Pid> {
    Pid::from_raw(pid.parse().ok()?)
}

/// Each process, with its folder.
pub(super) fn all() -> impl Iterator<Item = (Pid, PathBuf)> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((parse(entry.file_name().to_str()?)?, entry.path())))
}

fn threads(pid: Pid) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder(pid).join("task")).into_iter().flatten();
    entries.flatten().map(|entry| entry.path())
}

fn children(thread: &Path) -> Vec<Pid> {
    let listed = fs::read_to_string(thread.join("children")).unwrap_or_default();
    listed.split_whitespace().filter_map(parse).collect()
}

pub fn can_list_descendants() -> bool {
    Path::new("/proc/thread-self/children").exists()
}

/// The dead are listed until they are reaped, so that a child which is just changing parents is not missed.
pub fn descendants(ancestor: Pid) -> Vec<Pid> {
    let (mut found, mut unvisited) = (Vec::new(), vec![ancestor]);
    while let Some(parent) = unvisited.pop() {
        let children: Vec<Pid> = threads(parent).flat_map(|it| children(&it)).collect();
        found.extend(&children);
        unvisited.extend(children);
    }
    found
}

/// The processes whose environment names this scratch folder.
pub fn started_in(scratch: &Path) -> Vec<Pid> {
    let name = memchr::memmem::Finder::new(scratch.as_os_str().as_bytes());
    let names_it = |folder: &Path| {
        fs::read(folder.join("environ")).is_ok_and(|variables| name.find(&variables).is_some())
    };
    let found = all().filter(|(_, folder)| names_it(folder));
    found.map(|(pid, _)| pid).collect()
}

pub fn has_living_member(group: Pid) -> Option<bool> {
    let mut stats = all().filter_map(|(_, it)| Stat::of(&it)).peekable();
    stats.peek()?;
    Some(stats.any(|stat| stat.group == group.as_raw_pid() && stat.is_living()))
}

pub fn name_if_living(pid: Pid) -> Option<String> {
    let living = Stat::of(&folder(pid)).filter(Stat::is_living);
    living.map(|stat| stat.name)
}

/// Whether any thread of a process or its descendants wants a core or the disk.
pub fn is_busy(pid: Pid) -> Option<bool> {
    fn works(pid: Pid) -> bool {
        threads(pid).any(|thread| {
            Stat::of(&thread).is_some_and(|stat| matches!(stat.state, 'R' | 'D'))
                || children(&thread).into_iter().any(works)
        })
    }
    let busy = works(pid);
    (busy || Path::new("/proc/self").exists()).then_some(busy)
}
