//! Messages and the progress bar, on standard error.

use std::fmt::Display;
use std::io::Write;
use std::ops::ControlFlow;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tuidao::label::printable;
use tuidao::prelude::{Monitor, Progress};

/// The bar draws itself only where standard error is a terminal.
#[derive(Clone)]
pub struct Terminal {
    bar: ProgressBar,
    quiet: bool,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

impl Terminal {
    pub fn new(quiet: bool) -> Self {
        let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
        Self { bar, quiet }
    }

    /// Names the work that begins now.
    pub fn begin(&self, work: &'static str) {
        self.bar.set_style(style("{spinner} {prefix} {elapsed}"));
        self.bar.set_position(0);
        self.bar.set_message("");
        self.bar.set_prefix(work);
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(120));
        }
    }

    /// A monitor that moves the bar.
    pub fn monitor(&self) -> Monitor {
        let bar = self.bar.clone();
        if bar.is_hidden() {
            return Monitor::default();
        }
        let counted = style("{spinner} {prefix} {bar:30} {pos}/{len} {msg} {elapsed}");
        let endless = style("{spinner} {prefix} {pos} {msg} {elapsed}");
        Monitor::new(move |progress| {
            if let Some(Progress { stage, done, total }) = progress {
                bar.set_style(if total.is_some() { &counted } else { &endless }.clone());
                // In one step, so that no frame pairs one stage's count with another's total.
                bar.update(|state| {
                    state.set_len(total.unwrap_or(0) as u64);
                    state.set_pos(done as u64);
                });
                bar.set_message(stage);
            }
            ControlFlow::Continue(())
        })
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    /// Says what was read, guessed or written, unless the user asked for quiet.
    pub fn note(&self, message: impl Display) {
        if !self.quiet {
            self.say("", message);
        }
    }

    pub fn warning(&self, message: impl Display) {
        self.say("warning: ", message);
    }

    pub fn error(&self, message: impl Display) {
        self.say("error: ", message);
    }

    fn say(&self, kind: &str, message: impl Display) {
        let lines: Vec<String> = message.to_string().lines().map(printable).collect();
        // If standard error is closed, there is nowhere to say so.
        let _ = self.bar.suspend(|| writeln!(std::io::stderr(), "{kind}{}", lines.join("\n")));
    }
}
