//! The lightest parts of a diagram that occur in no sample, by implicit hitting sets (Moreno-Centeno and Karp).
//!
//! Fix some of the diagram's objects. Wherever a cube about them occurs, further literals are true too; together they
//! are a *row*. A cube that occurs nowhere must have a literal outside each row. So the search takes a row that
//! has its cube, branches on the literals that this row lacks, and looks at the samples only when no known row is left.
//! That grows fast with the weight, so heavy cubes are left to a greedy cover of the rows.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::cube::{Cube, Variable};
use super::diagram::Weighted;
use super::samples::{Occurrence, Samples, Search};
use crate::runtime::cost::price;
use crate::runtime::tuning::Threshold;
use crate::runtime::{Budget, Stop};
use crate::verify::induction::vocabulary::{Vocabulary, weight};

/// What the greedy search shares out among the literals that one row lacks.
const FULL_GAIN: usize = 1 << 16;

/// The search about one set of objects. It keeps what it learns while the limit on weight grows.
pub struct Cubes {
    variables: Vec<Variable>,
    /// Lightest first.
    literals: Vec<Arc<Weighted>>,
    rows: Vec<FixedBitSet>,
    /// The cubes that were found, as positions in `literals`.
    absent: Vec<Vec<usize>>,
}

/// What a search works with.
pub struct Context<'a> {
    pub vocabulary: &'a Vocabulary,
    pub samples: &'a mut Samples,
    pub tier: usize,
    pub budget: &'a Budget,
    /// The search stops with [`Stop::Quota`] once the budget has counted this many steps.
    pub last_step: u64,
}

impl Context<'_> {
    fn pay(&self, steps: u64) -> Result<(), Stop> {
        self.budget.count(steps);
        if self.budget.cost().total() > self.last_step { Err(Stop::Quota) } else { Ok(()) }
    }
}

impl Cubes {
    pub fn new(variables: Vec<Variable>, mut literals: Vec<Arc<Weighted>>) -> Cubes {
        literals.sort_by_key(|literal| literal.weight);
        Cubes { variables, literals, rows: Vec::new(), absent: Vec::new() }
    }

    /// What is left of a weight for the literals.
    fn room(&self, weight: usize) -> usize {
        weight.saturating_sub(self.variables.len() * weight::VARIABLE)
    }

    /// The cubes that were not found before, and that weigh up to `limit`.
    pub fn search(&mut self, context: &mut Context, limit: usize) -> Result<Vec<Cube>, Stop> {
        let (known, mut allowed) = (self.absent.len(), FixedBitSet::with_capacity(self.literals.len()));
        allowed.insert_range(..);
        self.extend(context, &mut Vec::new(), allowed, self.room(limit), (0..self.rows.len()).collect())?;
        self.absent[known..].iter().filter_map(|chosen| self.cube(context, chosen).transpose()).collect()
    }

    /// A light cube that was not found before, with its weight. It may not be the lightest, and one may be missed.
    pub fn guess(&mut self, context: &mut Context, limit: usize) -> Result<Option<(usize, Cube)>, Stop> {
        loop {
            let Some(chosen) = self.cover(context)? else { return Ok(None) };
            let weight: usize = chosen.iter().map(|&at| self.literals[at].weight).sum();
            // The next row may lead to a lighter cover, but seldom to a much lighter one.
            if weight > self.room(limit) + weight::LITERAL {
                return Ok(None);
            }
            if self.is_absent(context, &chosen)? {
                let is_light = weight <= self.room(limit) && chosen.len() <= Threshold::LemmaLiterals.get();
                let cube = if is_light { self.cube(context, &chosen)? } else { None };
                return Ok(cube.map(|cube| (weight + self.variables.len() * weight::VARIABLE, cube)));
            }
        }
    }

    /// Literals that no known row has together, by the greedy method for set cover.
    fn cover(&self, context: &mut Context) -> Result<Option<Vec<usize>>, Stop> {
        let (mut chosen, mut rows) = (Vec::<usize>::new(), Vec::from_iter(&self.rows));
        while !rows.is_empty() {
            context.pay(price::CUBE + (rows.len() * self.literals.len()) as u64 * price::CUBE_WORD / 2)?;
            // A row that lacks few literals is hard to avoid, so it counts for more.
            let mut gains = vec![0; self.literals.len()];
            for row in &rows {
                let gain = FULL_GAIN / row.count_zeroes(..).max(1);
                row.zeroes().for_each(|literal| gains[literal] += gain);
            }
            let repeats = |at: &usize| {
                self.absent.iter().any(|part| part.iter().all(|it| it == at || chosen.contains(it)))
            };
            let options = (0..gains.len()).rev().filter(|at| gains[*at] > 0 && !repeats(at));
            let Some(best) = options.max_by_key(|&at| gains[at] / self.literals[at].weight.max(1)) else {
                return Ok(None);
            };
            chosen.push(best);
            rows.retain(|row| row.contains(best));
        }
        chosen.sort_unstable();
        for at in (0..chosen.len()).rev() {
            let spare = chosen.remove(at);
            if self.rows.iter().any(|row| chosen.iter().all(|&literal| row.contains(literal))) {
                chosen.insert(at, spare);
            }
        }
        Ok(Some(chosen))
    }

