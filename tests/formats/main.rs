//! The BPMN, BPEL and XMI readers, judged by the verdicts on what they read.

#![allow(clippy::unwrap_used, clippy::panic)]

mod bpel;
mod bpel_data;
mod bpel_game;
mod bpel_instances;
mod bpel_values;
mod bpmn;
mod bpmn_conditions;
mod bpmn_conditions_game;
mod bpmn_data;
mod bpmn_engines;
mod bpmn_findings;
mod bpmn_game;
mod bpmn_repetition;
mod bpmn_unknown;
mod bpmn_values;
mod bpmn_writes;
mod conditions;
mod examples;
mod limits;
mod loaded;
mod support;
mod unknowns;
mod xmi;
mod xmi_tokens;
