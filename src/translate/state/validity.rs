//! The denials that make each state valid, and the first one initial.

use std::collections::BTreeSet;

use bauml_lang::model::{Association, AssociationId, ClassId, ClassKind, ConstraintId, Navigation};

use super::fluents::Fluent;
use super::{Scalar, State};
use crate::runtime::cost::price;
use crate::runtime::{Stop, ambient};
use crate::solver::datalog::{Comparison, Number};
use crate::translate::logic::{Prop, Term, Var};
use crate::translate::ocl::collections::Member;
use crate::translate::ocl::quantifiers::{differ, not_empty, several};
use crate::translate::ocl::values::{Env, Value};
use crate::translate::{Purpose, Reason, Translation};

impl<'m> Translation<'m> {
    pub(crate) fn require_validity(&mut self, constraints: &[ConstraintId]) -> Result<(), Stop> {
        let (model, state) = (self.model, State::at(&self.time));
        for class in model.class_ids() {
            ambient::check()?;
            self.about(&model[class].name);
            self.require_hierarchy(&state, class);
            self.require_key(&state, class);
        }
        self.require_connection(&state)?;
        for id in model.association_ids() {
            ambient::check()?;
            self.about(&model[id].name);
            (0..model[id].roles.len()).for_each(|role| self.require_multiplicity(&state, id, role));
            if let Some(class) = model[id].class {
                self.require_pairing(&state, id, class);
            }
        }
        for &id in constraints {
            ambient::check()?;
            let (context, holds, _) = self.constraint(id, &state);
            let origin = self.origin(format!("the constraint `{}`", model[id].name), model[id].span);
            self.rules.require(origin, &context, &holds);
        }
        Ok(())
    }

    /// The condition that a state inside a script breaks a rule of the class diagram other than a constraint. Only
    /// the rules about the `changed` fluents are asked. The variables of `scope` stay free.
    pub(crate) fn breaks_structure(
        &mut self,
        state: &State,
        changed: &BTreeSet<Fluent>,
        scope: &[Var],
    ) -> Prop {
        let model = self.model;
        let moves = |this: &Self, class: ClassId| changed.contains(&this.membership(class));
        let moved: BTreeSet<_> =
            model.class_ids().filter(|&id| moves(self, id)).map(|id| self.words.objects(id)).collect();
        self.rules.gathered = Some(Vec::new());
        for class in model.class_ids() {
            if moved.contains(&self.words.objects(class)) {
                self.require_hierarchy(state, class);
            }
            let set = model[class].attributes.iter().filter(|&&id| changed.contains(&Fluent::Attribute(id)));
            if set.clone().any(|&id| model[id].key) {
                self.require_key(state, class);
            }
            for &id in set.filter(|&&id| !model[id].optional) {
                let member = self.instances(state, class);
                let value = self.reader(state, Fluent::Attribute(id)).value(&[member.variables[0].term()]);
                self.rules.require(None, &member.guard, &value.defined());
            }
        }
        let is_shared = |sort| self.roots.get(sort).is_some_and(|roots| roots.len() > 1);
        if moved.iter().any(is_shared) && self.require_connection(state).is_err() {
            self.rules.deny(None, true.into());
        }
        for id in model.association_ids() {
            let Association { roles, class, .. } = &model[id];
            let is_relinked =
                changed.contains(&class.map_or(Fluent::Links(id), |class| self.membership(class)));
            for (at, role) in roles.iter().enumerate() {
                if is_relinked || (role.lower > 0 && roles.iter().any(|other| moves(self, other.class))) {
                    self.require_multiplicity(state, id, at);
                }
            }
            if let Some(class) = class.filter(|_| is_relinked) {
                self.require_pairing(state, id, class);
            }
        }
        let breaches = self.rules.gathered.take().unwrap_or_default().into_iter().map(|breach| {
            let breach = self.rules.define("invalid", &[], None, vec![breach.into()]);
            let is_own =
                |one: &&Var| one.0.meaning.is_none() && !one.0.sort.is_clock() && !scope.contains(one);
            Prop::exists(&Vec::from_iter(breach.captured.iter().filter(is_own).cloned()), breach.holds(&[]))
        });
        Prop::any(breaches.collect::<Vec<_>>())
    }

