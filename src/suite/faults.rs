//! Mutation testing: the slips that a programmer could make in each expression of the model.
//!
//! A scenario *catches* a fault if the model with that slip in it does something else. Catching these gives what
//! the coverage criteria ask for. A part of a condition that is stuck at true or false is caught only where that part
//! decides the outcome, as in MC/DC. A comparison that is off by one is caught only at its boundary.

use std::collections::BTreeMap;
use std::mem::discriminant;

use bauml_lang::model::{
    Action, Binder, CollectionKind, DefId, Effect, Expr, ExprKind, Guard, LibraryOp, Literal, Loop, Model,
    NodeKind, Op, Type, VariableId,
};
use bauml_lang::print::expression;

use super::play::Place;
use super::play::readings::{comparison, holds_effect, is_connective, may_be_effect};

/// One slip in one part of an expression.
pub struct Fault<'m> {
    pub home: Home,
    pub part: &'m Expr,
    pub slip: Slip,
}

/// Where a slip is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Home {
    Place(Place),
    Def(DefId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slip {
    /// A condition is always true, or always false.
    Stuck(bool),
    Operator(Op),
    /// This much is added to the left side of a comparison.
    Shifted(i8),
    /// Only the operand at this position is left.
    Operand(usize),
    /// A number is one too large.
    Raised,
    /// 1 stands in place of a number.
    One,
    /// Another parameter of the same type is used.
    Parameter(VariableId),
    Quantifier(Loop),
    /// A navigation gives all instances of its class, as a query does that lacks its join.
    Unjoined,
    /// A navigation gives only its first object.
    OnlyFirst,
    /// The effect at this position is left out.
    Forgotten(usize),
}

/// The faults in these places and in the `def`s that they call, each with the places that it bears on.
pub fn plant(model: &Model, places: impl Iterator<Item = Place>) -> Vec<(Fault<'_>, Vec<Place>)> {
    let mut homes = BTreeMap::<Home, Vec<Place>>::new();
    for place in places {
        let defs = place.unfold(model, &mut |_| {}).into_iter().map(Home::Def);
        defs.chain([Home::Place(place)]).for_each(|home| homes.entry(home).or_default().push(place));
    }
    let mut planted = Vec::new();
    for (home, places) in homes {
        let Some(root) = home.expr(model) else { continue };
        let mut planter = Planter { model, home, faults: Vec::new() };
        planter.part(root, matches!(home, Home::Place(Place::Post(..))), false);
        planter.effects(root);
        planted.extend(planter.faults.into_iter().map(|fault| (fault, places.clone())));
    }
    planted
}

impl Home {
    fn expr(self, model: &Model) -> Option<&Expr> {
        match self {
            Self::Place(place) => place.expr(model),
            Self::Def(id) => Some(&model[id].body),
        }
    }

    /// The name of the element that it belongs to.
    pub fn name(self, model: &Model) -> &str {
        match self {
            Self::Def(id) => &model[id].name,
            Self::Place(Place::Guard(id)) => &model[model[id].event].name,
            Self::Place(Place::Edge(event, _) | Place::Argument(event, ..)) => &model[event].name,
            Self::Place(Place::Pre(task, _) | Place::Post(task, _)) => &model[task].name,
            Self::Place(Place::Constraint(id)) => &model[id].name,
        }
    }

    fn parameters(self, model: &Model) -> &[VariableId] {
        match self {
            Self::Def(id) => &model[id].parameters,
            Self::Place(Place::Guard(id)) => &model[model[id].event].parameters,
            Self::Place(Place::Edge(event, _) | Place::Argument(event, ..)) => &model[event].parameters,
            Self::Place(Place::Pre(task, _) | Place::Post(task, _)) => &model[task].parameters,
            Self::Place(Place::Constraint(_)) => &[],
        }
    }

    /// Each copy of it in the model. The effects of a task repeat the parts of its postcondition.
    fn copies(self, model: &mut Model) -> Vec<&mut Expr> {
        match self {
            Self::Def(id) => vec![&mut model[id].body],
            Self::Place(Place::Guard(id)) => model[id].guard.iter_mut().collect(),
            Self::Place(Place::Edge(event, edge)) => match &mut model[event].edges[edge].guard {
                Guard::When(guard) => vec![guard],
                Guard::Open | Guard::Else => Vec::new(),
            },
            Self::Place(Place::Argument(event, node, position)) => match &mut model[event].nodes[node].kind {
                NodeKind::Call { arguments, .. } => arguments[position].iter_mut().collect(),
                _ => Vec::new(),
            },
            Self::Place(Place::Pre(task, position)) => vec![&mut model[task].pre[position]],
            Self::Place(Place::Post(task, position)) => {
                let task = &mut model[task];
                task.effects.iter_mut().flat_map(parts_of).chain([&mut task.post[position]]).collect()
            }
            Self::Place(Place::Constraint(id)) => vec![&mut model[id].body],
        }
    }

    fn restore(self, mutant: &mut Model, model: &Model) {
        match (self, self.expr(model)) {
            (Self::Place(Place::Post(task, _)), _) => mutant[task].clone_from(&model[task]),
            (_, Some(expr)) => self.copies(mutant).into_iter().for_each(|copy| copy.clone_from(expr)),
            (_, None) => {}
        }
    }
}

fn parts_of(effect: &mut Effect) -> Vec<&mut Expr> {
    let mut parts = match &mut effect.action {
        Action::Create { ends, .. } => ends.iter_mut().collect(),
        Action::SetResult(value) => vec![value],
        Action::SetAttribute { object, value, .. } => vec![object, value],
        Action::Link { object, targets, .. } => vec![object, targets],
        Action::Enter { object, .. } | Action::Leave { object, .. } | Action::Delete { object, .. } => {
            vec![object]
        }
    };
    let bound = effect.scope.iter_mut();
    parts.extend(bound.map(|(Binder::When(expr, _) | Binder::Let(_, expr) | Binder::ForAll(_, expr))| expr));
    parts
}

impl Fault<'_> {
    /// Puts the slip into `mutant`, a copy of `model`, while the work lasts.
    pub fn during<T>(&self, mutant: &mut Model, model: &Model, work: impl FnOnce(&Model) -> T) -> T {
        self.home.copies(mutant).into_iter().for_each(|copy| self.rewrite(model, copy));
        if let (Slip::Forgotten(effect), Home::Place(Place::Post(task, _))) = (self.slip, self.home) {
            mutant[task].effects[effect]
                .scope
                .insert(0, Binder::When(Expr::boolean(false, self.part.span), true));
        }
        let result = work(mutant);
        self.home.restore(mutant, model);
        result
    }

    /// A part is known in its copies by where it is written, and by what it is.
    fn rewrite(&self, model: &Model, expr: &mut Expr) {
        let is_alike = match (&expr.kind, &self.part.kind) {
            (ExprKind::Operation { op, .. }, ExprKind::Operation { op: own, .. }) => op == own,
            (ExprKind::Variable(variable), ExprKind::Variable(own)) => variable == own,
            (kind, own) => discriminant(kind) == discriminant(own),
        };
        if is_alike && expr.span == self.part.span {
            *expr = self.slipped(model);
        } else {
            expr.children_mut().into_iter().for_each(|child| self.rewrite(model, child));
        }
    }

    /// The part as it is with the slip.
    fn slipped(&self, model: &Model) -> Expr {
        let (mut part, span) = (self.part.clone(), self.part.span);
        let number = |number: i8| Expr::literal(Literal::Integer(number.into()), span);
        let plus = |left: &Expr, more: i8| {
            let op = if more < 0 { Op::Subtract } else { Op::Add };
            Expr::operation(op, vec![left.clone(), number(more.abs())], left.ty.clone(), span)
        };
        match (self.slip, &mut part.kind) {
            (Slip::Stuck(truth), _) => return Expr::boolean(truth, span),
            (Slip::Forgotten(_), _) => return Expr::boolean(true, span),
            (Slip::Raised, _) => return plus(self.part, 1),
            (Slip::One, _) => return number(1),
            (Slip::Parameter(other), _) => return model.variable(other, span),
            (Slip::Operand(position), ExprKind::Operation { operands, .. }) => {
                return operands.swap_remove(position);
            }
            (Slip::Operator(other), ExprKind::Operation { op, .. }) => *op = other,
            (Slip::Shifted(by), ExprKind::Operation { operands, .. }) => operands[0] = plus(&operands[0], by),
            (Slip::Quantifier(other), ExprKind::Loop { iterator, .. }) => *iterator = other,
            (Slip::Unjoined, ExprKind::Navigate { navigation, moment, .. }) => {
                if let Some(class) = model.navigation_target(*navigation) {
                    return Expr::instances(class, *moment, span);
                }
            }
            (Slip::OnlyFirst, _) => {
                let element = part.ty.element().cloned().unwrap_or(Type::Any);
                let first = Op::Library(LibraryOp::First);
                let listed = part.converted(CollectionKind::Sequence);
                return Expr::operation(first, vec![listed], element, span).into_collection();
            }
            _ => {}
        }
        part
    }

    /// The part as text. A role after a collection has an iterator with no name in front of it, which is left out.
    pub fn quote(&self, model: &Model) -> String {
        expression(model, self.part).replace("\"\".", "")
    }

    /// The slip in words.
    pub fn describe(&self, model: &Model) -> String {
        let part = self.quote(model);
        match self.slip {
            Slip::Unjoined => format!("all instances of the class in place of `{part}`"),
            Slip::OnlyFirst => format!("only the first of `{part}`"),
            Slip::Forgotten(_) => format!("`{part}` is left out"),
            _ => format!("`{}` in place of `{part}`", expression(model, &self.slipped(model))),
        }
    }
}

