//! Timers that start together, on one activity or behind one event-based gateway. The shortest interrupting one always
//! wins, so the longer ones never fire.

use jiff::{SignedDuration, Span};

use super::graph::{Kind, NodeId};
use super::read::{Instance, Reader};
use super::vocabulary::unquoted;
use crate::import::xml::{self, child, tag};

/// The least and the greatest length of an ISO 8601 duration. A month has 28 to 31 days, and a day may lose or gain an
/// hour when the clocks change.
fn length(text: &str) -> Option<[SignedDuration; 2]> {
    let span: Span = Some(text).filter(|text| text.starts_with('P'))?.parse().ok()?;
    let [years, months, weeks, days] =
        [span.get_years().into(), span.get_months(), span.get_weeks(), span.get_days()].map(i64::from);
    let time = SignedDuration::try_from(span.years(0).months(0).weeks(0).days(0)).ok()?;
    let ends = [(365, 28, -1), (366, 31, 1)].map(|(year, month, shift)| {
        let days = year * years + month * months + 7 * weeks + days;
        SignedDuration::from_hours(24 * days + shift * days.min(1)).checked_add(time)
    });
    Some([ends[0]?, ends[1]?])
}

impl Reader<'_, '_> {
    /// How long after its start an event first fires, if it is a timer with a constant duration.
    fn delay(&self, event: NodeId) -> Option<[SignedDuration; 2]> {
        let [timer] = self.definitions(event)[..] else { return None };
        let text = xml::text(
            child(timer, "timeDuration")
                .or(child(timer, "timeCycle"))
                .filter(|_| tag(timer) == "timerEventDefinition")?,
        );
        let text = unquoted(&text);
        let in_feel = || text.strip_prefix('=')?.trim().strip_prefix("duration(\"")?.strip_suffix("\")");
        // A cycle that is `R3/PT1H` first fires after one period. One with a date of its own does not parse.
        let period = || Some(text.strip_prefix('R')?.split_once('/').filter(|(count, _)| *count != "0")?.1);
        length(in_feel().or_else(period).unwrap_or(text))
    }

    pub fn race_timers(&mut self, instance: &Instance) {
        for &id in &instance.order {
            let (nodes, flows) = (&self.graph.nodes, &self.graph.flows);
            let is_gateway = nodes[id].kind == Kind::EventBased && !nodes[id].instantiates;
            let behind =
                nodes[id].outgoing.iter().filter(|_| is_gateway).map(|&flow| (flows[flow].to, Some(flow)));
            let events = nodes[id].boundaries.iter().map(|&event| (event, None)).chain(behind);
            let timers: Vec<_> =
                events.filter_map(|(event, flow)| Some((event, flow, self.delay(event)?))).collect();
            let winners = timers.iter().filter(|(event, flow, _)| flow.is_some() || nodes[*event].interrupts);
            let Some(&(winner, _, [_, latest])) = winners.min_by_key(|(.., [_, latest])| *latest) else {
                continue;
            };
            for (event, flow, _) in timers.into_iter().filter(|(.., [earliest, _])| *earliest > latest) {
                self.graph.nodes[event].outrun_by = Some(winner);
                flow.into_iter().for_each(|flow| self.graph.flows[flow].is_outrun = true);
            }
        }
    }
}