    /// A constraint in a state: the condition that `self` is in its context class, the condition that its
    /// body is true, and the variable for `self`.
    pub(crate) fn constraint(&mut self, id: ConstraintId, state: &State) -> (Prop, Prop, Vec<Var>) {
        let constraint = &self.model[id];
        self.about(&constraint.name);
        let env = Env::new(std::slice::from_ref(&self.time), state);
        let Some((class, this)) = constraint.context else {
            return (true.into(), self.truth(&constraint.body, &env).yes, Vec::new());
        };
        let Member { variables, guard, value } = self.instances(state, class);
        (guard, self.truth(&constraint.body, &env.with(this, value, &variables)).yes, variables)
    }

    pub(crate) fn require_initial_state(&mut self) -> Result<(), Stop> {
        let (model, state) = (self.model, State::at(&self.time));
        let is_first = self.is_initial() & self.time.term().equals(&0.into());
        self.require_start()?;
        for condition in if self.lists_start() { &[] } else { &model.initially[..] } {
            ambient::check()?;
            self.about("initially");
            let holds = self.truth(condition, &Env::new(std::slice::from_ref(&self.time), &state)).yes;
            let origin = self.origin("a condition on the initial state".into(), condition.span);
            self.rules.require(origin, &is_first, &holds);
        }
        for fluent in if self.purpose == Purpose::Search { Vec::new() } else { self.fluents() } {
            if matches!(fluent, Fluent::Members(_) | Fluent::Phase(_) | Fluent::Links(_))
                && self.starts_empty(fluent)
            {
                let (content, keys) = (self.initial_content(fluent), self.signature(fluent).0);
                self.rules
                    .deny(None, self.is_initial() & content.holds(&crate::translate::logic::terms(&keys)));
            }
        }
        Ok(())
    }

    fn require_hierarchy(&mut self, state: &State, id: ClassId) {
        let (model, class, instance) = (self.model, &self.model[id], self.object_variable(id));
        let object: Scalar = instance.term().into();
        let member = self.is_in(state, &object, id);
        if class.kind == ClassKind::Artifact {
            let phase = self.reader(state, Fluent::Phase(id)).value(&[instance.term()]);
            let origin = self
                .origin(format!("the rule that each `{}` is in one of its states", class.name), class.span);
            return self.rules.deny(origin, phase.equals(&self.phase(id, None)));
        }
        // Effects never leave an object in a class without its parents, so this needs no denial. The
        // exception is a hierarchy with an association class, whose instances also vanish with their links.
        let has_links = model
            .associations
            .iter()
            .flat_map(|link| link.class)
            .any(|link| self.words.hierarchy(link) == self.words.hierarchy(id));
        for &parent in class.parents.iter().filter(|_| has_links) {
            self.rules.require(None, &member, &self.is_in(state, &object, parent));
        }
        let origin = self.origin_of(Reason::disjoint(class));
        let mut earlier = Prop::from(false);
        for &child in &class.children {
            let is_child = self.is_in(state, &object, child);
            if !class.overlapping {
                self.rules.deny(origin, is_child.clone() & earlier.clone());
            }
            earlier = earlier | is_child;
        }
        if class.is_abstract {
            let origin = self.origin_of(Reason::is_abstract(class));
            self.rules.require(origin, &member, &earlier);
        }
    }

    /// Requires that an object is in two root classes only if subclasses that it is also in connect them.
    fn require_connection(&mut self, state: &State) -> Result<(), Stop> {
        let model = self.model;
        self.about("connected");
        for (sort, roots) in self.roots.clone().into_iter().filter(|(_, roots)| roots.len() > 1) {
            let object: Scalar = Var::new("O", sort).term().into();
            let shared = |a: ClassId, b: ClassId| {
                let below = model
                    .descendants(a)
                    .into_iter()
                    .filter(|&class| model[class].parents.len() > 1 && model.inherits(class, b));
                Prop::any(below.map(|class| self.is_in(state, &object, class)))
            };
            let row = |&a: &ClassId| {
                ambient::check()?;
                Ok(roots.iter().map(|&b| if a == b { false.into() } else { shared(a, b) }).collect())
            };
            let mut joined: Vec<Vec<Prop>> = roots.iter().map(row).collect::<Result<_, Stop>>()?;
            let pairs: Vec<(usize, usize)> =
                (0..roots.len()).flat_map(|a| (0..a).map(move |b| (a, b))).collect();
            for via in 0..roots.len() {
                for &(a, b) in &pairs {
                    ambient::charge(price::VALUE)?;
                    joined[a][b] = joined[a][b].clone() | (joined[a][via].clone() & joined[via][b].clone());
                    joined[b][a] = joined[a][b].clone();
                }
            }
            for (a, b) in pairs {
                ambient::check()?;
                let (first, second) = (&model[roots[b]], &model[roots[a]]);
                let origin = self.origin(
                    format!(
                        "the rule that only a common subclass joins `{}` and `{}`",
                        first.name, second.name
                    ),
                    second.span,
                );
                let both = self.is_in(state, &object, roots[a]) & self.is_in(state, &object, roots[b]);
                self.rules.require(origin, &both, &joined[a][b]);
            }
        }
        Ok(())
    }

