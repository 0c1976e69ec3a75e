//! Inlines a subprocess or a called workflow into its caller.
//!
//! The call holds a token of its own while its body runs, so that a second call waits its turn. A stop node
//! empties the body, and the call returns in a step of its own once the body has ended.

use bauml_lang::workflow::{
    Access, Activity, Behaviour, Condition, Dialect, Element, ElementId, ElementKind, Loss, Narrowing, Net,
    Node, NodeKind, Place, PlaceId, Rounds, Transition, TransitionId, Variable, VariableId,
};

use super::body::{Body, Site};
use super::halves::Half;
use super::{Builder, Detail, ELEMENT_SIZE, Frame, UNIT_BYTES};
use crate::net::Stop;
use crate::net::game::weight;
use crate::net::observers::renumber;

const DEEPEST: usize = 200;

pub struct Callee<'a> {
    node: &'a Node,
    inside: Inside<'a>,
    frame: Frame<'a>,
}

enum Inside<'a> {
    Activity(&'a Activity),
    Net(&'a Net),
}

impl Builder {
    /// What the node runs, or `None` if it is not inlined. A called workflow's elements are copied into the
    /// diagram, as children of the node.
    pub fn callee<'a>(&mut self, node: &'a Node, frame: &Frame<'a>) -> Result<Option<Callee<'a>>, Stop> {
        if frame.depth > DEEPEST {
            return Err(Stop::NetSize);
        }
        let position = match &node.kind {
            NodeKind::Call(name) => frame.library.callee(frame.workflow, name),
            NodeKind::Subprocess(body) => {
                let frame = Frame { depth: frame.depth + 1, ..frame.clone() };
                return Ok(Some(Callee { node, inside: Inside::Activity(body), frame }));
            }
            _ => None,
        };
        let Some(position) = position else { return Ok(None) };
        let workflow = &frame.library.workflows[position];
        self.grow(ELEMENT_SIZE * workflow.diagram.elements.len())?;
        frame.library.budget.check_holding(UNIT_BYTES * self.size)?;
        let (call, offset) = (frame.offset + node.element, self.subject.diagram.elements.len());
        for (element, label) in workflow.diagram.elements.iter().zip(workflow.diagram.labels()) {
            let kind = match element.kind {
                ElementKind::Flow { from, to } => ElementKind::Flow { from: offset + from, to: offset + to },
                ElementKind::Message { from, to } => {
                    ElementKind::Message { from: offset + from, to: offset + to }
                }
                kind => kind,
            };
            let parent = Some(element.parent.map_or(call, |parent| offset + parent));
            let copy = self.subject.diagram.add(Element { kind, parent, must_run: false, ..element.clone() });
            if element.is_action() {
                self.subject.called_actions.push((label, copy));
            }
        }
        self.subject.unmodelled.extend(workflow.unmodelled.iter().cloned());
        let variables = workflow.variables.iter().map(|variable| self.share(variable)).collect();
        let slots = self.adopt_slots(&workflow.behaviour).into();
        let frame = Frame {
            workflow: position,
            offset,
            variables,
            slots,
            depth: frame.depth + 1,
            library: frame.library,
        };
        let inside = match &workflow.behaviour {
            Behaviour::Activity(activity) => Inside::Activity(activity),
            Behaviour::Net(net) | Behaviour::NetFile(net) => Inside::Net(net),
        };
        Ok(Some(Callee { node, inside, frame }))
    }

    /// A caller and its callees share the variables of one name.
    fn share(&mut self, variable: &Variable) -> VariableId {
        let variables = &mut self.subject.variables;
        if self.shared_variables.is_empty() {
            let named = variables.iter().zip(0..).filter(|(variable, _)| !variable.hidden);
            self.shared_variables.extend(named.map(|(variable, id)| (variable.name.clone(), id)));
        }
        let mut add = || {
            variables.push(Variable { part_of: None, ..variable.clone() });
            variables.len() - 1
        };
        if variable.hidden {
            add()
        } else {
            *self.shared_variables.entry(variable.name.clone()).or_insert_with(add)
        }
    }

    /// The places added since `first`, apart from the records of improper ends.
    pub fn places_from(&self, first: PlaceId) -> Vec<PlaceId> {
        (first..self.subject.net.places.len())
            .filter(|place| self.records.binary_search(place).is_err())
            .collect()
    }

    pub fn call(
        &mut self,
        site: &mut Site,
        call: ElementId,
        callee: &Callee,
        intakes: &[Half],
        outputs: &[Half],
    ) -> Result<(), Stop> {
        let running = self.place(Place { must_be_safe: false, ..Place::control(call) });
        // If some output sets can follow only certain input sets, a flag records the input set of this call.
        let is_related =
            callee.node.input_sets.len() > 1 && outputs.iter().any(|output| !output.follows.is_empty());
        let entered: Vec<_> =
            callee.node.input_sets.iter().filter(|_| is_related).map(|_| self.place(Place::flag())).collect();
        let first_inside = self.subject.net.places.len();
        let (body, ended) = match callee.inside {
            Inside::Activity(activity) => {
                self.nest_activity(activity, &callee.frame, call, running, first_inside)?
            }
            Inside::Net(net) => self.nest_net(net, &callee.frame, running)?,
        };
        let inside = self.places_from(running + 1);
        let leftovers = inside.into_iter().filter(|&place| !self.subject.net.places[place].must_drain);
        let mut returning = Transition::of(call).consumes([running]).resets(leftovers).when(ended);
        let accesses = intakes.first().map_or(&[][..], |intake| &intake.transition.accesses);
        let [on_entry, on_return] = self.split_accesses(accesses, call);
        returning.accesses = on_return;
        // Likewise, its precondition is for when it starts, and its postcondition for when it returns.
        let updates = intakes.first().map_or(&[][..], |intake| &intake.transition.updates);
        let (pre, post) = updates.split_at(callee.node.precondition.len().min(updates.len()));
        let [keeping, restoring] = self.earlier_values(post);
        let tests = [pre, &keeping, self.fresh_slots(callee.node, &callee.frame).as_slice()].concat();
        returning.updates = [&restoring, post].concat();

        // The node's pinsets correspond to the body's by position, if there are as many.
        let Node { input_sets, output_sets, .. } = callee.node;
        for intake in intakes {
            let matching = body
                .border
                .starts
                .get(intake.set..=intake.set)
                .filter(|_| input_sets.len() == body.border.starts.len());
            for marking in matching.unwrap_or(&body.border.starts).iter().flatten() {
                let entry = Transition {
                    accesses: on_entry.clone(),
                    updates: tests.clone(),
                    ..intake.transition.clone()
                }
                .produces(entered.get(intake.set).copied());
                let mut entry = entry.when(Condition::Empty(vec![running])).produces([running]);
                entry.produce.extend(marking);
                self.add(entry)?;
            }
        }
        let is_wbm = matches!(callee.inside, Inside::Activity(activity) if activity.dialect == Dialect::Wbm);
        let delivered = || Condition::Any(body.border.exits.clone());
        let is_filled = |output: &Half| match body
            .border
            .exits
            .get(output.set)
            .filter(|_| output_sets.len() == body.border.exits.len())
        {
            Some(exit) if is_wbm => exit.clone(),
            Some(exit) => Condition::Any(vec![exit.clone(), !delivered()]),
            None if is_wbm && !body.border.exits.is_empty() => delivered(),
            None => Condition::TRUE,
        };
        for output in outputs {
            let related: Vec<_> =
                output.follows.iter().filter_map(|&set| entered.get(set).copied()).collect();
            let follows = if related.is_empty() { Condition::TRUE } else { !Condition::Empty(related) };
            site.fire(self, &returning.clone().when(is_filled(output)).when(follows), output)?;
        }

        // Outside WBM, any output set after the first is an exception's, which ends a loop.
        let regular: Vec<_> = outputs.iter().filter(|output| is_wbm || output.set == 0).collect();
        if callee.node.rounds != Rounds::One {
            let is_regular = Condition::Any(regular.iter().map(|output| is_filled(output)).collect());
            let mut again =
                Transition { accesses: Vec::new(), ..returning }.when(is_regular).produces([running]);
            again.reset.retain(|&place| place >= first_inside);
            for marking in body.border.starts.iter().flatten() {
                self.add(Transition { produce: [&again.produce[..], marking].concat(), ..again.clone() })?;
            }
        }
        for intake in intakes.iter().filter(|_| callee.node.rounds == Rounds::Any) {
            let skipping = intake.transition.clone().when(Condition::Empty(vec![running]));
            for output in regular.iter().filter(|output| output.can_follow(intake)) {
                site.fire(self, &skipping, output)?;
            }
        }
        Ok(())
    }

    /// Lets a call start, and returns the place at which its token then stays.
    pub fn call_without_return(
        &mut self,
        call: ElementId,
        node: &Node,
        intakes: Vec<Half>,
    ) -> Result<PlaceId, Stop> {
        let running = self.place(Place { must_be_safe: false, ..Place::control(call) });
        for Half { mut transition, .. } in intakes {
            transition.updates.truncate(node.precondition.len());
            self.add(transition.produces([running]))?;
        }
        Ok(running)
    }

    /// Splits a call's accesses into the reads, for when it starts, and the writes, for when it returns. A
    /// hidden variable carries any fault from the first to the second.
    fn split_accesses(&mut self, accesses: &[Access], call: ElementId) -> [Vec<Access>; 2] {
        let (mut writes, mut reads): (Vec<_>, Vec<_>) =
            accesses.iter().partition(|access| matches!(access, Access::Write(_)));
        if !writes.is_empty() && !reads.is_empty() {
            let carrier = self.share(&Variable::new("", self.subject.diagram[call].span, true));
            reads.push(Access::Write(carrier));
            writes.insert(0, Access::Read(carrier));
        }
        [reads, writes]
    }

    /// Translates a called activity. Returns its body, and the condition that it has ended.
    fn nest_activity(
        &mut self,
        activity: &Activity,
        frame: &Frame,
        call: ElementId,
        running: PlaceId,
        first_inside: PlaceId,
    ) -> Result<(Body, Condition), Stop> {
        let body = crate::runtime::stack::deep(|| self.body(activity, frame))?;
        let mut inside = self.places_from(first_inside);
        self.grow(inside.len().saturating_mul(1 + 4 * body.stops.len()))?;
        let draining: Vec<_> =
            inside.iter().copied().filter(|&place| self.subject.net.places[place].must_drain).collect();
        if self.detail == Detail::Steps && !self.subject.variables.is_empty() {
            // The last step of the body takes the call's token and puts it back, so that a fault on the
            // body's token spreads to the call's.
            for &last in body.stops.iter().chain(&body.ends) {
                self.amend(last, |transition| transition.consumes([running]).produces([running]));
            }
        }
        inside.retain(|place| !body.border.results.contains(place));
        let name = self.subject.diagram[call].phrase();
        if activity.dialect == Dialect::Wbm {
            body.stops
                .iter()
                .for_each(|&stop| self.amend(stop, |transition| transition.resets(inside.iter().copied())));
        } else if !body.stops.is_empty() {
            let record = self.place(Place::flag());
            self.records.push(record);
            let message = format!("an activity final in {name} is reached while other tokens remain");
            self.improper(Condition::marked(record), message, None);
            body.stops.iter().try_for_each(|&stop| self.split_stop(stop, &inside, &draining, record))?;
        }
        let mut ended = Condition::Empty(draining);
        if let Some(busy) = &body.busy {
            ended = ended.and(!busy.clone());
        }
        if activity.dialect == Dialect::Wbm && !body.border.exits.is_empty() {
            for (condition, problem) in body.border.misdeliveries() {
                let has_ended = Condition::marked(running).and(ended.clone());
                self.improper(has_ended.and(condition), format!("{name} {problem}"), Some(call));
            }
        }
        Ok((body, ended))
    }

    /// Splits a stop node's transition in two: one for when it takes the last token, and one that discards
    /// other tokens and marks `record`, since that is an improper end.
    fn split_stop(
        &mut self,
        id: TransitionId,
        inside: &[PlaceId],
        draining: &[PlaceId],
        record: PlaceId,
    ) -> Result<(), Stop> {
        let stop = self.subject.net.transitions[id].clone();
        let (taken, others): (Vec<_>, Vec<_>) =
            draining.iter().partition(|&&place| weight(&stop.consume, place) > 0);
        let no_second = |place| !Condition::AtLeast(place, weight(&stop.consume, place) + 1);
        let alone = taken.into_iter().map(no_second).fold(Condition::Empty(others), Condition::and);
        let leftovers = inside.iter().copied().filter(|place| draining.binary_search(place).is_err());
        self.amend(id, |transition| transition.when(alone.clone()).resets(leftovers));
        self.add(stop.when(!alone).resets(inside.iter().copied().chain([record])).produces([record]))
            .map(drop)
    }

    /// Copies a net so that it moves only while the call runs and it has not halted.
    fn nest_net(&mut self, net: &Net, frame: &Frame, running: PlaceId) -> Result<(Body, Condition), Stop> {
        let first = self.subject.net.places.len();
        let those = |test: fn(&Place) -> bool| {
            (first..).zip(&net.places).filter(|(_, place)| test(place)).map(|(id, _)| id).collect::<Vec<_>>()
        };
        let (drained, halts) =
            (Condition::Empty(those(|place| place.must_drain)), those(|place| place.halts));
        let restate = |condition: &Condition| renumber(condition, &|place| Some(first + place), &drained);
        let shown = |element: Option<ElementId>| element.map(|element| frame.offset + element);
        let mut start = Vec::new();
        for place in &net.places {
            self.grow(1)?;
            // These places need not drain: the call's own token shows that it is running, and its return
            // empties them all.
            let copy = Place {
                element: shown(place.element),
                initial: 0,
                halts: false,
                must_drain: false,
                ..place.clone()
            };
            start.extend(Some((self.place(copy), place.initial)).filter(|arc| arc.1 > 0));
        }
        let steps = net.transitions.iter().map(|step| (step, false));
        for (transition, is_excuse) in steps.chain(net.excuses.iter().map(|excuse| (excuse, true))) {
            let arcs = |arcs: &[(PlaceId, u32)]| {
                arcs.iter().map(|&(place, weight)| (first + place, weight)).collect()
            };
            let mut copy = Transition {
                element: shown(transition.element),
                choice: shown(transition.choice),
                consume: arcs(&transition.consume),
                produce: arcs(&transition.produce),
                reset: transition.reset.iter().map(|place| first + place).collect(),
                guard: restate(&transition.guard),
                accesses: transition
                    .accesses
                    .iter()
                    .map(|access| access.renumbered(&frame.variables))
                    .collect(),
                updates: frame.updates(&transition.updates),
                ..*transition
            };
            if transition.consume.is_empty() {
                copy = copy.when(Condition::marked(running));
            }
            if !halts.is_empty() {
                copy = copy.when(Condition::Empty(halts.clone()));
            }
            if is_excuse {
                self.subject.net.excuses.push(copy);
            } else {
                let id = self.add(copy)?;
                self.patient.push(id);
            }
        }
        self.subject
            .closed
            .extend(net.closed.iter().map(|(element, reason)| (frame.offset + element, reason.clone())));
        for narrowing in &net.narrowings {
            let mut loss = narrowing.loss.clone();
            if let Loss::Steps(elements) = &mut loss {
                elements.iter_mut().for_each(|element| *element += frame.offset);
            }
            self.subject.net.narrowings.push(Narrowing {
                condition: Condition::marked(running).and(restate(&narrowing.condition)),
                what: narrowing.what.clone(),
                loss,
            });
        }
        for end in &net.improper_ends {
            self.improper(
                Condition::marked(running).and(restate(&end.condition)),
                end.message.clone(),
                shown(end.element),
            );
        }
        let mut body = Body::default();
        body.border.starts = vec![vec![start]];
        Ok((body, restate(&net.proper_end)))
    }
}
