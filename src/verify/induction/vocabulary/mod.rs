//! The vocabulary of lemmas: the terms and predicates that their literals are made of.
//!
//! A *term* is a value that belongs to one object, such as `x.order.total`, or to the state as a whole. A *predicate*
//! is a condition on up to three objects. Both come from the class diagram ([`objects`], [`aggregates`]) and from what
//! the modeller wrote ([`mining`]). Each has a weight, and light lemmas are tried first.
//!
//! Words are made when a counterexample first has an object of their class, so a large model pays for few.

mod aggregates;
pub mod mining;
mod objects;
pub mod reads;
mod units;

use std::collections::BTreeSet;
use std::sync::Arc;

use ahash::AHashMap;
use bauml_lang::model::{ClassId, Expr, ExprKind, Loop, Model, Op, Slot, Type, VariableId};
use bauml_lang::print;
use bauml_lang::source::Span;
use num_rational::BigRational;

pub use self::aggregates::Aggregate;
use self::aggregates::Family;
use self::mining::MinedPredicates;
pub use self::objects::{may_be_null, navigations};
use self::units::{Unit, Units};
use super::build;
use super::lemmas::Scope;
use crate::runtime::cost::price;
use crate::runtime::{ambient, id_type};

/// The most objects that a lemma speaks of.
pub const MOST_VARIABLES: usize = 4;
/// Further variables, for the iterators inside a term.
const ITERATORS: usize = 2;

/// What each part of a lemma adds to its weight.
pub mod weight {
    pub const VARIABLE: usize = 2;
    /// That two variables are different objects.
    pub const DISTINCT: usize = 1;
    /// That an object is in a state. Most lemmas that proofs need say what holds in some state.
    pub const STATE: usize = 2;
    pub const LITERAL: usize = 3;
    /// Following a link, taking a sum, or naming a constant other than zero.
    pub const DETOUR: usize = 1;
    /// A quantifier over a whole class, inside a literal.
    pub const QUANTIFIER: usize = 2;
    /// That some object exists, where the model asks for none like it.
    pub const DEMAND: usize = 5;
    /// Multiplying two unknowns.
    pub const PRODUCT: usize = 3;
    /// Counting objects where the model keeps no count.
    pub const COUNTING: usize = 12;
    /// What a literal weighs less if the broken lemma has one like it.
    pub const FAMILIAR: usize = 1;
    /// A literal about data that neither the event nor the broken lemma mentions.
    pub const OFF_TOPIC: usize = 2;
}

id_type!(
    /// A position in [`Vocabulary::terms`].
    TermId
);
id_type!(
    /// A position in [`Vocabulary::predicates`].
    PredicateId
);

/// What a variable ranges over: the instances of a class with no parent, or with `None` just the state itself.
pub type Domain = Option<ClassId>;

#[derive(Clone)]
pub struct Term {
    pub domain: Domain,
    /// About the domain's first variable.
    pub expr: Expr,
    /// If its value is an object, the domain of that.
    pub target: Domain,
    /// If it is a term of a linked object: the way to that object, and the term there.
    pub via: Option<(TermId, TermId)>,
    pub weight: usize,
    /// How many links it follows to reach the object that it is about.
    pub depth: usize,
    pub reads: Vec<Slot>,
    pub unit: Option<Unit>,
    /// The constants that it may be bounded by, in ascending order. It has none if only its order matters.
    pub thresholds: Vec<BigRational>,
    pub aggregate: Option<Aggregate>,
    /// Whether the model keeps count with it: it is or sums a number that tasks add to, or the model itself has
    /// it as a size or a sum.
    pub is_tally: bool,
}

impl Term {
    /// Whether it is the variable itself.
    pub fn is_variable(&self) -> bool {
        self.domain.is_some() && self.expr.as_variable().is_some()
    }

    /// Whether it is a size or a sum that nothing in the model suggests.
    pub fn is_invented(&self, vocabulary: &Vocabulary) -> bool {
        self.via.map_or(self, |(_, there)| &vocabulary.terms[there]).aggregate.is_some() && !self.is_tally
    }

    /// Whether it is a sum over some members only, or a sum of sums. There are too many of those to compare each
    /// with each, so they serve in equations.
    pub fn is_minor(&self, vocabulary: &Vocabulary) -> bool {
        match self.via {
            Some((_, there)) => vocabulary.terms[there].is_minor(vocabulary),
            None => self.aggregate.is_some() && self.weight > weight::DETOUR,
        }
    }
}

