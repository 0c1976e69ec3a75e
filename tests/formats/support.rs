use bauml::import::xml::Xml;
use bauml::import::{Workflows, XmlFormat, bpel, bpmn, xmi};
use bauml::net::{Finding, Options, Status, check_workflows};
use bauml_lang::source::Diagnostic;

pub const SOUND: [&str; 0] = [];

pub fn try_read(text: &str) -> Result<Workflows, Vec<Diagnostic>> {
    let xml = Xml::parse(text, 0).unwrap();
    match XmlFormat::of(xml.root()).unwrap() {
        XmlFormat::Bpmn => bpmn::read(&xml),
        XmlFormat::Bpel => bpel::read(&xml),
        _ => xmi::read(&xml),
    }
}

pub fn read(text: &str) -> Workflows {
    try_read(text).unwrap()
}

pub fn refusal(text: &str) -> String {
    try_read(text).unwrap_err().remove(0).message
}

pub fn warns(text: &str, words: &str) -> bool {
    read(text).warnings.iter().any(|warning| warning.message.contains(words))
}

pub fn findings(text: &str) -> Vec<Finding> {
    let reports = check_workflows(&read(text).workflows, &[], &Options::default(), &|_| true);
    reports.into_iter().flat_map(|report| report.findings).collect()
}

/// The sorted ids of the checks that do not pass, with `?` after an unknown one. The workflow `W` is left out.
pub fn failures(text: &str) -> Vec<String> {
    let short = |finding: Finding| {
        let id = finding.id.replacen(":W.", ":", 1).trim_end_matches(":W").to_owned();
        if finding.status == Status::Unknown { id + "?" } else { id }
    };
    let mut ids: Vec<_> =
        findings(text).into_iter().filter(|finding| finding.status != Status::Pass).map(short).collect();
    ids.sort();
    ids
}

/// The pairs of neighbours in comma-separated paths such as `a b c, b d`.
pub fn hops(paths: &str) -> Vec<(&str, &str)> {
    paths.split(',').flat_map(|path| path.split_whitespace().zip(path.split_whitespace().skip(1))).collect()
}

/// The names in such paths, each once.
pub fn names(paths: &str) -> Vec<&str> {
    let mut names: Vec<_> = paths.split([',', ' ']).filter(|name| !name.is_empty()).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// How many random models to try. `BAUML_ROUNDS` asks for a longer search.
pub fn rounds(usual: u64) -> u64 {
    std::env::var("BAUML_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}
