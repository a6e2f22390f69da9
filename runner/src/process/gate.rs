//! Admits one working process for each core. A process that only waits gives its slot back,
//! so cases overlap far beyond the core count without slowing each other.

use std::collections::BTreeMap;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

struct Gate {
    /// Negative while more processes work than there are cores.
    free: isize,
    tickets: u64,
    waiting: BTreeMap<(usize, u64), SyncSender<()>>,
}

/// One for the whole process, as the cores are: a test harness runs several plans at once.
static GATE: LazyLock<Mutex<Gate>> = LazyLock::new(|| {
    let free = thread::available_parallelism().map_or(1, |cores| cores.get() as isize);
    Mutex::new(Gate {
        free,
        tickets: 0,
        waiting: BTreeMap::new(),
    })
});

fn gate() -> MutexGuard<'static, Gate> {
    GATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether any process waits to be started.
pub fn has_queue() -> bool {
    !gate().waiting.is_empty()
}

/// The right to use a core, until dropped.
pub struct Slot(());

impl Slot {
    /// Waits for a core. The lowest rank goes first.
    pub fn admit(rank: usize) -> Self {
        let mut gate = gate();
        if gate.free > 0 {
            gate.free -= 1;
            return Self(());
        }
        let (sender, turn) = sync_channel(1);
        gate.tickets += 1;
        let ticket = gate.tickets;
        gate.waiting.insert((rank, ticket), sender);
        drop(gate);
        turn.recv().ok();
        Self(())
    }

    /// For a process that has gone back to work, and cannot be told to wait.
    pub fn seize() -> Self {
        gate().free -= 1;
        Self(())
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut gate = gate();
        gate.free += 1;
        if gate.free > 0
            && let Some((_, next)) = gate.waiting.pop_first()
        {
            gate.free -= 1;
            next.send(()).ok();
        }
    }
}
