//! Random processes, played by a token game that follows the standard's text and knows nothing of nets.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;

use crate::bpmn::file;
use crate::support::failures;

const TWICE: &str = "<timerEventDefinition><timeCycle>R2/P1D</timeCycle></timerEventDefinition>";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Start,
    End,
    Terminate,
    Error,
    Task,
    Subprocess,
    Xor,
    And,
    Or,
    /// With its activity.
    Timer(usize),
    Reminder(usize),
    Rescue(usize),
}
use Kind::*;

#[derive(Default)]
struct Model {
    /// Each with the subprocess that holds it.
    nodes: Vec<(Kind, Option<usize>)>,
    flows: Vec<(usize, usize)>,
}

/// A token on a flow or in an activity. It is `aside` if it stems from a non-interrupting event alone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Token {
    at: usize,
    aside: bool,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    flows: Vec<Token>,
    running: Vec<Token>,
    /// End events, each with a flow by which it was reached, and reminders, each with the number of a firing.
    happened: BTreeSet<(usize, usize)>,
    is_improper: bool,
}

impl Model {
    fn add(&mut self, kind: Kind, scope: Option<usize>) -> usize {
        self.nodes.push((kind, scope));
        self.nodes.len() - 1
    }

    fn scope(&mut self, rng: &mut Rng, scope: Option<usize>, depth: u32) {
        let (start, end) = (self.add(Start, scope), self.add(End, scope));
        let last = self.block(rng, start, scope, depth);
        self.flows.push((last, end));
        let own: Vec<_> = (start..self.nodes.len()).filter(|&node| self.nodes[node].1 == scope).collect();
        let targets: Vec<_> =
            own.iter().copied().filter(|&n| matches!(self.nodes[n].0, End | Task | Xor | And | Or)).collect();
        for &node in &own {
            let from = match (self.nodes[node].0, rng.u8(..9)) {
                (Xor | Or, 0 | 1) | (And, 0) => node,
                (Task | Subprocess, 0) => self.add(Timer(node), scope),
                (Task | Subprocess, 1) => self.add(Reminder(node), scope),
                (Subprocess, 2..6) => self.add(Rescue(node), scope),
                _ => continue,
            };
            let ending = [End, Terminate, Error].get(rng.usize(..6));
            let to = ending.map_or_else(|| *rng.choice(&targets).unwrap(), |&kind| self.add(kind, scope));
            self.flows.push((from, to));
        }
    }

    fn block(&mut self, rng: &mut Rng, from: usize, scope: Option<usize>, depth: u32) -> usize {
        let kind = if depth == 0 { Task } else { [Task, Subprocess, Xor, And, Or, Or][rng.usize(..6)] };
        let node = self.add(kind, scope);
        self.flows.push((from, node));
        match kind {
            Task if depth > 0 => return self.block(rng, node, scope, depth - 1),
            Task => return node,
            Subprocess => {
                self.scope(rng, Some(node), depth - 1);
                return node;
            }
            _ => {}
        }
        let join = self.add(if rng.u8(..4) == 0 { [Xor, And, Or][rng.usize(..3)] } else { kind }, scope);
        let width = if depth == 1 && rng.u8(..12) == 0 { 6 } else { 2 };
        for _ in 0..width {
            let last = if width > 2 { node } else { self.block(rng, node, scope, depth - 1) };
            self.flows.push((last, join));
        }
        join
    }

    fn xml(&self, scope: Option<usize>) -> String {
        let mut text = String::new();
        for (id, &(kind, _)) in self.nodes.iter().enumerate().filter(|(_, node)| node.1 == scope) {
            let on = |host, more| format!("boundaryEvent attachedToRef='n{host}' {more}");
            let (tag, inner) = match kind {
                Start => ("startEvent".into(), String::new()),
                End => ("endEvent".into(), String::new()),
                Terminate => ("endEvent".into(), "<terminateEventDefinition/>".into()),
                Error => ("endEvent".into(), "<errorEventDefinition/>".into()),
                Task => ("task".into(), String::new()),
                Subprocess => ("subProcess".into(), self.xml(Some(id))),
                Xor => ("exclusiveGateway".into(), String::new()),
                And => ("parallelGateway".into(), String::new()),
                Or => ("inclusiveGateway".into(), String::new()),
                Timer(host) => (on(host, ""), "<timerEventDefinition/>".into()),
                Reminder(host) => (on(host, "cancelActivity='false'"), TWICE.into()),
                Rescue(host) => (on(host, ""), "<errorEventDefinition/>".into()),
            };
            text += &format!("<{tag} id='n{id}'>{inner}</{}>\n", tag.split(' ').next().unwrap());
            for flow in self.outgoing(id) {
                text += &format!("<sequenceFlow sourceRef='n{id}' targetRef='n{}'/>\n", self.flows[flow].1);
            }
        }
        text
    }

