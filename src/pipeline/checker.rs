//! Settles the checks of one file: those of its workflows, and those of its data.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use bauml_lang::model::{Check, Model};
use bauml_lang::source::Diagnostic;

use super::{Progress, Settings, passes};
use crate::net::{self, WorkflowReport};
use crate::report::FileReport;
use crate::runtime::Limits;
use crate::verify::{self, Outcome};

pub struct Checker<'a> {
    pub settings: &'a Settings,
    progress: &'a (dyn Fn(Progress) + Sync),
    /// The id of each check that was met, if the selection names any exactly.
    ids: Option<Arc<Mutex<BTreeSet<String>>>>,
}

impl<'a> Checker<'a> {
    pub fn new(settings: &'a Settings, progress: &'a (dyn Fn(Progress) + Sync)) -> Self {
        Self { settings, progress, ids: settings.selection.exact().next().map(|_| Arc::default()) }
    }

    /// One that tells no one of its progress.
    pub fn silenced(&self) -> Self {
        Self { settings: self.settings, progress: &|_| {}, ids: self.ids.clone() }
    }

    /// Whether the check was asked for.
    pub fn takes(&self, id: &str) -> bool {
        if let Some(ids) = &self.ids {
            ids.lock().unwrap_or_else(PoisonError::into_inner).insert(id.into());
        }
        self.settings.selection.takes(id)
    }

    /// What to say if the selection names a check that was not met so far.
    pub fn missing(&self) -> Option<String> {
        self.settings.selection.missing(&self.ids.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn check(&self, report: &mut FileReport, limits: &Limits) {
        let Some(model) = &report.model else { return };
        if has_nothing_to_check(model) {
            let help = Some("declare a class, an event, a query or a workflow".into());
            let message = "there is nothing to check in this file".into();
            return report.errors.push(Diagnostic { span: None, message, help });
        }
        let _span = tracing::info_span!("file", path = ?report.path).entered();
        let mut checks = model.checks.clone();
        if self.settings.redundancy {
            checks.extend(verify::redundancy_checks(model));
        }
        checks.retain(|check| self.takes(&check.id));
        report.workflows = self.settle_workflows(model, &|id| self.takes(id), limits);
        report.outcomes = self.settle(model, &checks, limits);
    }

    /// Tries again, with higher limits, the checks that the last ones cut short.
    pub fn check_again(&self, report: &mut FileReport, limits: &Limits) {
        let Some(model) = &report.model else { return };
        let open = report.workflows.iter().filter(|workflow| passes::workflow_deserves_more(workflow));
        let ids: BTreeSet<_> =
            open.flat_map(|workflow| &workflow.findings).map(|one| one.id.clone()).collect();
        if !ids.is_empty() {
            let again = self.settle_workflows(model, &|id| ids.contains(id), limits);
            let pairs =
                report.workflows.iter_mut().zip(again).filter(|(old, _)| passes::workflow_deserves_more(old));
            pairs.for_each(|(old, new)| passes::improve_workflow(old, new));
        }
        self.settle_again(model, &mut report.outcomes, limits);
    }

    /// Settles checks of a model's data, with word of each.
    pub fn settle(&self, model: &Model, checks: &[Check], limits: &Limits) -> Vec<Outcome> {
        if checks.is_empty() {
            return Vec::new();
        }
        (self.progress)(Progress::Planned(checks.len()));
        let on_settled =
            |outcome: &Outcome| (self.progress)(Progress::Settled(&outcome.check.id, outcome.status()));
        verify::verify(model, checks, limits, &on_settled)
    }

    pub fn settle_again(&self, model: &Model, outcomes: &mut [Outcome], limits: &Limits) {
        let open: Vec<_> = outcomes.iter_mut().filter(|outcome| passes::deserves_more(outcome)).collect();
        let checks: Vec<_> = open.iter().map(|outcome| outcome.check.clone()).collect();
        open.into_iter()
            .zip(self.settle(model, &checks, limits))
            .for_each(|(old, new)| passes::improve(old, new));
        verify::group_by_cause(model, outcomes);
    }

    /// Settles the checks of each event's activity, and then of each workflow.
    fn settle_workflows(
        &self,
        model: &Model,
        wanted: &(dyn Fn(&str) -> bool + Sync),
        limits: &Limits,
    ) -> Vec<WorkflowReport> {
        let options = net::Options { limits: limits.clone(), ..self.settings.workflows.clone() };
        let events =
            model.events.iter().map(|event| net::check_subject(net::of_event(event), &options, wanted));
        let mut reports: Vec<_> = events.collect();
        reports.extend(net::check_workflows(&model.workflows, &model.temporal, &options, wanted));
        for report in &reports {
            (self.progress)(Progress::Planned(report.findings.len()));
            report.findings.iter().for_each(|one| (self.progress)(Progress::Settled(&one.id, one.status)));
        }
        reports
    }
}

fn has_nothing_to_check(model: &Model) -> bool {
    model.classes.is_empty()
        && model.constraints.is_empty()
        && model.initially.is_empty()
        && model.events.is_empty()
        && model.queries.is_empty()
        && model.workflows.is_empty()
}
