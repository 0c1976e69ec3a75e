//! Random processes, run by rewriting their terms as the standard describes, with no net.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use fastrand::Rng;

use crate::bpel::process;
use crate::support::{failures, rounds};

const VARIABLES: [&str; 2] = ["x", "y"];
const FAULTS: [&str; 3] = ["bpel:joinFailure", "f:a", "f:b"];

#[derive(Clone, PartialEq, Eq, Hash)]
enum Term {
    Done,
    /// Its number, and the variables that it reads and writes.
    Assign(usize, Option<usize>, usize),
    Throw(usize, usize),
    Sequence(Vec<Term>),
    Flow(Vec<Term>),
    If(Vec<Term>),
    While(Box<Term>),
    /// Its body, the fault that it catches, and the handler.
    Scope(Box<Term>, usize, Box<Term>),
    /// A fault on its way up. `Handling` is a handler that is under way.
    Faulted(usize),
    Handling(Box<Term>),
    Joined {
        links: Vec<usize>,
        needs_all: bool,
        suppresses: bool,
        inner: Box<Term>,
    },
    /// An activity and the link that leaves it, which may be conditional.
    Source(Box<Term>, usize, bool),
}
use Term::*;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Store {
    written: BTreeSet<usize>,
    links: BTreeMap<usize, bool>,
}

#[derive(Default)]
struct Seen {
    ran: BTreeSet<usize>,
    early: BTreeSet<usize>,
}

struct Maker {
    rng: Rng,
    actions: usize,
    links: usize,
    /// Links whose source has ended earlier in the file, and that have no target yet.
    loose: Vec<usize>,
}

impl Maker {
    fn term(&mut self, depth: u32, may_link: bool) -> Term {
        let count = if may_link { self.rng.usize(..3).min(self.loose.len()) } else { 0 };
        let links = self.loose.split_off(self.loose.len() - count);
        let parts = |maker: &mut Self| (0..2).map(|_| maker.term(depth - 1, may_link)).collect();
        let mut term = match if depth == 0 { 0 } else { self.rng.u8(..9) } {
            0 => {
                self.actions += 1;
                match self.rng.u8(..6) {
                    0 => Throw(self.actions, self.rng.usize(1..3)),
                    kind => {
                        Assign(self.actions, (kind == 1).then(|| self.rng.usize(..2)), self.rng.usize(..2))
                    }
                }
            }
            1 | 2 => Sequence(parts(self)),
            3 | 4 => Flow(parts(self)),
            5 => If(parts(self)),
            6 => While(self.term(depth - 1, false).into()),
            _ => Scope(
                self.term(depth - 1, may_link).into(),
                self.rng.usize(..3),
                self.term(depth - 1, false).into(),
            ),
        };
        if may_link && self.rng.u8(..3) == 0 {
            term = Source(term.into(), self.links, self.rng.bool());
            self.loose.push(self.links);
            self.links += 1;
        }
        if links.is_empty() {
            term
        } else {
            Joined { links, needs_all: self.rng.bool(), suppresses: self.rng.u8(..4) > 0, inner: term.into() }
        }
    }
}