    /// Denies two instances of the class that agree in these functions.
    fn deny_twins(
        &mut self,
        origin: Option<crate::solver::datalog::Origin>,
        state: &State,
        class: ClassId,
        functions: &[Fluent],
    ) {
        let [a, b] = [(); 2].map(|()| self.instances(state, class));
        let agree = functions.iter().map(|&fluent| {
            let [a, b] =
                [&a, &b].map(|member| self.reader(state, fluent).value(&[member.variables[0].term()]));
            a.matches(&b)
        });
        let agree = Prop::all(agree);
        self.rules.deny(origin, a.guard & b.guard & differ(&a.variables, &b.variables) & agree);
    }

    fn require_key(&mut self, state: &State, class: ClassId) {
        let model = self.model;
        let key: Vec<_> = model[class].attributes.iter().copied().filter(|&id| model[id].key).collect();
        if let Some(&first) = key.first() {
            let origin = self.origin_of(Reason::key(&model[class], &model[first]));
            self.deny_twins(
                origin,
                state,
                class,
                &key.into_iter().map(Fluent::Attribute).collect::<Vec<_>>(),
            );
        }
    }

    fn require_pairing(&mut self, state: &State, id: AssociationId, class: ClassId) {
        let association = &self.model[id];
        let ends: Vec<_> = (0..association.roles.len()).map(|role| Fluent::End(id, role)).collect();
        let link = self.instances(state, class);
        for (role, &end) in association.roles.iter().zip(&ends) {
            let object = self.reader(state, end).value(&[link.variables[0].term()]);
            let is_first = self.time.term().equals(&0.into());
            self.rules.require(
                None,
                &(is_first & link.guard.clone()),
                &self.is_in(state, &object.into(), role.class),
            );
        }
        let origin = self.origin(
            format!("the rule that a link of `{}` has one instance", association.name),
            association.span,
        );
        self.deny_twins(origin, state, class, &ends);
    }

    fn require_multiplicity(&mut self, state: &State, id: AssociationId, role: usize) {
        let (association, far) = (&self.model[id], &self.model[id].roles[role]);
        let others = association.roles.iter().enumerate().filter(|(other, _)| *other != role);
        let others: Vec<(usize, Member)> =
            others.map(|(at, other)| (at, self.instances(state, other.class))).collect();
        let context = Prop::all(others.iter().map(|(_, other)| other.guard.clone()));
        let linked = |this: &mut Self| match (&others[..], association.class) {
            ([(from, Member { value: Value::Scalar(object), .. })], class) => {
                let (association, from) = (id, *from);
                let navigation = class.map_or(Navigation::ToEnd { association, from, to: role }, |_| {
                    Navigation::ToLinks { association, from }
                });
                let (variables, guard, neighbour) = this.neighbours(state, object, navigation);
                vec![Member { variables, guard, value: Value::Scalar(neighbour) }]
            }
            (_, class) => Vec::from_iter(class.map(|class| {
                let link = this.instances(state, class);
                let key = [link.variables[0].term()];
                let ends = others.iter().map(|(at, other)| {
                    this.reader(state, Fluent::End(id, *at)).value(&key).equals(&other.variables[0].term())
                });
                link.given(Prop::all(ends))
            })),
        };
        let number = |bound: u64| Term::from(Number::from(num_bigint::BigInt::from(bound)));
        let members = linked(self);
        let enough = match far.lower {
            0 => true.into(),
            1 => not_empty(&members),
            lower => number(lower).compare(Comparison::LessOrEqual, &self.count(&members)),
        };
        let too_many = match far.upper {
            None => false.into(),
            Some(1)
                if !self.changing.contains(&Fluent::Links(id))
                    && !state.changes.contains_key(&Fluent::Links(id))
                    && association.class.is_none()
                    && self.functional_end(Fluent::Links(id)) == Some(role) =>
            {
                false.into()
            }
            Some(1) => several(&members, &linked(self), |_, _| true.into()),
            Some(upper) => number(upper).compare(Comparison::Less, &self.count(&members)),
        };
        let origin = self.origin_of(Reason::multiplicity(association, far));
        self.rules.require(origin, &context, &enough);
        self.rules.deny(origin, context & too_many);
    }
}
