//! A suite as one Gherkin feature. Its steps use the few phrases that `docs/scenarios.md` lists, so a
//! team binds them once.

use bauml_lang::model::{EventId, NodeId, NodeKind, VariableId};
use unicode_width::UnicodeWidthStr;

use super::{Case, Purpose, Suite};
use crate::interpret::{Act, Attempt, Cause, Halt, State, Value};
use crate::report::printable::printable;
use crate::report::story::{Mark, Teller};

impl Suite<'_> {
    /// The suite as a feature file, for Cucumber and its kin.
    pub fn to_gherkin(&self) -> String {
        let coverage = &self.coverage;
        let mut lines =
            vec![format!("# The scenarios cover {} of {} goals.", coverage.covered, coverage.goals)];
        lines.extend(
            coverage
                .left_out
                .iter()
                .map(|gap| format!("# Left out: {}: {}", printable(&gap.id), printable(&gap.reason))),
        );
        lines.push(format!("Feature: {}", printable(self.model.name.as_deref().unwrap_or("Model"))));
        for case in &self.cases {
            let mut script = Script {
                teller: Teller { model: self.model, names: case.names(self.model) },
                lines: &mut lines,
                keyword: "",
            };
            script.case(case);
        }
        lines.join("\n") + "\n"
    }
}

struct Script<'a> {
    teller: Teller<'a>,
    lines: &'a mut Vec<String>,
    keyword: &'static str,
}

impl Script<'_> {
    fn case(&mut self, case: &Case) {
        let run = &case.run;
        let tag = match case.purpose {
            Purpose::Allowed => "@allowed",
            Purpose::Refused => "@refused",
            Purpose::Flaw => "@flaw",
        };
        self.lines.extend([
            String::new(),
            format!("  {tag}"),
            format!("  Scenario: {}", printable(&case.name)),
        ]);
        self.step("Given", "an empty database".into());
        self.tables("Given", "holds", &State::default(), &run.initial);
        let mut before = &run.initial;
        for step in case.steps() {
            match step {
                Ok(step) => {
                    self.event(step.event, &step.arguments, &step.acts);
                    self.step("Then", format!("the event ends in {}", quoted(step.tag.word())));
                    self.tables("Then", "is now", std::mem::replace(&mut before, &step.state), &step.state);
                }
                Err(attempt) => self.attempt(attempt),
            }
        }
    }

    fn attempt(&mut self, attempt: &Attempt) {
        self.event(attempt.event, &attempt.arguments, &attempt.acts);
        let Halt::Refused(cause) = &attempt.halt else { return };
        if let Cause::Precondition { node, arguments, .. } = cause {
            self.task(attempt.event, *node, arguments, "is tried");
        }
        self.lines
            .push(format!("    # {}", printable(&cause.describe(self.teller.model, &self.teller.names))));
        self.step("Then", "the event is refused".into());
        self.step("Then", "the database is unchanged".into());
    }

    fn event(&mut self, id: EventId, arguments: &[Value], acts: &[Act]) {
        let (model, event) = (self.teller.model, &self.teller.model[id]);
        self.call(format!("the event {} occurs", quoted(&event.name)), &event.parameters, arguments);
        for act in acts {
            match act {
                Act::Branch(edge) => {
                    let [from, to] = [event.edges[*edge].from, event.edges[*edge].to]
                        .map(|node| quoted(&event.nodes[node].name));
                    self.step("When", format!("the decision {from} goes to {to}"));
                }
                Act::Task(performed) => {
                    self.task(id, performed.node, &performed.arguments, "runs");
                    if let Some((variable, value)) =
                        model[performed.task].result.zip(performed.result.as_ref())
                    {
                        self.step(
                            "When",
                            format!(
                                "the task gives {}",
                                quoted(&self.teller.value(value, &model[variable].ty))
                            ),
                        );
                    }
                    for (object, attribute, value) in &performed.chosen {
                        let value = self.teller.value(value, &model[*attribute].ty);
                        let [name, object, value] =
                            [&model[*attribute].name, &self.teller.names.of(*object), &value]
                                .map(|text| quoted(text));
                        self.step("When", format!("the task sets {name} of {object} to {value}"));
                    }
                }
            }
        }
    }

    fn task(&mut self, event: EventId, node: NodeId, arguments: &[Value], verb: &str) {
        let model = self.teller.model;
        let node = &model[event].nodes[node];
        if let NodeKind::Call { task, .. } = node.kind {
            self.call(format!("the task {} {verb}", quoted(&node.name)), &model[task].parameters, arguments);
        }
    }

    fn call(&mut self, phrase: String, parameters: &[VariableId], arguments: &[Value]) {
        if parameters.is_empty() {
            return self.step("When", phrase);
        }
        let parameters = parameters.iter().map(|&parameter| &self.teller.model[parameter]);
        let (names, values) = parameters
            .zip(arguments)
            .map(|(one, value)| (one.name.clone(), self.teller.value(value, &one.ty)))
            .unzip();
        self.step("When", phrase + " with");
        self.table(vec![names, values]);
    }

    /// Each table that differs, as it is in `after`.
    fn tables(&mut self, keyword: &'static str, verb: &str, before: &State, after: &State) {
        for table in self.teller.tables(before, after) {
            if table.rows.iter().all(|row| row.mark == Mark::Same) {
                continue;
            }
            self.step(keyword, format!("the table {} {verb}", quoted(&table.header[0])));
            let is_of_links = table.rows.iter().all(|row| row.cells[0].0.is_empty());
            let header = std::iter::once("object".into()).chain(table.header.into_iter().skip(1)).collect();
            let rows = table.rows.into_iter().filter(|row| row.mark != Mark::Removed);
            let rows = std::iter::once(header)
                .chain(rows.map(|row| row.cells.into_iter().map(|(cell, _)| cell).collect::<Vec<_>>()));
            self.table(rows.map(|row| row[usize::from(is_of_links)..].to_vec()).collect());
        }
    }

    fn step(&mut self, keyword: &'static str, text: String) {
        let written = if std::mem::replace(&mut self.keyword, keyword) == keyword { "And" } else { keyword };
        self.lines.push(format!("    {written} {text}"));
    }

    fn table(&mut self, rows: Vec<Vec<String>>) {
        let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|text| cell(text)).collect()).collect();
        let width = |column: usize| {
            rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0)
        };
        let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
        for row in &rows {
            let cells = row
                .iter()
                .zip(&widths)
                .map(|(cell, width)| format!(" {cell}{} |", " ".repeat(width - cell.width())));
            self.lines.push(format!("      |{}", cells.collect::<String>()));
        }
    }
}

/// Cucumber reads `\\` and `\n` in a cell as escapes, and behave does not. So those two are written as
/// OCL's `\u` escapes, which both leave alone, as they do any other backslash that is not before a `|`.
fn cell(text: &str) -> String {
    let unambiguous = printable(text).replace(r"\\", r"\u005C").replace(r"\n", r"\u000A");
    unambiguous.replace(r"\|", r"\u005C|").replace('|', r"\|")
}

/// As Cucumber's `{string}` reads it.
fn quoted(text: &str) -> String {
    format!("\"{}\"", printable(text).replace('\\', "\\\\").replace('"', "\\\""))
}
