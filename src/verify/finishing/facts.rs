//! The predicates from which a trap is built: what can be said of a sample's state, with names for its objects.

use std::collections::{BTreeSet, VecDeque};

use bauml_lang::model::*;
use bauml_lang::print;

use super::claim::{Claim, Sample};
use super::phrases::{self, difference, sides};
use super::workshop::Workshop;
use super::{ocl, runs};
use crate::interpret::scenario::ObjectId;
use crate::interpret::{Names, Value};
use crate::runtime::tuning::Threshold;
use crate::verify::induction::mining;

/// How much a fact says. An explanation prefers the general ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// A class, a sign or a condition of the model's, said of an object that the claim's variables lead to.
    General,
    /// A statement about all the objects that those are linked to.
    Linked,
    /// A value or a link of a named object.
    Particular,
    /// A statement about all the objects of a set.
    Universal,
    /// A remainder. These are the dearest for the solver.
    Modular,
}

pub struct Fact {
    pub condition: Expr,
    pub detail: Detail,
    /// Whether it is true in the sample.
    pub is_true: bool,
}

pub struct Facts {
    /// The first are the states of the instance whose lifecycle is followed.
    pub all: Vec<Fact>,
    /// Those states.
    pub states: Vec<ClassId>,
    /// The claim's variables and then one for each other object, with their values.
    pub names: Vec<(Expr, Value)>,
}

struct Collector<'a> {
    shop: &'a Workshop<'a>,
    /// With a binding for each name.
    sample: Sample,
    objects: Vec<(Expr, ObjectId)>,
    found: Vec<(Detail, Expr)>,
}

impl Facts {
    pub fn of(shop: &Workshop, claim: &Claim, sample: &Sample, most: Detail) -> Facts {
        let (model, instance) = (shop.model, claim.instance(shop.model));
        let names = name_objects(shop, claim, sample);
        let bindings = names.iter().map(|(variable, value)| (ocl::id(variable), value.clone())).collect();
        let objects = names
            .iter()
            .filter_map(|(variable, value)| Some((variable.clone(), value.as_object()?)))
            .collect();
        let mut collector = Collector {
            shop,
            sample: Sample { state: sample.state.clone(), bindings, run: None },
            objects,
            found: Vec::new(),
        };
        let states = instance.map_or_else(Vec::new, |(_, artifact)| model[artifact].children.clone());
        for (variable, &state) in
            instance.iter().flat_map(|(variable, _)| states.iter().map(move |state| (*variable, state)))
        {
            collector.found.push((Detail::General, ocl::is_kind_of(variable, state)));
        }
        collector.of_the_claim(claim);
        collector
            .objects
            .clone()
            .iter()
            .for_each(|(variable, object)| collector.of_object(variable, *object));
        collector.of_the_whole_state();

        let Collector { sample, mut found, .. } = collector;
        found.sort_by_key(|(detail, _)| *detail);
        let (printed, mut seen) = (shop.variables.added_to(model), BTreeSet::new());
        found.retain(|(detail, condition)| {
            *detail <= most && seen.insert(print::expression(&printed, condition))
        });
        found.truncate(Threshold::TrapFacts.get().max(states.len()));
        // A condition that the interpreter gives up on is not known to be false. It stands as `true`, so that the
        // states keep their positions.
        let fact = |(detail, condition): (Detail, Expr)| match sample.value(model, &condition) {
            Ok(value) => Fact { is_true: value.is_true(), condition, detail },
            Err(_) => Fact { is_true: true, condition: ocl::all([]), detail },
        };
        Facts { all: found.into_iter().map(fact).collect(), states, names }
    }

    /// How little the literal is to be preferred. That an object is not in some state says less than that it is in one,
    /// and that a set has no element of some kind says less than that it is empty.
    pub fn rank(&self, (fact, truth): (usize, bool)) -> usize {
        let Fact { condition, detail, .. } = &self.all[fact];
        let is_narrow = match condition.kind {
            ExprKind::Classify { .. }
            | ExprKind::Loop { iterator: Loop::ForAll, .. }
            | ExprKind::Operation { op: Op::Equal | Op::IsEmpty, .. } => truth,
            _ => false,
        };
        2 * (*detail.max(&Detail::Linked) as usize) + usize::from(is_narrow)
    }
}

