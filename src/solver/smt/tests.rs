//! The SAT solver together with each theory, against enumeration. The oracles for arithmetic are here too.

use fastrand::Rng;

use super::*;

/// The number of variables in each arithmetic problem.
pub const WIDTH: usize = 3;

/// `factors · variables <= bound`, or `<` if it is strict.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Inequality {
    pub factors: [i64; WIDTH],
    pub bound: i64,
    pub is_strict: bool,
}

impl Inequality {
    pub fn random(rng: &mut Rng) -> Inequality {
        let mut factors = [(); WIDTH].map(|()| if rng.u8(..4) == 0 { 0 } else { rng.i64(-4..=4) });
        if factors == [0; WIDTH] || rng.u8(..6) == 0 {
            factors = unit(rng.usize(..WIDTH));
        }
        Inequality { factors, bound: rng.i64(-4..=4), is_strict: rng.bool() }
    }

    /// Itself, or its negation.
    pub fn when(self, holds: bool) -> Inequality {
        let factors = self.factors.map(|factor| -factor);
        if holds { self } else { Inequality { factors, bound: -self.bound, is_strict: !self.is_strict } }
    }

    pub fn sum(&self) -> Sum {
        let terms = (0..).map(Column).zip(self.factors).filter(|(_, factor)| *factor != 0);
        terms.map(|(column, factor)| (column, factor.into())).collect()
    }

    pub fn holds_at(&self, values: &[Number; WIDTH]) -> bool {
        let total =
            self.sum().iter().fold(Number::ZERO, |total, (at, factor)| &total + &(factor * &values[at.0]));
        if self.is_strict { total < self.bound.into() } else { total <= self.bound.into() }
    }

    pub fn holds_at_whole(&self, [x, y, z]: [i64; WIDTH]) -> bool {
        let [a, b, c] = self.factors;
        a * x + b * y + c * z + i64::from(self.is_strict) <= self.bound
    }

    /// What is left to say of the last variable once the others have these values.
    fn given(self, [x, y, _]: [i64; WIDTH]) -> Inequality {
        let [a, b, c] = self.factors;
        Inequality { factors: [0, 0, c], bound: self.bound - a * x - b * y, ..self }
    }

    fn lit(self, core: &mut Core) -> Lit {
        let weak = self.when(!self.is_strict);
        core.at_most(&weak.sum(), &weak.bound.into()).when(!self.is_strict)
    }
}

fn unit(variable: usize) -> [i64; WIDTH] {
    std::array::from_fn(|at| i64::from(at == variable))
}

/// The whole points with no coordinate further than `reach` from zero.
pub fn points(reach: i64) -> impl Iterator<Item = [i64; WIDTH]> {
    let axis = move || -reach..=reach;
    axis().flat_map(move |x| axis().flat_map(move |y| axis().map(move |z| [x, y, z])))
}

/// Whether some rationals satisfy them all, by Fourier-Motzkin elimination.
pub fn is_feasible(mut system: Vec<Inequality>) -> bool {
    for variable in 0..WIDTH {
        let with_sign = |sign| system.iter().filter(move |it| it.factors[variable].signum() == sign);
        let mut rest: Vec<Inequality> = with_sign(0).copied().collect();
        for (upper, lower) in with_sign(1).flat_map(|upper| with_sign(-1).map(move |lower| (upper, lower))) {
            let mix = |u: i64, l: i64| l * upper.factors[variable] - u * lower.factors[variable];
            rest.push(Inequality {
                factors: std::array::from_fn(|at| mix(upper.factors[at], lower.factors[at])),
                bound: mix(upper.bound, lower.bound),
                is_strict: upper.is_strict || lower.is_strict,
            });
        }
        system = rest;
    }
    system.iter().all(|it| it.holds_at_whole([0; WIDTH]))
}

/// An atom by its position, and whether it holds.
type Signed = (usize, bool);

