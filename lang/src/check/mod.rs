//! The checker: name resolution and type checking, from syntax to a checked model.
//!
//! Declarations may come in any order, so names and signatures are entered first and bodies are checked
//! afterwards. A function that returns `None` has already reported an error. The checker then continues with
//! the next part. A name whose type could not be found gets the type of `null`, which causes no further
//! error. [`follow_on`] has the other ways in which one mistake gives only one message.

mod activity;
mod checks;
mod classes;
mod contract;
mod cursor;
mod defs;
mod event;
mod flow;
mod follow_on;
mod forgotten;
mod globals;
mod hierarchy;
mod imported;
mod initial;
mod names;
mod ocl;
mod query;
mod ruled_out;
mod states;
mod task;
mod temporal;
mod types;
mod workflow;
mod workflow_values;

use ahash::AHashSet;

use self::names::Names;
use self::ocl::Scope;
use crate::Standalone;
use crate::index::Notes;
use crate::model::{ClassId, Model, Type};
use crate::source::{Diagnostic, FileId, Span};
use crate::syntax::{self, Declaration};

struct Checker<'a> {
    model: &'a mut Model,
    names: Names,
    scope: Scope,
    def_reads: task::DefReads,
    /// See [`syntax::File::foreign`].
    foreign: AHashSet<FileId>,
    imported: imported::Imported,
    dialects: ocl::Dialects,
    expansion: globals::Expansion,
    /// What the parser skipped, and the names that are lost with it or with another error.
    damage: syntax::Damage,
    /// The classes that may have a parent which could not be found.
    orphans: AHashSet<ClassId>,
    /// How many of the errors only repeat the first.
    quiet_failures: usize,
    /// Set if an editor wants to know.
    notes: Option<&'a mut Notes>,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

/// The declarations of one kind, in source order.
macro_rules! each {
    ($declarations:expr, $kind:ident) => {
        $declarations.iter().filter_map(|declaration| match declaration {
            Declaration::$kind(inner) => Some(inner),
            _ => None,
        })
    };
}
use each;

/// Takes the file's declarations and adds to its errors and warnings. With errors, the model is incomplete.
pub fn model(file: &mut syntax::File, foreign: AHashSet<FileId>, notes: Option<&mut Notes>) -> Model {
    let mut declarations = std::mem::take(&mut file.declarations);
    let mut model = Model { name: file.name.clone(), ..Model::default() };
    let mut checker = Checker::new(&mut model, foreign);
    checker.notes = notes;
    checker.damage = file.damage.take().unwrap_or_default();
    checker.errors = std::mem::take(&mut file.errors);
    let syntax_errors = checker.errors.len();
    checker.extend_open_classes(&mut declarations);
    checker.class_diagram(&declarations);
    checker.diagram_notes(&declarations);
    if each!(declarations, Task).next().is_some() || each!(declarations, Event).next().is_some() {
        checker.def_reads = task::DefReads::of(checker.model);
    }
    for task in each!(declarations, Task) {
        checker.task(task);
    }
    for event in each!(declarations, Event) {
        checker.event(event);
    }
    checker.wait_event();
    for artifact in each!(declarations, Artifact) {
        checker.lifecycle(artifact);
    }
    checker.contracts(&declarations);
    for query in each!(declarations, Query) {
        checker.query(query);
    }
    // It rests on every task and on every `given`.
    if syntax_errors == 0 {
        checker.initial_content(&declarations);
    }
    checker.workflows(&mut declarations);
    let mut vocabularies = Default::default();
    for query in each!(declarations, Temporal) {
        checker.temporal(query, &mut vocabularies);
    }
    // The check that an `expect` names may be missing only because of another error.
    if checker.errors.is_empty() {
        checker.checks(&declarations);
        checker.forgotten_assignments();
    }
    checker.drop_unsure_errors(syntax_errors);
    checker.note_variables();
    file.errors = checker.errors;
    // A warning says that something is missing, which the skipped text may well have.
    if syntax_errors == 0 {
        file.warnings.extend(checker.warnings);
    }
    model
}

pub fn standalone(
    model: &mut Model,
    written: &syntax::Expr,
    variables: &[(String, Type)],
) -> Result<Standalone, Vec<Diagnostic>> {
    let span = written.span;
    let variables: Vec<_> =
        variables.iter().map(|(name, ty)| model.add_variable(name, ty.clone(), span)).collect();
    let mut checker = Checker::new(model, AHashSet::from([span.file]));
    checker.index_types();
    checker.index_properties();
    checker.index_globals();
    checker.scope = Scope::of(&variables);
    let expr = checker.expr(written).filter(|_| checker.errors.is_empty());
    expr.map(|expr| Standalone { expr, variables }).ok_or(checker.errors)
}

impl<'a> Checker<'a> {
    fn new(model: &'a mut Model, foreign: AHashSet<FileId>) -> Self {
        let (names, scope, def_reads, imported, dialects, expansion, errors, warnings) = Default::default();
        let (damage, orphans, quiet_failures, notes) = Default::default();
        Self {
            model,
            names,
            scope,
            def_reads,
            foreign,
            imported,
            dialects,
            expansion,
            damage,
            orphans,
            quiet_failures,
            notes,
            errors,
            warnings,
        }
    }

    fn error(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        self.errors.push(Diagnostic::new(span, message, help));
    }

    fn fail<T>(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.error(span, message, help);
        None
    }

    fn warn(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        self.warnings.push(Diagnostic::new(span, message, help));
    }

    /// Whether more errors are known than will be shown.
    fn has_given_up(&self) -> bool {
        self.errors.len().saturating_sub(self.quiet_failures) > crate::limits::ERRORS
    }

    fn is_foreign(&self, span: Span) -> bool {
        self.foreign.contains(&span.file)
    }

    /// Checks every item, so that each reports its own errors.
    fn all<T, U>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut check: impl FnMut(&mut Self, T) -> Option<U>,
    ) -> Option<Vec<U>> {
        let checked: Vec<_> = items.into_iter().map(|item| check(self, item)).collect();
        checked.into_iter().collect()
    }

    /// As [`Self::arity`]. If the number is wrong, the arguments still report their own errors.
    fn arity_of<'e>(
        &mut self,
        name: &syntax::Name,
        wanted: usize,
        given: impl ExactSizeIterator<Item = Option<&'e syntax::Expr>>,
    ) -> Option<()> {
        self.arity(name, wanted, given.len()).or_else(|| self.all(given.flatten(), Self::expr).and(None))
    }

    /// Whether as many arguments are given as wanted.
    fn arity(&mut self, name: &syntax::Name, wanted: usize, given: usize) -> Option<()> {
        if wanted == given {
            return Some(());
        }
        let plural = if wanted == 1 { "" } else { "s" };
        let message = format!("`{}` takes {wanted} argument{plural}, but is given {given}", name.text);
        self.fail(
            name.span,
            message,
            if given < wanted { "add what is missing" } else { "remove the extra ones" },
        )
    }
}