    fn outgoing(&self, node: usize) -> Vec<usize> {
        (0..self.flows.len()).filter(|&flow| self.flows[flow].0 == node).collect()
    }

    fn events(&self, host: usize) -> Vec<usize> {
        let is_on =
            |&n: &usize| matches!(self.nodes[n].0, Timer(on) | Reminder(on) | Rescue(on) if on == host);
        (0..self.nodes.len()).filter(is_on).collect()
    }

    fn is_within(&self, node: usize, scope: Option<usize>) -> bool {
        self.nodes[node].1 == scope || self.nodes[node].1.is_some_and(|outer| self.is_within(outer, scope))
    }

    fn clear(&self, state: &mut State, scope: Option<usize>) {
        state.flows.retain(|token| !self.is_within(self.flows[token.at].0, scope));
        state.running.retain(|token| !self.is_within(token.at, scope));
        state.happened.retain(|&(node, _)| !self.is_within(node, scope));
    }

    /// Takes one token out of an activity, and continues at `exit`.
    fn leave(&self, mut state: State, token: Token, exit: usize) -> State {
        state.running.remove(state.running.iter().position(|&other| other == token).unwrap());
        self.clear(&mut state, Some(token.at));
        state.happened.retain(|(node, _)| !self.events(token.at).contains(node));
        put(state, &self.outgoing(exit), token.aside)
    }

    /// The flows into `join` that can be reached from these flows without passing it.
    fn reach(&self, mut pending: Vec<usize>, join: usize) -> BTreeSet<usize> {
        let mut seen = BTreeSet::new();
        while let Some(flow) = pending.pop() {
            let to = self.flows[flow].1;
            if seen.insert(flow) && to != join {
                pending.extend(self.events(to).into_iter().chain([to]).flat_map(|exit| self.outgoing(exit)));
            }
        }
        seen.into_iter().filter(|&flow| self.flows[flow].1 == join).collect()
    }

    fn must_wait(&self, state: &State, join: usize) -> bool {
        let exits =
            state.running.iter().flat_map(|token| self.events(token.at).into_iter().chain([token.at]));
        let starts =
            exits.filter(|exit| !state.happened.contains(&(*exit, 2))).map(|exit| self.outgoing(exit));
        let mut reached =
            starts.chain(state.flows.iter().map(|token| vec![token.at])).map(|flows| self.reach(flows, join));
        reached.any(|flows| !flows.is_empty() && !state.flows.iter().any(|token| flows.contains(&token.at)))
    }

    fn steps(&self, state: &State, ran: &mut BTreeSet<usize>) -> Vec<State> {
        let mut next = Vec::new();
        for &token in &state.running {
            let inside = Some(token.at);
            if !state.flows.iter().any(|t| self.is_within(self.flows[t.at].0, inside))
                && !state.running.iter().any(|t| self.is_within(t.at, inside))
            {
                next.push(self.leave(state.clone(), token, token.at));
            }
            for event in self.events(token.at) {
                let mut fired = state.clone();
                match self.nodes[event].0 {
                    Timer(_) => {
                        ran.insert(event);
                        next.push(self.leave(fired, token, event));
                    }
                    Reminder(_) if fired.happened.insert((event, 1)) || fired.happened.insert((event, 2)) => {
                        ran.insert(event);
                        next.push(put(fired, &self.outgoing(event), true));
                    }
                    _ => {}
                }
            }
        }
        for (position, token) in state.flows.iter().enumerate() {
            let node = self.flows[token.at].1;
            let (kind, scope) = self.nodes[node];
            let (mut state, mut aside, before) = (state.clone(), token.aside, state);
            state.flows.remove(position);
            if matches!(kind, And | Or) {
                let mut is_ready = kind == And || !self.must_wait(before, node);
                for flow in
                    (0..self.flows.len()).filter(|&flow| self.flows[flow].1 == node && flow != token.at)
                {
                    match state.flows.iter().position(|other| other.at == flow) {
                        Some(other) => aside &= state.flows.remove(other).aside,
                        None => is_ready &= kind == Or,
                    }
                }
                if !is_ready {
                    continue;
                }
            }
            let out = self.outgoing(node);
            match kind {
                Xor => next.extend(out.iter().map(|&flow| put(state.clone(), &[flow], aside))),
                Or => next.extend((1..1 << out.len()).map(|bits: usize| {
                    let chosen: Vec<_> =
                        (0..out.len()).filter(|i| bits >> i & 1 == 1).map(|i| out[i]).collect();
                    put(state.clone(), &chosen, aside)
                })),
                And => next.push(put(state, &out, aside)),
                Task if self.events(node).is_empty() => {
                    ran.insert(node);
                    next.push(put(state, &out, aside));
                }
                Task | Subprocess => {
                    let is_alone = kind == Subprocess
                        || self.events(node).iter().any(|&e| matches!(self.nodes[e].0, Reminder(_)));
                    if !is_alone || state.running.iter().all(|other| other.at != node) {
                        ran.insert(node);
                        state.running.push(Token { at: node, aside });
                        state.running.sort();
                        next.push(put(
                            state,
                            &if kind == Subprocess { self.outgoing(node + 1) } else { Vec::new() },
                            false,
                        ));
                    }
                }
                Terminate => {
                    self.clear(&mut state, scope);
                    next.push(state);
                }
                Error => {
                    let mut around = std::iter::successors(scope, |&inner| self.nodes[inner].1);
                    let rescue = around.find_map(|host| {
                        Some((host, self.nodes.iter().position(|node| node.0 == Rescue(host))?))
                    });
                    if let Some((host, event)) = rescue {
                        let token = *state.running.iter().find(|token| token.at == host).unwrap();
                        ran.insert(event);
                        state = self.leave(state, token, event);
                    } else {
                        self.clear(&mut state, None);
                    }
                    next.push(state);
                }
                _ => {
                    state.is_improper |= !aside && !state.happened.insert((node, token.at));
                    next.push(state);
                }
            }
        }
        next
    }

