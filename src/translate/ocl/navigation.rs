//! The objects of a class, and those that a step along an association leads to.

use bauml_lang::model::{ClassId, Navigation};

use super::collections::Member;
use super::opaque::Shared;
use super::values::Value;
use crate::solver::datalog::Comparison;
use crate::translate::logic::{Case, Prop, Term, Var};
use crate::translate::state::fluents::Fluent;
use crate::translate::state::{Scalar, State};
use crate::translate::{Purpose, Translation};

impl Translation<'_> {
    pub(crate) fn instances<'e>(&self, state: &State, class: ClassId) -> Member<'e> {
        let object = self.object_variable(class);
        let guard = self.is_in(state, &object.term().into(), class);
        Member {
            value: Value::Scalar(Scalar::member(object.term(), class, state)),
            variables: vec![object],
            guard,
        }
    }

    /// A constant for the one instance of a singleton class. Every run starts with one, and no task adds or
    /// removes any, so a proof may assume that of every state.
    pub(crate) fn only_instance(&mut self, class: ClassId) -> Term {
        if let Some(known) = self.shared(&Shared::Instance(class)) {
            return known.value(&[]);
        }
        let constant = self.rules.total_base("the_globals", &[], &[], self.words.objects(class));
        self.rules.comment(&constant, "the object that holds the clock and the constants".into());
        let (state, instance) = (State::at(&self.time), constant.value(&[]));
        let other = self.instances(&state, class);
        self.rules.deny(None, !self.is_in(&state, &instance.clone().into(), class));
        self.rules
            .deny(None, other.guard & other.variables[0].term().compare(Comparison::NotEqual, &instance));
        self.shared.push((Shared::Instance(class), constant));
        instance
    }

    pub(crate) fn object_variable(&self, class: ClassId) -> Var {
        Var::new(self.model[class].name.get(..1).unwrap_or("O"), self.words.objects(class))
    }

    /// Whether the multiplicities leave at most one object at the far end.
    pub(crate) fn is_single(&self, state: &State, navigation: Navigation) -> bool {
        let (association, far) = match navigation {
            Navigation::FromLink { .. } => return true,
            Navigation::ToEnd { association, to, .. } => (association, to),
            Navigation::ToLinks { association, from } => (association, usize::from(from == 0)),
        };
        self.is_tidy(state, navigation) && self.model[association].roles[far].upper == Some(1)
    }

    /// Whether the association is binary and unchanged since the last valid state, so that its multiplicities
    /// may be assumed. An explanation never assumes them.
    fn is_tidy(&self, state: &State, navigation: Navigation) -> bool {
        self.purpose != Purpose::Explanation
            && self.model[navigation.association()].roles.len() == 2
            && !state.changes.contains_key(&self.links(navigation))
    }

    /// The objects that a step along an association leads to, each once.
    pub(crate) fn neighbours(
        &mut self,
        state: &State,
        object: &Scalar,
        navigation: Navigation,
    ) -> (Vec<Var>, Prop, Scalar) {
        let (id, association) = (navigation.association(), &self.model[navigation.association()]);
        let end = |link: &Term, role: usize| {
            self.reader(state, Fluent::End(id, role)).value(std::slice::from_ref(link))
        };
        let at_end = |term: Term, role: usize| Scalar::member(term, association.roles[role].class, state);
        let is_link = |link: &Var, class, from| {
            self.is_in(state, &link.term().into(), class) & end(&link.term(), from).equals(&object.term)
        };
        match (navigation, association.class) {
            (Navigation::FromLink { to, .. }, Some(class)) => {
                (Vec::new(), self.is_in(state, object, class), at_end(end(&object.term, to), to))
            }
            (Navigation::ToLinks { from, .. }, Some(class)) => {
                let link = self.object_variable(class);
                (vec![link.clone()], is_link(&link, class, from), Scalar::member(link.term(), class, state))
            }
            (Navigation::ToEnd { from, to, .. }, Some(class)) if self.is_tidy(state, navigation) => {
                let link = self.object_variable(class);
                (vec![link.clone()], is_link(&link, class, from), at_end(end(&link.term(), to), to))
            }
            (Navigation::ToEnd { from, to, .. }, class) => {
                let far = self.object_variable(association.roles[to].class);
                let guard = match class.map(|class| (class, self.object_variable(class))) {
                    Some((class, link)) => Prop::exists(
                        std::slice::from_ref(&link),
                        is_link(&link, class, from) & end(&link.term(), to).equals(&far.term()),
                    ),
                    None => {
                        let ends = if from == 0 {
                            [object.term.clone(), far.term()]
                        } else {
                            [far.term(), object.term.clone()]
                        };
                        self.reader(state, Fluent::Links(id)).holds(&ends)
                    }
                };
                (vec![far.clone()], guard, at_end(far.term(), to))
            }
            (_, None) => (Vec::new(), false.into(), Term::null().into()),
        }
    }

    /// The only object at the far end, else null.
    pub(crate) fn only_neighbour(
        &mut self,
        state: &State,
        object: &Scalar,
        navigation: Navigation,
    ) -> Scalar {
        let (variables, guard, neighbour) = self.neighbours(state, object, navigation);
        let any = Term::choice(vec![Case { variables, guard, value: Some(neighbour.term) }], false);
        if self.is_single(state, navigation) {
            return Scalar { term: any, ..neighbour };
        }
        let (variables, guard, other) = self.neighbours(state, object, navigation);
        let several = Prop::exists(&variables, guard & other.term.compare(Comparison::NotEqual, &any));
        Scalar { term: any.given(!several), ..neighbour }
    }
}
