//! The Ctrl-C handler.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Installs a Ctrl-C handler that sets `flag`, and exits the process if `flag` is already set.
pub fn install_handler(flag: Arc<AtomicBool>) {
    // If no handler can be installed, Ctrl-C keeps its default behaviour.
    let _ = ctrlc::set_handler(move || {
        if flag.swap(true, Ordering::Relaxed) {
            std::process::exit(130);
        }
    });
}
