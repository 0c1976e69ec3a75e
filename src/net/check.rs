//! Lists the checks of each workflow, and settles those that were asked for.

use std::cell::{LazyCell, OnceCell};

use bauml_lang::source::Span;
use bauml_lang::workflow::{Atom, ElementId, Note, TemporalQuery, Workflow};

use super::conditions::{DataDecider, Values};
use super::data::Initialisation;
use super::explain::{Account, Explainer};
use super::game::{Game, Goal};
use super::{
    Budget, Detail, Duties, Engine, Finding, Library, Options, Status, Stop, Subject, WorkflowReport,
    narrowing, temporal,
};
use crate::runtime::cost::Cost;
use crate::runtime::outcome::{CheckKind, UnknownReason};
use crate::runtime::threads;
use crate::runtime::tuning::Threshold;

/// Which checks to settle, by their ids.
pub type Wanted<'a> = &'a (dyn Fn(&str) -> bool + Sync);

/// A report for each workflow, its queries included. Calls are looked up among `workflows`.
pub fn check_workflows(
    workflows: &[Workflow],
    queries: &[TemporalQuery],
    options: &Options,
    wanted: Wanted,
) -> Vec<WorkflowReport> {
    let library = Library::new(workflows).interruptible(options);
    let reports = |position: usize| {
        let check = |subject| check_subject(subject, options, wanted);
        // Flattening calls can take long, so first see whether any check needs it.
        let unwanted =
            library.outline(position, options).map(check).filter(|report| report.findings.is_empty());
        let mut reports = match unwanted {
            Some(report) => vec![report],
            None => library.subjects(position, options).into_iter().map(check).collect(),
        };
        let id = |query: &TemporalQuery| format!("query:{}", query.name);
        let asked: Vec<_> =
            queries.iter().filter(|query| query.workflow == position && wanted(&id(query))).collect();
        if let Some(report) = reports.first_mut().filter(|_| !asked.is_empty()) {
            let subject = library.subject(position, options.semantics, Detail::Steps);
            report.findings.extend(threads::map(asked, |query| answer(&subject, id(query), query, options)));
            // Either translation may have stopped short, before it had copied each call.
            if subject.diagram.elements.len() > report.diagram.elements.len() {
                report.diagram = subject.diagram;
            }
        }
        reports.iter_mut().for_each(WorkflowReport::drop_unmentioned_calls);
        reports
    };
    threads::map(0..workflows.len(), reports).into_iter().flatten().collect()
}

/// Settles the generated checks of one net.
pub fn check_subject(subject: Subject, options: &Options, wanted: Wanted) -> WorkflowReport {
    let game = Game::new(&subject.net);
    let values = Values::new(&game, &options.budget());
    let checker = Checker {
        subject: &subject,
        explainer: Explainer::new(&subject, &game, values.as_ref()),
        decider: OnceCell::new(),
        has_every_run: OnceCell::new(),
        options,
        wanted,
    };
    let findings = checker.findings();
    drop(checker);
    drop(values);
    let Subject { name, span, diagram, own_elements, mut notes, unmodelled, .. } = subject;
    let unmodelled = unmodelled
        .into_iter()
        .map(|part| Note { span: part.span, message: format!("{} is not modelled", part.what) });
    notes.extend(unmodelled);
    WorkflowReport { name, span, diagram, own_elements, notes, findings }
}

/// A verdict with its evidence, or why there is none.
type Settled = Result<(Status, Account, Engine), UnknownReason>;

fn finding(
    kind: CheckKind,
    id: String,
    span: Span,
    subject: &Subject,
    (settled, mut cost): (Settled, Cost),
) -> Finding {
    let (status, account, engine, reason) = match settled {
        Ok((_, Account { doubt: Some(reason), .. }, _)) => {
            (Status::Unknown, Account::plain(""), None, Some(reason))
        }
        Ok((status, account, engine)) => (status, account, Some(engine), None),
        Err(reason) => (Status::Unknown, Account::plain(""), None, Some(reason)),
    };
    tracing::debug!(check = id, ?status, ?engine, steps = cost.total(), "settled");
    let Account { message, cause, culprits, trace, .. } = account;
    // Work that checks share may have been cut short on another one's budget.
    cost.was_cut_short |= matches!(reason, Some(UnknownReason::Stopped(Stop::Effort | Stop::Timeout)));
    let span = culprits.first().map_or(span, |&culprit| subject.diagram[culprit].span);
    Finding { id, kind, status, reason, cost, message, cause, span, culprits, engine, trace }
}

/// Does the work with a budget of its own, unless the net does not stand for the workflow.
fn metered<T>(
    subject: &Subject,
    about_data: bool,
    options: &Options,
    work: impl FnOnce(&Budget) -> Result<T, UnknownReason>,
) -> (Result<T, UnknownReason>, Cost) {
    let budget = options.budget();
    (subject.doubt(about_data).map_or_else(|| work(&budget), Err), budget.cost())
}

fn answer(subject: &Subject, id: String, query: &TemporalQuery, options: &Options) -> Finding {
    let is_data = |atom: &&Atom| matches!(atom, Atom::Written(_) | Atom::Read(_) | Atom::Faulty(_));
    let answer = |budget: &Budget| temporal::answer(subject, query, options.strategy, budget);
    let settled = metered(subject, query.formula.atoms().iter().any(is_data), options, answer);
    finding(CheckKind::Query, id, query.span, subject, settled)
}

