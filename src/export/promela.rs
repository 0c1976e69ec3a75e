//! A workflow's dataflow network in Promela, with its `ltl` queries as SPIN claims.
//!
//! One process fires one transition in each atomic step, and then brings the atoms up to date. Each
//! distinct `injecting` list has its own colours, so one model serves all claims.
//!
//! SPIN is usually built without `X`. So a claim that looks N steps ahead starts N steps late, and each
//! atom under fewer `X`s is read from a copy that lags behind.

use bauml_lang::workflow::{Access, Atom, Condition, Formula, Logic, Net, TemporalQuery, TransitionId};

use super::names::{Names, title};
use crate::net::{Injection, Proposition, Subject, places_in};

pub fn render<'q>(
    subject: &Subject,
    queries: impl Iterator<Item = &'q TemporalQuery>,
) -> Result<String, String> {
    super::require_exact(subject, true)?;
    let mut names = Names::default();
    let places = subject
        .net
        .places
        .iter()
        .map(|place| names.fresh("p", &title(&subject.diagram, place.element)))
        .collect();
    let variables = subject.variables.iter().map(|variable| names.fresh("v", &variable.name)).collect();
    let weights = subject.net.transitions.iter().flat_map(|step| &step.produce).map(|arc| arc.1);
    let is_light = weights.chain(subject.net.initial_marking()).all(|tokens| tokens <= 1);
    let counter = if is_light { ("byte", u8::MAX.into()) } else { ("int", i32::MAX.unsigned_abs()) };
    let mut model = Model {
        subject,
        net: &subject.net,
        counter,
        places,
        variables,
        faults: Vec::new(),
        atoms: Vec::new(),
        delay: 0,
    };
    let mut claims = String::new();
    for query in queries.filter(|query| query.logic == Logic::Ltl) {
        let missing = |name: &str| format!("`{name}` is no action or variable of `{}`", subject.name);
        let known = model.faults.iter().position(|fault| *fault.0 == query.injecting);
        if known.is_none() && !query.injecting.is_empty() {
            model
                .faults
                .push((&query.injecting, Injection::new(subject, &query.injecting).map_err(missing)?));
        }
        let fault = known.or(model.faults.len().checked_sub(1)).filter(|_| !query.injecting.is_empty());
        let delay = lookahead(&query.formula);
        model.delay = model.delay.max(delay);
        let mut formula = model.formula(&query.formula, fault, delay, &mut names).map_err(missing)?;
        if delay > 0 {
            formula = format!("(steps < {delay}) U ((steps >= {delay}) && {formula})");
        }
        claims += &format!("ltl {} {{ {formula} }}\n", names.fresh("q", &query.name));
    }
    Ok(format!("{HEADER}{}\n{}\n{claims}", model.declarations(), model.process()))
}

const HEADER: &str = "\
/* Check a claim with:  spin -a FILE && cc -o pan pan.c && ./pan -a -N CLAIM
   A p_ place counts its tokens. A v_ variable is unwritten, written, or written and read.
   With the prefix fN_, they count the faulty tokens and say whether the value is faulty. */

#define UNWRITTEN 0
#define WRITTEN 1
#define READ 2

";

/// An atom as a variable of the model.
struct Observed<'q> {
    name: String,
    /// The atom, its fault, and how many steps it lags behind.
    key: (&'q Atom, Option<usize>, usize),
    initially: bool,
    value: String,
}

