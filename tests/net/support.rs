//! Loads a model from text in any format, and checks its workflows.

use std::path::Path;

use bauml::InMemory;
use bauml::net::{self, Finding, Options, Status};
use bauml_lang::Loaded;
use bauml_lang::model::Model;

/// The first file is the model, and may import the others.
pub fn load(files: &[(&str, &str)]) -> Loaded {
    bauml::load_from(&InMemory::from_iter(files.iter().copied()), Path::new(files[0].0), &[])
}

#[track_caller]
pub fn model(files: &[(&str, &str)]) -> Model {
    let loaded = load(files);
    loaded.model.unwrap_or_else(|| panic!("{:?} in {}", loaded.errors, files[0].1))
}

/// The default, whose effort is counted.
pub fn patient() -> Options {
    Options::default()
}

pub struct Checked(pub Vec<Finding>);

pub fn check_model(model: &Model, options: &Options) -> Checked {
    let events =
        model.events.iter().map(|event| net::check_subject(net::of_event(event), options, &|_| true));
    let reports = events.chain(net::check_workflows(&model.workflows, &model.temporal, options, &|_| true));
    Checked(reports.flat_map(|report| report.findings).collect())
}

#[track_caller]
pub fn check_file(name: &str, text: &str) -> Checked {
    check_model(&model(&[(name, text)]), &patient())
}

#[track_caller]
pub fn check(text: &str) -> Checked {
    check_file("model.bauml", text)
}

impl Checked {
    #[track_caller]
    pub fn get(&self, id: &str) -> &Finding {
        self.0.iter().find(|finding| finding.id == id).unwrap_or_else(|| panic!("no check {id}"))
    }

    /// Asserts that exactly these checks fail, and that all the others pass.
    #[track_caller]
    pub fn fails(self, ids: &[&str]) -> Self {
        let open: Vec<_> = self.0.iter().filter(|finding| finding.status != Status::Pass).collect();
        assert_eq!(open.iter().map(|finding| finding.id.as_str()).collect::<Vec<_>>(), ids, "{open:#?}");
        assert!(!self.0.is_empty() && open.iter().all(|finding| finding.status == Status::Fail), "{open:#?}");
        self
    }

    /// The names of the steps of a check's run.
    #[track_caller]
    pub fn run(&self, id: &str) -> Vec<&str> {
        self.get(id).trace.as_ref().expect("a run").steps.iter().map(|step| step.name.as_str()).collect()
    }

    #[track_caller]
    pub fn cause(&self, id: &str) -> &str {
        self.get(id).cause.as_deref().expect("a cause")
    }
}
