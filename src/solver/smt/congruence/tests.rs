//! Congruence closure against a closure that is computed afresh each time, by comparing all pairs of terms.

use fastrand::Rng;

use super::*;
use crate::solver::smt::sat::Sat;

/// `TRUE`, `FALSE` and two more are the first nodes.
const CONSTANTS: usize = 4;
const PREDICATE: u32 = 9;

#[derive(Default)]
struct Problem {
    closure: Congruence,
    /// Only makes the literals.
    sat: Sat,
    /// The nodes that may be arguments, or sides of an equation.
    terms: Vec<Node>,
    applications: Vec<(Node, u32, Vec<Node>)>,
    atoms: Vec<(Lit, Meaning)>,
}

impl Problem {
    fn new() -> Problem {
        let mut problem = Problem::default();
        problem.terms = (2..CONSTANTS + 4).map(|node| problem.closure.leaf(node < CONSTANTS)).collect();
        problem
    }

    fn apply(&mut self, function: u32, arity: usize, rng: &mut Rng) -> Node {
        let arguments: Vec<Node> = (0..arity).map(|_| *rng.choice(&self.terms).unwrap()).collect();
        let node = self.closure.application(function, &arguments);
        self.applications.push((node, function, arguments));
        node
    }

    /// Adds a term, a predicate's atom and three equations.
    fn grow(&mut self, rng: &mut Rng) {
        let function = rng.u32(..3);
        let term = self.apply(function, if function == 0 { 2 } else { 1 }, rng);
        self.terms.push(term);
        let (lit, application) = (self.sat.new_lit(), self.apply(PREDICATE, 1, rng));
        self.closure.watch_predicate(lit, application);
        self.atoms.push((lit, Meaning::Holds(application)));
        for _ in 0..3 {
            let (lit, [left, right]) =
                (self.sat.new_lit(), [(); 2].map(|()| *rng.choice(&self.terms).unwrap()));
            self.closure.watch_equation(lit, left, right);
            self.atoms.push((lit, Meaning::Equal(left, right)));
        }
    }

    /// By node, a name for its class once the literals are true. `None` if two constants are then equal.
    fn classes(&self, lits: &[Lit]) -> Option<Vec<usize>> {
        let mut classes: Vec<usize> = (0..self.closure.nodes.len()).collect();
        let mut equal: Vec<(Node, Node)> = (lits.iter())
            .filter_map(|lit| match self.atoms[lit.variable()].1 {
                Meaning::Equal(left, right) => lit.is_positive().then_some((left, right)),
                Meaning::Holds(node) => Some((node, if lit.is_positive() { TRUE } else { FALSE })),
            })
            .collect();
        loop {
            for (a, b) in equal.drain(..) {
                // The least node names a class, so a class with a constant is named after it.
                let (kept, gone) = (classes[a].min(classes[b]), classes[a].max(classes[b]));
                classes.iter_mut().filter(|class| **class == gone).for_each(|class| *class = kept);
            }
            for (at, (a, f, xs)) in self.applications.iter().enumerate() {
                for (b, g, ys) in &self.applications[..at] {
                    let is_congruent = f == g && xs.iter().zip(ys).all(|(&x, &y)| classes[x] == classes[y]);
                    equal.extend((is_congruent && classes[*a] != classes[*b]).then_some((*a, *b)));
                }
            }
            if equal.is_empty() {
                return (0..CONSTANTS).all(|node| classes[node] == node).then_some(classes);
            }
        }
    }

    /// The literals that the classes make true.
    fn consequences(&self, classes: &[usize]) -> Vec<Lit> {
        let consequence = |&(lit, meaning): &(Lit, Meaning)| match meaning {
            Meaning::Equal(Node(a), Node(b)) if classes[a] == classes[b] => Some(lit),
            Meaning::Equal(Node(a), Node(b)) => (classes[a].max(classes[b]) < CONSTANTS).then_some(!lit),
            Meaning::Holds(Node(node)) => {
                (classes[node] <= FALSE.0).then_some(lit.when(classes[node] == TRUE.0))
            }
        };
        self.atoms.iter().filter_map(consequence).collect()
    }
}