/// Adds random clauses over the atoms, and after each few asks a question under random assumptions.
/// `worlds` has every combination of truth values that the theory allows. `confirm` checks an atom on the model.
/// Gives the number of `Sat` answers and of `Unsat` ones.
fn compare(
    core: &mut Core,
    atoms: &[Lit],
    mut worlds: Vec<Vec<bool>>,
    seed: u64,
    confirm: impl Fn(&Core, Signed) -> bool,
) -> [usize; 2] {
    let (mut rng, mut answers) = (Rng::with_seed(!seed), [0; 2]);
    let mut pick =
        |count| (0..count).map(|_| (rng.usize(..atoms.len()), rng.bool())).collect::<Vec<Signed>>();
    let lit = |&(atom, holds): &Signed| atoms[atom].when(holds);
    let (root, mut clauses) = (core.anchor(), Vec::new());
    for question in 0..8 {
        let clause = pick(2 + question % 2);
        let lits: Vec<Lit> = clause.iter().map(lit).collect();
        core.add_clause(&lits);
        core.demand(root, &lits);
        worlds.retain(|world| clause.iter().any(|&(atom, holds)| world[atom] == holds));
        clauses.push(clause);
        let mut assumed = pick(4);
        let assumptions: Vec<Lit> = assumed.iter().map(lit).chain([root]).collect();
        let outcome = core.solve(&assumptions, &mut Budget::default().with_quota(10_000));
        match outcome.unwrap_or_else(|stop| panic!("seed {seed}: {stop:?}")) {
            Outcome::Sat => {
                core.audit(&assumptions);
                let is_met = |signed: &Signed| core.holds(lit(signed)) && confirm(core, *signed);
                assert!(assumed.iter().all(is_met), "seed {seed}");
                assert!(clauses.iter().all(|clause| clause.iter().any(is_met)), "seed {seed}");
                answers[0] += 1;
            }
            Outcome::Unsat(needed) => {
                assert!(needed.iter().all(|lit| assumptions.contains(lit)), "seed {seed}");
                assumed.retain(|signed| needed.contains(&lit(signed)));
                answers[1] += 1;
                let allows = |world: &Vec<bool>| assumed.iter().all(|&(atom, holds)| world[atom] == holds);
                assert!(!worlds.iter().any(allows), "seed {seed}");
            }
        }
    }
    answers
}

fn assert_both_answers_are_common(answers: impl Iterator<Item = [usize; 2]>) {
    let [sat, unsat] = answers.fold([0; 2], |sum, more| [sum[0] + more[0], sum[1] + more[1]]);
    assert!(sat > 100 && unsat > 100, "{sat} sat, {unsat} unsat");
}

const REACH: i64 = 3;
const ATOMS: usize = 7;

/// Random atoms over variables that lie between `-REACH` and `REACH`. All are integers, except perhaps the last.
fn compare_in_a_box(seed: u64, last_is_integer: bool) -> [usize; 2] {
    let (mut rng, mut core) = (Rng::with_seed(seed), Core::default());
    let is_integer = |at: usize| at + 1 < WIDTH || last_is_integer;
    let columns: [Column; WIDTH] = std::array::from_fn(|at| core.column(is_integer(at)));
    let walls: Vec<Inequality> = (0..WIDTH)
        .flat_map(|at| [unit(at), unit(at).map(|factor| -factor)])
        .map(|factors| Inequality { factors, bound: REACH, is_strict: false })
        .collect();
    for wall in &walls {
        let lit = wall.lit(&mut core);
        core.add_clause(&[lit]);
    }
    let meanings = [(); ATOMS].map(|()| Inequality::random(&mut rng));
    let atoms = meanings.map(|meaning| meaning.lit(&mut core));
    let mut worlds: Vec<Vec<bool>> = Vec::new();
    for point in points(REACH) {
        if last_is_integer {
            worlds.push(meanings.iter().map(|meaning| meaning.holds_at_whole(point)).collect());
        } else if point[WIDTH - 1] == 0 {
            // Atoms change their truth only at multiples of 1/12, so those of 1/24 meet every case.
            let lines = meanings.map(|meaning| meaning.given(point));
            let scaled = lines.map(|line| Inequality { bound: 24 * line.bound, ..line });
            let along = (-24 * REACH..=24 * REACH).map(|z| scaled.map(|line| line.holds_at_whole([0, 0, z])));
            worlds.extend(along.map(Vec::from));
        }
        worlds.dedup();
    }
    compare(&mut core, &atoms, worlds, seed, |core, (atom, holds)| {
        let values = columns.map(|column| core.number(column));
        (0..WIDTH).all(|at| values[at].is_integer() || !is_integer(at))
            && walls.iter().all(|wall| wall.holds_at(&values))
            && meanings[atom].holds_at(&values) == holds
    })
}

