//! How much work a verdict may do.

use crate::scenario::Scenario;

/// About a minute's work, in steps of the simulation. Work is counted and not timed, so that a verdict does not
/// depend on the machine.
const WORK_OF_A_VERDICT: f64 = 1.2e9;

/// How hard a trial looks.
#[derive(Clone, Copy)]
pub(in crate::analysis) struct Effort {
    /// The work of a whole verdict, by which it is decided how much of the system is simulated.
    pub scale: f64,
    /// The work after which it gives up, and the work up to which it follows a failure to learn its rate.
    pub work: f64,
    pub after_failure: f64,
    /// Whether it is only to drop what plainly fails. One breach then does.
    pub is_screening: bool,
}

impl Effort {
    /// What a pass rests on.
    pub fn full(own: &Scenario) -> Effort {
        let scale = WORK_OF_A_VERDICT * own.effort;
        Effort { scale, work: scale, after_failure: scale / 40.0, is_screening: false }
    }

    /// The same decision, without the rate of a failure.
    pub fn deciding(own: &Scenario) -> Effort {
        Effort { after_failure: 0.0, ..Effort::full(own) }
    }

    /// This share of the full effort.
    pub fn screening(own: &Scenario, share: f64) -> Effort {
        let full = Effort::deciding(own);
        Effort { work: full.work * share, is_screening: true, ..full }
    }
}
