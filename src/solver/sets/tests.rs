//! Projection, emptiness and points, against trying the values one by one.

use fastrand::Rng;

use super::*;

/// A random formula in disjunctive normal form. An atom has three factors, a constant and a kind of comparison.
struct Formula(Vec<Vec<([i64; 4], u8)>>);

impl Formula {
    fn random(rng: &mut Rng) -> Self {
        let atom = |rng: &mut Rng| {
            ([rng.i64(-3..=3), rng.i64(-2..=2), rng.i64(-1..=1), rng.i64(-4..=4)], rng.u8(..4))
        };
        Self((0..rng.usize(1..3)).map(|_| (0..rng.usize(1..4)).map(|_| atom(rng)).collect()).collect())
    }

    /// The first variable is given in twelfths.
    fn holds(&self, [x, y, z]: [i64; 3]) -> bool {
        let holds = |&([a, b, c, d], kind): &([i64; 4], u8)| {
            let value = a * x + 12 * (b * y + c * z + d);
            [value < 0, value <= 0, value == 0, value != 0][usize::from(kind)]
        };
        self.0.iter().any(|atoms| atoms.iter().all(holds))
    }

    fn set(&self, sets: &mut Sets) -> Set {
        let mut union = Set::NONE;
        for atoms in &self.0 {
            let mut cube = Set::ALL;
            for &(factors, kind) in atoms {
                let constant = Affine::from(Number::from(factors[3]));
                let term =
                    (0..3).fold(constant, |sum, at| sum.plus(&factors[at].into(), &Affine::variable(at)));
                let atom = if kind < 2 { sets.below(&term, kind == 1) } else { sets.zero(&term) }.unwrap();
                cube = if kind == 3 { sets.minus(cube, atom) } else { sets.and(cube, atom) }.unwrap();
            }
            union = sets.or(union, cube).unwrap();
        }
        union
    }
}

fn has(sets: &mut Sets, set: Set, y: i64, z: i64) -> bool {
    let set = sets.given(set, 1, &y.into()).unwrap();
    sets.given(set, 2, &z.into()).unwrap() == Set::ALL
}

#[test]
fn a_projection_has_the_points_above_which_some_value_lies() {
    let (mut inside, mut outside) = (0, 0);
    for seed in 0..600 {
        let (formula, is_whole) = (Formula::random(&mut Rng::with_seed(seed)), seed % 2 == 0);
        let mut sets = Sets::new(vec![is_whole, true, true], Budget::default());
        let set = formula.set(&mut sets);
        let shadow = sets.project(set, &|variable| variable == 0).unwrap();
        for (y, z) in (-3..=3).flat_map(|y| (-2..=2).map(move |z| (y, z))) {
            // Atoms change their truth only at sixths between -12 and 12.
            let exists =
                (-180..=180).step_by(if is_whole { 12 } else { 1 }).any(|x| formula.holds([x, y, z]));
            assert_eq!(has(&mut sets, shadow, y, z), exists, "seed {seed} at {y}, {z}");
            *(if exists { &mut inside } else { &mut outside }) += 1;
        }
        if is_whole {
            // The second projection meets the divisibility that the first has brought in.
            let line = sets.project(shadow, &|variable| variable == 1).unwrap();
            for z in -2..=2 {
                let exists = (-40..=40).any(|y| (-90..=90).any(|x| formula.holds([12 * x, y, z])));
                assert_eq!(has(&mut sets, line, 0, z), exists, "seed {seed} at {z}");
            }
        }
    }
    assert!(inside > 2000 && outside > 2000, "{inside} inside, {outside} outside");
}

#[test]
fn the_omega_test_finds_a_point_just_where_there_is_one() {
    let mut found = 0;
    for seed in 0..800 {
        let (mut rng, is_whole) = (Rng::with_seed(seed), |variable| variable > 0 || seed % 3 > 0);
        let mut random = || ([(); 4].map(|()| rng.i64(-7..=7)), rng.bool());
        let mut rows: Vec<_> = (0..2 + seed % 3).map(|_| random()).collect();
        // A thin strip, and a box within which every point can be tried.
        rows.push((rows[0].0.map(|number| -number), true));
        rows[0].0[3] -= seed as i64 % 4;
        rows.extend(
            [1, -1]
                .into_iter()
                .flat_map(|it| [[it, 0, 0, -4], [0, it, 0, -4], [0, 0, it, -4]])
                .map(|row| (row, true)),
        );
        let term = |row: &[i64; 4]| {
            (0..3).fold(Number::from(row[3]).into(), |sum: Affine, at| {
                sum.plus(&row[at].into(), &Affine::variable(at))
            })
        };
        let constraints: Vec<_> = rows.iter().map(|(row, or_zero)| (term(row), *or_zero)).collect();
        let point =
            omega::Omega { is_whole: &is_whole, budget: Budget::default() }.point(&constraints).unwrap();
        let holds = |at: &dyn Fn(Variable) -> Option<Affine>| {
            let rest: Vec<_> = constraints.iter().map(|(term, or_zero)| (term.under(at), *or_zero)).collect();
            is_satisfiable(&rest, &Budget::default()).unwrap()
        };
        if let Some(point) = point {
            assert!(
                point.iter().all(|(&variable, value)| !is_whole(variable) || value.floor() == *value),
                "seed {seed}"
            );
            assert!(
                holds(&|variable| Some(point.get(&variable).cloned().unwrap_or(Number::ZERO).into())),
                "seed {seed}"
            );
            found += 1;
        } else {
            let firsts = if is_whole(0) { -4..=4 } else { 0..=0 };
            for at in firsts.flat_map(|x| (-4..=4).flat_map(move |y| (-4..=4).map(move |z| [x, y, z]))) {
                assert!(
                    !holds(&|variable| is_whole(variable).then(|| Number::from(at[variable]).into())),
                    "seed {seed}"
                );
            }
        }
    }
    assert!((150..650).contains(&found), "{found}");
}

#[test]
fn a_point_of_a_set_meets_its_formula_and_a_wider_set_has_it() {
    for seed in 0..300 {
        let formula = Formula::random(&mut Rng::with_seed(seed));
        let mut sets = Sets::new(vec![true; 3], Budget::default());
        let set = formula.set(&mut sets);
        if set == Set::NONE {
            let mut grid =
                (-9..=9).flat_map(|x| (-9..=9).flat_map(move |y| (-9..=9).map(move |z| [12 * x, y, z])));
            assert!(!grid.any(|point| formula.holds(point)), "seed {seed}");
            continue;
        }
        let mut values = [7; 3];
        for (variable, value) in sets.point(set, |_| 7.into()).unwrap() {
            values[variable] = value.to_i64().unwrap();
        }
        assert!(formula.holds([12 * values[0], values[1], values[2]]), "seed {seed}");
        let (mut thresholds, cut) = (Thresholds::default(), sets.below(&Affine::variable(0), false).unwrap());
        sets.add_thresholds(cut, &mut thresholds);
        let wider = sets.widen(set, &thresholds).unwrap();
        assert_eq!(sets.minus(set, wider), Ok(Set::NONE), "seed {seed}");
        assert!(sets.support(wider).iter().all(|&variable| variable == 0));
    }
}
