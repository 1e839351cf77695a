//! Waiting: the progress line, and Ctrl-C.

use crate::terminal;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use serde_json::json;
use signal_hook::{consts::SIGINT, flag};
use stampede_sim::analysis::Control;
use stampede_sim::{Error, Result};
use std::io::{IsTerminal, stderr};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

const BAR_STEPS: u64 = 1000;
/// A job that will take longer than this says so.
const LONG: Duration = Duration::from_secs(30);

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

/// As soon as the pace of `work` shows that it will take long, says how long, followed by `advice`.
pub fn with_forecast<T>(control: &Control, advice: &str, work: impl FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        let ((_working, ended), began, mut is_said) = (channel(), Instant::now(), false);
        scope.spawn(move || {
            repeat(&ended, Duration::from_secs(2), Duration::from_secs(1), || {
                if let Some(length) =
                    long_length(began.elapsed(), control.progress().share).filter(|_| !is_said)
                {
                    // The progress bar has left the cursor at the end of its line.
                    let start = if stderr().is_terminal() && !terminal::speaks_json() { "\n" } else { "" };
                    terminal::note(format_args!(
                        "{start}note: this will take roughly {}, {advice}",
                        HumanDuration(length)
                    ));
                    is_said = true;
                }
            })
        });
        work()
    })
}

/// How long a job takes in all, if what is left of it is long.
fn long_length(elapsed: Duration, share_done: Option<f64>) -> Option<Duration> {
    Duration::try_from_secs_f64(elapsed.as_secs_f64() / share_done?).ok().filter(|all| *all > elapsed + LONG)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_job_with_a_known_and_slow_pace_gets_a_forecast() {
        let lengths =
            [None, Some(0.0), Some(0.5), Some(0.01)].map(|share| long_length(Duration::from_secs(2), share));
        assert_eq!(lengths, [None, None, None, Some(Duration::from_secs(200))]);
    }
}