struct Planter<'m> {
    model: &'m Model,
    home: Home,
    faults: Vec<Fault<'m>>,
}

impl<'m> Planter<'m> {
    /// `is_conjunct` is set for what a postcondition asserts, and `is_compared` inside a comparison.
    fn part(&mut self, part: &'m Expr, is_conjunct: bool, is_compared: bool) {
        let is_effect = is_conjunct && may_be_effect(part);
        if !is_effect {
            let slips = [self.in_logic(part), self.in_value(part, is_compared)].concat();
            self.faults.extend(slips.into_iter().map(|slip| Fault { home: self.home, part, slip }));
        }
        let mut children = part.children();
        // What an effect writes to is no value that could be computed wrongly.
        let writes = is_effect && matches!(part.kind, ExprKind::Operation { .. }) && !is_connective(part);
        if writes && !children.is_empty() {
            children.remove(0);
        }
        for (position, child) in children.into_iter().enumerate() {
            // The boundary of a comparison already shows a constant that is off by one.
            let is_bound = !is_effect && comparison(part).is_some();
            if !(is_bound && matches!(child.kind, ExprKind::Literal(_))) {
                self.part(child, is_effect && holds_effect(part, position), is_compared || is_bound);
            }
        }
    }

    fn in_logic(&self, part: &Expr) -> Vec<Slip> {
        if part.ty != Type::Boolean || is_connective(part) || matches!(part.kind, ExprKind::Literal(_)) {
            return Vec::new();
        }
        let mut slips = match (comparison(part), &part.kind) {
            (Some((Op::Less, ..)), _) => vec![Slip::Operator(Op::LessOrEqual), Slip::Shifted(1)],
            (Some((Op::LessOrEqual, ..)), _) => vec![Slip::Operator(Op::Less), Slip::Shifted(-1)],
            (Some((Op::Greater, ..)), _) => vec![Slip::Operator(Op::GreaterOrEqual), Slip::Shifted(-1)],
            (Some((Op::GreaterOrEqual, ..)), _) => vec![Slip::Operator(Op::Greater), Slip::Shifted(1)],
            (Some((Op::Equal, ..)), _) => {
                vec![Slip::Operator(Op::LessOrEqual), Slip::Operator(Op::GreaterOrEqual)]
            }
            (Some(_), _) => vec![Slip::Operator(Op::Less), Slip::Operator(Op::Greater)],
            (_, ExprKind::Loop { iterator: Loop::ForAll, .. }) => vec![Slip::Quantifier(Loop::Exists)],
            (_, ExprKind::Loop { iterator: Loop::Exists, .. }) => vec![Slip::Quantifier(Loop::ForAll)],
            (_, ExprKind::Loop { iterator: Loop::One, .. }) => vec![Slip::Quantifier(Loop::Exists)],
            _ => Vec::new(),
        };
        // A system that demands equality passes at the boundary, and fails only further in.
        if comparison(part).is_some_and(|(op, ..)| matches!(op, Op::LessOrEqual | Op::GreaterOrEqual)) {
            slips.push(Slip::Operator(Op::Equal));
        }
        slips.extend([Slip::Stuck(true), Slip::Stuck(false)]);
        slips
    }