impl Term {
    /// `attributes` and `links` belong to the activity's own element.
    fn xml(&self, attributes: &str, links: &str) -> String {
        let all = |parts: &[Term]| parts.iter().map(|part| part.xml("", "")).collect::<String>();
        let (tag, more, inner) = match self {
            Assign(id, from, to) => {
                let from = from.map_or("1".to_owned(), |from| format!("${}", VARIABLES[from]));
                (
                    "assign",
                    format!("name='a{id}'"),
                    format!("<copy><from>{from}</from><to variable='{}'/></copy>", VARIABLES[*to]),
                )
            }
            Throw(id, fault) => {
                ("throw", format!("name='a{id}' faultName='{}'", FAULTS[*fault]), String::new())
            }
            Sequence(parts) => ("sequence", String::new(), all(parts)),
            Flow(parts) => ("flow", String::new(), all(parts)),
            If(parts) => (
                "if",
                String::new(),
                format!("<condition>c</condition>{}<else>{}</else>", all(&parts[..1]), all(&parts[1..])),
            ),
            While(body) => ("while", String::new(), format!("<condition>c</condition>{}", body.xml("", ""))),
            Scope(body, fault, handler) => {
                let catch = format!("<catch faultName='{}'>{}</catch>", FAULTS[*fault], handler.xml("", ""));
                (
                    "scope",
                    String::new(),
                    format!("<faultHandlers>{catch}</faultHandlers>{}", body.xml("", "")),
                )
            }
            Joined { links, needs_all, suppresses, inner } => {
                let join = links
                    .iter()
                    .map(|link| format!("$l{link}"))
                    .collect::<Vec<_>>()
                    .join(if *needs_all { " and " } else { " or " });
                let targets: String =
                    links.iter().map(|link| format!("<target linkName='l{link}'/>")).collect();
                let attribute = format!("suppressJoinFailure='{}'", if *suppresses { "yes" } else { "no" });
                return inner.xml(
                    &attribute,
                    &format!("<targets><joinCondition>{join}</joinCondition>{targets}</targets>"),
                );
            }
            Source(inner, link, is_conditional) => {
                let condition =
                    if *is_conditional { "<transitionCondition>c</transitionCondition>" } else { "" };
                return inner.xml(
                    attributes,
                    &format!("{links}<sources><source linkName='l{link}'>{condition}</source></sources>"),
                );
            }
            Done | Faulted(_) | Handling(_) => return "<flow/>".to_owned(),
        };
        format!("<{tag} {more} {attributes}>{links}{inner}</{tag}>\n")
    }

    fn parts(&self) -> Vec<&Term> {
        match self {
            Sequence(parts) | Flow(parts) | If(parts) => parts.iter().collect(),
            While(inner) | Handling(inner) | Scope(inner, ..) | Joined { inner, .. } | Source(inner, ..) => {
                vec![inner]
            }
            Done | Assign(..) | Throw(..) | Faulted(_) => Vec::new(),
        }
    }

    fn skip(&self, store: &mut Store) {
        if let Source(_, link, _) = self {
            store.links.insert(*link, false);
        }
        self.parts().into_iter().for_each(|part| part.skip(store));
    }

    fn is_handling(&self) -> bool {
        matches!(self, Handling(_)) || self.parts().into_iter().any(Term::is_handling)
    }

    /// The fault that the last step raised, which the scope around takes up at once.
    fn fault(&self) -> Option<usize> {
        match self {
            Faulted(fault) => Some(*fault),
            Scope(..) | Handling(_) => None,
            _ => self.parts().into_iter().find_map(Term::fault),
        }
    }

