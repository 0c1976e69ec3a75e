//! Random processes with conditions, against a token game that tries every value.
//!
//! Conditions compare with 1 and 3 only, so 0 to 4 stand for all numbers.

use std::collections::{BTreeSet, HashMap};

use bauml::runtime::tuning::Tuning;
use fastrand::Rng;

use crate::support::{failures, rounds};

/// `None` is null.
type Values = [Option<u8>; 2];

#[derive(Clone, Copy)]
struct Test {
    variable: usize,
    operator: &'static str,
    bound: u8,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Start,
    End,
    /// May write anything.
    Task,
    Manual,
    /// Gives a variable a constant, or with `None` the value of the other.
    Script(usize, Option<u8>),
    Exclusive,
    Parallel,
    /// A split only.
    Inclusive,
}

#[derive(Clone, Copy)]
enum Guard {
    None,
    Default,
    Label,
    If(Test),
}

#[derive(Default)]
struct Process {
    nodes: Vec<Kind>,
    flows: Vec<(usize, usize, Guard)>,
    /// FEEL has nulls. Each split then has a default flow, so that no gap needs an excuse.
    is_feel: bool,
}

impl Test {
    fn holds(self, values: Values) -> bool {
        values[self.variable].is_some_and(|value| match self.operator {
            "<" => value < self.bound,
            "<=" => value <= self.bound,
            ">" => value > self.bound,
            _ => value >= self.bound,
        })
    }
}

impl Process {
    fn node(&mut self, kind: Kind) -> usize {
        self.nodes.push(kind);
        self.nodes.len() - 1
    }

    fn guards(&self, rng: &mut Rng, count: usize) -> Vec<Guard> {
        let test = |rng: &mut Rng| Test {
            variable: rng.usize(..3) / 2,
            operator: ["<", "<=", ">", ">="][rng.usize(..4)],
            bound: 1 + 2 * rng.u8(..2),
        };
        let mut guards: Vec<_> =
            (0..count).map(|_| if rng.u8(..10) == 0 { Guard::Label } else { Guard::If(test(rng)) }).collect();
        if self.is_feel || rng.u8(..4) > 0 {
            guards[rng.usize(..count)] = Guard::Default;
        }
        guards
    }

    /// Gives its first node and its last.
    fn block(&mut self, rng: &mut Rng, depth: u8) -> (usize, usize) {
        let kind = if depth > 2 { 9 } else { rng.u8(..[7, 10, 20][usize::from(depth)]) };
        match kind {
            0..=2 => {
                let (first, second) = (self.block(rng, depth + 1), self.block(rng, depth + 1));
                self.flows.push((first.1, second.0, Guard::None));
                (first.0, second.1)
            }
            3..=5 => {
                let split =
                    [Kind::Exclusive, Kind::Parallel, [Kind::Exclusive, Kind::Inclusive][rng.usize(..2)]]
                        [usize::from(kind - 3)];
                let join = if split == Kind::Parallel { split } else { Kind::Exclusive };
                let count = if split == Kind::Inclusive && rng.u8(..6) == 0 {
                    7
                } else {
                    rng.usize(2..=3 - usize::from(join == Kind::Parallel))
                };
                let guards =
                    if split == Kind::Parallel { vec![Guard::None; count] } else { self.guards(rng, count) };
                let (split, join) = (self.node(split), self.node(join));
                for guard in guards {
                    let inside = if count > 3 {
                        (self.node(Kind::Manual), self.nodes.len() - 1)
                    } else {
                        self.block(rng, depth + 1)
                    };
                    self.flows.extend([(split, inside.0, guard), (inside.1, join, Guard::None)]);
                }
                (split, join)
            }
            6 => {
                let (merge, inside) = (self.node(Kind::Exclusive), self.block(rng, depth + 1));
                let (split, exit, guards) =
                    (self.node(Kind::Exclusive), self.node(Kind::Manual), self.guards(rng, 2));
                self.flows.extend([
                    (merge, inside.0, Guard::None),
                    (inside.1, split, Guard::None),
                    (split, merge, guards[0]),
                    (split, exit, guards[1]),
                ]);
                (merge, exit)
            }
            _ => {
                let script = Kind::Script(rng.usize(..2), Some(rng.u8(..5)).filter(|_| rng.u8(..4) > 0));
                let kinds =
                    [Kind::Task, Kind::Task, Kind::Manual, if self.is_feel { script } else { Kind::Task }];
                (self.node(kinds[rng.usize(..4)]), self.nodes.len() - 1)
            }
        }
    }

