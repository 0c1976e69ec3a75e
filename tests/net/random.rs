//! Seeded random workflows and formulas, as data for the reference and as text for the product.

use fastrand::Rng;

pub const VARIABLES: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Start,
    Stop,
    End,
    Action,
    Decision,
    GuardedDecision,
    Merge,
    Fork,
    Join,
}

#[derive(Clone)]
pub struct Node {
    pub kind: Kind,
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
}

/// Nodes 0, 1 and 2 are `start`, `stop` and `end`. Node 3 is an action that writes every variable.
#[derive(Clone)]
pub struct Flow {
    pub nodes: Vec<Node>,
    pub edges: Vec<(usize, usize)>,
}

impl Flow {
    /// Well nested, but for a few slips.
    pub fn random(random: &mut Rng) -> Self {
        let mut flow = Self { nodes: Vec::new(), edges: Vec::new() };
        [Kind::Start, Kind::Stop, Kind::End, Kind::Action]
            .into_iter()
            .for_each(|kind| _ = flow.node(kind, random));
        flow.nodes[3].writes = (0..VARIABLES).collect();
        let (entry, exit) = flow.block(random, 2);
        let ending = random.usize(1..=2);
        flow.edges.extend(if random.bool() {
            [(0, 3), (3, entry), (exit, ending)]
        } else {
            [(0, entry), (exit, 3), (3, ending)]
        });
        for _ in 0..random.usize(..3) {
            let (edge, node) = (random.usize(..flow.edges.len()), random.usize(1..flow.nodes.len()));
            match flow.nodes[node].kind {
                Kind::Fork => flow.nodes[node].kind = Kind::Decision,
                Kind::Decision => flow.nodes[node].kind = Kind::Fork,
                Kind::Join if random.bool() => flow.nodes[node].kind = Kind::Merge,
                Kind::Merge if random.bool() => flow.nodes[node].kind = Kind::Join,
                _ => flow.edges[edge].1 = node,
            }
        }
        flow
    }

    fn node(&mut self, kind: Kind, random: &mut Rng) -> usize {
        let mut some = |has: bool| (0..VARIABLES).filter(|_| has && random.u8(..3) == 0).collect();
        let (reads, writes) =
            (some(matches!(kind, Kind::Action | Kind::GuardedDecision)), some(kind == Kind::Action));
        self.nodes.push(Node { kind, reads, writes });
        self.nodes.len() - 1
    }

    /// Returns its first node and its last.
    fn block(&mut self, random: &mut Rng, depth: usize) -> (usize, usize) {
        if depth == 0 || random.u8(..8) == 0 {
            let action = self.node(Kind::Action, random);
            return (action, action);
        }
        let [one, other] = [(); 2].map(|()| self.block(random, depth - 1));
        let decision = if random.bool() { Kind::Decision } else { Kind::GuardedDecision };
        match random.u8(..6) {
            0 => {
                self.edges.push((one.1, other.0));
                (one.0, other.1)
            }
            1 => {
                let (head, test) = (self.node(Kind::Merge, random), self.node(decision, random));
                self.edges.extend([(head, one.0), (one.1, test), (test, head), (test, other.0)]);
                (head, other.1)
            }
            shape => {
                let kinds = if shape < 4 { [decision, Kind::Merge] } else { [Kind::Fork, Kind::Join] };
                let [split, close] = kinds.map(|kind| self.node(kind, random));
                self.edges.extend([(split, one.0), (split, other.0), (one.1, close), (other.1, close)]);
                (split, close)
            }
        }
    }

    pub fn actions(&self) -> Vec<usize> {
        (0..self.nodes.len()).filter(|&node| self.nodes[node].kind == Kind::Action).collect()
    }