#[test]
fn classes_conflicts_and_explanations_agree_with_the_naive_closure_under_backtracking() {
    let (mut conflicts, mut long_explanations) = (0, 0);
    for seed in 0..100 {
        let (mut rng, mut problem) = (Rng::with_seed(seed), Problem::new());
        // For each level from 0, the literals that were assumed and those that were implied.
        let mut levels: Vec<(Vec<Lit>, Vec<Lit>)> = vec![Default::default()];
        (0..5).for_each(|_| problem.grow(&mut rng));
        for step in 0..40 {
            let is_growing = levels.len() == 1 && (step == 0 || problem.atoms.len() < 40 && rng.bool());
            let mut outcome = Ok(());
            if is_growing {
                problem.grow(&mut rng);
            } else {
                // As the SAT core would, this leaves alone an atom that has a value.
                let lit = rng.choice(&problem.atoms).unwrap().0.when(rng.u8(..4) > 0);
                let mut assigned = levels.iter().flat_map(|(assumed, implied)| assumed.iter().chain(implied));
                let is_predicate = matches!(problem.atoms[lit.variable()].1, Meaning::Holds(_));
                if !is_predicate && assigned.any(|other| other.variable() == lit.variable()) {
                    continue;
                }
                if step > 2 {
                    problem.closure.open_level();
                    levels.push(Default::default());
                }
                levels.last_mut().unwrap().0.push(lit);
                outcome = problem.closure.assume(lit);
            }
            let outcome = outcome.and_then(|()| problem.closure.propagate(&mut levels.last_mut().unwrap().1));
            let assumed: Vec<Lit> = levels.iter().flat_map(|level| level.0.clone()).collect();
            let mut implied: Vec<Lit> = levels.iter().flat_map(|level| level.1.clone()).collect();
            let were_assumed = |lits: &[Lit]| lits.iter().all(|lit| assumed.contains(lit));
            let is_conflict = outcome.is_err() || implied.iter().any(|&lit| assumed.contains(&!lit));
            if let Err(conflict) = outcome {
                assert!(were_assumed(&conflict) && problem.classes(&conflict).is_none(), "seed {seed}");
                conflicts += 1;
            } else {
                let classes = problem.classes(&assumed).unwrap_or_else(|| panic!("seed {seed}: no conflict"));
                for (a, b) in problem.terms.iter().flat_map(|&a| problem.terms.iter().map(move |&b| (a, b))) {
                    let is_merged = problem.closure.root(a) == problem.closure.root(b);
                    assert_eq!(is_merged, classes[a] == classes[b], "seed {seed}");
                }
                implied.sort();
                implied.dedup();
                assert_eq!(implied, problem.consequences(&classes), "seed {seed}");
                rng.shuffle(&mut implied);
                for &lit in implied.iter().take(3) {
                    let reasons = problem.closure.explain(lit);
                    let follows = problem.consequences(&problem.classes(&reasons).unwrap()).contains(&lit);
                    assert!(were_assumed(&reasons) && follows, "seed {seed}");
                    long_explanations += usize::from(reasons.len() > 2);
                }
            }
            if !is_conflict {
                problem.closure.audit(&assumed, |lit| assumed.contains(&lit));
            } else if levels.len() == 1 {
                break;
            }
            if levels.len() > 1 && (is_conflict || rng.u8(..12) == 0) {
                let level = rng.usize(..levels.len() - 1);
                problem.closure.backtrack(level);
                levels.truncate(level + 1);
            }
        }
    }
    assert!(conflicts > 50 && long_explanations > 100, "{conflicts} conflicts, {long_explanations} long");
}
