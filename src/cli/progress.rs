//! One line on a terminal that says how far a long command has got.

use std::fmt::Write;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressState, ProgressStyle};

const FIRST_AFTER: Duration = Duration::from_secs(1);
const THEN_EVERY: Duration = Duration::from_millis(200);

/// It is given the time since the command began.
pub type Status = Box<dyn Fn(Duration) -> String + Send>;

pub fn doing(what: &'static str) -> Status {
    Box::new(move |elapsed| format!("{what}: {} s", elapsed.as_secs()))
}

/// Shown until it is dropped. A quick command shows nothing.
pub struct Line {
    bar: ProgressBar,
    status: Arc<Mutex<Status>>,
}

impl Line {
    pub fn start() -> Self {
        let status = Arc::new(Mutex::new(doing("working")));
        let shown = status.clone();
        let write = move |state: &ProgressState, line: &mut dyn Write| {
            if state.elapsed() >= FIRST_AFTER {
                // A terminal that cannot be written to does not stop the work.
                let _ = line.write_str(&shown.lock().unwrap_or_else(PoisonError::into_inner)(state.elapsed()));
            }
        };
        let style = ProgressStyle::with_template("{status}").expect("the template is valid").with_key("status", write);
        let bar = ProgressBar::new_spinner().with_style(style);
        bar.enable_steady_tick(THEN_EVERY);
        Self { bar, status }
    }

    /// Returns the status that it had.
    pub fn replace(&self, status: Status) -> Status {
        std::mem::replace(&mut self.status.lock().unwrap_or_else(PoisonError::into_inner), status)
    }
}

/// Keeps the line, if there is one, out of what `write` puts on the terminal.
pub fn aside<T>(line: Option<&Line>, write: impl FnOnce() -> T) -> T {
    match line {
        Some(line) => line.bar.suspend(write),
        None => write(),
    }
}
