//! Small, well-typed models from a seed, as text with one removable part on each line.

mod behaviour;
mod diagram;
mod effects;
mod ocl;
mod queries;

use bauml_lang::model::{Goal, Model};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

/// A finite model keeps each value in its [`Scalar::domain`], and each hierarchy to this many objects.
pub const MOST_OBJECTS: usize = 2;

/// The queries about two objects that are made for a model. Few of them are kept.
const PAIR_QUERIES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Finite,
    /// Any number of objects, and any values. No collection holds `null`.
    Unbounded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Boolean,
    Integer,
    Real,
    Colour,
    String,
    Date,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Type {
    Value(Scalar),
    /// A position among the classes.
    Object(usize),
}

impl Scalar {
    pub fn domain(self) -> &'static [&'static str] {
        match self {
            Self::Boolean => &["false", "true"],
            Self::Integer => &["0", "1", "2"],
            Self::Real => &["-0.5", "1.0"],
            Self::Colour => &["Colour::red", "Colour::green", "Colour::blue"],
            Self::String => &["'a'", "'b'"],
            Self::Date => &["Date('2024-02-28')", "Date('2024-03-01')"],
        }
    }
}

struct Class {
    name: String,
    /// Itself first, its root last.
    ancestors: Vec<usize>,
    /// For an artifact.
    states: Vec<usize>,
    /// For an association class, the name and class of each role.
    ends: Vec<(String, usize)>,
}

#[derive(Clone)]
struct Property {
    name: String,
    owner: usize,
    ty: Type,
    kind: PropertyKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum PropertyKind {
    /// A mandatory attribute with no default, which a new object may have any value for.
    Free,
    Defaulted,
    Optional,
    Def,
    /// A role, and whether an effect can add links to it.
    One(bool),
    Many(bool),
}

struct Generator {
    rng: TestRng,
    size: Size,
    classes: Vec<Class>,
    properties: Vec<Property>,
    variables: Vec<(String, Type)>,
    /// The chance in a hundred that a property is read with `@pre`.
    old: u32,
    /// What goes inside the braces of each class.
    members: Vec<Vec<String>>,
    lines: Vec<String>,
    events: Vec<(String, Vec<Type>)>,
    names: usize,
}

/// The first model from this seed that the front end accepts and that is not too dead. Most that are made
/// have few events that can commit, so all but one seed in ten ask for half of the tasks to be executable.
pub fn model(seed: u64, size: Size) -> (String, Model) {
    let mut key = [size as u8; 32];
    key[..8].copy_from_slice(&seed.to_le_bytes());
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &key);
    loop {
        let (classes, properties, variables, members, lines, events) = Default::default();
        let mut generator =
            Generator { rng, size, classes, properties, variables, old: 0, members, lines, events, names: 0 };
        let text = generator.whole();
        let loaded = bauml_lang::load_text(&text);
        if let Some(model) = loaded.model.filter(|model| seed.is_multiple_of(10) || is_lively(model)) {
            return with_few_pairs(&text, &model);
        }
        // The generator does not look at what depends on what, at what starts empty, at what a type rules out,
        // or at the names that a class gets from two parents.
        let excuses =
            ["which is a cycle", "no effect writes it", "starts empty", "can never match", "is ambiguous"];
        for error in loaded.errors {
            let place = error.span.map(|span| &text[span.start..span.end]);
            assert!(
                excuses.iter().any(|excuse| error.message.contains(excuse)),
                "{error:?} at {place:?} in\n{text}"
            );
        }
        rng = generator.rng;
    }
}

/// Keeps two of the queries about two objects: those that no short run breaks. They are the
/// ones that need lemmas, and on which a false proof could show.
fn with_few_pairs(text: &str, model: &Model) -> (String, Model) {
    let mut space = crate::enumerate::glance(model);
    let mut pairs: Vec<_> = model.query_ids().filter(|&id| model[id].name.starts_with("pair")).collect();
    pairs.iter().for_each(|&id| space.query(id));
    pairs.sort_by_key(|&id| space.shortest.get(&Goal::Query(id)).map_or(3, |&length| 2 * length));
    let dropped = &pairs[..pairs.len() - 2];
    let is_kept =
        |line: &&str| !dropped.iter().any(|&id| line.starts_with(&format!("never {}(", model[id].name)));
    let text: String = text.lines().filter(is_kept).map(|line| format!("{line}\n")).collect();
    let model = bauml_lang::load_text(&text).model.unwrap();
    (text, model)
}

