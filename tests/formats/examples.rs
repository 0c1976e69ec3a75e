use std::path::Path;

use bauml::Settings;
use bauml::net::Status;

/// The ids of the checks that fail, and how many pass.
fn verdicts(example: &str) -> (Vec<String>, usize) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(example);
    let file = bauml::check(&[path], &Settings::default()).files.remove(0);
    let findings = file.workflows.into_iter().flat_map(|report| report.findings);
    let (passed, others): (Vec<_>, Vec<_>) = findings.partition(|finding| finding.status == Status::Pass);
    assert!(others.iter().all(|finding| finding.status == Status::Fail));
    (others.into_iter().map(|finding| finding.id).collect(), passed.len())
}

#[test]
fn the_claim_fails_in_both_ways() {
    let (failed, passed) = verdicts("process-claim.uml");
    assert_eq!(failed, ["completes:ProcessClaim", "proper:ProcessClaim", "safe:ProcessClaim"]);
    assert_eq!(passed, 5);
}

#[test]
fn a_fault_in_the_damage_report_spreads_through_data_and_control() {
    let (failed, passed) = verdicts("damage-report-queries.bauml");
    assert_eq!(failed, ["query:rejectionIsHealthy", "query:letterIgnoresPremium"]);
    assert_eq!(passed, 19);
}
