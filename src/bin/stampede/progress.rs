//! Waiting: the progress line, and Ctrl-C.

use crate::terminal;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use signal_hook::{consts::SIGINT, flag};
use stampede_sim::analysis::Control;
use stampede_sim::{Error, Result};
use std::io::{IsTerminal, stderr};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

const BAR_STEPS: u64 = 1000;

/// Shows on standard error how far `work` has come, if it takes long.
pub fn shown<T>(work: impl FnOnce(&Control) -> T) -> T {
    let control = &Control::new();
    std::thread::scope(|scope| {
        let (_working, ended) = channel();
        scope.spawn(move || {
            if stderr().is_terminal() && !terminal::speaks_json() {
                draw_bar(control, &ended)
            } else {
                print_lines(control, &ended)
            }
        });
        work(control)
    })
}

/// The first Ctrl-C cancels the job, so that it can give its result so far. The second ends the process.
pub fn cancel_on_ctrl_c(control: &Control) -> Result<()> {
    flag::register_conditional_default(SIGINT, control.cancel_flag()).map_err(Error::new)?;
    flag::register(SIGINT, control.cancel_flag()).map(drop).map_err(Error::new)
}

/// Calls `show` after `first` and then after each `pause`, until the work has ended.
fn repeat(ended: &Receiver<()>, first: Duration, pause: Duration, mut show: impl FnMut()) {
    let mut wait = first;
    while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
        show();
        wait = pause;
    }
}

fn draw_bar(control: &Control, ended: &Receiver<()>) {
    let bar = ProgressBar::new(BAR_STEPS);
    repeat(ended, Duration::from_millis(500), Duration::from_millis(100), || {
        let progress = control.progress();
        let gauge = if progress.share.is_some() { "{bar:16}" } else { "{spinner}" };
        let style = ProgressStyle::with_template(&format!("{gauge} {{elapsed}}  {{wide_msg}}"));
        bar.set_style(style.expect("the template is valid"));
        bar.set_position((progress.share.unwrap_or(0.0) * BAR_STEPS as f64) as u64);
        bar.set_message(progress.to_string());
        bar.tick();
    });
    bar.finish_and_clear();
}

fn print_lines(control: &Control, ended: &Receiver<()>) {
    // A program draws its own bar from the lines. A log should stay short.
    let (first_ms, pause_ms) = if terminal::speaks_json() { (500, 250) } else { (10_000, 30_000) };
    repeat(ended, Duration::from_millis(first_ms), Duration::from_millis(pause_ms), || {
        let progress = control.progress();
        terminal::tell(&progress, json!({ "progress": progress.to_string(), "share": progress.share }));
    });
}
