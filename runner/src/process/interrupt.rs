//! Ctrl-C and its kin. Running steps notice within a tick, so trees and scratch folders are cleaned up as usual.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

const SIGNALS: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From now on these signals wind the run down, and no longer end this process.
pub fn watch() -> io::Result<()> {
    SIGNALS
        .into_iter()
        // Under nohup, the run is meant to outlast its terminal.
        .filter(|&signal| signal != SIGHUP || !is_ignored(signal))
        .try_for_each(|signal| {
            signal_hook::flag::register_usize(signal, RECEIVED.clone(), signal as usize).map(drop)
        })
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: with no new action, this only reads the current one into a local.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

pub fn received() -> Option<u8> {
    u8::try_from(RECEIVED.load(Ordering::Relaxed))
        .ok()
        .filter(|&signal| signal != 0)
}