    /// The workflow `W`, whose nodes are `nN` and whose variables are `vN`.
    pub fn text(&self) -> String {
        let name = |node: usize| {
            ["start", "stop", "end"].get(node).map_or(format!("n{node}"), |name| name.to_string())
        };
        let listed = |word: &str, variables: &[usize]| match variables {
            [] => String::new(),
            _ => format!(
                " {word} {}",
                variables.iter().map(|variable| format!("v{variable}")).collect::<Vec<_>>().join(", ")
            ),
        };
        let mut text = String::from("workflow W {\n");
        for (id, node) in self.nodes.iter().enumerate().skip(3) {
            text += &match node.kind {
                Kind::Action => format!(
                    "action n{id}{}{}\n",
                    listed("reads", &node.reads),
                    listed("writes", &node.writes)
                ),
                Kind::GuardedDecision => format!("decision n{id}\n"),
                kind => format!("{} n{id}\n", format!("{kind:?}").to_lowercase()),
            };
        }
        for &(from, to) in &self.edges {
            let node = &self.nodes[from];
            let guard = if node.kind == Kind::GuardedDecision {
                format!("[g{}] ", listed("reads", &node.reads))
            } else {
                String::new()
            };
            text += &format!("{} -> {guard}{}\n", name(from), name(to));
        }
        text + "}\n"
    }
}

#[derive(Clone, Copy)]
pub enum Atom {
    Fired(usize),
    Enabled(usize),
    Finished,
    Written(usize),
    Read(usize),
    Faulty(usize),
}

/// A temporal operator is spelt out, with its quantifier if it has one.
pub enum Formula {
    Atom(Atom),
    Unary(&'static str, Box<Formula>),
    Binary(&'static str, Box<Formula>, Box<Formula>),
}

pub struct Operators {
    keyword: &'static str,
    unary: &'static [&'static str],
    binary: &'static [&'static str],
}

pub const LTL: Operators =
    Operators { keyword: "ltl", unary: &["not", "G", "G", "F", "X"], binary: &["and", "or", "implies", "U"] };
pub const CTL: Operators = Operators {
    keyword: "ctl",
    unary: &["not", "AG", "AF", "AX", "EG", "EF", "EX"],
    binary: &["and", "or", "implies", "A", "E"],
};

impl Formula {
    pub fn random(random: &mut Rng, flow: &Flow, operators: &Operators, depth: usize) -> Self {
        let part = |random: &mut Rng| Box::new(Self::random(random, flow, operators, depth - 1));
        let (action, variable) = (random.choice(flow.actions()).unwrap(), random.usize(..VARIABLES));
        match random.usize(..6) {
            0..=2 if depth > 0 => Self::Unary(random.choice(operators.unary).unwrap(), part(random)),
            3 | 4 if depth > 0 => {
                Self::Binary(random.choice(operators.binary).unwrap(), part(random), part(random))
            }
            _ => {
                use Atom::*;
                let atoms = [
                    Fired(action),
                    Fired(action),
                    Enabled(action),
                    Finished,
                    Written(variable),
                    Read(variable),
                    Faulty(variable),
                ];
                Self::Atom(random.choice(atoms).unwrap())
            }
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Atom(Atom::Fired(action)) => format!("fired(n{action})"),
            Self::Atom(Atom::Enabled(action)) => format!("enabled(n{action})"),
            Self::Atom(Atom::Finished) => "finished".into(),
            Self::Atom(Atom::Written(variable)) => format!("written(v{variable})"),
            Self::Atom(Atom::Read(variable)) => format!("read(v{variable})"),
            Self::Atom(Atom::Faulty(variable)) => format!("faulty(v{variable})"),
            Self::Unary(operator, inner) => format!("({operator} {})", inner.text()),
            Self::Binary(quantifier @ ("A" | "E"), left, right) => {
                format!("{quantifier}[{} U {}]", left.text(), right.text())
            }
            Self::Binary(operator, left, right) => format!("({} {operator} {})", left.text(), right.text()),
        }
    }

    pub fn query(&self, name: &str, operators: &Operators, injected: usize) -> String {
        format!("{} {name} in W injecting n{injected}: {}\n", operators.keyword, self.text())
    }
}