    /// Whether no sample has these literals. If one has, its row is known from now on.
    fn is_absent(&mut self, context: &mut Context, chosen: &[usize]) -> Result<bool, Stop> {
        let search = Search::new(&self.variables, chosen.iter().map(|&at| &self.literals[at].literal));
        let occurrence = context.samples.find_among(context.vocabulary, context.tier, &search)?;
        let row = occurrence.map(|occurrence| self.row(context, occurrence));
        Ok(row.map(|row| self.rows.push(row)).is_none())
    }

    /// `None` if one of the variables is not needed. One that no literal mentions may still matter by being there.
    fn cube(&self, context: &mut Context, chosen: &[usize]) -> Result<Option<Cube>, Stop> {
        let literals: Vec<_> = chosen.iter().map(|&at| self.literals[at].literal.clone()).collect();
        for idle in self.variables.iter().filter(|it| !literals.iter().any(|literal| literal.mentions(it.0)))
        {
            let others: Vec<_> = self.variables.iter().copied().filter(|other| other != idle).collect();
            if context
                .samples
                .find_among(context.vocabulary, context.tier, &Search::new(&others, &literals))?
                .is_none()
            {
                return Ok(None);
            }
        }
        Ok(Some(Cube { variables: self.variables.clone(), literals }))
    }

    /// Tries the ways to add `allowed` literals to the cube. `rows` are those that have all of it.
    fn extend(
        &mut self,
        context: &mut Context,
        cube: &mut Vec<usize>,
        mut allowed: FixedBitSet,
        limit: usize,
        mut rows: Vec<usize>,
    ) -> Result<(), Stop> {
        let words = 1 + self.literals.len() as u64 / u64::from(u64::BITS);
        context.pay(price::CUBE + rows.len() as u64 * words * price::CUBE_WORD)?;
        if rows.is_empty() {
            if self.absent.iter().any(|part| part.iter().all(|at| cube.contains(at))) {
                return Ok(());
            }
            if self.is_absent(context, cube)? {
                self.absent.push(cube.clone());
                return Ok(());
            }
            rows.push(self.rows.len() - 1);
        }
        allowed.remove_range(self.literals.partition_point(|literal| literal.weight <= limit)..);
        let Some(lightest) = allowed.minimum().filter(|_| cube.len() < Threshold::LemmaLiterals.get()) else {
            return Ok(());
        };
        let nearest = rows.iter().map(|&row| &self.rows[row]).min_by_key(|row| allowed.difference_count(row));
        let options: Vec<usize> = nearest.into_iter().flat_map(|row| allowed.difference(row)).collect();
        for literal in options {
            allowed.remove(literal);
            let (left, known) = (limit - self.literals[literal].weight, self.rows.len());
            let mut still = rows.iter().copied().filter(|&row| self.rows[row].contains(literal)).peekable();
            context.budget.count(price::CUBE_WORD);
            let is_last =
                left < self.literals[lightest].weight || cube.len() + 1 == Threshold::LemmaLiterals.get();
            if is_last && still.peek().is_some() {
                continue;
            }
            let still = still.collect();
            cube.push(literal);
            self.extend(context, cube, allowed.clone(), left, still)?;
            cube.pop();
            rows.extend(known..self.rows.len());
        }
        Ok(())
    }

    /// The literals that are true together in one of the states of the occurrence. Light ones choose the state.
    fn row(&self, context: &mut Context, Occurrence { block, slots, mut states }: Occurrence) -> FixedBitSet {
        let (block, mut row) =
            (&mut context.samples.blocks[block].1, FixedBitSet::with_capacity(self.literals.len()));
        for (at, weighted) in self.literals.iter().enumerate() {
            let left = block.test(context.vocabulary, &weighted.literal, &slots, states);
            if left != 0 {
                states = left;
                row.insert(at);
            }
        }
        row
    }
}