struct Model<'s, 'q> {
    subject: &'s Subject,
    net: &'s Net,
    /// The type that counts tokens, and the most that it holds.
    counter: (&'static str, u32),
    places: Vec<String>,
    variables: Vec<String>,
    faults: Vec<(&'q Vec<String>, Injection)>,
    /// A copy comes after what it lags behind.
    atoms: Vec<Observed<'q>>,
    /// The most steps by which a claim starts late.
    delay: usize,
}

/// How deeply `X`s are nested.
fn lookahead(formula: &Formula) -> usize {
    usize::from(matches!(formula, Formula::Next(_)))
        + formula.operands().into_iter().map(lookahead).max().unwrap_or(0)
}

fn joined(parts: impl IntoIterator<Item = String>, all: bool) -> String {
    let parts: Vec<_> = parts.into_iter().collect();
    match &parts[..] {
        [] => all.to_string(),
        [only] => only.clone(),
        _ => format!("({})", parts.join(if all { " && " } else { " || " })),
    }
}

impl<'q> Model<'_, 'q> {
    fn formula(
        &mut self,
        formula: &'q Formula,
        fault: Option<usize>,
        lag: usize,
        names: &mut Names,
    ) -> Result<String, &'q str> {
        let lag = lag - usize::from(matches!(formula, Formula::Next(_)));
        let parts = formula
            .operands()
            .into_iter()
            .map(|part| self.formula(part, fault, lag, names))
            .collect::<Result<Vec<_>, _>>()?;
        Ok(match formula {
            Formula::Constant(value) => value.to_string(),
            Formula::Atom(atom) => self.atom(atom, fault, lag, names)?,
            Formula::And(_) | Formula::Or(_) => joined(parts, matches!(formula, Formula::And(_))),
            Formula::Until(..) => format!("({})", parts.join(" U ")),
            Formula::Not(_) => format!("(! {})", parts.concat()),

            Formula::Eventually(_) => format!("(<> {})", parts.concat()),
            Formula::Always(_) => format!("([] {})", parts.concat()),
            Formula::Next(_) | Formula::EveryRun(_) | Formula::SomeRun(_) => parts.concat(),
        })
    }

