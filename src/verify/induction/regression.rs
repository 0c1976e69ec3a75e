//! A claim about one state of a lifecycle, made again about each state before it.
//!
//! What holds of every shipped order mostly held when the order was packed, and was set up earlier still. This is
//! goal regression, as in planning, but only a guess: it ignores what the event between the two states does.

use std::collections::BTreeSet;

use bauml_lang::model::{ClassId, ClassTest, Expr, ExprKind, Loop, Model, Navigation, Op, VariableId};

use super::build;

/// The claim with one of its states replaced by one that leads there, in each way that makes sense. `variables` has
/// one for each class.
pub fn earlier(model: &Model, claim: &Expr, variables: &[VariableId]) -> Vec<Expr> {
    let (mut outer, mut states, mut body) = (Vec::new(), BTreeSet::new(), claim);
    while let Some((variable, class, inner)) = for_all(body) {
        outer.push(variable);
        states.insert(class);
        body = inner;
    }
    body.walk(&mut |part| states.extend(tested_class(part, &outer)));
    let moves = model.transitions.iter().filter_map(|transition| transition.source.zip(transition.target));
    let moves: BTreeSet<_> = moves.filter(|(from, to)| from != to && states.contains(to)).collect();
    moves
        .into_iter()
        .filter_map(|(from, to)| moved(model, claim, &outer, (from, to), variables[from.0]))
        .collect()
}

/// The variable, the class and the body of a formula about all instances.
fn for_all(formula: &Expr) -> Option<(VariableId, ClassId, &Expr)> {
    let ExprKind::Loop { iterator: Loop::ForAll, source, variables, body } = &formula.kind else {
        return None;
    };
    let (&ExprKind::AllInstances { class, .. }, &[variable]) = (&source.kind, &variables[..]) else {
        return None;
    };
    Some((variable, class, body))
}

/// The class, if this asks whether one of the variables is in it.
fn tested_class(part: &Expr, variables: &[VariableId]) -> Option<ClassId> {
    let ExprKind::Classify { object, test, class, .. } = &part.kind else { return None };
    let is_outer = object.as_variable().is_some_and(|variable| variables.contains(&variable));
    (is_outer && *test != ClassTest::AsType).then_some(*class)
}

/// `None` if the result would not be well typed. `new` is a variable of the earlier state.
fn moved(
    model: &Model,
    claim: &Expr,
    outer: &[VariableId],
    (from, to): (ClassId, ClassId),
    new: VariableId,
) -> Option<Expr> {
    let mut is_taken = false;
    claim.walk(&mut |part| {
        is_taken |= matches!(&part.kind, ExprKind::Loop { variables, .. } if variables.contains(&new));
    });
    let old = outer.iter().copied().find(|&variable| model[variable].ty.class() == Some(to));
    let (mut claim, mut uses, mut fitting_uses) = (claim.clone(), 0, 0);
    claim.rewrite(&mut |part| {
        let is_new = |operand: &&Expr| operand.as_variable() == Some(new);
        if suits(model, part, from) {
            fitting_uses +=
                part.children().into_iter().take(operands_of_any_state(part)).filter(is_new).count();
        }
        if old.is_some() && part.as_variable() == old {
            *part = model.variable(new, part.span);
            uses += 1;
        } else if let Some((_, _, body)) = for_all(part).filter(|it| Some(it.0) == old) {
            *part = build::iterate(Loop::ForAll, build::instances(from), new, body.clone());
        } else if tested_class(part, outer) == Some(to)
            && let ExprKind::Classify { class, .. } = &mut part.kind
        {
            *class = from;
        }
    });
    (uses == fitting_uses && !(is_taken && old.is_some())).then_some(claim)
}

/// Whether an instance in the state has the property that this reads.
fn suits(model: &Model, part: &Expr, state: ClassId) -> bool {
    let owner = match part.kind {
        ExprKind::Attribute { attribute, .. } => model[attribute].owner,
        ExprKind::Call { def, .. } => model[def].owner,
        ExprKind::Navigate {
            navigation:
                Navigation::ToEnd { association, from, .. } | Navigation::ToLinks { association, from },
            ..
        } => model[association].roles[from].class,
        ExprKind::Operation { op: Op::Equal | Op::NotEqual | Op::Includes | Op::Excludes, .. } => state,
        _ => return false,
    };
    model.inherits(state, owner)
}

/// How many of its first parts may be an instance in another state. The arguments of a `def` have declared types.
fn operands_of_any_state(part: &Expr) -> usize {
    if matches!(part.kind, ExprKind::Operation { .. }) { 2 } else { 1 }
}
