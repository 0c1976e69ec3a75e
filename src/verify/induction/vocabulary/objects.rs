//! The words that the class diagram gives: states, attributes, links, and the ways along links.

use bauml_lang::model::{
    AssociationId, ClassId, ClassTest, Expr, ExprKind, Literal, Loop, Model, Moment, Navigation, Op, Type,
};

use super::mining::{self, MinedExpr};
use super::{Domain, PredicateId, Term, TermId, Topic, Vocabulary, Words, weight};
use crate::runtime::tuning::Threshold;
use crate::verify::induction::build;
use crate::verify::induction::lemmas::Scope;

/// The most links that a term follows to reach its object.
const LONGEST_WAY: usize = 2;

impl Vocabulary {
    /// The root's own hierarchy, and the other ancestors of the classes in it.
    pub(super) fn family(&self, root: ClassId) -> Vec<ClassId> {
        let below = self.model.descendants(root);
        let mut family: Vec<_> = below.into_iter().flat_map(|class| self.model.ancestors(class)).collect();
        family.sort_unstable();
        family.dedup();
        family
    }

    /// The object's attributes, and its defs that need no argument.
    pub(super) fn properties(&self, object: &Expr, family: &[ClassId]) -> Vec<Expr> {
        let model = &self.model;
        let attributes = family.iter().flat_map(|&class| &model[class].attributes);
        let defs = model.def_ids().filter(|&def| {
            family.contains(&model[def].owner) && model[def].parameters.is_empty() && !model[def].recursive
        });
        let defs = defs.map(|def| build::call(model, object, def, Vec::new()));
        attributes.map(|&id| build::attribute(model, object, id)).chain(defs).collect()
    }

    pub(super) fn own_words(&mut self, root: ClassId) -> Words {
        let (model, this, family) = (self.model.clone(), self.variable(0, root), self.family(root));
        let mut words = Words::default();
        for &class in &model.descendants(root)[1..] {
            words.predicates.push(self.predicate(&[root], build::is_kind_of(&this, class), weight::LITERAL));
        }
        for value in self.properties(&this, &family) {
            self.add_value(&mut words, Some(root), value, 0);
        }
        self.add_products(&mut words, root);
        for (source, navigation, may_lack) in navigations(&model).filter(|way| family.contains(&way.0)) {
            self.add_links(&mut words, root, &build::seen_as(&model, &this, source), navigation, may_lack);
        }
        for association in model.association_ids().filter(|&id| model[id].roles.len() == 3) {
            self.add_ternary_links(&mut words, root, association);
        }
        for mined in self.mined.conditions.clone() {
            if self.domains(&mined).first() == Some(&root) {
                words.predicates.push(self.mined_predicate(&mined));
            }
        }
        for mined in self.mined.quantities.clone() {
            if self.domains(&mined) == [root] {
                self.add_mined_quantity(&mut words, Some(root), &mined);
            }
        }
        words
    }

    fn domains(&self, mined: &MinedExpr) -> Vec<ClassId> {
        let classes = mined.about.iter().filter_map(|&variable| self.model[variable].ty.class());
        classes.map(|class| self.root(class)).collect()
    }

    /// The expression, with the variables of lemmas in place of its own.
    fn renamed(&self, mined: &MinedExpr) -> Expr {
        let values = self.domains(mined).into_iter().enumerate().map(|(at, root)| self.variable(at, root));
        build::substituted(
            &self.model,
            &mined.expr,
            &mined.about.iter().copied().zip(values).collect::<Vec<_>>(),
        )
    }

    fn mined_predicate(&mut self, mined: &MinedExpr) -> PredicateId {
        self.predicate(&self.domains(mined), self.renamed(mined), weight::LITERAL + mined.weight)
    }

    fn add_mined_quantity(&mut self, words: &mut Words, domain: Domain, mined: &MinedExpr) {
        let id = self.term(domain, self.renamed(mined), weight::DETOUR);
        self.terms[id] = Term { is_tally: true, weight: weight::DETOUR, ..self.terms[id].clone() };
        words.quantities.push(id);
    }

    /// Adds the term for a value, and the tests of one that has few values or may have none.
    fn add_value(&mut self, words: &mut Words, domain: Domain, value: Expr, extra: usize) {
        let mut tests = Vec::new();
        if matches!(value.kind, ExprKind::Attribute { attribute, .. } if self.model[attribute].optional) {
            tests.push(Expr::test(Op::IsUndefined, vec![value.clone()]));
        }
        match value.ty {
            Type::Boolean => tests.push(value),
            Type::Enum(id) => {
                let literal = |at| Expr::literal(Literal::Enum(id, at), value.span);
                let literals = (0..self.model[id].literals.len()).map(literal);
                tests.extend(literals.map(|literal| build::compare(&value, Op::Equal, &literal)));
                words.labels.push(self.term(domain, value, extra));
            }
            Type::String => words.labels.push(self.term(domain, value, extra)),
            Type::Integer | Type::Real | Type::Date => words.quantities.push(self.term(domain, value, extra)),
            Type::Class(_) => words.places.push(self.place(domain, value, weight::DETOUR)),
            _ => {}
        }
        let test = |test| self.predicate(domain.as_slice(), test, weight::LITERAL + extra);
        words.predicates.extend(tests.into_iter().map(test));
    }

