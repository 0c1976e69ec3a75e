//! Replays a saved run against the model as it is now, which may have been edited since.
//!
//! The saved tasks and decisions, called *cues*, must happen in their order. Where they leave a move open, as
//! a handwritten run may, a backtracking search tries each option until the event ends as it should.

use bauml_lang::model::{EventId, Model, NodeId, NodeKind, Tag, TaskId};
use bauml_lang::source::Span;

use super::Reader;
use super::format::*;
use super::prompt::{Prompter, guesses};
use super::read::find;
use super::write::rules_behind;
use crate::interpret::{
    Act, Activation, Attempt, Cause, Halt, Next, Performed, Run, State, Step, Value, check_initial,
};

/// How many moves the search may try beyond those that the saved event lists.
const MAX_GUESSES: usize = 2_000;

/// The first step at which the model and a saved run part ways.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// 0 for the initial state, else the number of the event.
    pub step: usize,
    /// What the model does instead.
    pub message: String,
    /// The rule of the model that is in the way.
    pub span: Option<Span>,
}

/// Replays a saved run on the model as it is now.
pub fn follow(model: &Model, saved: &SavedRun) -> Result<(), Difference> {
    play(model, saved, |state| check_initial(model, state)).map(drop)
}

/// A saved run, as the model has it now.
pub(crate) struct Played<'a> {
    /// It knows the names of the objects.
    pub reader: Reader<'a>,
    pub run: Run,
    /// The events that are refused, each with the number that commit before it.
    pub refusals: Vec<(usize, Attempt)>,
}

/// `may_start` judges the first state.
pub(crate) fn play<'a>(
    model: &'a Model,
    saved: &'a SavedRun,
    may_start: impl FnOnce(&State) -> Result<(), Cause>,
) -> Result<Played<'a>, Difference> {
    let differs = |step, why: Why| Difference { step, message: why.message, span: why.span };
    let mut reader = Reader::new(model);
    let initial = reader.state(&saved.initial).map_err(|message| differs(0, message.into()))?;
    may_start(&initial).map_err(|cause| differs(0, Why::of(&cause, &reader)))?;
    let (mut run, mut refusals) = (Run { initial, ..Run::default() }, Vec::new());
    for (step, event) in (1..).zip(&saved.events) {
        match occur(&mut reader, run.last_state(), event).map_err(|why| differs(step, why))? {
            Occurred::Committed(step) => run.events.push(step),
            Occurred::Refused(attempt) => refusals.push((run.events.len(), attempt)),
            Occurred::Arrived => {}
        }
    }
    Ok(Played { reader, run, refusals })
}

enum Occurred {
    Committed(Step),
    Refused(Attempt),
    /// The event was only to arrive at a task.
    Arrived,
}

struct Why {
    message: String,
    span: Option<Span>,
}

impl Why {
    fn of(cause: &Cause, reader: &Reader) -> Self {
        Self { message: cause.describe(reader.model, &reader.names), span: cause.span(reader.model) }
    }
}

impl From<String> for Why {
    fn from(message: String) -> Self {
        Self { message, span: None }
    }
}

/// Why one path through an event fails: the model refuses it, or it differs from what was saved.
enum DeadEnd {
    Refused(Cause),
    Differs(Why),
}

impl From<Cause> for DeadEnd {
    fn from(cause: Cause) -> Self {
        Self::Refused(cause)
    }
}

impl From<String> for DeadEnd {
    fn from(message: String) -> Self {
        Self::Differs(message.into())
    }
}

/// A path that failed: how far it got, why, the objects that it knew, and what it did.
type Failed<'a> = ((usize, bool), DeadEnd, Reader<'a>, Vec<Act>);

#[derive(Clone, Copy)]
enum Cue<'a> {
    Task(NodeId, &'a SavedTask),
    /// From a decision to a node. Several edges may join the two.
    Branch(NodeId, NodeId),
}

/// One way through an event, so far.
#[derive(Clone)]
struct Path<'a> {
    activation: Activation<'a>,
    reader: Reader<'a>,
    /// How many cues it has met.
    met: usize,
}

