//! One run on the system: a reset, and then events until they end or an answer is wrong.

use std::collections::BTreeSet;

use bauml_lang::model::{EventId, Slot};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::oracle::{Mismatch, Oracle};
use super::protocol::{EventAnswer, Outcome};
use super::{Breakdown, System};
use crate::interpret::State;
use crate::suite::Case;
use crate::suite::play::{Call, Script, Stage, Trial};

/// The characters of a line that are quoted in an error.
const MOST_QUOTED: usize = 300;

pub struct Session<'a> {
    pub stage: &'a Stage<'a>,
    system: &'a mut dyn System,
    /// The slots that some answer has shown.
    pub seen: BTreeSet<Slot>,
    /// The events that were sent where the model commits them, and those that the system has committed.
    pub expected: BTreeSet<EventId>,
    pub committed: BTreeSet<EventId>,
}

pub struct Run {
    /// What was sent.
    pub script: Script,
    pub mismatch: Option<Box<Mismatch>>,
    /// Whether the system took another way than the one that was suggested.
    pub went_elsewhere: bool,
}

impl<'a> Session<'a> {
    pub fn new(stage: &'a Stage<'a>, system: &'a mut dyn System) -> Self {
        Self { stage, system, seen: BTreeSet::new(), expected: BTreeSet::new(), committed: BTreeSet::new() }
    }

    pub fn follow(&mut self, name: &str, script: &Script) -> Result<Run, Box<Breakdown>> {
        let mut calls = script.calls.iter();
        self.run(name, &script.initial, |_| calls.next().cloned())
    }

    /// `next` gives each call, from a state that the system may be in. One on an object that does not exist is
    /// left out.
    pub fn run(
        &mut self,
        name: &str,
        initial: &State,
        mut next: impl FnMut(&State) -> Option<Call>,
    ) -> Result<Run, Box<Breakdown>> {
        let breakdown = |oracle: &Oracle, last: Option<&Trial>, request: &Json, problem| {
            let request = if request.is_null() { String::new() } else { clipped(&request.to_string()) };
            Box::new(Breakdown { problem, request, case: Case { name: name.into(), ..oracle.case(last) } })
        };
        let mut oracle = Oracle::new(self.stage, initial);
        let request = oracle.reset_request();
        let judged = self.ask(&request, |answer, seen| oracle.judge_reset(&answer, seen));
        let mismatch = judged.map_err(|problem| breakdown(&oracle, None, &request, problem))?;
        let mut run = Run {
            script: Script { initial: initial.clone(), calls: Vec::new() },
            mismatch,
            went_elsewhere: false,
        };
        while run.mismatch.is_none()
            && let Some(call) = next(oracle.state())
        {
            let Some(planned) = oracle.rehearse(&call) else { continue };
            let request = (oracle.event_request(&planned))
                .map_err(|problem| breakdown(&oracle, Some(&planned), &Json::Null, problem))?;
            let judged = self.ask(&request, |answer: EventAnswer, seen| {
                Ok((answer.outcome, oracle.judge_event(&planned, &answer, seen)?))
            });
            let (outcome, mismatch) =
                judged.map_err(|problem| breakdown(&oracle, Some(&planned), &request, problem))?;
            self.expected.extend(planned.step().map(|step| step.event));
            self.committed.extend((outcome == Outcome::Committed).then_some(call.event));
            run.went_elsewhere |= planned.step().is_some() != (outcome == Outcome::Committed)
                || planned.after().reclassified(oracle.state()).next().is_some();
            run.script.calls.push(planned.call);
            run.mismatch = mismatch;
        }
        Ok(run)
    }

    fn ask<Answer: DeserializeOwned, T>(
        &mut self,
        request: &Json,
        judge: impl FnOnce(Answer, &mut BTreeSet<Slot>) -> Result<T, String>,
    ) -> Result<T, String> {
        let line = self.system.ask(&request.to_string())?;
        let unusable =
            |why| format!("the adapter's answer cannot be used: {why}\nanswer:  {}", clipped(&line));
        // Serde would read a list as the fields in their order.
        if !line.starts_with('{') {
            return Err(unusable("it is not a JSON object; print anything else to standard error".into()));
        }
        let answer = serde_json::from_str(&line)
            .map_err(|error| unusable(error.to_string().replace("line 1 ", "")))?;
        judge(answer, &mut self.seen).map_err(unusable)
    }
}

fn clipped(line: &str) -> String {
    line.char_indices().nth(MOST_QUOTED).map_or_else(|| line.into(), |(end, _)| format!("{} …", &line[..end]))
}
