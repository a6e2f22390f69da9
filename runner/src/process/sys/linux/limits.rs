//! How many more tasks and bytes of memory the user's limits, the control group and the machine allow.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::process::{Resource, getrlimit, getuid};

use super::processes;

/// With this many tasks to spare, an exact count would change nothing.
const PLENTY_OF_TASKS: u64 = 16_384;

/// The folders of our control groups and of all above them, in both versions of the hierarchy.
static CONTROL_GROUPS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let listed = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let memberships = listed
        .lines()
        .filter_map(|line| line.split_once(':')?.1.split_once(":/"))
        .filter(|(controller, _)| ["", "memory", "pids"].contains(controller));
    let folders = memberships.flat_map(|(controller, group)| {
        let top = Path::new("/sys/fs/cgroup").join(controller);
        Path::new(group).ancestors().map(move |path| top.join(path))
    });
    folders.filter(|folder| folder.is_dir()).collect()
});

/// Processes and threads.
pub fn free_tasks() -> Option<u64> {
    let of_group = |group: &PathBuf| {
        let limit = number(&group.join("pids.max"))?;
        Some(limit.saturating_sub(number(&group.join("pids.current"))?))
    };
    let of_groups = CONTROL_GROUPS.iter().filter_map(of_group);
    of_groups.chain(free_tasks_of_user()).min()
}

fn free_tasks_of_user() -> Option<u64> {
    let limit = getrlimit(Resource::Nproc).current?;
    let at_least = tasks_of_machine().map(|all| limit.saturating_sub(all));
    let counted = || {
        let threads = processes::all().filter_map(|(_, it)| it.join("task").metadata().ok());
        let ours = threads.filter(|folder| folder.uid() == getuid().as_raw());
        // A folder has a link for each folder in it, and two more.
        limit.saturating_sub(ours.map(|folder| folder.nlink().saturating_sub(2)).sum())
    };
    let plenty = at_least.filter(|&free| free >= PLENTY_OF_TASKS);
    Some(plenty.unwrap_or_else(counted))
}

fn tasks_of_machine() -> Option<u64> {
    let load = fs::read_to_string("/proc/loadavg").ok()?;
    load.split_once('/')?.1.split(' ').next()?.parse().ok()
}

pub fn free_memory() -> Option<u64> {
    const FILES: [[&str; 3]; 2] = [
        ["memory.max", "memory.current", "inactive_file"],
        [
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
        ],
    ];
    let of_group = |group: &PathBuf| {
        FILES.iter().find_map(|[limit, usage, reclaimable]| {
            let (limit, usage) = (number(&group.join(limit))?, number(&group.join(usage))?);
            let reclaimable = field(&group.join("memory.stat"), reclaimable).unwrap_or_default();
            Some(limit.saturating_sub(usage.saturating_sub(reclaimable)))
        })
    };
    let of_machine = field("/proc/meminfo".as_ref(), "MemAvailable:").map(|kib| kib << 10);
    let of_groups = CONTROL_GROUPS.iter().filter_map(of_group);
    of_groups.chain(of_machine).min()
}

/// Nothing for a file that says `max`.
fn number(file: &Path) -> Option<u64> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}

fn field(file: &Path, name: &str) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    let mut from_name = text.split_whitespace().skip_while(|word| *word != name);
    from_name.nth(1)?.parse().ok()
}