/// The claim's variables, and variables for the objects that are the fewest links away from them.
fn name_objects(shop: &Workshop, claim: &Claim, sample: &Sample) -> Vec<(Expr, Value)> {
    let (model, state) = (shop.model, &sample.state);
    let mut names: Vec<_> =
        claim.variables.iter().cloned().zip(sample.bindings.iter().map(|(_, value)| value.clone())).collect();
    let mut seen: BTreeSet<ObjectId> = names.iter().filter_map(|(_, value)| value.as_object()).collect();
    let (mut pending, mut order) = (VecDeque::from_iter(seen.iter().copied()), Vec::new());
    while let Some(object) = pending.pop_front() {
        let members =
            state.links().map(|link| link.ends.iter().copied().chain(link.object).collect::<Vec<_>>());
        for other in
            members.filter(|members| members.contains(&object)).flatten().filter(|&other| seen.insert(other))
        {
            pending.push_back(other);
            order.push(other);
        }
    }
    order.extend(state.objects().into_iter().filter(|object| !seen.contains(object)));
    let told = told_names(model, sample);
    for object in order.into_iter().take(Threshold::NamedObjects.get()) {
        let root = state.classes_of(object).find(|&class| model[class].parents.is_empty());
        names.extend(
            root.map(|root| {
                (shop.variables.named(&told.of(object), &Type::Class(root)), Value::Object(object))
            }),
        );
    }
    names
}

/// The names that a report gives to the sample's objects.
pub fn told_names(model: &Model, sample: &Sample) -> Names {
    sample.run.as_ref().map_or_else(|| Names::in_state(model, &sample.state), |run| Names::in_run(model, run))
}

