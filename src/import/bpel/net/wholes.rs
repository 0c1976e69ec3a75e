//! Which numbers are whole. A file declares that of its variables, but not of the parts of its messages.
//!
//! A number that is copied or added to a whole variable is whole too, unless the process lets it meet a fraction. In
//! that case the variable gets the fraction, since a copy neither rounds nor validates.

use ahash::AHashSet;
use bauml_lang::workflow::{Expression, Lowering, Operator, SlotId, Sort};

use crate::import::bpel::process::{Assignment, Process, Type};

/// How far along a chain of copies this is followed.
const MOST_PASSES: usize = 16;

/// Whether it has no product, through which a fraction could give a whole number.
fn is_sum(expression: &Expression) -> bool {
    !expression.all_parts().any(|part| matches!(part, Expression::Arithmetic(Operator::Multiply, _)))
}

/// Each whole slot that a copy writes, with each slot that it is computed from and that may hold a fraction.
fn mixed(copy: &Assignment, lowering: &Lowering) -> Vec<[SlotId; 2]> {
    let is_compared = |part: &Expression| matches!(part, Expression::Compare(..));
    let sources = copy.source.iter().filter(|source| !source.all_parts().any(is_compared));
    let (slots, mut found) = (&lowering.slots, Vec::new());
    for target in
        lowering.slots_of(&copy.target).into_iter().filter(|&slot| slots[slot].sort == Sort::Integer)
    {
        let Some(rest) = slots[target].name.strip_prefix(&copy.target) else { continue };
        for path in sources.clone().flat_map(Expression::variables).map(|path| format!("{path}{rest}")) {
            let is_it = |&slot: &SlotId| slots[slot].name == path && slots[slot].sort == Sort::Real;
            found.extend(lowering.slots_of(&path).into_iter().filter(is_it).map(|source| [target, source]));
        }
    }
    found
}

/// Sets the sorts of the slots, which a survey has found.
pub fn settle(
    process: &Process,
    conditions: &[&Expression],
    copies: &[&Assignment],
    lowering: &mut Lowering,
) {
    let whole: AHashSet<_> = process.whole.iter().collect();
    let has_fraction = |expression: &Expression| {
        expression.all_parts().any(|part| match part {
            Expression::Number(number) => !number.is_integer(),
            Expression::Text(text) => text.contains('.'),
            Expression::Variable(path) => {
                process.types.get(path) == Some(&Type::Number) && !whole.contains(path)
            }
            _ => matches!(part, Expression::Arithmetic(Operator::Divide, _)),
        })
    };
    let parts = conditions.iter().flat_map(|condition| condition.all_parts());
    let tests = parts.filter(|part| matches!(part, Expression::Compare(..)) && has_fraction(part));
    let mut fractional: AHashSet<_> = tests.flat_map(Expression::variables).collect();
    let (inexact, mut sums): (Vec<&Assignment>, Vec<_>) =
        copies.iter().partition(|copy| copy.source.as_ref().is_some_and(has_fraction));
    fractional.extend(inexact.iter().map(|copy| &copy.target[..]));
    sums.retain(|copy| copy.source.as_ref().is_some_and(is_sum));

    for (copies, sort) in [(&sums[..], Sort::Integer), (copies, Sort::Real)] {
        for _ in 0..MOST_PASSES {
            let to_change = |[target, source]: [SlotId; 2]| match sort {
                Sort::Real => Some(target),
                _ => (!fractional.contains(&lowering.slots[source].name[..])).then_some(source),
            };
            let found: Vec<_> =
                copies.iter().flat_map(|copy| mixed(copy, lowering)).filter_map(to_change).collect();
            if found.is_empty() {
                break;
            }
            found.into_iter().for_each(|slot| lowering.slots[slot].sort = sort.clone());
        }
    }
}