struct Walk<'a> {
    model: &'a Model,
    event: EventId,
    saved: &'a SavedEvent,
    cues: Vec<Cue<'a>>,
    arrives: Option<(NodeId, &'a SavedTask)>,
}

fn occur<'a>(reader: &mut Reader<'a>, state: &State, saved: &'a SavedEvent) -> Result<Occurred, Why> {
    let walk = Walk::new(reader.model, saved)?;
    let model = walk.model;
    let types: Vec<_> =
        model[walk.event].parameters.iter().map(|&id| (&*model[id].name, model[id].ty.clone())).collect();
    let arguments = reader.all(&saved.args, &types, "parameter")?;
    let mut dead_ends = Vec::new();
    let mut paths = match Activation::start(model, state, walk.event, &arguments) {
        Ok(activation) => vec![Path { activation, reader: reader.clone(), met: 0 }],
        Err(cause) => {
            dead_ends.push(((0, false), DeadEnd::Refused(cause), reader.clone(), Vec::new()));
            Vec::new()
        }
    };
    let mut moves = 0;
    while let Some(path) = paths.pop() {
        let options = walk.options(&path);
        if options.is_empty() {
            match walk.finish(&path) {
                Ok(Some(step)) => {
                    *reader = path.reader;
                    return Ok(Occurred::Committed(step));
                }
                Ok(None) => return Ok(Occurred::Arrived),
                Err(dead_end) => {
                    dead_ends.push(((path.met, true), dead_end, path.reader, path.activation.acts().to_vec()))
                }
            }
            continue;
        }
        for (next, is_cued) in options.into_iter().rev() {
            for guess in (0..walk.guesses(&path, next, is_cued).min(2 * MAX_GUESSES)).rev() {
                let mut further = path.clone();
                match walk.advance(&mut further, next, is_cued, guess) {
                    Ok(()) => paths.push(further),
                    Err(dead_end) => dead_ends.push((
                        (path.met, is_cued),
                        dead_end,
                        further.reader,
                        path.activation.acts().to_vec(),
                    )),
                }
                moves += 1;
            }
        }
        if moves > MAX_GUESSES + 2 * walk.cues.len() {
            return Err("the event can go too many ways; list its `tasks` and `decisions`".to_owned().into());
        }
    }
    let (cause, acts) = walk.judge(dead_ends)?;
    Ok(Occurred::Refused(Attempt {
        event: walk.event,
        arguments,
        acts,
        halt: Halt::Refused(cause),
        state: state.clone(),
    }))
}

