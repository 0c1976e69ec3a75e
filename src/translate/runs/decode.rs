//! Decodes an instance of the schema, which is the solver's model, into a [`Scenario`] for the interpreter.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{ClassId, EventId, Goal, Literal, NodeKind, Obstacle, Type, VariableId};

use super::copies::add_copies;
use super::encode::Start;
use crate::interpret::scenario::{
    Datum, Execution, Link, Move, Object, ObjectId, Occurrence, Scenario, Snapshot,
};
use crate::solver::datalog::{Constant, Instance, Sort};
use crate::translate::logic::{Definition, TermKind};
use crate::translate::state::fluents::Fluent;
use crate::translate::transition::inputs::{Choices, Input};
use crate::translate::transition::markings::MoveKind;
use crate::translate::{Purpose, Translation};

/// The longest string that is generated, whatever length the instance gives it.
const MAX_TEXT: usize = 10_000;

struct Decoder<'a, 'm> {
    translation: &'a Translation<'m>,
    instance: &'a Instance,
    objects: BTreeMap<Constant, ObjectId>,
    next_id: usize,
    texts: BTreeMap<Constant, String>,
    used_texts: BTreeSet<String>,
}

impl Translation<'_> {
    /// The run that the instance describes, with the query variables or the last arrival that the goal needs.
    pub fn decode(&self, instance: &Instance, goal: Goal) -> Scenario {
        if let Some(start) = self.model.start.as_ref().filter(|_| self.purpose == Purpose::Search) {
            let mut decoder =
                Decoder::new(self, instance, self.constants(&start.state), start.state.next_id());
            return Scenario { initial: start.state.clone(), ..decoder.events(goal) };
        }
        let mut decoder = Decoder::new(self, instance, BTreeMap::new(), 0);
        let initial = decoder.snapshot();
        let mut scenario = Scenario { initial, ..decoder.events(goal) };
        for (original, count) in &instance.copies {
            let original = decoder.object(original);
            add_copies(self.model, &mut scenario, original, *count, &mut decoder.next_id);
        }
        scenario
    }

    /// The first state of each instance, and the variables' values, with one id for each object in all of them.
    pub(crate) fn decode_states(
        &self,
        [first, second]: [&Instance; 2],
        values: &[(VariableId, Constant)],
    ) -> ([Snapshot; 2], Vec<(VariableId, Datum)>) {
        let mut decoder = Decoder::new(self, first, BTreeMap::new(), 0);
        let states = [first, second].map(|instance| {
            decoder.instance = instance;
            decoder.snapshot()
        });
        let binding = |(variable, value): &(VariableId, Constant)| {
            (*variable, decoder.datum(Some(value.clone()), *variable))
        };
        (states, values.iter().map(binding).collect())
    }

    /// The events that follow a known state, and the first object id that is still unused after them.
    pub fn decode_from(&self, start: &Start, instance: &Instance, goal: Goal) -> (Scenario, usize) {
        let mut decoder = Decoder::new(self, instance, start.objects.clone(), start.next_id);
        (decoder.events(goal), decoder.next_id)
    }
}

impl<'a, 'm> Decoder<'a, 'm> {
    fn new(
        translation: &'a Translation<'m>,
        instance: &'a Instance,
        objects: BTreeMap<Constant, ObjectId>,
        next_id: usize,
    ) -> Self {
        let used_texts = translation.words.texts.values().cloned().collect();
        Decoder { translation, instance, objects, next_id, texts: BTreeMap::new(), used_texts }
    }

    fn events(&mut self, goal: Goal) -> Scenario {
        let events = (1..=self.instance.clocks.time).map_while(|time| self.occurrence(time, goal)).collect();
        let history =
            if let Goal::Query(query) = goal { self.translation.histories.get(&query) } else { None };
        let variables = history.iter().flat_map(|history| &history.variables);
        let bindings = variables
            .map(|(variable, function)| (*variable, self.variable(function, &[], *variable)))
            .collect();
        Scenario { initial: Snapshot::default(), events, bindings }
    }
}