impl Collector<'_> {
    fn add(&mut self, detail: Detail, condition: Expr) {
        self.found.push((detail, condition));
    }

    /// Adds a fact that is of no use unless it is true in the sample.
    fn add_if_true(&mut self, detail: Detail, condition: Expr) {
        if self.sample.satisfies(self.shop.model, &condition) {
            self.add(detail, condition);
        }
    }

    fn of_the_claim(&mut self, claim: &Claim) {
        let model = self.shop.model;
        for condition in mining::conditions(claim.query).chain(&claim.query.from) {
            condition.walk(&mut |part| {
                let is_own = part.free_variables().iter().all(|one| claim.query.variables.contains(one));
                if is_own
                    && (mining::is_atom(part) || std::ptr::eq(part, condition))
                    && mining::is_about_a_state(part)
                {
                    self.of_phrase(Detail::General, part.clone());
                }
            });
        }
        for object in phrases::near_objects(model, &claim.variables) {
            self.shop
                .phrases
                .about(model, &object)
                .into_iter()
                .for_each(|phrase| self.of_phrase(Detail::General, phrase));
            self.of_near_object(&object);
        }
    }

    fn of_near_object(&mut self, object: &Expr) {
        let (model, Some(class)) = (self.shop.model, object.ty.class()) else { return };
        if object.as_variable().is_none() {
            self.add(Detail::General, Expr::test(Op::IsUndefined, vec![object.clone()]));
        }
        if !self.sample.value(model, object).is_ok_and(|value| value.as_object().is_some()) {
            return;
        }
        model
            .descendants(class)
            .into_iter()
            .skip(1)
            .for_each(|below| self.add(Detail::General, ocl::is_kind_of(object, below)));
        let values = ocl::attributes(model, object);
        for (at, value) in values.iter().enumerate() {
            self.of_value(Detail::General, value);
            for other in
                values[..at].iter().filter(|other| other.ty == value.ty && ocl::is_ordered(&value.ty))
            {
                for op in [Op::LessOrEqual, Op::GreaterOrEqual, Op::Less, Op::Greater] {
                    self.add_if_true(Detail::General, ocl::compare(value, op, other));
                }
            }
        }
        for step in ocl::navigations(model, class).into_iter().filter(|&step| !model.leads_to_one(step)) {
            let linked = ocl::neighbours(model, object, step);
            self.add(Detail::General, Expr::test(Op::IsEmpty, vec![linked.clone()]));
            if object.as_variable().is_some() {
                self.of_elements(Detail::Linked, &linked, true);
            }
        }
    }

    fn of_phrase(&mut self, detail: Detail, phrase: Expr) {
        // A constraint holds in every state, and a quantified one is hard to prove again.
        let mut constraints = self.shop.model.constraints.iter().flat_map(|rule| rule.body.conjuncts());
        let is_quantified =
            matches!(phrase.kind, ExprKind::Loop { .. }) || phrase.free_variables().is_empty();
        if is_quantified && constraints.any(|rule| rule.span == phrase.span) {
            return;
        }
        if phrase.ty != Type::Boolean {
            return self.of_value(detail, &phrase);
        }
        if let Some((left, _, right)) = sides(&phrase)
            .filter(|(left, _, right)| [left, right].iter().all(|side| mining::constant(side).is_none()))
        {
            self.of_value(Detail::Particular, &difference(left, right));
        }
        self.add(detail, phrase);
    }

    /// `detail` is that of the facts that name no particular number or text.
    fn of_value(&mut self, detail: Detail, term: &Expr) {
        let Ok(value) = self.sample.value(self.shop.model, term) else { return };
        let now = ocl::constant(runs::literal(&value, &term.ty));
        match &term.ty {
            _ if value.is_null() => self.add(detail, Expr::test(Op::IsUndefined, vec![term.clone()])),
            ty if ocl::is_ordered(ty) => {
                for op in [Op::GreaterOrEqual, Op::LessOrEqual, Op::Greater, Op::Less]
                    .into_iter()
                    .filter(|_| ocl::is_number(ty))
                {
                    self.add_if_true(detail, ocl::compare(term, op, &ocl::integer(0)));
                }
                [Op::GreaterOrEqual, Op::LessOrEqual]
                    .into_iter()
                    .for_each(|op| self.add(Detail::Particular, ocl::compare(term, op, &now)));
                for stride in self.shop.phrases.strides.iter().filter(|_| *ty == Type::Integer) {
                    let remainder = ocl::arithmetic(&difference(term, &now), Op::Mod, &ocl::number(stride));
                    self.add(Detail::Modular, ocl::compare(&remainder, Op::Equal, &ocl::integer(0)));
                }
            }
            Type::String => self.add(Detail::Particular, ocl::compare(term, Op::Equal, &now)),
            _ => {}
        }
        let values = match &term.ty {
            Type::Boolean => vec![term.clone(), ocl::not(term.clone())],
            Type::Enum(id) => {
                let literals =
                    (0..self.shop.model[*id].literals.len()).map(|at| ocl::constant(Literal::Enum(*id, at)));
                literals.map(|literal| ocl::compare(term, Op::Equal, &literal)).collect()
            }
            _ => Vec::new(),
        };
        values.into_iter().for_each(|one| self.add(detail, one));
    }

    fn of_object(&mut self, variable: &Expr, object: ObjectId) {
        let model = self.shop.model;
        let Some(root) = variable.ty.class().and_then(|class| model.ancestors(class).pop()) else { return };
        let variable = &Expr { ty: Type::Class(root), ..variable.clone() };
        model
            .descendants(root)
            .into_iter()
            .for_each(|class| self.add(Detail::Particular, ocl::is_kind_of(variable, class)));
        ocl::attributes(model, variable).iter().for_each(|value| self.of_value(Detail::Particular, value));
        self.shop
            .phrases
            .about(model, variable)
            .into_iter()
            .for_each(|phrase| self.of_phrase(Detail::Particular, phrase));
        for step in ocl::navigations(model, root) {
            let (linked, far) =
                (ocl::neighbours(model, variable, step), self.sample.state.navigate(object, step));
            self.add(Detail::Particular, Expr::test(Op::IsEmpty, vec![linked.clone()]));
            for (other, _) in self.objects.clone().iter().filter(|(_, other)| far.contains(other)) {
                self.add(Detail::Particular, ocl::compare(&linked, Op::Includes, other));
            }
            if !model.leads_to_one(step) {
                self.of_set(linked, &far);
            }
        }
    }

    fn of_the_whole_state(&mut self) {
        let model = self.shop.model;
        self.shop
            .phrases
            .closed
            .clone()
            .into_iter()
            .for_each(|phrase| self.of_phrase(Detail::General, phrase));
        for conjunct in model.declared_start().conditions.iter().flat_map(Expr::conjuncts) {
            self.add_if_true(Detail::General, conjunct.clone());
        }
        for class in model.class_ids() {
            let detail = if model[class].parents.is_empty() || !model[class].starts_empty {
                Detail::General
            } else {
                Detail::Particular
            };
            self.add_if_true(detail, Expr::test(Op::IsEmpty, vec![ocl::instances(class)]));
            self.of_set(ocl::instances(class), &self.sample.state.members(class).collect::<Vec<_>>());
        }
        // An invariant that the modeller has stated may be what keeps a way out shut.
        for query in
            model.queries.iter().filter(|query| matches!(query.kind, QueryKind::Always | QueryKind::Never))
        {
            let [Step { matcher: Matcher::Condition(body), .. }] = &query.steps[..] else { continue };
            let variables: Vec<_> =
                query.variables.iter().map(|&one| model.variable(one, body.span)).collect();
            if variables.iter().all(|one| one.ty.class().is_some()) {
                let body = if query.kind == QueryKind::Never {
                    ocl::is_not_true(body.clone())
                } else {
                    body.clone()
                };
                self.add_if_true(
                    Detail::Universal,
                    variables.iter().fold(body, |body, one| ocl::quantified(Loop::ForAll, one, body)),
                );
            }
        }
    }

    /// That the set has no other elements than now, and what is true of all of them.
    fn of_set(&mut self, set: Expr, members: &[ObjectId]) {
        let model = self.shop.model;
        let Some(element) = set.ty.element() else { return };
        let each = self.shop.variables.named("each", element);
        let named = self.objects.iter().filter(|(_, object)| members.contains(object));
        let mut tests = vec![ocl::any(named.map(|(other, _)| ocl::compare(&each, Op::Equal, other)))];
        self.of_elements(Detail::Universal, &set, false);
        for value in ocl::attributes(model, &each).into_iter().filter(|value| ocl::is_ordered(&value.ty)) {
            let ExprKind::Attribute { attribute, .. } = value.kind else { continue };
            let values = members.iter().map(|&member| self.sample.state.attribute(member, attribute));
            for (op, bound) in [(Op::GreaterOrEqual, values.clone().min()), (Op::LessOrEqual, values.max())] {
                tests.extend(
                    bound.map(|bound| {
                        ocl::compare(&value, op, &ocl::constant(runs::literal(bound, &value.ty)))
                    }),
                );
            }
        }
        for test in tests {
            self.add_if_true(
                Detail::Universal,
                ocl::iterate(Loop::ForAll, set.clone(), ocl::id(&each), test),
            );
        }
    }

    /// The classes and conditions that all the elements of the set have, or lack; `with_some`, also those that some do.
    fn of_elements(&mut self, detail: Detail, set: &Expr, with_some: bool) {
        let (model, Some(element)) = (self.shop.model, set.ty.element()) else { return };
        let each = self.shop.variables.named("each", element);
        let below =
            element.class().into_iter().flat_map(|class| model.descendants(class).into_iter().skip(1));
        let said = self.shop.phrases.about(model, &each).into_iter().chain(ocl::attributes(model, &each));
        for test in
            below.map(|class| ocl::is_kind_of(&each, class)).chain(said.filter(|one| one.ty == Type::Boolean))
        {
            let [some, all] = [Loop::Exists, Loop::ForAll]
                .map(|quantifier| ocl::iterate(quantifier, set.clone(), ocl::id(&each), test.clone()));
            let holds = [&some, &all].map(|fact| self.sample.satisfies(model, fact));
            self.found.extend((with_some || !holds[0]).then_some((detail, some)));
            self.found.extend((with_some || holds[1]).then_some((detail, all)));
        }
    }
}