impl<'a> Walk<'a> {
    fn new(model: &'a Model, saved: &'a SavedEvent) -> Result<Self, String> {
        let event = find("event", &saved.event, model.event_ids().map(|id| (&*model[id].name, id)))?;
        let nodes = || model[event].nodes.iter().zip(0..);
        let node = |noun, name: &str| find(noun, name, nodes().map(|(node, id)| (&*node.name, id)));
        let call = |task: &'a SavedTask| {
            let calls = nodes().filter(|(node, _)| matches!(node.kind, NodeKind::Call { .. }));
            Ok::<_, String>((find("task", &task.node, calls.map(|(node, id)| (&*node.name, id)))?, task))
        };
        let mut cues = Vec::new();
        for decision in &saved.decisions {
            let cue = Cue::Branch(node("decision", &decision.node)?, node("node", &decision.to)?);
            cues.push(((decision.after, false), cue));
        }
        for (position, task) in saved.tasks.iter().enumerate() {
            let (node, task) = call(task)?;
            cues.push(((position, true), Cue::Task(node, task)));
        }
        cues.sort_by_key(|&(order, _)| order);
        let cues = cues.into_iter().map(|(_, cue)| cue).collect();
        Ok(Self { model, event, saved, cues, arrives: saved.arrives.as_ref().map(call).transpose()? })
    }

    /// The moves to try, each with whether it meets the next cue.
    fn options(&self, path: &Path) -> Vec<(Next, bool)> {
        let activity = &self.model[self.event];
        let has_token = |node: NodeId| {
            activity.nodes[node].incoming.iter().any(|&edge| path.activation.tokens()[edge] > 0)
        };
        let open = path.activation.options().unwrap_or_default();
        match (self.cues.get(path.met), self.arrives) {
            (Some(&Cue::Task(node, _)), _) if has_token(node) => vec![(Next::Task(node), true)],
            (Some(&Cue::Branch(from, to)), _) if has_token(from) => {
                let edges =
                    activity.nodes[from].outgoing.iter().filter(|&&edge| activity.edges[edge].to == to);
                // If no such edge is open, a closed one is tried, so that the error names its guard.
                let best = edges.map(|&edge| Next::Branch(edge)).max_by_key(|next| open.contains(next));
                best.map(|next| (next, true)).into_iter().collect()
            }
            (None, Some((node, _))) if has_token(node) => Vec::new(),
            _ => open.into_iter().map(|next| (next, false)).collect(),
        }
    }

    /// What is saved about the next move, if it meets the cue of a task.
    fn saved_task(&self, path: &Path, is_cued: bool) -> Option<&'a SavedTask> {
        match self.cues.get(path.met) {
            Some(&Cue::Task(_, saved)) if is_cued => Some(saved),
            _ => None,
        }
    }

    fn guesses(&self, path: &Path, next: Next, is_cued: bool) -> usize {
        let Next::Task(node) = next else { return 1 };
        guesses(self.model, &self.model[self.event].nodes[node].kind, self.saved_task(path, is_cued))
    }

    fn advance(&self, path: &mut Path<'a>, next: Next, is_cued: bool, guess: usize) -> Result<(), DeadEnd> {
        let saved = self.saved_task(path, is_cued);
        let task = match next {
            Next::Task(node) => self.task_at(node),
            Next::Branch(_) => None,
        };
        let mut prompter =
            Prompter { reader: &mut path.reader, task, saved, event: self.saved, guess, error: None };
        let outcome = path.activation.advance(next, &mut prompter);
        prompter.error.map_or(Ok(()), Err)?;
        outcome?;
        path.met += usize::from(is_cued);
        match (saved, path.activation.acts().last().and_then(|act| act.task())) {
            (Some(saved), Some(Performed { task, arguments, result, .. })) => {
                Ok(self.compare_call(&path.reader, *task, arguments, result.as_ref(), saved)?)
            }
            _ => Ok(()),
        }
    }

    fn task_at(&self, node: NodeId) -> Option<TaskId> {
        match self.model[self.event].nodes[node].kind {
            NodeKind::Call { task, .. } => Some(task),
            _ => None,
        }
    }

    fn compare_call(
        &self,
        reader: &Reader,
        task: TaskId,
        arguments: &[Value],
        result: Option<&Value>,
        saved: &SavedTask,
    ) -> Result<(), String> {
        let (model, task) = (self.model, &self.model[task]);
        for (name, json) in &saved.args {
            let parameters =
                task.parameters.iter().zip(arguments).map(|(&id, value)| (&*model[id].name, (id, value)));
            let (id, value) = find(&format!("parameter of `{}` called", task.name), name, parameters)?;
            let what = format!("the argument `{name}` of `{}`", task.name);
            reader.agree(&what, value, &reader.value(name, json, &model[id].ty)?, &model[id].ty)?;
        }
        if let (Some(id), Some(value), Some(json)) = (task.result, result, &saved.result) {
            let what = format!("the result of `{}`", task.name);
            reader.agree(&what, value, &reader.value("result", json, &model[id].ty)?, &model[id].ty)?;
        }
        Ok(())
    }

    /// The step that the event commits, or `None` if it was only to arrive at a task.
    fn finish(&self, path: &Path<'a>) -> Result<Option<Step>, DeadEnd> {
        let (activity, activation) = (&self.model[self.event], &path.activation);
        if let Some(&cue) = self.cues.get(path.met) {
            let message = match cue {
                Cue::Task(node, _) => format!("control does not arrive at `{}`", activity.nodes[node].name),
                Cue::Branch(from, to) => format!(
                    "control does not go from `{}` to `{}`",
                    activity.nodes[from].name, activity.nodes[to].name
                ),
            };
            return Err(DeadEnd::Differs(Why { message, span: Some(activity.span) }));
        }
        let mut outcome = None;
        if let Some((node, saved)) = self.arrives {
            let reader = &mut path.reader.clone();
            let mut prompter = Prompter {
                reader,
                task: self.task_at(node),
                saved: Some(saved),
                event: self.saved,
                guess: 0,
                error: None,
            };
            let arrival = activation.arrive(node, &mut prompter);
            prompter.error.map_or(Ok(()), Err)?;
            let (task, arguments) = arrival?;
            self.compare_call(reader, task, &arguments, None, saved)?;
            if self.saved.refused.is_some() {
                let message = format!("`{}` is applicable, but should be refused", saved.node);
                return Err(DeadEnd::Differs(Why { message, span: Some(self.model[task].span) }));
            }
        } else {
            let step = activation.commit()?;
            if self.saved.refused.is_some() {
                let message = "the event commits, but should be refused".into();
                return Err(DeadEnd::Differs(Why { message, span: Some(activity.span) }));
            }
            if let Some(wanted) = self.saved.tag.map(Tag::from).filter(|&wanted| wanted != step.tag) {
                return Err(format!(
                    "the event ends in `{}`, but should end in `{}`",
                    step.tag.word(),
                    wanted.word()
                )
                .into());
            }
            outcome = Some(step);
        }
        if let Some(expected) = &self.saved.state {
            path.reader.compare(activation.state(), expected)?;
        }
        Ok(outcome)
    }

    /// Judges an event in which every path has failed. That is a success only if the event was saved as
    /// refused, and the model refuses it for the saved reason.
    fn judge(&self, mut dead_ends: Vec<Failed>) -> Result<(Cause, Vec<Act>), Why> {
        // A value that the saved event lacks, or a limit, is no refusal by the model.
        let is_refusal = |dead_end: &DeadEnd| matches!(dead_end, DeadEnd::Refused(cause) if !matches!(cause, Cause::Unchosen { .. } | Cause::NotNew(_) | Cause::Limit(_)));
        let furthest = dead_ends.iter().map(|((met, _), ..)| *met).max();
        dead_ends.retain(|((met, _), ..)| Some(*met) == furthest);
        let mut instead = None;
        if let Some(refused) = &self.saved.refused {
            if dead_ends.iter().all(|(_, dead_end, ..)| is_refusal(dead_end)) {
                let is_meant = |dead_end: &DeadEnd| match (dead_end, refused.by) {
                    (DeadEnd::Refused(cause), Some(by)) => {
                        rules_behind(self.model, cause).iter().any(|&(rule, name)| {
                            rule == by && refused.name.as_deref().is_none_or(|wanted| name == Some(wanted))
                        })
                    }
                    _ => true,
                };
                if let Some((_, DeadEnd::Refused(cause), _, acts)) =
                    dead_ends.iter().find(|(_, dead_end, ..)| is_meant(dead_end))
                {
                    return Ok((cause.clone(), acts.clone()));
                }
                instead = Some("the event is refused, but for another reason: ");
            } else {
                dead_ends.retain(|(_, dead_end, ..)| !is_refusal(dead_end));
            }
        }
        // Report the path that got furthest. Among equals, prefer one that a rule of the model stopped, which
        // tells the user more than a wrong outcome does.
        let best = dead_ends
            .into_iter()
            .rev()
            .max_by_key(|(progress, dead_end, ..)| (progress.0, is_refusal(dead_end), progress.1));
        let mut why = match best {
            Some((_, DeadEnd::Refused(cause), reader, _)) => Why::of(&cause, &reader),
            Some((_, DeadEnd::Differs(why), ..)) => why,
            None => "the event cannot run".to_owned().into(),
        };
        why.message.insert_str(0, instead.unwrap_or_default());
        Err(why)
    }
}
