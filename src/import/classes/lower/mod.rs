//! A UML class diagram as the declarations of a `.bauml` file that has the same instances.

mod attributes;
mod classification;
mod ends;
mod hierarchy;
mod links;
mod parts;
mod properties;
mod subsets;

use ahash::{AHashMap, AHashSet};
use bauml_lang::limits;
use bauml_lang::model::Spoils;
use bauml_lang::parse::{combinators, lexer, ocl};
use bauml_lang::print::name as quote;
use bauml_lang::source::{Diagnostic, Span};
use bauml_lang::syntax::{
    self, Constraint, Declaration, DiagramNote, Expr, ExprKind, File, Member, Name, Standing,
};

use self::hierarchy::Hierarchy;
use self::properties::Keys;
use super::diagram::*;

struct Lowering<'d> {
    diagram: &'d Diagram,
    hierarchy: Hierarchy<'d>,
    keys: Keys<'d>,
    /// The enums that have no literal.
    empty_enums: AHashSet<String>,
    file: File,
    /// The words and symbols of the rules so far. Some rules have a part for each pair of associations.
    tokens: usize,
}

pub fn lower(mut diagram: Diagram) -> File {
    let mut file = File {
        foreign: true,
        declarations: std::mem::take(&mut diagram.declarations),
        errors: std::mem::take(&mut diagram.errors),
        warnings: std::mem::take(&mut diagram.warnings),
        ..File::default()
    };
    doubt_constraints(&diagram, &mut file.declarations);
    let hierarchy = match Hierarchy::of(&diagram) {
        Ok(hierarchy) => hierarchy,
        Err(error) => {
            file.errors.push(error);
            return file;
        }
    };
    let empty_enums = file.declarations.iter().filter_map(|declaration| match declaration {
        Declaration::Enum(syntax::Enum { name, literals }) if literals.is_empty() => Some(name.text.clone()),
        _ => None,
    });
    let (empty_enums, keys) = (empty_enums.collect(), Keys::of(&diagram, &hierarchy));
    let mut lowering = Lowering { diagram: &diagram, hierarchy, keys, empty_enums, file, tokens: 0 };
    lowering.unchecked();
    let overlapping = lowering.single_classification();
    let linked: AHashSet<_> =
        diagram.associations.iter().filter(|one| !one.has_link_objects()).map(|one| &one.name.text).collect();
    let by_name: AHashMap<_, _> = diagram.classes.iter().map(|class| (&*class.name.text, class)).collect();
    let mut link_classes = AHashMap::new();
    for class in &diagram.classes {
        let lowered = syntax::Class {
            is_abstract: class.is_abstract,
            overlapping: overlapping.contains(class.name.text.as_str()),
            auxiliary: class.kind != ClassKind::Class,
            // A task that makes one value, or one object with an interface, does not make all the others.
            given: class.kind != ClassKind::Class,
            parents: class.parents.clone(),
            ..syntax::Class::plain(class.name.clone(), class.defs.iter().cloned().map(Member::Def).collect())
        };
        if linked.contains(&class.name.text) && !link_classes.contains_key(&class.name.text) {
            link_classes.insert(&class.name.text, lowered);
        } else {
            lowering.file.declarations.push(Declaration::Class(lowered));
        }
        if class.is_extension_point {
            lowering.note(DiagramNote::ExtensionPoint(class.name.clone()));
        }
        match class.kind {
            ClassKind::Class => {}
            ClassKind::DataType => lowering.note(DiagramNote::DataType(class.name.clone())),
            ClassKind::Interface => lowering.note(DiagramNote::Interface(class.name.clone())),
        }
        lowering.attributes(class, &by_name);
    }
    for association in &diagram.associations {
        lowering.association(association, link_classes.remove(&association.name.text));
    }
    lowering.subsets();
    lowering.parts();
    lowering.property_rules();
    lowering.file
}

/// A constraint is not at fault for using a name that the diagram declares and the model lacks.
fn doubt_constraints(diagram: &Diagram, declarations: &mut [Declaration]) {
    let doubt = |constraint: &mut Constraint| {
        if diagram.is_incomplete || constraint.body.mentions(&|name| diagram.left_out.contains(&name.text)) {
            constraint.standing = Standing::Tentative;
        }
    };
    for declaration in declarations {
        let Declaration::Context(_, members) = declaration else { continue };
        for member in members {
            if let Member::Constraint(constraint) = member {
                doubt(constraint);
            }
        }
    }
}

/// One way along a binary association.
#[derive(Clone, Copy)]
struct Traversal<'d> {
    association: &'d Association,
    from: &'d End,
    to: &'d End,
}

