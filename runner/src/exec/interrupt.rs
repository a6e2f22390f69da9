//! Ctrl-C and its kin. Running steps notice within a tick, so trees and scratch folders are cleaned up as usual.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From now on these signals wind the run down, and no longer end this process.
pub fn watch() -> io::Result<()> {
    [SIGHUP, SIGINT, SIGTERM]
        .into_iter()
        .try_for_each(|signal| {
            signal_hook::flag::register_usize(signal, RECEIVED.clone(), signal as usize).map(drop)
        })
}

pub fn received() -> Option<u8> {
    u8::try_from(RECEIVED.load(Ordering::Relaxed))
        .ok()
        .filter(|&signal| signal != 0)
}
