//! Ctrl-C and requests to terminate.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

#[derive(Default)]
pub struct Signals {
    pub cancelled: Arc<AtomicBool>,
    status: Arc<AtomicUsize>,
}

impl Signals {
    /// The first signal asks the work to stop, which leaves nothing behind. A second insists.
    /// A hang-up is left alone, so that `nohup` works.
    pub fn listen(&self) -> io::Result<()> {
        for signal in [SIGINT, SIGTERM] {
            let status = 128 + signal;
            flag::register_conditional_shutdown(signal, status, self.cancelled.clone())?;
            flag::register_usize(signal, self.status.clone(), status as usize)?;
            flag::register(signal, self.cancelled.clone())?;
        }
        // Past `ulimit -f` a write then fails, and does not kill the process.
        #[cfg(unix)]
        flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
        Ok(())
    }

    /// What shells report for a program that the signal stopped.
    pub fn status(&self) -> u8 {
        self.status.load(Ordering::SeqCst) as u8
    }
}