impl Traversal<'_> {
    /// The role, by a name that no other property hides or shares.
    fn role(&self) -> String {
        quote(&full_role(&self.association.name.text, &self.to.role.text))
    }

    /// The objects that it leads to from `object`, which need not be of its class.
    fn taken_from(&self, object: &str) -> String {
        format!("{object}.oclAsType({}).{}", quote(&self.from.class.text), self.role())
    }

    fn back(self) -> Self {
        Self { from: self.to, to: self.from, ..self }
    }
}

impl Association {
    /// Whether it is binary, and two objects may have several links.
    fn has_link_objects(&self) -> bool {
        self.ends.len() == 2 && self.ends.iter().any(|end| !end.qualifiers.is_empty() || !end.is_unique)
    }

    fn steps(&self) -> Vec<Traversal<'_>> {
        let [from, to] = &self.ends[..] else { return Vec::new() };
        let step = Traversal { association: self, from, to };
        vec![step, step.back()]
    }
}

impl Lowering<'_> {
    /// Says once for each kind of behaviour that it is not checked.
    fn unchecked(&mut self) {
        let mut kinds = indexmap::IndexMap::new();
        for &(noun, span) in &self.diagram.unchecked {
            kinds.entry((noun, span.file)).or_insert((span, 0)).1 += 1;
        }
        for ((noun, _), (span, count)) in kinds {
            let message = format!("{noun} are read but not checked ({count} in this file)");
            let help = "the checks cover the classes and invariants; for behaviour, import the file into a `.bauml` model";
            self.file.warnings.push(Diagnostic::new(span, message, help));
        }
    }

    /// The diagram is then refused, and no more rules need be written.
    fn is_too_large(&self) -> bool {
        self.tokens > limits::TOKENS
    }

    /// Counts that many more words for the rules, and says whether there is room for them.
    fn spend(&mut self, tokens: usize, span: Span) -> bool {
        if self.is_too_large() {
            return false;
        }
        self.tokens += tokens;
        if self.is_too_large() {
            let message = format!(
                "the diagram is too large: its rules would pass {} words and symbols",
                limits::TOKENS
            );
            self.file.errors.push(Diagnostic::new(span, message, "check one package of it at a time"));
        }
        !self.is_too_large()
    }

    /// OCL that stands for the part of the diagram at `span`.
    fn ocl(&mut self, text: &str, span: Span) -> Expr {
        if self.is_too_large() {
            return Expr::new(ExprKind::TooDeep, span);
        }
        let tokens: Vec<_> =
            lexer::tokens(text, span.file).into_iter().map(|(token, _)| (token, span)).collect();
        if !self.spend(tokens.len(), span) {
            return Expr::new(ExprKind::TooDeep, span);
        }
        let (expr, errors) = combinators::run(ocl::expression(), &tokens, span);
        self.file.errors.extend(errors);
        expr.unwrap_or_else(|| Expr::new(ExprKind::TooDeep, span))
    }

    fn add_member(&mut self, class: &Name, member: Member) {
        self.file.declarations.push(Declaration::Context(class.clone(), vec![member]));
    }

    fn note(&mut self, note: DiagramNote) {
        self.file.declarations.push(Declaration::DiagramNote(note));
    }

    /// Says that a rule on the instances of the class is left out.
    fn leave_out(&mut self, class: &Name, what: String, span: Span) {
        let advice = "state the rule as an invariant instead";
        self.file.declarations.push(unmodelled(span, what, advice, Spoils::Witnesses, Some(class.clone())));
    }

    /// A constraint on each instance of the class.
    fn require(&mut self, class: &Name, title: String, text: &str, span: Span) {
        self.require_as(Standing::Stated, class, title, text, span);
    }

    fn require_as(&mut self, standing: Standing, class: &Name, title: String, text: &str, span: Span) {
        let body = self.ocl(text, span);
        self.add_member(
            class,
            Member::Constraint(Constraint { name: Name::new(title, span), body, standing }),
        );
    }
}

/// The condition that a number is in one of the ranges.
fn within(number: &str, ranges: &[Range]) -> String {
    let range = |&Range { lower, upper }: &Range| match upper {
        Some(upper) => format!("({number} >= {lower} and {number} <= {upper})"),
        None => format!("{number} >= {lower}"),
    };
    any_of(ranges.iter().map(range))
}

fn any_of(conditions: impl Iterator<Item = String>) -> String {
    let text = conditions.collect::<Vec<_>>().join(" or ");
    if text.is_empty() { "false".into() } else { format!("({text})") }
}
