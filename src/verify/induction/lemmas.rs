//! Lemmas: universally quantified clauses over the [features](super::features) of one object, or of the whole
//! state.
//!
//! Think of a *table* with a row for each object of a class, and a Boolean column for each feature. A lemma says
//! that no row has certain entries together: "no Rental is Running while its car is OnLot".

use std::sync::Arc;

use ahash::AHashMap;
use bauml_lang::model::{ClassId, EventId, Expr, ExprKind, Loop, Model, Op, QueryId, VariableId};
use bauml_lang::print;

use super::build;
use super::features::Kind;
use super::finiteness::Law;
use crate::runtime::id_type;
use crate::translate::{Milestone, Site, Test};

/// Where a lemma holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    State,
    /// In each state, together with the history of a query.
    History(QueryId),
    /// At the heads of an event's loops, after the first round.
    Loop(EventId),
}

impl Scope {
    /// The site and time at which an induction step assumes the lemma.
    pub fn before(self) -> (Site, usize) {
        match self {
            Scope::State => (Site::State(None), 0),
            Scope::History(query) => (Site::State(Some(query)), 0),
            Scope::Loop(event) => (Site::Entry(event), 1),
        }
    }

    /// The site and time at which the step must show it again.
    pub fn after(self) -> (Site, usize) {
        (if let Scope::Loop(event) = self { Site::Return(event) } else { self.before().0 }, 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Table {
    pub scope: Scope,
    /// The variable for a row's object, and its class. `None` is the table with one row, for the whole state.
    pub subject: Option<(VariableId, ClassId)>,
}

id_type!(
    /// A position in [`LemmaStore::features`].
    FeatureId
);
id_type!(
    /// A position in [`LemmaStore::lemmas`].
    LemmaId
);

pub struct Feature {
    pub test: Test,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Statement {
    pub table: Table,
    /// The entries that no row has together.
    pub entries: Vec<(FeatureId, bool)>,
}

/// A candidate lemma, and how much of its proof is done.
pub struct LemmaRecord {
    pub statement: Statement,
    /// Whether its base case is proved. A lemma about a loop needs none.
    pub holds_initially: bool,
    /// The finiteness laws that the base case used.
    pub laws_at_start: Vec<LemmaId>,
    /// Once its step is proved, the lemmas that this assumed. It may be one of them itself.
    pub support: Option<Vec<LemmaId>>,
    /// Whether it and all that it rests on are proved.
    pub proved: bool,
    /// Set for one that needs no induction.
    pub law: Option<Law>,
}

pub struct LemmaStore {
    /// The model, with the variables that lemmas use.
    pub model: Arc<Model>,
    /// By class, two variables that clash with none of the model's: one for a row's object, one for iterators.
    pub variables: [Vec<VariableId>; 2],
    pub features: Vec<Feature>,
    pub lemmas: Vec<LemmaRecord>,
    feature_ids: AHashMap<(Table, String), FeatureId>,
    lemma_ids: AHashMap<Statement, LemmaId>,
}

impl LemmaStore {
    pub fn new(model: &Model) -> LemmaStore {
        let mut model = model.clone();
        let taken: std::collections::BTreeSet<String> =
            model.variables.iter().map(|variable| variable.name.clone()).collect();
        let mut names = ["x", "y", "z", "v", "w"]
            .map(String::from)
            .into_iter()
            .chain((1..).map(|n| format!("x{n}")))
            .filter(|name| !taken.contains(name));
        let variables = [(); 2].map(|()| {
            let name = names.next().unwrap_or_default();
            model
                .class_ids()
                .map(|class| {
                    model.add_variable(&name, bauml_lang::model::Type::Class(class), model[class].span)
                })
                .collect()
        });
        LemmaStore {
            model: Arc::new(model),
            variables,
            features: Vec::new(),
            lemmas: Vec::new(),
            feature_ids: AHashMap::new(),
            lemma_ids: AHashMap::new(),
        }
    }

    pub fn feature(&mut self, table: Table, kind: Kind, test: Test) -> FeatureId {
        let text = match &test {
            Test::Holds(expr) => print::expression(&self.model, expr),
            other => format!("{other:?}"),
        };
        *self.feature_ids.entry((table, text)).or_insert_with(|| {
            self.features.push(Feature { test, kind });
            FeatureId(self.features.len() - 1)
        })
    }

    pub fn find(&self, statement: &Statement) -> Option<LemmaId> {
        self.lemma_ids.get(statement).copied()
    }

    pub fn lemma(&mut self, statement: Statement) -> LemmaId {
        *self.lemma_ids.entry(statement).or_insert_with_key(|statement| {
            let holds_initially = matches!(statement.table.scope, Scope::Loop(_));
            self.lemmas.push(LemmaRecord {
                statement: statement.clone(),
                holds_initially,
                laws_at_start: Vec::new(),
                support: None,
                proved: false,
                law: None,
            });
            LemmaId(self.lemmas.len() - 1)
        })
    }

    /// Enters a finiteness law as a lemma that is proved already.
    pub fn adopt(&mut self, law: Law) -> LemmaId {
        let table = Table { scope: Scope::State, subject: None };
        let entries = vec![(self.feature(table, Kind::Plain, Test::Holds(law.holds.clone())), false)];
        let id = self.lemma(Statement { table, entries });
        self.lemmas[id] = LemmaRecord {
            holds_initially: true,
            laws_at_start: Vec::new(),
            support: Some(Vec::new()),
            proved: true,
            law: Some(law),
            statement: self.lemmas[id].statement.clone(),
        };
        id
    }

    /// The lemmas, and all that they rest on, nearest first.
    pub fn closure(&self, support: &[LemmaId]) -> Vec<LemmaId> {
        let (mut all, mut done) =
            (indexmap::IndexSet::<_, ahash::RandomState>::from_iter(support.iter().copied()), 0);
        while let Some(&id) = all.get_index(done) {
            all.extend(self.lemmas[id].support.iter().flatten().chain(&self.lemmas[id].laws_at_start));
            done += 1;
        }
        all.into_iter().collect()
    }

    /// For a lemma of every state, the formula that it is broken.
    pub fn violation(&self, id: LemmaId) -> Option<Expr> {
        let Statement { table, entries } =
            Some(&self.lemmas[id].statement).filter(|it| it.table.scope == Scope::State)?;
        let entry = |&(feature, holds): &(FeatureId, bool)| {
            let Test::Holds(expr) = &self.features[feature].test else { return None };
            Some(build::compare(
                expr,
                if holds { Op::Equal } else { Op::NotEqual },
                &Expr::boolean(true, expr.span),
            ))
        };
        let row = Expr::balanced(Op::And, entries.iter().map(entry).collect::<Option<_>>()?);
        Some(match table.subject {
            Some((variable, class)) => build::iterate(Loop::Exists, build::instances(class), variable, row),
            None => row,
        })
    }

    /// The lemma as OCL, after the words for where it holds.
    pub fn describe(&self, id: LemmaId) -> String {
        let (model, Statement { table, entries }) = (&self.model, &self.lemmas[id].statement);
        let (mut circumstances, mut conditions) = (Vec::new(), Vec::new());
        if let Scope::Loop(event) = table.scope {
            circumstances.push(format!("whenever a loop of {} goes round", print::name(&model[event].name)));
        }
        for &(feature, holds) in entries {
            let not = if holds { "" } else { "not " };
            match &self.features[feature].test {
                Test::Holds(expr) => conditions.push((expr, holds)),
                Test::Head(head) => circumstances.push(format!("{not}at loop head {}", head + 1)),
                Test::Flag(Milestone::Armed(step)) => {
                    circumstances.push(format!("while the query is {not}waiting for step {}", step + 1))
                }
                Test::Flag(Milestone::Matched) => {
                    circumstances.push(format!("once the query has {not}matched"))
                }
                Test::Flag(Milestone::Seen(variable)) => circumstances
                    .push(format!("once {} has {not}had its type", print::name(&model[*variable].name))),
            }
        }
        // The conclusion is an entry that is false, or else the last one.
        conditions.sort_by_key(|&(_, holds)| !holds);
        let conclusion = conditions.pop().map_or_else(
            || Expr::boolean(false, Default::default()),
            |(expr, holds)| entry(model, expr, !holds),
        );
        let premises: Vec<Expr> =
            conditions.into_iter().map(|(expr, holds)| entry(model, expr, holds)).collect();
        let mut body = if premises.is_empty() {
            conclusion
        } else {
            Expr::test(Op::Implies, vec![Expr::balanced(Op::And, premises), conclusion])
        };
        if let Some((variable, class)) = table.subject {
            body = build::iterate(Loop::ForAll, build::instances(class), variable, body);
        }
        let text = print::expression(model, &body);
        if circumstances.is_empty() { text } else { format!("{}: {text}", circumstances.join(", ")) }
    }
}

/// An expression that is true exactly when `expr` is true, or with `holds` false, when `expr` is false or null.
fn entry(model: &Model, expr: &Expr, holds: bool) -> Expr {
    if may_be_null(model, expr) {
        return build::compare(
            expr,
            if holds { Op::Equal } else { Op::NotEqual },
            &Expr::boolean(true, expr.span),
        );
    }
    let opposite = |op| {
        let pairs = [
            (Op::Less, Op::GreaterOrEqual),
            (Op::Greater, Op::LessOrEqual),
            (Op::Equal, Op::NotEqual),
            (Op::IsEmpty, Op::NotEmpty),
            (Op::Includes, Op::Excludes),
        ];
        pairs
            .into_iter()
            .find_map(|(a, b)| [(a, b), (b, a)].into_iter().find(|pair| pair.0 == op))
            .map(|pair| pair.1)
    };
    match &expr.kind {
        _ if holds => expr.clone(),
        ExprKind::Operation { op, operands } if let Some(op) = opposite(*op) => {
            Expr::test(op, operands.clone())
        }
        _ => build::not(expr.clone()),
    }
}

/// Whether the expression can be null in a valid state, where each variable has a value of its type.
fn may_be_null(model: &Model, expr: &Expr) -> bool {
    let any = || expr.children().into_iter().any(|child| may_be_null(model, child));
    match &expr.kind {
        ExprKind::Operation {
            op:
                Op::Equal
                | Op::NotEqual
                | Op::IsUndefined
                | Op::IsEmpty
                | Op::NotEmpty
                | Op::Size
                | Op::Includes
                | Op::Excludes,
            ..
        }
        | ExprKind::Loop {
            iterator: Loop::ForAll | Loop::Exists | Loop::One | Loop::IsUnique | Loop::Select | Loop::Reject,
            ..
        } => false,
        ExprKind::Operation {
            op: Op::Divide | Op::Div | Op::Mod | Op::Least | Op::Greatest | Op::Library(_),
            ..
        } => true,
        ExprKind::Literal(value) => *value == bauml_lang::model::Literal::Null,
        ExprKind::Attribute { attribute, .. } => model[*attribute].optional || any(),
        ExprKind::Classify { test, .. } => *test == bauml_lang::model::ClassTest::AsType || any(),
        ExprKind::Call { def, .. } => model[*def].recursive || any() || may_be_null(model, &model[*def].body),
        ExprKind::Navigate { navigation, .. } if expr.ty.class().is_some() => {
            any()
                || super::features::navigations(model).any(|(_, other, may_lack)| {
                    other == *navigation
                        && (may_lack || matches!(other, bauml_lang::model::Navigation::ToLinks { .. }))
                })
        }
        _ => any(),
    }
}
