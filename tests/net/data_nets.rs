//! Random data Petri nets with small ranges, against their explicit state graphs.
//!
//! `BAUML_ROUNDS` asks for more nets than usual.

use std::collections::{BTreeSet, HashMap};

use bauml::net::{Finding, Status};
use bauml::runtime::tuning::Tuning;
use fastrand::Rng;

use crate::support::{check_model, model, patient};

const NAMES: [&str; 3] = ["x", "y", "z"];
const MOST: [i64; 3] = [4, 3, 1];
/// A net that can put more tokens on a place is left out.
const MOST_TOKENS: u8 = 3;

type Values = [i64; 3];

enum Guard {
    /// Factors of the old and then the new values, an operator and a constant.
    Compare([i64; 6], &'static str, i64),
    Join(&'static str, Box<[Guard; 2]>),
    Not(Box<Guard>),
}

impl Guard {
    fn random(rng: &mut Rng, writes: &[usize], depth: u8) -> Self {
        let part = |rng: &mut Rng| Self::random(rng, writes, depth + 1);
        match rng.u8(..8) {
            0 | 1 if depth < 2 => Self::Join(["&&", "||"][rng.usize(..2)], Box::new([part(rng), part(rng)])),
            2 if depth < 2 => Self::Not(Box::new(part(rng))),
            _ => {
                let mut factors = [0; 6];
                for _ in 0..[1, 1, 2, 2, 3][rng.usize(..5)] {
                    let at = rng.choice(writes).filter(|_| rng.bool()).map_or(rng.usize(..3), |new| 3 + new);
                    factors[at] = [1, 1, 1, -1, -1, 2, -3][rng.usize(..7)];
                }
                Self::Compare(factors, ["<", "<=", ">", ">=", "==", "!="][rng.usize(..6)], rng.i64(-1..=3))
            }
        }
    }

    fn holds(&self, old: Values, new: Values) -> bool {
        match self {
            Self::Compare(factors, operator, constant) => {
                let sum: i64 =
                    factors.iter().zip(old.iter().chain(&new)).map(|(factor, value)| factor * value).sum();
                let order = sum.cmp(constant);
                let [less, equal, greater] = [order.is_lt(), order.is_eq(), order.is_gt()];
                match *operator {
                    "!=" => !equal,
                    _ => {
                        (less && operator.contains('<'))
                            || (equal && operator.contains('='))
                            || (greater && operator.contains('>'))
                    }
                }
            }
            Self::Join("&&", parts) => parts.iter().all(|part| part.holds(old, new)),
            Self::Join(_, parts) => parts.iter().any(|part| part.holds(old, new)),
            Self::Not(inner) => !inner.holds(old, new),
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Compare(factors, operator, constant) => {
                let term = |at: usize| {
                    format!("{} * {}{}", factors[at], NAMES[at % 3], if at < 3 { "" } else { "'" })
                };
                let terms: Vec<_> = (0..6).filter(|&at| factors[at] != 0).map(term).collect();
                format!("{} {operator} {constant}", terms.join(" + "))
            }
            Self::Join(operator, parts) => format!("({} {operator} {})", parts[0].text(), parts[1].text()),
            Self::Not(inner) => format!("!({})", inner.text()),
        }
    }
}

struct Transition {
    takes: Vec<usize>,
    puts: Vec<usize>,
    writes: Vec<usize>,
    guard: Option<Guard>,
}

/// It starts at place 0, and ends at place 1.
struct Net {
    places: usize,
    transitions: Vec<Transition>,
    initial: Values,
}

type State = (Vec<u8>, Values);

impl Net {
    fn random(rng: &mut Rng) -> Self {
        let mut net =
            Self { places: 2, transitions: Vec::new(), initial: MOST.map(|most| rng.i64(0..=most)) };
        net.block(rng, 0, 1, 0);
        if rng.u8(..5) == 0 {
            let from = Some(rng.usize(..net.places)).filter(|&place| place != 1).unwrap_or(0);
            let to = rng.usize(1..net.places);
            net.step(rng, &[from], &[to]);
        }
        net
    }

    fn step(&mut self, rng: &mut Rng, takes: &[usize], puts: &[usize]) {
        let writes: Vec<_> = (0..3).filter(|_| rng.u8(..4) == 0).collect();
        let guard = (rng.u8(..3) == 0).then(|| Guard::random(rng, &writes, 0));
        self.transitions.push(Transition { takes: takes.to_vec(), puts: puts.to_vec(), writes, guard });
    }

    fn place(&mut self) -> usize {
        self.places += 1;
        self.places - 1
    }

    /// Two steps from one place, of which the values allow exactly one.
    fn decision(&mut self, rng: &mut Rng, from: usize, ways: [usize; 2]) {
        let seed = rng.u64(..);
        let guard = || Guard::random(&mut Rng::with_seed(seed), &[], 1);
        for (to, guard) in ways.into_iter().zip([guard(), Guard::Not(Box::new(guard()))]) {
            self.transitions.push(Transition {
                takes: vec![from],
                puts: vec![to],
                writes: Vec::new(),
                guard: Some(guard),
            });
        }
    }

    fn block(&mut self, rng: &mut Rng, from: usize, to: usize, depth: u8) {
        let kind = if depth == 0 {
            0
        } else if depth > 2 {
            9
        } else {
            rng.u8(..9)
        };
        if kind > 6 {
            return self.step(rng, &[from], &[to]);
        }
        let (a, b) = (self.place(), self.place());
        match kind {
            0 | 1 => {
                self.step(rng, &[from], &[a]);
                self.block(rng, a, b, depth + 1);
                self.block(rng, b, to, depth + 1);
            }
            2 | 3 => {
                if kind == 2 {
                    self.decision(rng, from, [a, b]);
                } else {
                    [a, b].into_iter().for_each(|way| self.step(rng, &[from], &[way]));
                }
                [a, b].into_iter().for_each(|way| self.block(rng, way, to, depth + 1));
            }
            4 => {
                let (c, d) = (self.place(), self.place());
                self.step(rng, &[from], &[a, b]);
                self.block(rng, a, c, depth + 1);
                self.block(rng, b, d, depth + 1);
                self.step(rng, &[c, d], &[to]);
            }
            _ => {
                self.step(rng, &[from], &[a]);
                if kind == 5 {
                    self.block(rng, a, b, depth + 1);
                } else {
                    let counts = Guard::Compare([-1, 0, 0, 1, 0, 0], "==", [1, -1][rng.usize(..2)]);
                    self.transitions.push(Transition {
                        takes: vec![a],
                        puts: vec![b],
                        writes: vec![0],
                        guard: Some(counts),
                    });
                }
                self.decision(rng, b, [a, to]);
            }
        }
    }

    fn pnml(&self) -> String {
        let mut text =
            r#"<pnml><net id="N"><place id="p0"><initialMarking><text>1</text></initialMarking></place>"#
                .to_owned();
        text += r#"<place id="p1"><finalMarking><text>1</text></finalMarking></place>"#;
        text.extend((2..self.places).map(|place| format!(r#"<place id="p{place}"/>"#)));
        for (id, step) in self.transitions.iter().enumerate() {
            let guard = step
                .guard
                .as_ref()
                .map_or(String::new(), Guard::text)
                .replace('&', "&amp;")
                .replace('<', "&lt;");
            let writes: String = step
                .writes
                .iter()
                .map(|&at| format!("<writeVariable>{}</writeVariable>", NAMES[at]))
                .collect();
            text += &format!("\n<transition id=\"t{id}\" guard=\"{guard}\">{writes}</transition>");
            text.extend(step.takes.iter().map(|place| format!(r#"<arc source="p{place}" target="t{id}"/>"#)));
            text.extend(step.puts.iter().map(|place| format!(r#"<arc source="t{id}" target="p{place}"/>"#)));
        }
        let variable = |at: usize| {
            let (name, most, initial) = (NAMES[at], MOST[at], self.initial[at]);
            format!(
                r#"<variable type="java.lang.Long" minValue="0" maxValue="{most}" initialValue="{initial}"><name>{name}</name></variable>"#
            )
        };
        format!("{text}\n<variables>{}</variables></net></pnml>", (0..3).map(variable).collect::<String>())
    }

    fn successors(&self, (marking, old): &State) -> Vec<(usize, State)> {
        let all = || {
            (0..=MOST[0]).flat_map(|x| (0..=MOST[1]).flat_map(move |y| (0..=MOST[2]).map(move |z| [x, y, z])))
        };
        let mut next = Vec::new();
        for (id, step) in self
            .transitions
            .iter()
            .enumerate()
            .filter(|(_, step)| step.takes.iter().all(|&place| marking[place] > 0))
        {
            let mut marking = marking.clone();
            step.takes.iter().for_each(|&place| marking[place] -= 1);
            step.puts.iter().for_each(|&place| marking[place] += 1);
            let is_allowed = |new: &Values| {
                (0..3).all(|at| step.writes.contains(&at) || new[at] == old[at])
                    && step.guard.as_ref().is_none_or(|guard| guard.holds(*old, *new))
            };
            next.extend(all().filter(is_allowed).map(|new| (id, (marking.clone(), new))));
        }
        next
    }
}

struct Graph {
    states: Vec<State>,
    edges: Vec<Vec<(usize, usize)>>,
}

impl Graph {
    fn of(net: &Net) -> Option<Self> {
        let first = ((0..net.places).map(|place| u8::from(place == 0)).collect(), net.initial);
        let (mut numbers, mut graph) =
            (HashMap::from([(Clone::clone(&first), 0)]), Self { states: vec![first], edges: Vec::new() });
        while let Some(state) = graph.states.get(graph.edges.len()).cloned() {
            state.0.iter().all(|&tokens| tokens <= MOST_TOKENS).then_some(())?;
            let number = |(id, next): (usize, State)| {
                let fresh = graph.states.len();
                let number = *numbers.entry(next.clone()).or_insert(fresh);
                graph.states.extend((number == fresh).then_some(next));
                (id, number)
            };
            let edges = net.successors(&state).into_iter().map(number).collect();
            graph.edges.push(edges);
        }
        Some(graph)
    }

    /// The least set that has each state for which `grows` holds, given the set so far.
    fn least(&self, grows: impl Fn(usize, &[bool]) -> bool) -> Vec<bool> {
        let mut set = vec![false; self.states.len()];
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for state in (0..set.len()).rev() {
                if !set[state] && grows(state, &set) {
                    (set[state], has_grown) = (true, true);
                }
            }
        }
        set
    }

    fn is_final(&self, state: usize) -> bool {
        self.states[state].0.iter().enumerate().all(|(place, &tokens)| tokens == u8::from(place == 1))
    }

    fn enables(&self, state: usize, transition: usize) -> bool {
        self.edges[state].iter().any(|edge| edge.0 == transition)
    }

    fn can_reach(&self, goal: impl Fn(usize) -> bool) -> Vec<bool> {
        self.least(|state, set| goal(state) || self.edges[state].iter().any(|edge| set[edge.1]))
    }

    /// The states in which a reported run ends, with the values that it shows.
    fn replay(&self, finding: &Finding) -> usize {
        finding.trace.as_ref().unwrap().steps.iter().fold(0, |state, step| {
            let mut values = self.states[state].1;
            let position = |name: &str| NAMES.iter().position(|known| *known == name).unwrap();
            assert!(step.reads.iter().all(|(name, value)| values[position(name)].to_string() == *value));
            step.writes.iter().for_each(|(name, value)| values[position(name)] = value.parse().unwrap());
            let is_taken =
                |edge: &&(usize, usize)| format!("t{}", edge.0) == step.id && self.states[edge.1].1 == values;
            self.edges[state].iter().find(is_taken).expect("a step that the values allow").1
        })
    }
}

#[test]
fn every_verdict_is_that_of_the_explicit_state_graph() {
    let rounds = std::env::var("BAUML_ROUNDS").map_or(400, |rounds| rounds.parse().unwrap());
    let mut seen = HashMap::<_, u64>::new();
    for seed in 0..rounds {
        let mut rng = Rng::with_seed(seed);
        let net = Net::random(&mut rng);
        let Some(graph) = Graph::of(&net).filter(|_| net.transitions.iter().any(|step| step.guard.is_some()))
        else {
            continue;
        };
        let (states, [a, b]) = (0..graph.states.len(), [(); 2].map(|()| rng.usize(..net.transitions.len())));
        let (can_finish, can_fire_b) = (
            graph.can_reach(|state| graph.is_final(state)),
            graph.can_reach(|state| graph.enables(state, b)),
        );
        let must = |goal: &dyn Fn(usize) -> bool, by: Option<usize>| {
            let is_bound = |state: usize, set: &[bool]| {
                graph.edges[state].iter().all(|edge| Some(edge.0) == by || set[edge.1])
            };
            graph.least(|state, set| goal(state) || (!graph.edges[state].is_empty() && is_bound(state, set)))
                [0]
        };
        let after_a = || graph.edges.iter().flatten().filter(|edge| edge.0 == a).map(|edge| edge.1);
        let is_improper = |state: usize| graph.states[state].0[1] > 0 && !graph.is_final(state);
        let queries = [
            ("ltl", "F finished".to_owned(), must(&|state| graph.is_final(state), None)),
            (
                "ltl",
                format!("G (fired(t{a}) implies X G not fired(t{b}))"),
                after_a().all(|state| !can_fire_b[state]),
            ),
            (
                "ctl",
                format!("AG (fired(t{a}) implies EX EF fired(t{b}))"),
                after_a().all(|state| can_fire_b[state]),
            ),
            ("ctl", format!("EG not fired(t{a})"), !must(&|_| false, Some(a))),
            (
                "ctl",
                format!("EF (enabled(t{a}) and not EF finished)"),
                states.clone().any(|state| graph.enables(state, a) && !can_finish[state]),
            ),
        ];
        let mut expected = HashMap::from([
            ("completes:N".to_owned(), can_finish.iter().all(|&can| can)),
            ("proper:N".to_owned(), !states.clone().any(is_improper)),
        ]);
        let fired: BTreeSet<_> = graph.edges.iter().flatten().map(|edge| edge.0).collect();
        expected.extend((0..net.transitions.len()).map(|id| (format!("runs:N.t{id}"), fired.contains(&id))));
        let mut main = "import \"n.pnml\"\n".to_owned();
        for (number, (logic, formula, holds)) in queries.into_iter().enumerate() {
            main += &format!("{logic} q{number} in N: {formula}\n");
            expected.insert(format!("query:q{number}"), holds);
        }

        let mut tuning = Tuning::default();
        let settings = ["free-choices-first=off", "widening-delay=1", "first-valued-markings=2"];
        settings.into_iter().filter(|_| rng.u8(..3) == 0).for_each(|setting| tuning.set(setting).unwrap());
        let (pnml, options) = (net.pnml(), patient());
        let checked =
            tuning.during(|| check_model(&model(&[("m.bauml", &main), ("n.pnml", &pnml)]), &options));
        assert_eq!(checked.0.len(), expected.len());
        for finding in &checked.0 {
            let status = if expected[&finding.id] { Status::Pass } else { Status::Fail };
            assert_eq!(
                finding.status, status,
                "seed {seed}: {} {:?}\n{main}{pnml}",
                finding.id, finding.reason
            );
            *seen
                .entry((finding.id.split('.').next().unwrap().to_owned(), status == Status::Pass))
                .or_default() += 1;
            let end = finding.trace.is_some().then(|| graph.replay(finding));
            match (&finding.id[..], end) {
                ("completes:N", Some(end)) => assert!(!can_finish[end], "seed {seed}"),
                ("proper:N", Some(end)) => assert!(is_improper(end), "seed {seed}"),
                _ => {}
            }
        }
    }
    assert!(seen.len() == 16 && seen[&("completes:N".to_owned(), true)] > rounds / 12, "{seen:?}");
}