#[test]
fn integer_problems_agree_with_the_points_of_their_box() {
    assert_both_answers_are_common((0..150).map(|seed| compare_in_a_box(seed, true)));
}

#[test]
fn mixed_problems_agree_with_the_points_of_their_box() {
    assert_both_answers_are_common((0..60).map(|seed| compare_in_a_box(seed, false)));
}

/// `x + y = 2z` and `x - y = 1` have rational solutions without end, and no whole one.
#[test]
fn only_cuts_refute_an_unbounded_parity_problem() {
    let solve = || {
        let mut core = Core::default();
        (0..WIDTH).for_each(|_| _ = core.column(true));
        let mut assumptions = Vec::new();
        for (factors, bound) in [([1, 1, -2], 0), ([1, -1, 0], 1)] {
            assumptions.push(Inequality { factors, bound, is_strict: false }.lit(&mut core));
            assumptions.push(!Inequality { factors, bound, is_strict: true }.lit(&mut core));
        }
        core.solve(&assumptions, &mut Budget::default().with_quota(200))
    };
    assert!(matches!(solve(), Ok(Outcome::Unsat(core)) if core.len() == 4));
    let mut without_cuts = crate::runtime::tuning::Tuning::default();
    without_cuts.switch(Technique::IntegerCuts, false);
    assert!(matches!(without_cuts.during(solve), Err(Stop::Quota)));
}

/// Equations between `a`, `b`, `c`, `f(a)`, `f(b)` and `f(f(a))`, of which `b` and `c` are different constants.
#[test]
fn equations_agree_with_all_partitions_of_their_terms() {
    const ARGUMENTS: [(usize, usize); 3] = [(3, 0), (4, 1), (5, 3)];
    let mut partitions: Vec<Vec<usize>> = vec![Vec::new()];
    for _ in 0..6 {
        let extend = |classes: Vec<usize>| {
            let unused = classes.iter().max().map_or(0, |last| last + 1);
            (0..=unused).map(move |class| [&classes[..], &[class]].concat())
        };
        partitions = partitions.into_iter().flat_map(extend).collect();
    }
    let is_legal = |class: &[usize]| {
        let agree = |&(fx, x): &(usize, usize)| {
            ARGUMENTS.iter().all(|&(fy, y)| class[x] != class[y] || class[fx] == class[fy])
        };
        class[1] != class[2] && ARGUMENTS.iter().all(agree)
    };
    partitions.retain(|classes| is_legal(classes));
    assert_both_answers_are_common((0..150).map(|seed| {
        let (mut rng, mut core) = (Rng::with_seed(seed), Core::default());
        let mut terms = Vec::from([false, true, true].map(|constant| core.leaf(constant)));
        for (_, argument) in ARGUMENTS {
            terms.push(core.application(0, &[terms[argument]]));
        }
        let sides = [(); 12].map(|()| {
            let first = rng.usize(..terms.len());
            [first, (first + rng.usize(1..terms.len())) % terms.len()]
        });
        let atoms = sides.each_ref().map(|pair| core.equation(terms[pair[0]], terms[pair[1]]));
        let world = |class: &Vec<usize>| sides.iter().map(|pair| class[pair[0]] == class[pair[1]]).collect();
        compare(&mut core, &atoms, partitions.iter().map(world).collect(), seed, |core, (atom, holds)| {
            let class: Vec<usize> = terms.iter().map(|&term| core.class(term).0).collect();
            is_legal(&class) && (class[sides[atom][0]] == class[sides[atom][1]]) == holds
        })
    }));
}
