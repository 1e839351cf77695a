//! The library's and the binary's behaviour, one file for each topic.

mod accuracy;
mod arrivals;
mod bad_input;
#[cfg(feature = "cli")]
mod binary;
mod breakpoint;
mod browser;
mod brute_force;
#[cfg(feature = "capture")]
mod captures;
mod causes;
mod charts;
mod check;
mod class_reports;
mod closed_forms;
mod closed_loop;
mod collapse;
#[cfg(feature = "cli")]
mod command_line;
mod common;
mod control;
mod custom;
mod decisions_cli;
#[cfg(all(feature = "cli", unix))]
mod docs;
mod drill;
mod explore;
#[cfg(feature = "capture")]
mod fit;
mod fluid;
#[cfg(feature = "capture")]
mod formats;
mod lanes;
mod layers;
#[cfg(feature = "capture")]
mod left_out;
#[cfg(feature = "capture")]
mod logs;
mod long_runs;
mod measured_libraries;
mod measured_redis;
#[cfg(feature = "capture")]
mod monitor_apps;
#[cfg(feature = "capture")]
mod observed;
mod outages;
mod parameters;
mod properties;
mod random_scenarios;
mod random_systems;
#[cfg(feature = "capture")]
mod rate_files;
#[cfg(feature = "capture")]
mod real_monitor;
mod reference;
#[cfg(feature = "cli")]
mod released;
#[cfg(feature = "capture")]
mod replay;
#[cfg(feature = "cli")]
mod result_folders;
mod run_verdict;
#[cfg(feature = "capture")]
mod scenario_files;
mod scenario_keys;
mod skipping;
mod starts;
mod sweep;
mod timelines;
#[cfg(feature = "capture")]
mod trace_files;
mod tune;
mod tune_to_code;
mod verdict_cases;
