//! The simplex against Fourier-Motzkin elimination, and its cuts against the points of a box.

use fastrand::Rng;

use super::*;
use crate::solver::smt::sat::Sat;
use crate::solver::smt::tests::{Inequality, WIDTH, is_feasible, points};

/// A simplex over `WIDTH` variables, and what each of its literals means when it is true.
struct Problem {
    simplex: Simplex,
    /// Only makes the literals.
    sat: Sat,
    atoms: Vec<(Lit, Inequality)>,
}

impl Problem {
    fn new(integer: bool) -> Problem {
        let mut simplex = Simplex::default();
        (0..WIDTH).for_each(|_| _ = simplex.column(integer));
        Problem { simplex, sat: Sat::default(), atoms: Vec::new() }
    }

    /// A column for the inequality's sum: a variable itself, or a new slack.
    fn column(&mut self, inequality: &Inequality) -> Column {
        match inequality.sum() {
            sum if sum.len() == 1 && sum[0].1 == Number::ONE => sum[0].0,
            sum => self.simplex.slack(sum),
        }
    }

    fn atom(&mut self, column: Column, inequality: Inequality) -> Lit {
        let lit = self.sat.new_lit();
        let delta = -i64::from(inequality.is_strict);
        self.simplex.watch(lit, column, DeltaRational(inequality.bound.into(), delta.into()));
        self.atoms.push((lit, inequality));
        lit
    }

    fn meanings(&self, lits: &[Lit]) -> Vec<Inequality> {
        lits.iter().map(|lit| self.atoms[lit.variable()].1.when(lit.is_positive())).collect()
    }

    fn assume(&mut self, lits: &[Lit]) -> Result<(), Conflict> {
        lits.iter().try_for_each(|&lit| self.simplex.assume(lit))?;
        self.simplex.propagate(&mut Budget::default().with_quota(1_000)).unwrap()
    }

    fn values(&self) -> [Number; WIDTH] {
        let infinitesimal = self.simplex.infinitesimal();
        std::array::from_fn(|column| self.simplex.value(Column(column), &infinitesimal))
    }
}

#[test]
fn values_and_conflicts_agree_with_elimination_under_backtracking() {
    let (mut solutions, mut row_conflicts) = (0, 0);
    for seed in 0..200 {
        let (mut rng, mut problem) = (Rng::with_seed(seed), Problem::new(false));
        let mut levels: Vec<Vec<Lit>> = Vec::new();
        for step in 0..30 {
            // Later sums are defined over a tableau that has been pivoted.
            if step % 4 == 0 {
                let inequality = Inequality::random(&mut rng);
                let column = problem.column(&inequality);
                for _ in 0..3 {
                    problem.atom(
                        column,
                        Inequality { bound: rng.i64(-2..=2), is_strict: rng.bool(), ..inequality },
                    );
                }
            }
            let lits = [(); 2].map(|()| rng.choice(&problem.atoms).unwrap().0.when(rng.bool()));
            problem.simplex.open_level();
            levels.push(lits[..rng.usize(1..=2)].to_vec());
            let (outcome, assumed) = (problem.assume(levels.last().unwrap()), levels.concat());
            if let Err(conflict) = &outcome {
                assert!(conflict.iter().all(|lit| assumed.contains(lit)), "seed {seed}");
                assert!(!is_feasible(problem.meanings(conflict)), "seed {seed}");
                row_conflicts += usize::from(conflict.len() > 2);
            } else {
                let values = problem.values();
                assert!(problem.meanings(&assumed).iter().all(|it| it.holds_at(&values)), "seed {seed}");
                problem.simplex.audit(&assumed, |lit| assumed.contains(&lit));
                solutions += 1;
            }
            if outcome.is_err() || rng.u8(..10) == 0 {
                let level = rng.usize(levels.len().saturating_sub(3)..levels.len());
                problem.simplex.backtrack(level);
                levels.truncate(level);
            }
        }
    }
    assert!(solutions > 1_000 && row_conflicts > 100, "{solutions} solutions, {row_conflicts} conflicts");
}

#[test]
fn a_cut_is_a_whole_sum_that_the_equations_make_fractional() {
    let (mut cuts, mut solvable) = (0, 0);
    for seed in 0..300 {
        let (mut rng, mut problem) = (Rng::with_seed(seed), Problem::new(true));
        let mut lits = Vec::new();
        for _ in 0..2 {
            let at_most = Inequality { is_strict: false, ..Inequality::random(&mut rng) };
            let column = problem.column(&at_most);
            lits.push(problem.atom(column, at_most));
            lits.push(!problem.atom(column, Inequality { bound: at_most.bound - 1, ..at_most }));
        }
        if problem.assume(&lits).is_err() {
            continue;
        }
        let (equations, values) = (problem.meanings(&lits), problem.values());
        // Factors and constants are at most 4, so if there is a solution, one lies near the origin.
        let has_solution =
            |reach| points(reach).any(|point| equations.iter().all(|it| it.holds_at_whole(point)));
        match problem.simplex.cut(Tightness::Fixed, &mut Budget::default()).unwrap() {
            Some((sum, value)) => {
                let total =
                    sum.iter().fold(Number::ZERO, |total, (at, factor)| &total + &(factor * &values[at.0]));
                assert!(sum.iter().all(|(_, factor)| factor.is_integer()), "seed {seed}");
                assert!(total == value && !value.is_integer() && !has_solution(4), "seed {seed}");
                cuts += 1;
            }
            None => {
                assert!(has_solution(4) || has_solution(32), "seed {seed}");
                solvable += 1;
            }
        }
    }
    assert!(cuts > 50 && solvable > 50, "{cuts} cuts, {solvable} solvable");
}