struct Checker<'a> {
    subject: &'a Subject,
    explainer: Explainer<'a>,
    decider: OnceCell<DataDecider<'a>>,
    has_every_run: OnceCell<Result<(), UnknownReason>>,
    options: &'a Options,
    wanted: Wanted<'a>,
}

impl<'a> Checker<'a> {
    /// The first check that needs the reductions pays for them.
    fn decider(&self, budget: &Budget) -> &DataDecider<'a> {
        let Explainer { game, values, .. } = self.explainer;
        self.decider.get_or_init(|| DataDecider::new(game, values, self.options.strategy, budget))
    }

    /// A verdict that no run exists needs a net that leaves none out.
    fn has_every_run(&self, budget: &Budget) -> Result<(), UnknownReason> {
        let doubt = || narrowing::doubt_about_checks(self.subject, budget);
        self.has_every_run.get_or_init(doubt).clone()
    }

    fn findings(&self) -> Vec<Finding> {
        let subject = self.subject;
        let goals = [
            (CheckKind::Completes, Goal::Stuck, true, "a proper end can always be reached"),
            (CheckKind::Proper, Goal::Improper, subject.duties != Duties::Ibm, "it never ends improperly"),
            (
                CheckKind::Safe,
                Goal::Unsafe,
                subject.duties != Duties::Classical,
                "no edge or place ever holds two tokens",
            ),
        ];
        let mut findings = Vec::new();
        for (kind, goal, applies, passed) in goals {
            let id = format!("{}:{}", kind.name(), subject.name);
            if applies && (self.wanted)(&id) {
                let settled = self.settle(false, |budget| match self.decider(budget).find(goal, budget)? {
                    (None, engine) => {
                        if goal == Goal::Stuck {
                            narrowing::doubt_about_completion(subject, budget)?;
                        }
                        Ok((Status::Pass, Account::plain(passed), engine))
                    }
                    (Some(run), engine) => Ok((Status::Fail, self.explainer.failure(goal, run)?, engine)),
                });
                findings.push(finding(kind, id, subject.span, subject, settled));
            }
        }
        if subject.duties != Duties::Ibm {
            let drawn = &subject.diagram.elements[..subject.own_elements];
            let actions = subject
                .diagram
                .labels()
                .into_iter()
                .zip(0..drawn.len())
                .filter(|&(_, id)| drawn[id].must_run);
            let actions = actions.map(|(label, element)| (format!("runs:{}.{label}", subject.name), element));
            let actions: Vec<_> = actions.filter(|(id, _)| (self.wanted)(id)).collect();
            if !actions.is_empty() {
                findings.extend(self.runs(actions));
            }
            findings.extend(self.initialised());
        }
        findings
    }

    fn settle(&self, about_data: bool, work: impl FnOnce(&Budget) -> Settled) -> (Settled, Cost) {
        metered(self.subject, about_data, self.options, |budget| {
            self.explainer.values.iter().for_each(|values| values.charge(budget));
            let settled = work(budget)?;
            if settled.0 == Status::Pass {
                self.has_every_run(budget)?;
            }
            Ok(settled)
        })
    }

    /// One search settles them all.
    fn runs(&self, actions: Vec<(String, ElementId)>) -> Vec<Finding> {
        let subject = self.subject;
        let mut executions = vec![Vec::new(); subject.diagram.elements.len()];
        for (id, transition) in
            subject.net.transitions.iter().enumerate().filter(|(_, transition)| transition.executes)
        {
            transition.element.into_iter().for_each(|element| executions[element].push(id));
        }
        let budget = self.options.budget();
        let firings = subject.doubt(false).map_or_else(|| Ok(self.decider(&budget).firings(&budget)), Err);
        let (cost, mut dead) = (budget.cost().shared_by(actions.len()), 0);
        let mut settle = |element: ElementId| {
            let (fired, rest) = firings.as_ref().map_err(UnknownReason::clone)?;
            if let Some(engine) = executions[element].iter().find_map(|&id| fired[id]) {
                return Ok((Status::Pass, Account::plain("it executes in some run"), engine));
            }
            let engine = (*rest)?;
            self.has_every_run(&budget)?;
            dead += 1;
            Ok((
                Status::Fail,
                self.explainer.dead(
                    element,
                    &executions[element],
                    fired,
                    dead <= Threshold::TracedDeadActions.get() && budget.check().is_ok(),
                ),
                engine,
            ))
        };
        actions
            .into_iter()
            .map(|(id, element)| {
                finding(CheckKind::Runs, id, subject.diagram[element].span, subject, (settle(element), cost))
            })
            .collect()
    }

    fn initialised(&self) -> Vec<Finding> {
        let subject = self.subject;
        let analysis = LazyCell::new(|| Initialisation::new(subject, self.explainer.game));
        let variables =
            subject.variables.iter().zip(0..subject.own_variables).filter(|(variable, _)| !variable.hidden);
        let checks =
            variables.map(|(variable, id)| (format!("initialised:{}.{}", subject.name, variable.name), id));
        let check = |(id, variable): (String, usize)| {
            let settled = self.settle(true, |budget| {
                match analysis.early_read(variable, self.options.strategy, budget)? {
                    (None, engine) => {
                        Ok((Status::Pass, Account::plain("it is never read before it is written"), engine))
                    }
                    (Some((read, run)), engine) => {
                        Ok((Status::Fail, self.explainer.early_read(read, run)?, engine))
                    }
                }
            });
            finding(CheckKind::Initialised, id, subject.variables[variable].span, subject, settled)
        };
        checks.filter(|(id, _)| (self.wanted)(id)).map(check).collect()
    }
}