pub struct Predicate {
    /// The domain of each argument. The argument at a position is the lemma variable at that position.
    pub domains: Vec<ClassId>,
    pub expr: Expr,
    pub weight: usize,
    pub reads: Vec<Slot>,
    /// If it tests for a class or a state, that one.
    pub class: Option<ClassId>,
    /// The outcome whose lemma says that some object exists. Such lemmas can keep the solver making objects for ever.
    pub demanding: Option<bool>,
}

impl Predicate {
    /// `None` if the literal with this outcome is not worth having, since one more variable says the same.
    pub fn weight_of(&self, outcome: bool) -> Option<usize> {
        match &self.expr.kind {
            _ if outcome && self.class.is_some() => Some(weight::STATE),
            _ if self.demanding != Some(!outcome) => Some(self.weight),
            ExprKind::Loop { body, .. } => mining::has_quantifier(body).then_some(self.weight),
            _ => Some(self.weight.min(weight::LITERAL)),
        }
    }
}

/// The words about one topic.
#[derive(Clone, Default)]
pub struct Words {
    /// Terms for objects.
    pub places: Vec<TermId>,
    /// Terms for numbers and dates.
    pub quantities: Vec<TermId>,
    /// Terms for texts and the values of enums.
    pub labels: Vec<TermId>,
    pub predicates: Vec<PredicateId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    /// An object's own data, and the predicates that have it as their first argument.
    Own(ClassId),
    /// The terms of an object, and those of the objects that its links lead to.
    Near(ClassId),
    /// What an object's numbers were when the event began.
    Earlier(ClassId),
    /// All instances of a class together.
    Extent(ClassId),
    /// What the model says of the whole state, and the variables of the scope's query or event.
    Context(Scope),
}

pub struct Vocabulary {
    /// The model, with the variables that lemmas use.
    pub model: Arc<Model>,
    /// By position and class, variables whose names clash with nothing in the model. The last are for iterators.
    pub variables: Vec<Vec<VariableId>>,
    pub terms: Vec<Term>,
    pub predicates: Vec<Predicate>,
    pub mined: MinedPredicates,
    units: Units,
    families: Vec<Family>,
    words: AHashMap<Topic, Arc<Words>>,
    term_ids: AHashMap<(Domain, Vec<VariableId>, String), TermId>,
    predicate_ids: AHashMap<(Vec<VariableId>, String), PredicateId>,
}

impl Vocabulary {
    pub fn new(model: &Model) -> Vocabulary {
        let mut model = model.clone();
        let taken: BTreeSet<String> = model.variables.iter().map(|variable| variable.name.clone()).collect();
        let names = ["x", "y", "z", "w", "u", "v"].map(String::from).into_iter();
        let names = names.chain((1..).map(|n| format!("x{n}"))).filter(|name| !taken.contains(name));
        let declare = |name: String| {
            let classes = model.class_ids();
            classes.map(|class| model.add_variable(&name, Type::Class(class), model[class].span)).collect()
        };
        let variables: Vec<Vec<_>> = names.take(MOST_VARIABLES + ITERATORS).map(declare).collect();
        let (terms, predicates, families, words, term_ids, predicate_ids) = Default::default();
        Vocabulary {
            mined: MinedPredicates::of(&model),
            units: Units::of(&model),
            model: Arc::new(model),
            variables,
            terms,
            predicates,
            families,
            words,
            term_ids,
            predicate_ids,
        }
    }

    /// The class with no parent that stands for the class in lemmas.
    pub fn root(&self, class: ClassId) -> ClassId {
        reads::root(&self.model, class)
    }

    pub fn variable(&self, position: usize, class: ClassId) -> Expr {
        self.model.variable(self.variables[position][class.0], Span::default())
    }

    /// A variable for an iterator over the class, at this depth of nesting, and its value.
    fn iterator(&self, level: usize, class: ClassId) -> (VariableId, Expr) {
        (self.variables[MOST_VARIABLES + level][class.0], self.variable(MOST_VARIABLES + level, class))
    }

    pub fn words(&mut self, topic: Topic) -> Arc<Words> {
        if let Some(known) = self.words.get(&topic) {
            return known.clone();
        }
        let mut words = match topic {
            Topic::Own(root) => self.own_words(root),
            Topic::Near(root) => self.near_words(root),
            Topic::Earlier(root) => self.earlier_words(root),
            Topic::Extent(root) => self.extent_words(root),
            Topic::Context(scope) => self.context_words(scope),
        };
        for list in [&mut words.places, &mut words.quantities, &mut words.labels] {
            list.sort_by_key(|&id| (self.terms[id].weight, id));
            list.dedup();
        }
        words.predicates.sort_unstable();
        words.predicates.dedup();
        self.words.entry(topic).or_insert(Arc::new(words)).clone()
    }