fn is_lively(model: &Model) -> bool {
    let reached = crate::enumerate::glance(model).shortest;
    let tasks: Vec<_> =
        model.checks.iter().filter(|check| matches!(check.goal, Goal::Executable(..))).collect();
    2 * tasks.iter().filter(|check| reached.contains_key(&check.goal)).count() >= tasks.len()
}

impl Generator {
    fn whole(&mut self) -> String {
        let heads = self.diagram();
        self.behaviour();
        for _ in 0..self.between(2, 4) {
            self.query();
        }
        (0..PAIR_QUERIES).for_each(|_| self.pair_query());
        let body =
            |class: usize| self.members[class].iter().map(|line| format!("  {line}\n")).collect::<String>();
        let mut text = String::from("enum Colour { red, green, blue }\n");
        for (class, head) in heads {
            let state =
                |&state: &usize| format!("  state {} {{\n{}  }}\n", self.classes[state].name, body(state));
            let states: String = self.classes[class].states.iter().map(state).collect();
            text += &format!("{head}\n{}{states}}}\n", body(class));
        }
        text + &self.lines.join("\n") + "\n"
    }

    fn between(&mut self, least: usize, most: usize) -> usize {
        self.rng.random_range(least..=most)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.random_ratio(percent, 100)
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        options.len().checked_sub(1).map(|last| options[self.between(0, last)].clone())
    }

    fn word(&mut self, options: &[&'static str]) -> &'static str {
        self.pick(options).unwrap()
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn scalar(&mut self) -> Scalar {
        use Scalar::*;
        self.pick(&[
            Boolean, Boolean, Boolean, Integer, Integer, Integer, Integer, Integer, Real, Colour, String,
            Date,
        ])
        .unwrap()
    }

    fn class(&mut self) -> usize {
        self.between(0, self.classes.len() - 1)
    }

    fn any_type(&mut self) -> Type {
        let class = self.class();
        let class = if self.chance(70) { self.root(class) } else { class };
        // An event that needs an artifact's instance can happen only after the one that creates it.
        let states = &self.classes[self.root(class)].states;
        let is_awaited = !states.is_empty()
            && self.members[self.root(class)].iter().all(|line| !line.starts_with("initial"));
        if !is_awaited && self.chance(65) { Type::Object(class) } else { Type::Value(self.scalar()) }
    }

    fn is_a(&self, class: usize, ancestor: usize) -> bool {
        self.classes[class].ancestors.contains(&ancestor)
    }

    fn conforms(&self, ty: Type, wanted: Type) -> bool {
        matches!((ty, wanted), (Type::Object(class), Type::Object(wanted)) if self.is_a(class, wanted))
            || ty == wanted
    }

    fn root(&self, class: usize) -> usize {
        *self.classes[class].ancestors.last().unwrap()
    }

    fn relative(&mut self, class: usize) -> usize {
        let family: Vec<_> =
            (0..self.classes.len()).filter(|&other| self.root(other) == self.root(class)).collect();
        self.pick(&family).unwrap()
    }

    fn name(&self, ty: Type) -> String {
        match ty {
            Type::Value(scalar) => format!("{scalar:?}"),
            Type::Object(class) => self.classes[class].name.clone(),
        }
    }

    /// The condition that keeps a value of an infinite type in its domain, if the model is to be finite.
    fn confine(&self, value: &str, ty: Type) -> Option<String> {
        match ty {
            _ if self.size == Size::Unbounded => None,
            Type::Value(Scalar::Integer) => Some(format!("({value} >= 0 and {value} <= 2)")),
            Type::Value(scalar @ (Scalar::Real | Scalar::String | Scalar::Date)) => Some(format!(
                "({})",
                scalar.domain().iter().map(|one| format!("{value} = {one}")).collect::<Vec<_>>().join(" or ")
            )),
            _ => None,
        }
    }

    fn signature(&self, variables: &[(String, Type)]) -> String {
        variables
            .iter()
            .map(|(name, ty)| format!("{name} : {}", self.name(*ty)))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Gives `inside` one more variable.
    fn with<T>(&mut self, ty: Type, inside: impl FnOnce(&mut Self, &str) -> T) -> T {
        let name = self.fresh("x");
        self.variables.push((name.clone(), ty));
        let made = inside(self, &name);
        self.variables.pop();
        made
    }
}
