//! Checks and queries on a file of any XML format, loaded as the command loads it.

use std::path::Path;

use bauml::InMemory;
use bauml::net::{Finding, Options, Status, check_workflows};

pub fn findings_with(text: &str, queries: &[String]) -> Vec<Finding> {
    let loaded =
        bauml::load_from(&InMemory::from_iter([("model.xml", text)]), Path::new("model.xml"), queries);
    let model = loaded.model.unwrap_or_else(|| panic!("{:?}", loaded.errors));
    let reports = check_workflows(&model.workflows, &model.temporal, &Options::default(), &|_| true);
    reports.into_iter().flat_map(|report| report.findings).collect()
}

/// The verdict on a query called `q`.
pub fn answer(text: &str, query: &str) -> Status {
    findings_with(text, &[query.to_owned()])
        .into_iter()
        .find(|finding| finding.id == "query:q")
        .unwrap()
        .status
}