    fn xml(&self) -> String {
        let mut text = String::new();
        for (id, kind) in self.nodes.iter().enumerate() {
            let default = self.flows.iter().position(|flow| flow.0 == id && matches!(flow.2, Guard::Default));
            let default = default.map_or(String::new(), |flow| format!(r#"default="f{flow}""#));
            let (tag, inside) = match *kind {
                Kind::Start => ("startEvent", String::new()),
                Kind::End => ("endEvent", String::new()),
                Kind::Task => ("userTask", String::new()),
                Kind::Manual => ("manualTask", String::new()),
                Kind::Script(variable, value) => {
                    let value = value.map_or(format!("v{}", 1 - variable), |value| value.to_string());
                    (
                        "scriptTask",
                        format!(
                            r#"<extensionElements><z:script expression="={value}" resultVariable="v{variable}"/></extensionElements>"#
                        ),
                    )
                }
                Kind::Exclusive => ("exclusiveGateway", String::new()),
                Kind::Parallel => ("parallelGateway", String::new()),
                Kind::Inclusive => ("inclusiveGateway", String::new()),
            };
            text += &format!("<{tag} id=\"n{id}\" {default}>{inside}</{tag}>\n");
        }
        for (id, (from, to, guard)) in self.flows.iter().enumerate() {
            let condition = match guard {
                Guard::If(test) => format!(
                    "{}v{} {} {}",
                    if self.is_feel { "=" } else { "" },
                    test.variable,
                    test.operator.replace('<', "&lt;"),
                    test.bound
                ),
                Guard::Label => "if the clerk sees fit".to_owned(),
                Guard::None | Guard::Default => String::new(),
            };
            let condition = if condition.is_empty() {
                condition
            } else {
                format!("<conditionExpression>{condition}</conditionExpression>")
            };
            text += &format!(
                "<sequenceFlow id=\"f{id}\" sourceRef=\"n{from}\" targetRef=\"n{to}\">{condition}</sequenceFlow>\n"
            );
        }
        let namespaces = r#"xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:z="http://camunda.org/schema/zeebe/1.0""#;
        format!(r#"<definitions {namespaces}><process id="W">{text}</process></definitions>"#)
    }

    fn all_values(&self) -> Vec<Values> {
        let one = || (0..5).map(Some).chain(self.is_feel.then_some(None));
        one().flat_map(|first| one().map(move |second| [first, second])).collect()
    }

    /// The sets of flows that a node may mark. There is none at a gap.
    fn ways_out(&self, node: usize, values: Values) -> BTreeSet<Vec<usize>> {
        let flows = || (0..self.flows.len()).filter(|&flow| self.flows[flow].0 == node);
        let labels: Vec<_> = flows().filter(|&flow| matches!(self.flows[flow].2, Guard::Label)).collect();
        let way = |bits: usize| {
            let holds = |&flow: &usize| match self.flows[flow].2 {
                Guard::None => true,
                Guard::Default => false,
                Guard::Label => bits >> labels.iter().position(|&label| label == flow).unwrap() & 1 == 1,
                Guard::If(test) => test.holds(values),
            };
            let mut taken: Vec<_> = flows()
                .filter(holds)
                .take(if self.nodes[node] == Kind::Exclusive { 1 } else { usize::MAX })
                .collect();
            if taken.is_empty() {
                taken.extend(flows().find(|&flow| matches!(self.flows[flow].2, Guard::Default)));
            }
            Some(taken).filter(|taken| !taken.is_empty() || self.nodes[node] == Kind::End)
        };
        (0..1 << labels.len()).filter_map(way).collect()
    }

    /// The checks that fail, `proper` aside. `None` if there are too many states.
    fn failures(&self) -> Option<Vec<String>> {
        let first: Vec<_> =
            self.flows.iter().map(|flow| u8::from(self.nodes[flow.0] == Kind::Start)).collect();
        let mut states: Vec<_> =
            self.all_values().into_iter().map(|values| (first.clone(), values)).collect();
        let mut numbers: HashMap<_, _> = states.iter().cloned().zip(0..).collect();
        let (mut edges, mut fired, mut has_gap) = (Vec::<(usize, usize)>::new(), BTreeSet::new(), false);
        let mut current = 0;
        while let Some((tokens, values)) = states.get(current).cloned() {
            (states.len() < 20_000).then_some(())?;
            for flow in (0..tokens.len()).filter(|&flow| tokens[flow] > 0) {
                let (node, mut rest) = (self.flows[flow].1, tokens.clone());
                let is_taken = |other: usize| {
                    other == flow || (self.flows[other].1 == node && self.nodes[node] == Kind::Parallel)
                };
                if (0..tokens.len()).any(|other| is_taken(other) && tokens[other] == 0) {
                    continue;
                }
                (0..tokens.len()).filter(|&other| is_taken(other)).for_each(|other| rest[other] -= 1);
                fired.insert(node);
                let news = match self.nodes[node] {
                    Kind::Task => self.all_values(),
                    Kind::Script(variable, value) => vec![std::array::from_fn(|at| {
                        if at == variable { value.or(values[1 - at]) } else { values[at] }
                    })],
                    _ => vec![values],
                };
                let ways = self.ways_out(node, values);
                has_gap |= ways.is_empty();
                for (way, new) in ways.iter().flat_map(|way| news.iter().map(move |new| (way, *new))) {
                    let mut next = rest.clone();
                    way.iter().for_each(|&flow| next[flow] += 1);
                    let number = *numbers.entry((next.clone(), new)).or_insert(states.len());
                    states.extend((number == states.len()).then_some((next, new)));
                    edges.push((current, number));
                }
            }
            current += 1;
        }
        let mut can_finish: Vec<_> =
            states.iter().map(|state| state.0.iter().all(|&tokens| tokens == 0)).collect();
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for &(from, to) in edges.iter().rev() {
                has_grown |= can_finish[to] && !std::mem::replace(&mut can_finish[from], true);
            }
        }
        let is_task =
            |node: &usize| matches!(self.nodes[*node], Kind::Task | Kind::Manual | Kind::Script(..));
        let mut failed: Vec<_> = (0..self.nodes.len())
            .filter(is_task)
            .filter(|node| !fired.contains(node))
            .map(|node| format!("runs:n{node}"))
            .collect();
        failed.extend((has_gap || can_finish.contains(&false)).then(|| "completes".to_owned()));
        failed.extend(
            states.iter().any(|state| state.0.iter().any(|&tokens| tokens > 1)).then(|| "safe".to_owned()),
        );
        failed.sort();
        Some(failed)
    }
}

#[test]
fn verdicts_are_those_of_the_game_with_every_value() {
    let (mut sound, mut stuck) = (0, 0);
    for seed in 0..rounds(200) {
        let mut rng = Rng::with_seed(seed);
        let mut process = Process { is_feel: rng.bool(), ..Process::default() };
        let (start, end, inside) =
            (process.node(Kind::Start), process.node(Kind::End), process.block(&mut rng, 0));
        process.flows.extend([(start, inside.0, Guard::None), (inside.1, end, Guard::None)]);
        let Some(expected) = process.failures() else { continue };
        let mut tuning = Tuning::default();
        tuning.set(if seed % 4 == 0 { "free-choices-first=off" } else { "free-choices-first=on" }).unwrap();
        let mut found = tuning.during(|| failures(&process.xml()));
        found.retain(|id| id != "proper");
        assert_eq!(found, expected, "seed {seed}\n{}", process.xml());
        (sound, stuck) = (
            sound + u64::from(expected.is_empty()),
            stuck + u64::from(expected.contains(&"completes".to_owned())),
        );
    }
    assert!(sound > 30 && stuck > 20, "{sound} sound, {stuck} stuck");
}