    fn place(&mut self, domain: Domain, object: Expr, weight: usize) -> TermId {
        let depth = usize::from(object.as_variable().is_none());
        self.enter(Term { depth, ..self.describe(domain, object, weight) })
    }

    fn add_links(
        &mut self,
        words: &mut Words,
        root: ClassId,
        object: &Expr,
        way: Navigation,
        may_lack: bool,
    ) {
        let model = self.model.clone();
        let Some(target) = model.navigation_target(way) else { return };
        let all = build::navigate(object, way, target, false);
        if may_lack {
            let is_empty = Expr::test(Op::IsEmpty, vec![all.clone()]);
            let is_plain = model.leads_to_one(way) || self.mined.tested_links.contains(&way);
            words.predicates.push(self.predicate(
                &[root],
                is_empty,
                weight::LITERAL + if is_plain { 0 } else { weight::DEMAND },
            ));
        }
        if model.leads_to_one(way) {
            // The ends of a link are what it is, so naming one is no detour.
            let weight = if matches!(way, Navigation::FromLink { .. }) { 0 } else { weight::DETOUR };
            return words.places.push(self.place(
                Some(root),
                build::navigate(object, way, target, true),
                weight,
            ));
        }
        if let Navigation::ToEnd { association, from: 0, .. } = way
            && !model.leads_to_one(Navigation::ToEnd { association, from: 1, to: 0 })
        {
            let other = self.root(target);
            let includes = Expr::test(Op::Includes, vec![all.clone(), self.variable(1, other)]);
            // Such a link is an object, and lemmas seldom need one to exist that no event has made.
            let is_given = model[association].class.is_some_and(|class| !model[class].starts_empty);
            let id = self.predicate(
                &[root, other],
                includes,
                weight::LITERAL + if is_given { weight::DEMAND } else { 0 },
            );
            self.predicates[id].demanding = is_given.then_some(false);
            words.predicates.push(id);
        }
        self.add_existentials(words, Some(root), &all, target);
        self.add_joins(words, root, &all, way);
        self.add_aggregates(words, Some(root), &all, target);
    }

    /// That some link has these ends: all three, or two of them.
    fn add_ternary_links(&mut self, words: &mut Words, root: ClassId, association: AssociationId) {
        let model = self.model.clone();
        let Some(class) = model[association].class else { return };
        let (roles, (variable, link)) = (&model[association].roles, self.iterator(0, class));
        for ends in [&[0, 1, 2][..], &[0, 1], &[0, 2], &[1, 2]] {
            let domains: Vec<_> = ends.iter().map(|&end| self.root(roles[end].class)).collect();
            let is_end = |(position, &to): (usize, &usize)| {
                let end =
                    build::navigate(&link, Navigation::FromLink { association, to }, roles[to].class, true);
                build::compare(&end, Op::Equal, &self.variable(position, domains[position]))
            };
            if domains[0] == root {
                let body = Expr::balanced(Op::And, ends.iter().enumerate().map(is_end).collect());
                let exists = build::iterate(Loop::Exists, build::instances(class), variable, body);
                let weight = weight::LITERAL + if ends.len() == 3 { weight::DETOUR } else { weight::DEMAND };
                words.predicates.push(self.predicate(&domains, exists, weight));
            }
        }
    }

    /// That one of the objects is in a given state, or has a given flag.
    fn add_existentials(&mut self, words: &mut Words, domain: Domain, objects: &Expr, class: ClassId) {
        let (variable, member) = self.iterator(0, class);
        for test in self.partitions(&member, class).into_iter().flatten().take(Threshold::Quantities.get()) {
            let exists = build::iterate(Loop::Exists, objects.clone(), variable, test);
            words.predicates.push(self.predicate(
                domain.as_slice(),
                exists,
                weight::LITERAL + weight::DEMAND,
            ));
        }
    }