    /// The variables and the text of an expression, which together tell it from all others.
    fn spelling(&self, expr: &Expr) -> (Vec<VariableId>, String) {
        let text = print::expression(&self.model, expr);
        ambient::count(text.len() as u64 * price::LEMMA_CHARACTER);
        (expr.free_variables().into_iter().collect(), text)
    }

    fn enter(&mut self, term: Term) -> TermId {
        let (variables, text) = self.spelling(&term.expr);
        *self.term_ids.entry((term.domain, variables, text)).or_insert_with(|| {
            self.terms.push(term);
            TermId(self.terms.len() - 1)
        })
    }

    fn describe(&self, domain: Domain, expr: Expr, weight: usize) -> Term {
        let unit = self.units.of_value(&expr);
        let mined = match expr.kind {
            ExprKind::Attribute { attribute, .. } => self.mined.thresholds.get(&attribute),
            _ => unit.and_then(|unit| self.units.constants.get(&unit)),
        };
        let mut thresholds = mined.cloned().unwrap_or_default();
        thresholds.insert(BigRational::default());
        let is_computed =
            expr.ty != Type::Date && unit.is_none_or(|unit| self.units.computed.contains(&unit));
        Term {
            domain,
            target: expr.ty.class().map(|class| self.root(class)),
            via: None,
            weight,
            depth: 0,
            reads: reads::of(&self.model, &expr).into_iter().collect(),
            unit,
            thresholds: thresholds.into_iter().filter(|_| is_computed).collect(),
            aggregate: None,
            is_tally: expr.as_variable().is_some()
                || reads::of(&self.model, &expr).iter().any(|it| self.mined.accumulators.contains(it)),
            expr,
        }
    }

    fn term(&mut self, domain: Domain, expr: Expr, weight: usize) -> TermId {
        self.enter(self.describe(domain, expr, weight))
    }

    /// The term of the object that the place stands for.
    pub fn via(&mut self, place: TermId, term: TermId) -> TermId {
        let (way, there) = (&self.terms[place], &self.terms[term]);
        self.enter(Term {
            domain: way.domain,
            expr: self.about(term, &way.expr),
            via: Some((place, term)),
            weight: way.weight + there.weight,
            depth: way.depth + there.depth,
            aggregate: None,
            ..there.clone()
        })
    }

    /// The term's expression, about another object.
    pub fn about(&self, term: TermId, object: &Expr) -> Expr {
        let Term { domain, expr, .. } = &self.terms[term];
        let variable = domain.map(|root| (self.variables[0][root.0], object.clone()));
        build::substituted(&self.model, expr, variable.as_slice())
    }

    /// The predicate's expression, with these arguments.
    pub fn applied(&self, predicate: PredicateId, arguments: Vec<Expr>) -> Expr {
        let Predicate { domains, expr, .. } = &self.predicates[predicate];
        let variables = domains.iter().enumerate().map(|(position, root)| self.variables[position][root.0]);
        build::substituted(&self.model, expr, &variables.zip(arguments).collect::<Vec<_>>())
    }

    pub fn predicate(&mut self, domains: &[ClassId], expr: Expr, weight: usize) -> PredicateId {
        let spelling = self.spelling(&expr);
        *self.predicate_ids.entry(spelling).or_insert_with(|| {
            let class = match &expr.kind {
                ExprKind::Classify { object, class, .. } => object.as_variable().map(|_| *class),
                _ => None,
            };
            self.predicates.push(Predicate {
                domains: domains.to_vec(),
                reads: reads::of(&self.model, &expr).into_iter().collect(),
                class: class.filter(|_| domains.len() == 1),
                demanding: demanding(&self.model, &expr),
                weight,
                expr,
            });
            PredicateId(self.predicates.len() - 1)
        })
    }
}

fn demanding(model: &Model, test: &Expr) -> Option<bool> {
    match &test.kind {
        ExprKind::Loop { iterator: Loop::ForAll, .. } => Some(true),
        ExprKind::Loop { iterator: Loop::Exists, .. } => Some(false),
        ExprKind::Operation { op: op @ (Op::IsEmpty | Op::NotEmpty), operands } => match operands[0].kind {
            ExprKind::Navigate { navigation, .. } if model.leads_to_one(navigation) => None,
            _ => Some(*op == Op::IsEmpty),
        },
        _ => None,
    }
}