    /// The checks that fail, unless there are too many states to list. Two tokens that both stem from reminders
    /// may be those of one firing or of two, which this game cannot tell, so they give `safe?`.
    fn play(&self) -> Option<Vec<String>> {
        let mut states = vec![put(State::default(), &self.outgoing(0), false)];
        let mut numbers = HashMap::from([(states[0].clone(), 0)]);
        let (mut ran, mut sources, mut done) = (BTreeSet::new(), vec![Vec::new()], 0);
        while done < states.len() {
            for next in self.steps(&states[done], &mut ran) {
                let number = *numbers.entry(next.clone()).or_insert_with(|| {
                    states.push(next);
                    sources.push(Vec::new());
                    states.len() - 1
                });
                sources[number].push(done);
            }
            done += 1;
            if states.len() > 1500 || states[done - 1].flows.len() > 10 {
                return None;
            }
        }
        let mut pending: Vec<_> =
            (0..done).filter(|&s| states[s].flows.is_empty() && states[s].running.is_empty()).collect();
        let mut can_end = BTreeSet::new();
        while let Some(state) = pending.pop() {
            can_end.insert(state);
            pending.append(&mut sources[state]);
        }
        let crowds =
            || states.iter().flat_map(|state| state.flows.windows(2)).filter(|pair| pair[0].at == pair[1].at);
        let checks = [
            ("completes", can_end.len() < done),
            ("proper", states.iter().any(|state| state.is_improper)),
            ("safe", crowds().any(|pair| !pair[0].aside)),
            ("safe?", crowds().next().is_some() && crowds().all(|pair| pair[0].aside)),
        ];
        let dead = (0..self.nodes.len()).filter(|node| {
            matches!(self.nodes[*node].0, Task | Subprocess | Timer(_) | Reminder(_) | Rescue(_))
                && !ran.contains(node)
        });
        let failed = checks.into_iter().filter(|check| check.1).map(|check| check.0.to_owned());
        Some(
            failed
                .chain(dead.map(|node| format!("runs:n{node}")))
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
        )
    }
}

fn put(mut state: State, flows: &[usize], aside: bool) -> State {
    state.flows.extend(flows.iter().map(|&at| Token { at, aside }));
    state.flows.sort();
    state
}

#[test]
fn verdicts_agree_with_a_plain_token_game() {
    let (mut sound, mut unsound, mut undecided) = (0, 0, 0);
    for seed in 0..crate::support::rounds(600) {
        let (mut model, mut rng) = (Model::default(), Rng::with_seed(seed));
        model.scope(&mut rng, None, 1 + seed as u32 % 3);
        let Some(mut expected) = model.play() else { continue };
        let text = file(&format!("<process id='W'>{}</process>", model.xml(None)));
        let mut found = failures(&text);
        let open: Vec<_> = found.iter().filter_map(|id| id.strip_suffix('?')).map(str::to_owned).collect();
        undecided += usize::from(!open.is_empty());
        let may_be_unsafe = expected.contains(&"safe?".to_owned());
        for ids in [&mut found, &mut expected] {
            ids.retain(|id| !(id.ends_with('?') || open.contains(id) || (may_be_unsafe && id == "safe")));
        }
        assert_eq!(found, expected, "seed {seed}\n{text}");
        *(if expected.is_empty() { &mut sound } else { &mut unsound }) += 1;
    }
    assert!(sound > 100 && unsound > 100, "{sound} sound, {unsound} unsound");
    assert!(undecided * 20 < sound + unsound, "{undecided} undecided");
}