    /// That one of the objects is related to a second variable, by a link or by one of the model's conditions.
    fn add_joins(&mut self, words: &mut Words, root: ClassId, objects: &Expr, way: Navigation) {
        let model = self.model.clone();
        let Some(class) = model.navigation_target(way) else { return };
        let ((variable, member), mut relations) = (self.iterator(0, class), Vec::new());
        for (source, onward, _) in navigations(&model).filter(|onward| model.inherits(class, onward.0)) {
            let Some(far) = model.navigation_target(onward).filter(|_| !leads_back(&model, way, onward))
            else {
                continue;
            };
            let ends = build::navigate(&build::seen_as(&model, &member, source), onward, far, false);
            let other = self.root(far);
            relations.push((other, Expr::test(Op::Includes, vec![ends, self.variable(1, other)])));
        }
        for mined in self
            .mined
            .conditions
            .iter()
            .filter(|mined| mined.about.len() == 2 && mined.weight <= weight::DETOUR)
        {
            let domains = self.domains(mined);
            for near in (0..2).filter(|&near| domains[near] == self.root(class)) {
                let other = domains[1 - near];
                let values =
                    [(mined.about[near], member.clone()), (mined.about[1 - near], self.variable(1, other))];
                relations.push((other, build::substituted(&model, &mined.expr, &values)));
            }
        }
        for (other, relation) in relations.into_iter().take(Threshold::Quantities.get()) {
            let exists = build::iterate(Loop::Exists, objects.clone(), variable, relation);
            words.predicates.push(self.predicate(&[root, other], exists, weight::LITERAL + weight::DEMAND));
        }
    }

    pub(super) fn near_words(&mut self, root: ClassId) -> Words {
        let mut words = Words { predicates: Vec::new(), ..Words::clone(&self.words(Topic::Own(root))) };
        self.follow_links(&mut words);
        words.places.push(self.place(Some(root), self.variable(0, root), 0));
        words
    }

    /// Adds the terms of the objects that the places stand for, and of those that their links lead to.
    fn follow_links(&mut self, words: &mut Words) {
        let mut done = 0;
        while let Some(&place) = words.places.get(done).filter(|_| done < Threshold::Quantities.get()) {
            done += 1;
            let Term { target: Some(target), depth, ref expr, .. } = self.terms[place] else { continue };
            let (came, there) = (last_step(expr), self.words(Topic::Own(target)));
            for &onward in there.places.iter().filter(|_| depth < LONGEST_WAY) {
                let steps = came.zip(last_step(&self.terms[onward].expr));
                if !steps.is_some_and(|(came, goes)| leads_back(&self.model, came, goes)) {
                    words.places.push(self.via(place, onward));
                }
            }
            for &quantity in &there.quantities {
                // The sums of a linked object are the business of that object's own lemmas.
                let term = &self.terms[quantity];
                let is_near = depth == 0 || term.aggregate.is_none() || (depth == 1 && !term.is_minor(self));
                words.quantities.extend(is_near.then(|| self.via(place, quantity)));
            }
            words.labels.extend(there.labels.iter().map(|&label| self.via(place, label)));
        }
    }

    pub(super) fn earlier_words(&mut self, root: ClassId) -> Words {
        let mut words = Words::default();
        for &quantity in &self.words(Topic::Own(root)).quantities {
            let now = self.terms[quantity].clone();
            if !now.is_minor(self) {
                let (expr, weight) = (build::read_at(&now.expr, Moment::Before), now.weight + weight::DETOUR);
                words.quantities.push(self.enter(Term { expr, weight, aggregate: None, ..now }));
            }
        }
        words
    }

    pub(super) fn extent_words(&mut self, root: ClassId) -> Words {
        let (mut words, all) = (Words::default(), build::instances(root));
        words.predicates.push(self.predicate(
            &[],
            Expr::test(Op::NotEmpty, vec![all.clone()]),
            weight::LITERAL + weight::DEMAND,
        ));
        self.add_existentials(&mut words, None, &all, root);
        self.add_aggregates(&mut words, None, &all, root);
        words
    }

    pub(super) fn context_words(&mut self, scope: Scope) -> Words {
        let (model, mut words) = (self.model.clone(), Words::default());
        for mined in self.mined.conditions.clone().iter().filter(|mined| mined.about.is_empty()) {
            words.predicates.push(self.mined_predicate(mined));
        }
        for mined in self.mined.quantities.clone().into_iter().filter(|mined| mined.about.is_empty()) {
            self.add_mined_quantity(&mut words, None, &mined);
        }
        for attribute in model.attribute_ids().filter(|&id| model.is_global(id)) {
            let class = model[attribute].owner;
            let (all, any) = (build::instances(class), Expr::boolean(true, Default::default()));
            let only =
                Expr::looping(Loop::Any, all, vec![self.iterator(0, class).0], any, Type::Class(class));
            self.add_value(&mut words, None, build::attribute(&model, &only, attribute), 0);
        }
        for variable in scope.variables(&model) {
            let value = model.variable(variable, model[variable].span);
            let Some(root) = value.ty.class().map(|class| self.root(class)) else {
                if let Scope::Loop(..) = scope {
                    let is_unset = Expr::test(Op::IsUndefined, vec![value.clone()]);
                    words.predicates.push(self.predicate(&[], is_unset, weight::LITERAL));
                }
                self.add_value(&mut words, None, value, 0);
                continue;
            };
            // The object may have left the variable's class.
            let object = Expr { ty: Type::Class(root), ..value };
            words.predicates.push(self.predicate(&[], build::is_kind_of(&object, root), weight::LITERAL));
            let place = self.place(None, object, 0);
            words.places.push(place);
            if let Scope::Loop(..) = scope {
                let earlier = self.words(Topic::Earlier(root));
                words.quantities.extend(earlier.quantities.iter().map(|&quantity| self.via(place, quantity)));
            }
        }
        self.follow_links(&mut words);
        if let Scope::History(query, _) = scope {
            for atom in mining::atoms_of_query(&model[query]) {
                words.predicates.push(self.predicate(&[], atom, weight::LITERAL));
            }
        }
        words
    }
}

