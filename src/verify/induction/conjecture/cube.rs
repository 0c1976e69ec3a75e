//! Cubes: conjunctions of literals about a few objects. A lemma says that no objects satisfy its cube.

use bauml_lang::model::{ClassId, Op};
use smallvec::SmallVec;

use crate::solver::datalog::Number;
use crate::verify::induction::vocabulary::{PredicateId, TermId, Vocabulary};

/// The variable that stands for the state as a whole. Every cube has it.
pub const WORLD: usize = 0;

/// A term, about the object of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Operand {
    pub variable: usize,
    pub term: TermId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Test {
    Holds(PredicateId),
    /// The two operands are equal.
    Same,
    /// A sum of a multiple of each operand and a constant.
    Linear {
        factors: SmallVec<[Number; 2]>,
        constant: Number,
        is: Relation,
    },
}

/// What is tested of a sum.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Relation {
    Negative,
    Zero,
    MultipleOf(Number),
}

/// It is true if no operand is null, and the test's outcome is `holds`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Literal {
    pub test: Test,
    pub operands: SmallVec<[Operand; 3]>,
    pub holds: bool,
}

impl Literal {
    pub fn linear(
        terms: impl IntoIterator<Item = (Operand, Number)>,
        constant: Number,
        is: Relation,
        holds: bool,
    ) -> Literal {
        let (operands, factors) = terms.into_iter().unzip();
        Literal { test: Test::Linear { factors, constant, is }, operands, holds }
    }

    pub fn mentions(&self, variable: usize) -> bool {
        self.operands.iter().any(|operand| operand.variable == variable)
    }

    /// The same literal with other numbers for its variables, in a form that does not depend on the old ones.
    fn renumbered(&self, number: impl Fn(usize) -> usize) -> Literal {
        let operands = self.operands.iter().map(|it| Operand { variable: number(it.variable), ..*it });
        let mut literal = Literal { operands: operands.collect(), ..self.clone() };
        match &self.test {
            Test::Holds(_) => {}
            Test::Same => literal.operands.sort_unstable(),
            Test::Linear { factors, constant, is } => {
                let mut terms: Vec<_> = literal.operands.into_iter().zip(factors.clone()).collect();
                terms.sort_unstable();
                let flips = *is == Relation::Zero && terms.first().is_some_and(|term| term.1.is_negative());
                let signed = |number: &Number| if flips { -number } else { number.clone() };
                let terms = terms.iter().map(|(operand, factor)| (*operand, signed(factor)));
                literal = Literal::linear(terms, signed(constant), is.clone(), self.holds);
            }
        }
        literal
    }
}

/// A variable other than [`WORLD`], with its domain.
pub type Variable = (usize, ClassId);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cube {
    pub variables: Vec<Variable>,
    pub literals: Vec<Literal>,
}

impl Cube {
    /// The cube without its constants and its kinds of comparison, and a rank that is lower the more objects these let
    /// in. Of two lemmas with one outline, that of lower rank tends to imply the other.
    pub fn outline(&self) -> (Cube, usize) {
        let (mut outline, mut rank) = (self.clone(), 0);
        for literal in &mut outline.literals {
            if let Test::Linear { is, .. } = &literal.test {
                rank += [(Relation::Zero, false), (Relation::Negative, false), (Relation::Negative, true)]
                    .iter()
                    .position(|kind| (&kind.0, kind.1) == (is, literal.holds))
                    .unwrap_or(3);
                (literal.test, literal.holds) = (Test::Same, true);
            }
        }
        (outline.canonical(), rank)
    }

    /// Whether its lemma has a sum or a size, or says that some object exists. The solver may not end on those.
    pub fn is_risky(&self, vocabulary: &Vocabulary) -> bool {
        self.literals.iter().any(|literal| match literal.test {
            Test::Holds(id) => vocabulary.predicates[id].demanding == Some(literal.holds),
            _ => literal.operands.iter().any(|operand| {
                let value = &vocabulary.terms[operand.term].expr;
                value.operands_of(Op::Sum).or(value.operands_of(Op::Size)).is_some()
            }),
        })
    }

    /// The one form of all cubes that differ only in the names and the order of their parts. Its variables are
    /// numbered from 1.
    pub fn canonical(&self) -> Cube {
        let mut orders: Vec<Vec<Variable>> = vec![Vec::new()];
        for &variable in &self.variables {
            let insertions = |order: &Vec<Variable>| {
                let insert = |at| [&order[..at], &[variable], &order[at..]].concat();
                (0..=order.len()).map(insert).collect::<Vec<_>>()
            };
            orders = orders.iter().flat_map(insertions).collect();
        }
        let renumbered = |order: Vec<Variable>| {
            let number = |old: usize| order.iter().position(|it| it.0 == old).map_or(WORLD, |at| at + 1);
            let mut literals: Vec<_> =
                self.literals.iter().map(|literal| literal.renumbered(number)).collect();
            literals.sort_unstable();
            Cube { variables: order.iter().map(|&(old, domain)| (number(old), domain)).collect(), literals }
        };
        orders.into_iter().map(renumbered).min().unwrap_or_else(|| self.clone())
    }
}
