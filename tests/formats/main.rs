//! The BPMN, BPEL and XMI readers, judged by the verdicts on what they read.

#![allow(clippy::unwrap_used, clippy::panic)]

mod bpel;
mod bpel_game;
mod bpmn;
mod bpmn_engines;
mod bpmn_findings;
mod bpmn_game;
mod examples;
mod limits;
mod support;
mod xmi;