fn last_step(place: &Expr) -> Option<Navigation> {
    if let ExprKind::Navigate { navigation, .. } = place.kind { Some(navigation) } else { None }
}

/// Whether the second step can only return to where the first began.
fn leads_back(model: &Model, first: Navigation, second: Navigation) -> bool {
    use Navigation::*;
    let is_reverse = match (first, second) {
        (ToEnd { from, .. } | ToLinks { from, .. }, ToEnd { to, .. } | FromLink { to, .. }) => from == to,
        (FromLink { to, .. }, ToLinks { from, .. }) => from == to,
        _ => false,
    };
    is_reverse && first.association() == second.association() && model.leads_to_one(second)
}

/// Each step along an association: where it starts, and whether it may lead to nothing.
pub fn navigations(model: &Model) -> impl Iterator<Item = (ClassId, Navigation, bool)> {
    model.association_ids().flat_map(move |association| {
        let (roles, class) = (&model[association].roles, model[association].class);
        roles.iter().enumerate().flat_map(move |(from, role)| {
            let may_lack = roles.len() != 2 || roles[1 - from].lower == 0;
            let across = (roles.len() == 2)
                .then(|| (role.class, Navigation::ToEnd { association, from, to: 1 - from }, may_lack));
            let to_links = class.map(|_| {
                (role.class, Navigation::ToLinks { association, from }, may_lack && across.is_none())
            });
            [
                across,
                to_links,
                class.map(|class| (class, Navigation::FromLink { association, to: from }, false)),
            ]
            .into_iter()
            .flatten()
        })
    })
}

/// Whether the expression can be null in a valid state, where each variable has a value of its type, and so has each
/// part that `is_defined`.
pub fn may_be_null(model: &Model, expr: &Expr, is_defined: &dyn Fn(&Expr) -> bool) -> bool {
    use Op::*;
    let any = || expr.children().into_iter().any(|child| may_be_null(model, child, is_defined));
    let may = match &expr.kind {
        ExprKind::Operation {
            op: Equal | NotEqual | IsUndefined | IsEmpty | NotEmpty | Size | Includes | Excludes,
            ..
        }
        | ExprKind::Loop {
            iterator: Loop::ForAll | Loop::Exists | Loop::One | Loop::IsUnique | Loop::Select | Loop::Reject,
            ..
        } => false,
        ExprKind::Operation { op: Divide | Div | Mod, operands }
            if operands.last().and_then(mining::constant).is_some_and(|it| it != Default::default()) =>
        {
            any()
        }
        ExprKind::Operation { op: Divide | Div | Mod | Least | Greatest | Library(_), .. } => true,
        ExprKind::Loop { iterator: Loop::Any, .. } => model.singleton_read_by(expr).is_none(),
        ExprKind::Literal(value) => *value == Literal::Null,
        // An object that the event has made had no values before it.
        ExprKind::Attribute { attribute, moment, .. } => {
            model[*attribute].optional || *moment == Moment::Before || any()
        }
        ExprKind::Classify { test, .. } => *test == ClassTest::AsType || any(),
        ExprKind::Call { def, moment, .. } => {
            let is_partial = model[*def].recursive || *moment == Moment::Before;
            is_partial || any() || may_be_null(model, &model[*def].body, &|_| false)
        }
        ExprKind::Navigate { .. } if expr.ty.class().is_none() => false,
        ExprKind::Navigate { navigation, .. } => {
            let may_lack = match *navigation {
                Navigation::FromLink { .. } => false,
                Navigation::ToEnd { association, to, .. } => model[association].roles[to].lower == 0,
                Navigation::ToLinks { .. } => true,
            };
            may_lack || any()
        }
        _ => any(),
    };
    may && !is_defined(expr)
}
