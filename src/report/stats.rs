//! Where the effort of each check went, for `--stats`.

use comfy_table::{CellAlignment, Table, presets};
use serde_json::{Map, Value as Json, json};

use super::{Report, printable};
use crate::runtime::cost::{Activity, Cost};

fn name(activity: Activity) -> &'static str {
    match activity {
        Activity::Translation => "translation",
        Activity::Search => "search",
        Activity::Simulation => "simulation",
        Activity::Replay => "replay",
        Activity::Induction => "induction",
        Activity::Lemmas => "lemmas",
        Activity::Explanation => "explanation",
        Activity::Reduction => "reduction",
        Activity::StateSearch => "states",
        Activity::Sat => "sat",
    }
}

/// The steps of each activity that had any, and their total.
pub(super) fn json(cost: &Cost) -> Json {
    let used = Activity::ALL.into_iter().filter(|&activity| cost.of(activity) > 0);
    let mut steps: Map<_, _> =
        used.map(|activity| (name(activity).into(), json!(cost.of(activity)))).collect();
    steps.insert("total".into(), json!(cost.total()));
    steps.into()
}

/// A table for each file, with its most expensive checks first.
pub fn render(report: &Report) -> String {
    let mut text = String::new();
    for file in report.files.iter().filter(|file| file.has_checks()) {
        let mut rows: Vec<_> =
            file.entries().map(|entry| (entry.id(), entry.status().word(), entry.cost())).collect();
        rows.sort_by_key(|(_, _, cost)| std::cmp::Reverse(cost.total()));
        let mut sum = Cost::default();
        rows.iter().for_each(|(_, _, cost)| sum += *cost);
        let used: Vec<_> = Activity::ALL.into_iter().filter(|&activity| sum.of(activity) > 0).collect();

        let mut table = Table::new();
        let header =
            ["check", "status", "total"].into_iter().chain(used.iter().map(|&activity| name(activity)));
        table.load_style(presets::NOTHING).set_header(header);
        for (id, status, cost) in rows.into_iter().chain([("all", "", sum)]) {
            let steps = [cost.total()].into_iter().chain(used.iter().map(|&activity| cost.of(activity)));
            let millions = steps
                .map(|steps| if steps == 0 { String::new() } else { format!("{:.1}", steps as f64 / 1e6) });
            table.add_row([printable(id).into_owned(), status.into()].into_iter().chain(millions));
        }
        table.column_iter_mut().skip(2).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        text +=
            &format!("\nEffort for {}, in millions of steps\n{}\n", printable(&file.path), table.trim_fmt());
    }
    text
}
