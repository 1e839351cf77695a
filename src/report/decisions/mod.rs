//! The reports of `check`, `drill`, `tune` and `breakpoint`.

mod breakpoint;
mod check;
mod drill;
mod replays;
mod review;
mod tune;
mod verdict;