impl Decoder<'_, '_> {
    /// The tuples that start with the keys.
    fn tuples<'a>(
        &'a self,
        relation: &Definition,
        keys: &'a [Constant],
    ) -> impl Iterator<Item = &'a Vec<Constant>> + use<'a> {
        let tuples = relation.predicate.and_then(|predicate| self.instance.facts.get(&predicate));
        tuples.into_iter().flat_map(move |tuples| {
            tuples.range(keys.to_vec()..).take_while(move |tuple| tuple.starts_with(keys))
        })
    }

    fn holds(&self, relation: &Definition, keys: &[Constant]) -> bool {
        self.tuples(relation, keys).next().is_some()
    }

    fn value(&self, function: &Definition, keys: &[Constant]) -> Option<Constant> {
        self.tuples(function, keys).next()?.last().cloned()
    }

    fn object(&mut self, constant: &Constant) -> ObjectId {
        *self.objects.entry(constant.clone()).or_insert_with(|| {
            self.next_id += 1;
            ObjectId(self.next_id - 1)
        })
    }

    fn variable(&mut self, function: &Definition, keys: &[Constant], variable: VariableId) -> Datum {
        self.datum(self.value(function, keys), variable)
    }

    fn datum(&mut self, value: Option<Constant>, variable: VariableId) -> Datum {
        let variable = &self.translation.model[variable];
        match (&variable.ty, value) {
            (Type::Class(_), Some(object)) => Datum::Object(self.object(&object)),
            (ty, value) => Datum::Plain(self.literal(value, ty, &variable.name)),
        }
    }

    /// The literal for a constant, or with `None` any value of the type. A string that is no literal of the
    /// model is made up from `name`.
    fn literal(&mut self, constant: Option<Constant>, ty: &Type, name: &str) -> Literal {
        let words = &self.translation.words;
        let filler = || Some(Constant::filler(self.translation.schema(), words.sort(ty)?));
        match constant.clone().or_else(filler).and_then(|constant| words.read(&constant, ty)) {
            Some(literal) => literal,
            None if *ty == Type::String => Literal::String(self.text(constant, name)),
            None => Literal::Null,
        }
    }

    fn text(&mut self, constant: Option<Constant>, name: &str) -> String {
        if let Some(known) = constant.as_ref().and_then(|constant| self.texts.get(constant)) {
            return known.clone();
        }
        let length = self
            .translation
            .text_length()
            .zip(constant.clone())
            .and_then(|(length, key)| self.value(length, &[key]));
        let length = length
            .and_then(|length| length.number()?.to_i64())
            .map(|n| usize::try_from(n).unwrap_or(1).clamp(1, MAX_TEXT));
        let candidate = |number: usize| match length {
            None => format!("{name}{number}"),
            Some(length) => {
                let last = u32::try_from(number)
                    .ok()
                    .and_then(|n| char::from_u32(if n <= 26 { 96 + n } else { 0x4e00 + n }));
                name.chars().cycle().take(length - 1).chain(last).collect()
            }
        };
        let text = (1..).map(candidate).find(|text| !self.used_texts.contains(text)).unwrap_or_default();
        self.used_texts.insert(text.clone());
        self.texts.extend(constant.map(|constant| (constant, text.clone())));
        text
    }

    /// The classes of each object at the start. An object counts as in a class only if it is in all the
    /// ancestors too.
    fn classes(&self) -> BTreeMap<Constant, BTreeSet<ClassId>> {
        let (translation, model) = (self.translation, self.translation.model);
        let mut classes = BTreeMap::<Constant, BTreeSet<ClassId>>::new();
        for (fluent, given) in &translation.given {
            let (Fluent::Members(class) | Fluent::Phase(class)) = *fluent else { continue };
            for tuple in self.tuples(given, &[]) {
                let state = tuple
                    .get(1)
                    .and_then(|state| model[class].children.get(translation.words.position(state)?));
                classes.entry(tuple[0].clone()).or_default().extend([&class].into_iter().chain(state));
            }
        }
        for memberships in classes.values_mut() {
            let given = memberships.clone();
            memberships
                .retain(|&class| model.ancestors(class).iter().all(|ancestor| given.contains(ancestor)));
        }
        classes.retain(|_, memberships| !memberships.is_empty());
        classes
    }

    fn snapshot(&mut self) -> Snapshot {
        let (given, model, classes) = (&self.translation.given, self.translation.model, self.classes());
        let mut snapshot = Snapshot::default();
        for (constant, memberships) in &classes {
            let (id, key, mut attributes) =
                (self.object(constant), std::slice::from_ref(constant), Vec::new());
            for &attribute in memberships.iter().flat_map(|&class| &model[class].attributes) {
                let value =
                    given.get(&Fluent::Attribute(attribute)).and_then(|function| self.value(function, key));
                if value.is_some() || !model[attribute].optional {
                    attributes
                        .push((attribute, self.literal(value, &model[attribute].ty, &model[attribute].name)));
                }
            }
            snapshot.objects.push(Object { id, classes: memberships.iter().copied().collect(), attributes });
        }
        let is_in = |object: &Constant, class: ClassId| {
            classes.get(object).is_some_and(|memberships| memberships.contains(&class))
        };
        for association in model.association_ids() {
            let roles = &model[association].roles;
            let mut links: Vec<(Vec<Constant>, Option<&Constant>)> = Vec::new();
            if let Some(class) = model[association].class {
                for link in classes.keys().filter(|link| is_in(link, class)) {
                    let end = |role| {
                        self.value(given.get(&Fluent::End(association, role))?, std::slice::from_ref(link))
                    };
                    links.push(((0..roles.len()).filter_map(end).collect(), Some(link)));
                }
            } else if let Some(relation) = given.get(&Fluent::Links(association)) {
                let is_reversed = self.translation.functional_end(Fluent::Links(association)) == Some(0);
                let ends = |tuple: &Vec<Constant>| {
                    if is_reversed { tuple.iter().rev().cloned().collect() } else { tuple.clone() }
                };
                links.extend(self.tuples(relation, &[]).map(|tuple| (ends(tuple), None)));
                links.retain(|(ends, _)| ends.iter().zip(roles).all(|(end, role)| is_in(end, role.class)));
            }
            for (ends, object) in links {
                let ends = ends.iter().map(|end| self.object(end)).collect();
                snapshot.links.push(Link {
                    association,
                    ends,
                    object: object.map(|object| self.object(object)),
                });
            }
        }
        snapshot
    }

    fn occurrence(&mut self, time: usize, goal: Goal) -> Option<Occurrence> {
        let (translation, now) = (self.translation, [Constant::from(time)]);
        let event = EventId(
            translation.words.position(&self.value(&translation.transitions.event, &now)?)?.checked_sub(1)?,
        );
        let (plan, activity) = (&translation.transitions.occurrences[event.0], &translation.model[event]);
        let parameters = plan.parameters.iter().zip(&activity.parameters);
        let arguments =
            parameters.map(|(input, &parameter)| self.variable(&input.function, &now, parameter)).collect();
        let mut occurrence = Occurrence { event, arguments, moves: Vec::new(), arrives: None };
        let (mut at, mut round) = (0, 0);
        while round <= self.instance.clocks.round && !self.holds(&translation.transitions.refused, &now) {
            let clocks = [time, round].map(Constant::from);
            let clocks = &clocks[..if plan.rounds.is_some() { 2 } else { 1 }];
            let moves = || {
                plan.markings
                    .all
                    .get(at)
                    .into_iter()
                    .flat_map(|marking| marking.moves.iter().zip(&plan.passages[at]))
            };
            let Some((step, passage)) = moves().find(|(_, passage)| self.holds(&passage.chosen, clocks))
            else {
                if let Goal::Applicable(wanted, node) | Goal::Refused(wanted, Obstacle::Precondition(node, _)) =
                    goal
                    && let Some((_, passage)) =
                        moves().find(|(step, _)| wanted == event && step.kind == MoveKind::Task(node))
                {
                    occurrence.arrives =
                        Some((node, self.execution(event, &passage.choices, clocks).argument_list()));
                }
                break;
            };
            occurrence.moves.push(match step.kind {
                MoveKind::Branch(edge) => Move::Branch(edge),
                MoveKind::Task(_) => Move::Task(self.execution(event, &passage.choices, clocks)),
            });
            let Some(to) = step.to else { break };
            (at, round) = (to, round + usize::from(step.returns));
        }
        Some(occurrence)
    }

    fn execution(&mut self, event: EventId, choices: &Choices, clocks: &[Constant]) -> Execution {
        let model = self.translation.model;
        let mut execution = Execution {
            node: choices.node,
            arguments: Vec::new(),
            result: None,
            created: Vec::new(),
            attributes: Vec::new(),
        };
        let NodeKind::Call { task, .. } = model[event].nodes[choices.node].kind else { return execution };
        let task = &model[task];
        for (position, input) in &choices.arguments {
            execution
                .arguments
                .push((*position, self.variable(&input.function, clocks, task.parameters[*position])));
        }
        let created: Vec<_> = choices
            .created
            .iter()
            .filter_map(|(position, input)| Some((*position, new_object(input, clocks)?)))
            .collect();
        execution.created =
            created.iter().map(|(position, constant)| (*position, self.object(constant))).collect();
        execution.result = choices
            .result
            .as_ref()
            .zip(task.result)
            .map(|(input, result)| self.variable(&input.function, clocks, result));
        let enters = task
            .effects
            .iter()
            .any(|effect| matches!(effect.action, bauml_lang::model::Action::Enter { .. }));
        for (id, input) in &choices.attributes {
            let sort = self.translation.words.objects(model[*id].owner);
            let candidates = self
                .objects
                .iter()
                .filter(|(constant, _)| enters || created.iter().any(|(_, new)| new == *constant));
            let is_of_sort = |constant: &Constant| matches!(constant, Constant::Symbol { sort: id, .. } if Sort::Symbolic(*id) == sort);
            for (constant, object) in
                candidates.filter(|(c, _)| is_of_sort(c)).map(|(c, o)| (c.clone(), *o)).collect::<Vec<_>>()
            {
                let value = self.value(&input.function, &[&[constant], clocks].concat());
                execution.attributes.push((
                    object,
                    *id,
                    self.literal(value, &model[*id].ty, &model[*id].name),
                ));
            }
        }
        execution
    }
}

fn new_object(input: &Input, clocks: &[Constant]) -> Option<Constant> {
    let TermKind::Symbol(sort, name, _) = &input.term.as_variable()?.0.meaning.as_ref()?.0.kind else {
        return None;
    };
    let stamps = clocks.iter().map(|clock| clock.number()?.to_i64()).collect::<Option<_>>()?;
    Some(Constant::Symbol { sort: *sort, name: name.clone(), stamps })
}
