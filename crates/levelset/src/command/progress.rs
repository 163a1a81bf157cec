//! Progress on standard error: a bar on a terminal, and an occasional line elsewhere.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::{Event, Observer};

const LINE_INTERVAL: Duration = Duration::from_secs(5);

pub enum Progress {
    Bar(ProgressBar),
    /// When the last line was written.
    Lines(Mutex<Instant>),
}

impl Progress {
    pub fn new() -> Self {
        if !std::io::stderr().is_terminal() {
            return Self::Lines(Mutex::new(Instant::now()));
        }
        let style = ProgressStyle::with_template(
            "{spinner} {elapsed:>3} [{bar:30}] {pos}/{len} {wide_msg}",
        );
        let bar = ProgressBar::new(1)
            .with_style(style.expect("the template is valid").progress_chars("=> "));
        bar.enable_steady_tick(Duration::from_millis(120));
        Self::Bar(bar)
    }

    pub fn clear(&self) {
        if let Self::Bar(bar) = self {
            bar.finish_and_clear();
        }
    }
}

impl Observer for Progress {
    fn on_event(&self, event: &Event<'_>) {
        match self {
            Self::Bar(bar) => {
                if bar.message() != event.stage {
                    bar.set_message(event.stage.to_owned());
                }
                bar.set_length(event.total as u64);
                bar.set_position(event.done as u64);
            }
            Self::Lines(last) => {
                let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
                if last.elapsed() >= LINE_INTERVAL {
                    *last = Instant::now();
                    // Progress that cannot be shown is no reason to stop.
                    let _ = writeln!(
                        std::io::stderr(),
                        "{}: {} of {}",
                        event.stage,
                        event.done,
                        event.total
                    );
                }
            }
        }
    }
}
