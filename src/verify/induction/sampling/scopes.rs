//! The samples for each scope of a lemma: between events, at a point in the history of a query, and at the head of a loop.

use bauml_lang::model::{EventId, Matcher, NodeId, Pattern, QueryId, VariableId};

use super::{KEPT_RUNS, Sampler};
use crate::interpret::{Next, Run, Value, check_initial, waiting_steps};
use crate::translate::{Milestone, Translation};
use crate::verify::induction::conjecture::Sample;
use crate::verify::induction::lemmas::Scope;
use crate::verify::simulation::Position;

/// The values of a query's variables that are tried on one run.
const BINDINGS: usize = 4;
/// How many runs are made at first for the history of a query, and how many events follow the one that it waits for.
const REHEARSALS: usize = 12;
const REHEARSAL_LENGTH: usize = 3;
/// How often an event with a loop is tried in each sampled state.
const LOOP_TRIES: usize = 2;

impl Sampler<'_> {
    /// The samples of the scope that it has not given yet.
    pub(super) fn news(&mut self, scope: Scope, translation: &Translation) -> Vec<Sample> {
        if let Scope::History(query, _) = scope {
            self.rehearse(query);
        }
        let count = if scope.is_history() { self.runs.len() } else { self.states.len() };
        let new = self.read.insert(scope, count).unwrap_or(0)..count;
        match scope {
            Scope::State => self.states[new].iter().cloned().map(Sample::from).collect(),
            Scope::History(query, milestone) => {
                new.flat_map(|run| self.history(run, query, milestone)).collect()
            }
            Scope::Loop(event, head) => {
                let node = translation.loop_nodes(event)[head];
                new.flat_map(|state| self.returns(state, event, node)).collect()
            }
        }
    }

    /// Makes short runs that begin with the event that a query waits for first, from sampled states in which it can
    /// happen. Few random runs get that far, and with no sample the lightest lemma is that none ever does.
    fn rehearse(&mut self, query: QueryId) {
        let Some(Matcher::On(patterns, _)) = self.model[query].steps.first().map(|step| &step.matcher) else {
            return;
        };
        let (read, made) = self.rehearsed.get(&query).copied().unwrap_or_default();
        let (mut new, known) = (Vec::from_iter(read..self.states.len()), self.runs.len());
        self.random.shuffle(&mut new);
        for state in new {
            let Some(Pattern { event, .. }) = self.random.choice(patterns) else { break };
            // The more it has made, the fewer are added.
            if (self.runs.len() - known) * (1 + made / REHEARSALS) >= REHEARSALS || made > KEPT_RUNS {
                break;
            } else if self.simulator.is_ready(&self.states[state], *event)
                && let at = Position::at(self.states[state].clone())
                && let Some(step) = self.simulator.sample_fitting(&at, *event, &mut self.random)
            {
                let rest = self.walk(at.after(&step, &at.state.change_to(&step.state)), REHEARSAL_LENGTH);
                let events = [step].into_iter().chain(rest.unwrap_or_default()).collect();
                self.runs.push(Run { initial: at.state, events, ..Run::default() });
            }
        }
        self.rehearsed.insert(query, (self.states.len(), made + self.runs.len() - known));
    }

    /// How things stand each time that the event comes back to the node, if it happens in a sampled state. It is tried in
    /// each, since a run takes it in too few for its loop to be seen in as many settings as the rest of the model.
    fn returns(&mut self, state: usize, event: EventId, node: NodeId) -> Vec<Sample> {
        let (before, mut samples) = (&self.states[state], Vec::new());
        let at = Position::at(before.clone());
        for step in
            (0..LOOP_TRIES).filter_map(|_| self.simulator.sample_fitting(&at, event, &mut self.random))
        {
            let mut has_passed = false;
            _ = self.simulator.player().trace(before, &step.occurrence(self.model), |activation, next| {
                let at = match next {
                    Next::Task(at) => at,
                    Next::Branch(edge) => self.model[event].edges[edge].from,
                };
                if at == node && std::mem::replace(&mut has_passed, true) {
                    let (state, bindings) = (activation.state().clone(), activation.variables().to_vec());
                    samples.push(Sample { state, before: Some(before.clone()), bindings });
                }
            });
        }
        samples
    }

    /// The states of the run in which the query has got this far, for some values of its variables.
    fn history(&mut self, run: usize, query: QueryId, milestone: Milestone) -> Vec<Sample> {
        let (model, run, mut samples) = (self.model, &mut self.runs[run], Vec::new());
        // Some runs begin halfway, and cannot tell what has not happened since the start.
        let counts_from_start =
            model[query].steps.first().is_some_and(|step| step.next || !step.without.is_empty());
        if counts_from_start && check_initial(model, &run.initial).is_err() {
            return samples;
        }
        let options = |&variable: &VariableId| {
            let objects = run.objects().map(Value::Object);
            let values = objects.chain(run.events.iter().flat_map(|step| step.arguments.iter().cloned()));
            let fits =
                |value: &Value| run.states().any(|state| state.admits(model, &model[variable].ty, value));
            (variable, values.filter(fits).collect::<Vec<_>>())
        };
        let options: Vec<_> = model[query].variables.iter().map(options).collect();
        for _ in 0..if options.is_empty() { 1 } else { BINDINGS } {
            let pick =
                |(variable, values): &(_, Vec<Value>)| Some((*variable, self.random.choice(values)?.clone()));
            let Some(bindings) = options.iter().map(pick).collect() else { break };
            run.bindings = bindings;
            let Ok(waiting) = waiting_steps(model, run, &model[query]) else { break };
            let flags = match milestone {
                Milestone::Armed(step) => waiting.get(step).cloned(),
                Milestone::Matched => waiting.last().cloned(),
                Milestone::Seen(variable) => {
                    run.bindings.iter().find(|bound| bound.0 == variable).map(|(_, value)| {
                        let first =
                            run.states().position(|state| state.admits(model, &model[variable].ty, value));
                        (0..=run.events.len()).map(|at| first.is_some_and(|first| first <= at)).collect()
                    })
                }
            };
            let states = run.states().zip(flags.unwrap_or_default()).filter(|(_, is_raised)| *is_raised);
            samples.extend(
                states.map(|(state, _)| Sample { bindings: run.bindings.clone(), ..state.clone().into() }),
            );
        }
        samples
    }
}
