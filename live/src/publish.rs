//! Rewrites the results that the repository holds.

use crate::findings::Findings;
use crate::trial::{Case, Trial};
use crate::{Result, views};
use stampede_sim::analysis::Agreement;
use stampede_sim::report::{Folder, Table, write_runs};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// Writes the real runs that the simulator's tests are held against.
pub fn record(findings: Findings<'_>) -> Result<()> {
    let data = Folder::create(root().join("tests/data/live"))?;
    for Trial { case: Case { name, .. }, measured, .. } in findings.trials(false) {
        let runs = measured.strategies.iter().flat_map(|strategy| &strategy.runs);
        data.write_csv(&format!("{name}.csv"), |csv| write_runs(csv, runs))?;
        data.write_text(&format!("{name}.toml"), &measured.scenario.to_short_toml()?)?;
    }
    Ok(())
}

/// Rewrites the manual's figures, which are those of the whole suite.
pub fn report(findings: Findings<'_>) -> Result<()> {
    let docs = Folder::create(root().join("docs"))?;
    findings.write_overview(&docs)?;

    let passages = [
        ("headline", findings.headline()),
        ("conditions", findings.conditions()),
        ("table", table(findings.trials(false)).to_markdown()),
        ("beyond", table(findings.trials(true)).to_markdown()),
    ];
    rewrite(&docs, "accuracy.md", &passages)?;
    rewrite(&Folder::create(root())?, "README.md", &passages)
}

/// A row for each case, with the figure that is furthest off.
fn table<'a>(trials: impl Iterator<Item = &'a Trial>) -> Table {
    let mut table = Table::new("", ["case", "median error", "largest", "noise", "in"]);
    for trial in trials {
        let worst = trial.figures.iter().max_by(|a, b| a.1.error().abs().total_cmp(&b.1.error().abs()));
        let Some((strategy, worst)) = worst else { continue };
        let figures = || trial.figures.iter().map(|(_, each)| each);
        let misses = figures().filter(|each| each.is_miss()).count();
        let remark = if misses > 0 { format!(" (misses: {misses})") } else { String::new() };
        table.push([
            format!("{}{remark}", trial.case.name),
            format!("{:.1}%", Agreement::median_error(figures()) * 100.0),
            views::error(worst),
            format!("{:.0}%", worst.noise() / worst.measured.mean * 100.0),
            format!("{}, {strategy}", worst.metric),
        ]);
    }
    table
}

fn rewrite(folder: &Folder, name: &str, passages: &[(&str, String)]) -> Result<()> {
    match fs::read_to_string(folder.path().join(name)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        page => Ok(folder.write_text(
            name,
            &passages.iter().fold(page?, |page, (mark, text)| replaced(&page, mark, text)),
        )?),
    }
}

/// Replaces what stands between the lines `<!-- live:MARK -->` and `<!-- /live -->`, if the page has them.
fn replaced(page: &str, mark: &str, text: &str) -> String {
    let (opening, closing) = (format!("<!-- live:{mark} -->"), "<!-- /live -->");
    match page.split_once(&opening).and_then(|(before, rest)| Some((before, rest.split_once(closing)?.1))) {
        Some((before, after)) => format!("{before}{opening}\n{}\n{closing}{after}", text.trim_end()),
        None => page.into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_marked_passage_is_replaced() {
        let page = "a\n<!-- live:one -->\nold\n<!-- /live -->\n<!-- live:two -->\nold\n<!-- /live -->\nb\n";
        assert_eq!(super::replaced(page, "one", "new\n"), page.replacen("old", "new", 1));
        assert_eq!(super::replaced(page, "three", "new"), page);
    }
}