    fn in_value(&self, part: &Expr, is_compared: bool) -> Vec<Slip> {
        let is_number = matches!(part.ty, Type::Integer | Type::Real);
        let mut slips = match &part.kind {
            ExprKind::Operation { op, operands } if is_number || part.ty == Type::Date => {
                let other = match op {
                    Op::Add if is_number || operands[0].ty == Type::Date => Some(Op::Subtract),
                    Op::Subtract if is_number == (operands[0].ty != Type::Date) => Some(Op::Add),
                    Op::Multiply => Some(Op::Add),
                    Op::Divide | Op::Div => Some(Op::Multiply),
                    Op::Mod => Some(Op::Div),
                    Op::Min => Some(Op::Max),
                    Op::Max => Some(Op::Min),
                    Op::Sum | Op::Least => Some(Op::Greatest),
                    Op::Greatest => Some(Op::Least),
                    Op::Floor => Some(Op::Round),
                    Op::Round => Some(Op::Floor),
                    _ => None,
                };
                let alone = (0..operands.len()).filter(|&position| operands[position].ty == part.ty);
                other.map(Slip::Operator).into_iter().chain(alone.map(Slip::Operand)).collect()
            }
            ExprKind::Literal(_) if is_number => vec![Slip::Raised],
            ExprKind::Variable(_) | ExprKind::Attribute { .. } if is_number && !is_compared => {
                vec![Slip::One]
            }
            ExprKind::Navigate { navigation, .. }
                if part.ty.element().is_some() && !self.model.leads_to_one(*navigation) =>
            {
                vec![Slip::Unjoined, Slip::OnlyFirst]
            }
            _ => Vec::new(),
        };
        let parameters = self.home.parameters(self.model);
        if let Some(own) = part.as_variable().filter(|own| parameters.contains(own)) {
            let others = parameters
                .iter()
                .filter(|&&other| other != own && self.model[other].ty == self.model[own].ty);
            slips.extend(others.take(2).map(|&other| Slip::Parameter(other)));
        }
        slips
    }

    fn effects(&mut self, root: &'m Expr) {
        let Home::Place(Place::Post(task, _)) = self.home else { return };
        for (position, effect) in self.model[task].effects.iter().enumerate() {
            let mut conjunct = None;
            root.walk(&mut |part| {
                conjunct = conjunct
                    .or(Some(part)
                        .filter(|part| part.span == effect.span && part.operands_of(Op::And).is_none()));
            });
            let is_change = !matches!(effect.action, Action::Create { .. } | Action::SetResult(_));
            let fault = |part| Fault { home: self.home, part, slip: Slip::Forgotten(position) };
            self.faults.extend(conjunct.filter(|_| is_change).map(fault));
        }
    }
}
