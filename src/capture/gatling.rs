//! Gatling's `simulation.log`, in the versions that write it as text.

use super::action::Action;
use super::clock::Clock;
use super::entry::{Entries, Format};
use super::text::{Fault, JOINED};
use crate::engine::Time;

const NO_RECORD: Fault =
    Fault::Skip("it does not start with REQUEST, USER or the like, as lines of Gatling do");
const CUT_OFF: Fault = Fault::Skip("its request has no name and two times before OK or KO");

/// With tabs between the cells: `REQUEST group name 1706724005250 1706724005262 OK`.
#[derive(Clone, Default)]
pub(super) struct GatlingLog(Clock);

impl Format for GatlingLog {
    fn name(&self) -> String {
        "a Gatling log (a key is a request's name)".into()
    }

    fn hides_writes(&self) -> bool {
        true
    }

    fn read(&mut self, line: &[u8], entries: &mut Entries) -> Result<Time, Fault> {
        let cells: Vec<&[u8]> = line.split(|byte| *byte == b'\t').collect();
        // Versions differ in the cells before the name.
        let request = cells
            .array_windows()
            .enumerate()
            .rfind(|(_, [_, _, _, status])| matches!(*status, b"OK" | b"KO"));
        // The cell just before the name is a group, which may be called anything.
        let before_group = request.and_then(|(name, _)| cells.get(1..name.saturating_sub(1)));
        if before_group.unwrap_or_default().iter().any(|cell| cell.ends_with(b"REQUEST")) {
            return Err(JOINED);
        }
        match cells[..] {
            [b"REQUEST", _, ..] => {}
            [b"RUN" | b"USER" | b"GROUP" | b"ERROR" | b"ASSERTION", _, ..] => {
                return Err(Fault::Unused("other record(s)"));
            }
            _ => return Err(NO_RECORD),
        }
        let (_, [name, started, _ended, _status]) = request.ok_or(CUT_OFF)?;
        let at = self.0.read(started)?;
        entries.push(at, &[name], 0, Action::Read);
        Ok(at)
    }
}
