//! Lists the generated checks and the queries, and applies each `expect`.

use super::names::{Table, keys};
use super::{Checker, each};
use crate::model::*;
use crate::source::Span;
use crate::syntax::{Declaration, Expect};
use crate::workflow::unique_labels;

impl Checker<'_> {
    pub(super) fn checks(&mut self, declarations: &[Declaration]) {
        let classes = each!(declarations, Class).filter(|class| class.auxiliary).map(|class| &class.name);
        let associations =
            each!(declarations, Association).filter(|written| written.auxiliary).map(|written| &written.name);
        let unwanted: ahash::AHashSet<_> =
            classes.chain(associations).map(|name| format!("live:{}", name.text)).collect();
        let mut goals = goals(self.model);
        goals.retain(|(id, ..)| !unwanted.contains(id));
        let ids = unique_labels(goals.iter().map(|(id, ..)| (id.as_str(), "")));
        let positions: Table<_> = ids.iter().cloned().zip(0..).collect();
        let check = |(id, (_, goal, span))| {
            let is_denial = matches!(goal, Goal::Halts(_))
                || matches!(goal, Goal::Query(query) if self.model[query].kind != QueryKind::Possible);
            Check { id, goal, expects_reachable: !is_denial, span }
        };
        self.model.checks = ids.into_iter().zip(goals).map(check).collect();

        let mut said = Table::new();
        for Expect { reachable, id } in each!(declarations, Expect) {
            let Some(&position) = positions.get(&id.text) else {
                let advice = "`expect` takes the id of a check on the data, such as `live:Order` or `executable:Pay.charge`";
                let help = self.suggest(&id.text, keys(&positions), advice);
                self.error(id.span, format!("there is no check `{}`", id.text), help);
                continue;
            };
            if said.insert(id.text.clone(), reachable) == Some(&!reachable) {
                self.error(
                    id.span,
                    format!("`{}` is expected to be both reachable and unreachable", id.text),
                    "remove one `expect`",
                );
            }
            self.model.checks[position].expects_reachable = *reachable;
        }
    }
}

fn goals(model: &Model) -> Vec<(String, Goal, Span)> {
    let mut goals = Vec::new();
    for id in model.class_ids().filter(|&id| model[id].kind != ClassKind::Singleton) {
        goals.push((format!("live:{}", model[id].name), Goal::LiveClass(id), model[id].span));
    }
    for id in model.association_ids().filter(|&id| model[id].class.is_none()) {
        goals.push((format!("live:{}", model[id].name), Goal::LiveAssociation(id), model[id].span));
    }
    for id in model.event_ids() {
        let Event { name: event, nodes, edges, .. } = &model[id];
        for (position, node) in
            nodes.iter().enumerate().filter(|(_, node)| matches!(node.kind, NodeKind::Call { .. }))
        {
            goals.push((
                format!("applicable:{event}.{}", node.name),
                Goal::Applicable(id, position),
                node.span,
            ));
            goals.push((
                format!("executable:{event}.{}", node.name),
                Goal::Executable(id, position),
                node.span,
            ));
        }
        for (position, edge) in
            edges.iter().enumerate().filter(|(_, edge)| matches!(nodes[edge.from].kind, NodeKind::Decision))
        {
            let (from, to) = (&nodes[edge.from].name, &nodes[edge.to].name);
            goals.push((format!("branch:{event}.{from}.{to}"), Goal::Branch(id, position), edge.span));
        }
    }
    for id in model.transition_ids() {
        let Transition { source, target, event, span, .. } = model[id];
        let state =
            |state: Option<ClassId>, outside| state.map_or(outside, |state| model[state].name.as_str());
        let name = format!(
            "transition:{}.{}.{}",
            state(source, "initial"),
            model[event].name,
            state(target, "final")
        );
        goals.push((name, Goal::Transition(id), span));
    }
    goals.extend(model.halting_goals().into_iter().map(|(id, how, span)| (id, Goal::Halts(how), span)));
    for id in model.query_ids() {
        let goal = match model[id].kind {
            QueryKind::AlwaysPossible => Goal::Halts(Halting::Query(id)),
            _ => Goal::Query(id),
        };
        goals.push((format!("query:{}", model[id].name), goal, model[id].span));
    }

    // A model that is only workflows has no state to be consistent.
    let rules =
        model.initially.iter().map(|rule| rule.span).chain(model.constraints.iter().map(|rule| rule.span));
    let first = goals
        .iter()
        .map(|&(.., span)| span)
        .chain(rules)
        .chain(model.events.iter().map(|event| event.span))
        .min();
    first.map(|span| ("consistent".into(), Goal::Consistent, span)).into_iter().chain(goals).collect()
}