    /// Each step: the term and store after it, the action that ran, and a variable that it read early.
    fn steps(&self, store: &Store) -> Vec<(Term, Store, Option<usize>, Option<usize>)> {
        let quiet = |term: Term, store: Store| (term, store, None, None);
        let inside = |inner: &Term, wrap: &dyn Fn(Term) -> Term| -> Vec<_> {
            inner
                .steps(store)
                .into_iter()
                .map(|(term, store, ran, early)| (wrap(term), store, ran, early))
                .collect()
        };
        let mut after = store.clone();
        match self {
            Done | Faulted(_) => Vec::new(),
            Assign(id, from, to) => {
                after.written.insert(*to);
                vec![(Done, after, Some(*id), from.filter(|from| !store.written.contains(from)))]
            }
            Throw(id, fault) => vec![(Faulted(*fault), after, Some(*id), None)],
            Sequence(parts) if parts[0] == Done => vec![quiet(parts[1].clone(), after)],
            Sequence(parts) => inside(&parts[0], &|first| Sequence(vec![first, parts[1].clone()])),
            Flow(parts) if parts.iter().all(|part| *part == Done) => vec![quiet(Done, after)],
            Flow(parts) => {
                let replace = |i: usize, part| Flow([&parts[..i], &[part], &parts[i + 1..]].concat());
                (0..parts.len()).flat_map(|i| inside(&parts[i], &|part| replace(i, part))).collect()
            }
            If(parts) => Vec::from([0, 1].map(|taken| {
                let mut after = store.clone();
                parts[1 - taken].skip(&mut after);
                quiet(parts[taken].clone(), after)
            })),
            While(body) => {
                vec![quiet(Done, after.clone()), quiet(Sequence(vec![(**body).clone(), self.clone()]), after)]
            }
            Scope(body, ..) | Handling(body) if **body == Done => vec![quiet(Done, after)],
            Handling(body) if matches!(**body, Faulted(_)) => {
                vec![quiet(Throw(0, body.fault().unwrap()), after)]
            }
            Scope(body, ..) | Handling(body) => {
                let mut steps = body.steps(store);
                steps.retain(|step| step.0.fault().is_none() || !step.0.is_handling());
                for (term, store, ..) in &mut steps {
                    term.fault().into_iter().for_each(|_| term.skip(store));
                    *term = match (self, term.fault()) {
                        (Scope(_, caught, handler), Some(fault)) if fault == *caught => {
                            Handling(handler.clone())
                        }
                        (_, Some(fault)) => Handling(Faulted(fault).into()),
                        (Scope(_, caught, handler), None) => {
                            Scope(term.clone().into(), *caught, handler.clone())
                        }
                        (_, None) => Handling(term.clone().into()),
                    };
                }
                steps
            }
            Joined { links, needs_all, suppresses, inner } => {
                let Some(statuses) =
                    links.iter().map(|link| after.links.remove(link)).collect::<Option<Vec<_>>>()
                else {
                    return Vec::new();
                };
                if if *needs_all { !statuses.contains(&false) } else { statuses.contains(&true) } {
                    return vec![quiet((**inner).clone(), after)];
                }
                inner.skip(&mut after);
                vec![quiet(if *suppresses { Done } else { Faulted(0) }, after)]
            }
            Source(inner, link, is_conditional) if **inner == Done => {
                let setting = |status| Store {
                    links: store.links.clone().into_iter().chain([(*link, status)]).collect(),
                    ..store.clone()
                };
                vec![quiet(Done, setting(true)), quiet(Done, setting(!is_conditional))]
            }
            Source(inner, link, is_conditional) => {
                inside(inner, &|inner| Source(inner.into(), *link, *is_conditional))
            }
        }
    }
}

/// The checks that fail, unless there are too many states to list.
fn play(main: &Term, actions: usize) -> Option<Vec<String>> {
    let mut pending = vec![(Handling(main.clone().into()), Store::default())];
    let (mut states, mut seen, mut is_improper) = (HashSet::new(), Seen::default(), false);
    while let Some(state) = pending.pop() {
        is_improper |= state.0 == Faulted(0);
        for (term, store, ran, early) in state.0.steps(&state.1) {
            seen.ran.extend(ran);
            seen.early.extend(early);
            if states.insert((term.clone(), store.clone())) {
                pending.push((term, store));
            }
        }
        if states.len() > 3000 {
            return None;
        }
    }
    let dead = (1..=actions).filter(|id| !seen.ran.contains(id)).map(|id| format!("runs:a{id}"));
    let early = seen.early.iter().map(|&variable| format!("initialised:{}", VARIABLES[variable]));
    // Links are acyclic, so only a fault that leaves the process keeps it from completing.
    let improper = ["completes", "proper"].into_iter().filter(|_| is_improper).map(str::to_owned);
    Some(dead.chain(early).chain(improper).collect::<BTreeSet<_>>().into_iter().collect())
}

#[test]
fn verdicts_agree_with_rewriting_the_process() {
    let mut kinds = BTreeMap::new();
    for seed in 0..rounds(500) {
        let mut maker = Maker { rng: Rng::with_seed(seed), actions: 0, links: 0, loose: Vec::new() };
        let mut parts = vec![maker.term(1 + seed as u32 % 3, true), maker.term(2, true)];
        if !maker.loose.is_empty() {
            let inner = Sequence(vec![maker.term(0, false), maker.term(0, false)]).into();
            parts.push(Joined { links: maker.loose.clone(), needs_all: false, suppresses: true, inner });
        }
        let links: String = (0..maker.links).map(|link| format!("<link name='l{link}'/>")).collect();
        let main = Flow(parts);
        let Some(expected) = play(&main, maker.actions) else { continue };
        let text = process(&main.xml("", &format!("<links>{links}</links>")));
        assert_eq!(failures(&text), expected, "seed {seed}\n{text}");
        expected.iter().for_each(|id| *kinds.entry(id[..4].to_owned()).or_insert(0) += 1);
    }
    assert!(kinds.len() == 4 && kinds.values().all(|&count| count > 20), "{kinds:?}");
}