    fn atom(
        &mut self,
        atom: &'q Atom,
        fault: Option<usize>,
        lag: usize,
        names: &mut Names,
    ) -> Result<String, &'q str> {
        let key = (atom, fault.filter(|_| matches!(atom, Atom::Faulty(_))), lag);
        if let Some(known) = self.atoms.iter().find(|known| known.key == key) {
            return Ok(known.name.clone());
        }
        let (initially, value) = match Proposition::new(self.subject, atom)? {
            _ if lag > 0 => (false, self.atom(atom, fault, lag - 1, names)?),
            Proposition::Fired(steps) => {
                (false, joined(steps.into_iter().map(|id| format!("(last == {id})")), false))
            }
            Proposition::Marking(condition) => {
                (self.net.holds(&condition, &self.net.initial_marking()), self.condition(&condition))
            }
            Proposition::Written(variable) => (false, format!("({} != UNWRITTEN)", self.variables[variable])),
            Proposition::Read(variable) => (false, format!("({} == READ)", self.variables[variable])),
            Proposition::Faulty(variable) => (
                false,
                key.1.map_or("false".to_owned(), |fault| format!("f{fault}_{}", self.variables[variable])),
            ),
        };
        let name = names.fresh(if lag == 0 { "is" } else { "was" }, &format!("{atom:?}"));
        self.atoms.push(Observed { name: name.clone(), key, initially, value });
        Ok(name)
    }

    fn condition(&self, condition: &Condition) -> String {
        match condition {
            Condition::AtLeast(place, tokens) => format!("({} >= {tokens})", self.places[*place]),
            Condition::Empty(_) | Condition::Drained => joined(
                places_in(self.net, condition)
                    .into_iter()
                    .map(|place| format!("({} == 0)", self.places[place])),
                true,
            ),
            Condition::Not(inner) => format!("(! {})", self.condition(inner)),
            Condition::All(parts) | Condition::Any(parts) => {
                joined(parts.iter().map(|part| self.condition(part)), matches!(condition, Condition::All(_)))
            }
        }
    }

    fn declarations(&self) -> String {
        let (counter, _) = self.counter;
        let mut lines: Vec<_> = self
            .places
            .iter()
            .zip(&self.net.places)
            .map(|(name, place)| format!("{counter} {name} = {};", place.initial))
            .collect();
        let first = self
            .subject
            .variables
            .iter()
            .map(|variable| if variable.starts_written { "WRITTEN" } else { "UNWRITTEN" });
        lines.extend(self.variables.iter().zip(first).map(|(name, first)| format!("byte {name} = {first};")));
        for fault in 0..self.faults.len() {
            lines.extend(self.places.iter().map(|name| format!("{counter} f{fault}_{name};")));
            lines.extend(self.variables.iter().map(|name| format!("bool f{fault}_{name};")));
        }
        lines.extend(self.atoms.iter().map(|atom| format!("bool {} = {};", atom.name, atom.initially)));
        lines.extend((self.delay > 0).then(|| "byte steps;".to_owned()));
        lines.push(format!("\n/* These have a meaning only within a step. */\nint last;\nbool token, value;\n{counter} taken;"));
        lines.join("\n") + "\n"
    }

    fn process(&self) -> String {
        let mut text = String::from("inline observe() {\n");
        text.extend(self.atoms.iter().rev().map(|atom| format!("  {} = {};\n", atom.name, atom.value)));
        if self.delay > 0 {
            text += &format!("  steps = steps + (steps < {});\n", self.delay);
        }
        text += "  last = 0; token = false; value = false\n}\n\nactive proctype workflow() {\n  do\n";
        let (mut names, running) = (Names::default(), self.net.running());
        for (id, step) in self.net.transitions.iter().enumerate() {
            let (name, guard) = (
                names.fresh("t", &title(&self.subject.diagram, step.element)),
                self.condition(&step.enabling().and(running.clone())),
            );
            text += &format!("  :: atomic {{ /* {name} */\n       {guard} ->\n");
            text.extend(self.effects(id).into_iter().map(|line| format!("       {line};\n")));
            text += &format!("       last = {id}; observe()\n     }}\n");
        }
        text + "  :: atomic { else -> last = -1; observe() } /* a run that has ended repeats its last state */\n  od\n}\n"
    }

    fn effects(&self, id: TransitionId) -> Vec<String> {
        let step = &self.net.transitions[id];
        let mut lines: Vec<_> = (0..self.faults.len()).flat_map(|fault| self.colours(id, fault)).collect();
        lines.extend(
            step.consume.iter().map(|&(place, weight)| format!("{0} = {0} - {weight}", self.places[place])),
        );
        lines.extend(step.reset.iter().map(|&place| format!("{} = 0", self.places[place])));
        for &(place, weight) in &step.produce {
            let room = self.counter.1.saturating_sub(weight);
            lines.push(format!("assert({0} <= {room}); {0} = {0} + {weight}", self.places[place]));
        }
        lines.extend(step.accesses.iter().map(|access| {
            let name = &self.variables[access.variable()];
            match access {
                Access::Read(_) => format!("{name} = ({name} == UNWRITTEN -> UNWRITTEN : READ)"),
                Access::Write(_) => format!("{name} = WRITTEN"),
                Access::Forget(_) => format!("{name} = UNWRITTEN"),
            }
        }));
        lines
    }

    /// How one fault moves in a step. It comes before the tokens themselves move.
    fn colours(&self, id: TransitionId, fault: usize) -> Vec<String> {
        let (step, injection) = (&self.net.transitions[id], &self.faults[fault].1);
        let mut lines = vec!["token = false; value = false".to_owned()];
        for &(place, weight) in &step.consume {
            let (all, faulty) = (&self.places[place], format!("f{fault}_{}", self.places[place]));
            lines.push(format!(
                "do :: taken < {weight} && {faulty} > 0 -> {faulty}--; taken++; token = true \
                 :: taken < {weight} && {all} - taken > {faulty} -> taken++ :: else -> break od; taken = 0"
            ));
        }
        for access in &step.accesses {
            let (variable, faulty) =
                (access.variable(), format!("f{fault}_{}", self.variables[access.variable()]));
            lines.push(match access {
                Access::Read(_) => format!("value = (value || {faulty})"),
                Access::Write(_) if injection.transitions[id] || injection.variables[variable] => {
                    format!("{faulty} = true")
                }
                Access::Write(_) => format!("{faulty} = (token || value)"),
                Access::Forget(_) => format!("{faulty} = false"),
            });
        }
        lines.extend(step.decides.then(|| "token = (token || value)".to_owned()));
        lines.extend(step.reset.iter().map(|&place| format!("f{fault}_{} = 0", self.places[place])));
        let carriers = step.produce.iter().filter(|arc| self.net.places[arc.0].carries_faults);
        lines.extend(carriers.map(|&(place, weight)| {
            format!("f{fault}_{0} = f{fault}_{0} + {weight} * token", self.places[place])
        }));
        lines
    }
}
