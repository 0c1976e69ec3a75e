//! The OCL in an XMI file: constraints wherever they are owned, derivations, and the bodies of operations.

use std::ops::Range as Bytes;

use bauml_lang::model::Spoils;
use bauml_lang::parse::combinators::{self, Rule};
use bauml_lang::parse::lexer::{self, Token};
use bauml_lang::parse::ocl;
use bauml_lang::source::{Diagnostic, Span};
use bauml_lang::syntax::{Constraint, Declaration, Def, Dialect, Expr, Name, Standing};
use indexmap::IndexSet;
use roxmltree::Node;

use super::documents::Target;
use super::subjects::{SubjectIndex, constraint_called, features_of_self};
use super::vocabulary::{PACKAGES, is_behaviour, is_member};
use super::{Reader, package_of};
use crate::import::classes::complete_ocl::{self, Clause};
use crate::import::classes::invariants::{self, Invariant};
use crate::import::xmi::model::{metaclass, pointer, value};
use crate::import::xml::{self, attribute, child, children, flag, tag};

const CONTRACTS: &str = "contracts of operations";

/// Text that is OCL, or may be.
struct Text<'a> {
    content: String,
    node: Node<'a, 'a>,
    place: Bytes<usize>,
    /// `Tentative` where the file does not name the language.
    standing: Standing,
}

impl<'a> Text<'a> {
    fn in_attribute(node: Node<'a, 'a>, name: &str, standing: Standing) -> Option<Self> {
        let given = node.attribute_node(name)?;
        Some(Self { content: given.value().into(), node, place: given.range_value(), standing })
    }

    /// That of a value specification. An opaque expression has a body for each of its languages.
    fn of(node: Node<'a, 'a>) -> Option<Self> {
        let listed = attribute(node, "language")
            .map(String::from)
            .into_iter()
            .chain(children(node, "language").map(xml::text));
        let languages: Vec<_> = listed.map(|language| language.trim().to_uppercase()).collect();
        let (position, standing) = match languages.iter().position(|language| language.starts_with("OCL")) {
            Some(position) => (position, Standing::Stated),
            None if languages.iter().all(String::is_empty) => (0, Standing::Tentative),
            None => return None,
        };
        // Which language a body beyond the listed ones is in, and how it joins the others, is not said.
        let mut unlisted = children(node, "body").skip(languages.len().max(1));
        if unlisted.any(|body| !xml::text(body).trim().is_empty()) {
            return None;
        }
        let in_element = children(node, "body").nth(position).map(|body| Self {
            content: xml::text(body),
            node,
            place: body.first_child().unwrap_or(body).range(),
            standing,
        });
        in_element
            .or_else(|| ["body", "value"].iter().find_map(|name| Self::in_attribute(node, name, standing)))
    }
}

/// The details of the element's annotations that hold OCL.
fn annotations<'a>(node: Node<'a, 'a>) -> impl Iterator<Item = Node<'a, 'a>> {
    // Eclipse OCL keeps its imports and its settings for collections in annotations too.
    let is_ocl = |source: &str| {
        source.contains("/OCL") && !source.ends_with("/OCL/Import") && !source.ends_with("/OCL/Collection")
    };
    let holds_ocl = move |annotation: &Node| attribute(*annotation, "source").is_some_and(is_ocl);
    children(node, "eAnnotations").filter(holds_ocl).flat_map(|annotation| children(annotation, "details"))
}

fn annotated<'a>(node: Node<'a, 'a>, keys: &[&str]) -> Option<Node<'a, 'a>> {
    annotations(node).find(|&detail| attribute(detail, "key").is_some_and(|key| keys.contains(&key)))
}

/// The element that says how a property is derived.
fn derivation_source<'a>(property: Node<'a, 'a>) -> Option<Node<'a, 'a>> {
    let is_formula =
        |&value: &Node| flag(property, "isDerived") == Some(true) && metaclass(value) == "OpaqueExpression";
    annotated(property, &["derivation", "derive"])
        .or_else(|| child(property, "defaultValue").filter(is_formula))
}

fn text_in<'a>(node: Node<'a, 'a>) -> Option<Text<'a>> {
    if tag(node) == "details" { Text::in_attribute(node, "value", Standing::Stated) } else { Text::of(node) }
}

/// Whether the tokens start with one of the keywords, perhaps a name, and a colon.
fn opens_clause(tokens: &[(Token, Span)], keywords: &[&str]) -> bool {
    match tokens {
        [(Token::Word(keyword), _), (Token::Symbol(":"), _), ..]
        | [(Token::Word(keyword), _), _, (Token::Symbol(":"), _), ..] => keywords.contains(keyword),
        _ => false,
    }
}

/// Whether an `inv` starts anywhere in the tokens. Its name may be followed by a message in brackets.
fn has_invariant(tokens: &[(Token, Span)]) -> bool {
    (0..tokens.len()).any(|at| {
        opens_clause(&tokens[at..], &["inv"])
            || matches!(
                tokens[at..],
                [(Token::Word("inv"), _), (Token::Word(_), _), (Token::Symbol("("), _), ..]
            )
    })
}

fn parse<'t, T>(rule: Rule<'t, T>, tokens: &'t [(Token<'t>, Span)], origin: Span) -> Result<T, String> {
    match combinators::run(rule, tokens, origin) {
        (Some(parsed), errors) if errors.is_empty() => Ok(parsed),
        (_, errors) => {
            let messages = errors.into_iter().map(|Diagnostic { message, .. }| message);
            Err(format!("it cannot be read as OCL: {}", messages.take(1).collect::<String>()))
        }
    }
}

impl<'a> Reader<'a> {
    /// Where escapes make the text differ from the file's, every token is placed at the whole.
    fn tokens<'t>(&self, text: &'t Text, scope: &'t [String]) -> (Vec<(Token<'t>, Span)>, Span)
    where
        'a: 't,
    {
        let whole = Span { start: text.place.start, end: text.place.end, ..self.documents.span(text.node) };
        let is_verbatim = text.node.document().input_text().get(text.place.clone()) == Some(&text.content);
        let placed = |span: Span| match is_verbatim {
            true => Span { start: whole.start + span.start, end: whole.start + span.end, ..whole },
            false => whole,
        };
        let tokens =
            lexer::tokens(&text.content, whole.file).into_iter().map(|(token, span)| (token, placed(span)));
        (self.packages.resolve(tokens.collect(), scope), whole)
    }

    /// The expression in a value specification or an annotation, or why there is none.
    fn expression(&self, node: Node<'a, 'a>) -> Result<Expr, String> {
        let text = text_in(node).filter(|text| text.standing == Standing::Stated).ok_or("write it in OCL")?;
        let scope = self.scope(node);
        let (tokens, whole) = self.tokens(&text, &scope);
        parse(ocl::expression(), &tokens, whole)
    }

    /// The package whose names an element's text may use without a qualifier.
    fn scope(&self, node: Node<'a, 'a>) -> Vec<String> {
        let in_package =
            |node: &Node| node.parent().is_some_and(|owner| PACKAGES.contains(&metaclass(owner)));
        node.ancestors().find(in_package).map(package_of).unwrap_or_default()
    }

    pub(super) fn has_derivation(&self, property: Node<'a, 'a>) -> bool {
        derivation_source(property).is_some_and(|source| self.expression(source).is_ok())
    }

    pub(super) fn derivation(&mut self, property: Node<'a, 'a>) -> Option<Expr> {
        let source = derivation_source(property)?;
        let read = self.expression(source);
        if let Err(advice) = &read {
            let (what, class) =
                (format!("the derivation of `{}`", xml::name(property)), self.properties[&property].class);
            self.unmodelled(source, what, advice, Spoils::Witnesses, Some(class));
        }
        read.ok().map(|value| value.in_dialect(Dialect::Standard))
    }

    /// An operation with no body in OCL says nothing about states, unless a constraint calls it.
    pub(super) fn operation(&mut self, node: Node<'a, 'a>) -> Option<Def> {
        let condition = self.documents.one(node, "bodyCondition");
        let rules = ["ownedRule", "precondition", "postcondition"].map(|kind| self.documents.all(node, kind));
        let mut contracts: Vec<_> =
            rules.into_iter().flatten().filter(|&rule| Some(rule) != condition).collect();
        contracts.extend(annotations(node).filter(|&detail| attribute(detail, "key") != Some("body")));
        let places: IndexSet<_> = contracts.into_iter().map(|rule| self.documents.span(rule)).collect();
        self.diagram.unchecked.extend(places.into_iter().map(|span| (CONTRACTS, span)));

        let (results, others): (Vec<_>, Vec<_>) =
            children(node, "ownedParameter").partition(|&one| attribute(one, "direction") == Some("return"));
        let source =
            condition.and_then(|rule| child(rule, "specification")).or_else(|| annotated(node, &["body"]));
        let (Some(&result), Some(Ok(body))) = (results.first(), source.map(|source| self.expression(source)))
        else {
            self.diagram
                .unchecked
                .extend(source.map(|source| ("bodies of operations", self.documents.span(source))));
            self.diagram.left_out.insert(xml::name(node));
            return None;
        };
        let body = invariants::without_result(body).in_dialect(Dialect::Standard);
        Some(Def {
            name: self.name(node),
            parameters: self.parameters(others.into_iter()),
            ty: self.type_of(result),
            body,
        })
    }

    /// `owner` is a class or a package.
    pub(super) fn annotated_invariants(&mut self, owner: Node<'a, 'a>) {
        for detail in annotations(owner) {
            // The message of a broken invariant is a detail of its own.
            if let Some(key) = attribute(detail, "key").filter(|key| !key.contains('$')) {
                self.invariant(detail, key, text_in(detail), &self.classes_about(owner));
            }
        }
    }

    pub(super) fn constraints(&mut self) {
        // One that is held as a guard, a precondition or the like is no invariant.
        let is_rule =
            |node: &Node| tag(*node) == "ownedRule" || (metaclass(*node) == "Constraint" && is_member(*node));
        let index = self.subject_index();
        self.documents.elements().filter(is_rule).for_each(|rule| self.constraint(rule, &index));
        let packages = self.documents.elements().filter(|&node| PACKAGES.contains(&metaclass(node)));
        packages.for_each(|package| self.annotated_invariants(package));
        // Enterprise Architect keeps what is typed into a class's list of constraints outside the model.
        let extensions = self.documents.roots().flat_map(|root| children(root, "Extension"));
        for element in
            extensions.flat_map(|extension| children(extension, "elements")).flat_map(|list| list.children())
        {
            let class = pointer(element).and_then(|id| self.documents.resolve(element, id).ok());
            let Some(class) =
                class.filter(|&class| self.is_class(class) && child(class, "ownedRule").is_none())
            else {
                continue;
            };
            for rule in children(element, "constraints").flat_map(|list| children(list, "constraint")) {
                let texts =
                    ["description", "name"].map(|name| Text::in_attribute(rule, name, Standing::Tentative));
                self.invariant(rule, &xml::name(rule), texts.into_iter().flatten().next(), &[class]);
            }
        }
    }

    /// The classes whose instances an element is about: itself, or those of a property or an association.
    pub(super) fn classes_about(&self, node: Node<'a, 'a>) -> Vec<Node<'a, 'a>> {
        if self.is_class(node) {
            return vec![node];
        }
        let ends = self.documents.all(node, "memberEnd").into_iter().chain(children(node, "ownedEnd"));
        let of_property = self.properties.get(&node).map(|property| property.class);
        of_property.into_iter().chain(ends.filter_map(|end| self.class_in(end, "type"))).collect()
    }

    fn is_about_data(&self, node: Node<'a, 'a>) -> bool {
        !self.classes_about(node).is_empty()
            || ["Enumeration", "PrimitiveType", "DataType", "GeneralizationSet"].contains(&metaclass(node))
            || (tag(node) == "generalization" && node.parent().is_some_and(|class| self.is_class(class)))
            || PACKAGES.contains(&metaclass(node))
    }

    /// Whether it is a behaviour or a part of one. A class that a behaviour declares is not.
    fn is_in_behaviour(&self, node: Node<'a, 'a>) -> bool {
        let mut owners = node.ancestors().take_while(|&owner| !self.is_class(owner));
        owners.any(|owner| is_behaviour(owner) || tag(owner) == "ownedOperation")
    }

    /// Whether a constraint on `subjects` binds every state, and is no guard, contract or note on another diagram.
    fn is_invariant(&self, rule: Node<'a, 'a>, subjects: &[Target<'a>], text: Option<&Text>) -> bool {
        let at_hand = || subjects.iter().flatten().copied();
        if self.is_in_behaviour(rule) {
            // These two have no guards or contracts of their own.
            let owner = rule.parent().map(metaclass).unwrap_or_default();
            return ["UseCase", "Collaboration"].contains(&owner)
                && at_hand().any(|node| self.is_class(node));
        }
        // A formula over all instances means the same whatever it is attached to.
        let is_over_instances = text.is_some_and(|text| text.content.contains("allInstances"));
        subjects.iter().any(|target| target.map_or(true, |node| self.is_about_data(node)))
            || (is_over_instances && !at_hand().any(|node| self.is_in_behaviour(node)))
    }

    fn constraint(&mut self, rule: Node<'a, 'a>, index: &SubjectIndex<'a>) {
        let Some(owner) = rule.parent_element() else { return };
        let specification = child(rule, "specification");
        let is_trivial =
            specification.is_some_and(|given| metaclass(given) == "LiteralBoolean" && value(given) == "true");
        let text = specification.and_then(Text::of);
        let names_context = text.as_ref().is_some_and(|text| self.has_class_context(text));
        if is_trivial || (tag(owner) == "ownedOperation" && !names_context) {
            return;
        }
        let said =
            ["context", "constrainedElement"].map(|property| self.documents.targets(rule, property)).concat();
        let subjects = if said.is_empty() || self.is_class(owner) { &[Ok(owner)] } else { &said[..] };
        if !names_context && !self.is_invariant(rule, subjects, text.as_ref()) {
            if said.iter().flatten().any(|&node| tag(node) == "ownedOperation") {
                self.diagram.unchecked.push((CONTRACTS, self.documents.span(rule)));
            }
            return;
        }
        let is_about_classes =
            names_context || text.as_ref().is_some_and(|text| text.content.contains("allInstances"));
        if !is_about_classes
            && subjects.iter().all(|target| target.is_ok_and(|node| self.has_plain_values(node)))
        {
            return self.constraint_on_values(rule, subjects, index);
        }
        let named = [owner].into_iter().chain(said.iter().flatten().copied());
        let classes: IndexSet<_> = named.flat_map(|node| self.classes_about(node)).collect();
        // The file says what `self` is only by naming a class. For a property it is a guess, and among the
        // classes of an association there is none to make.
        let is_sure = names_context
            || classes.first().is_some_and(|&class| class == owner || said.contains(&Ok(class)));
        let text = text
            .map(|text| Text { standing: if is_sure { text.standing } else { Standing::Tentative }, ..text });
        let text =
            text.filter(|text| names_context || text.standing == Standing::Stated || classes.len() < 2);
        let has_context = names_context || self.is_class(owner) || self.class_in(rule, "context").is_some();
        if let Some(text) = text.as_ref().filter(|_| !has_context && classes.len() > 1) {
            let scope = self.scope(text.node);
            let features = features_of_self(&self.tokens(text, &scope).0);
            self.doubt_further_classes(rule, classes[0], &features, index);
        }
        self.invariant(rule, &xml::name(rule), text, &Vec::from_iter(classes));
    }

    /// Whether the text has a `context` that is a class of the model.
    fn has_class_context(&self, text: &Text<'a>) -> bool {
        let scope = self.scope(text.node);
        let (tokens, whole) = self.tokens(text, &scope);
        tokens.first().is_some_and(|(first, _)| matches!(first, Token::Word("context" | "import")))
            && parse(complete_ocl::contexts(), &tokens, whole).is_ok_and(|contexts| {
                contexts.iter().all(|((_, class), _)| self.class_names.contains(&*class.text))
            })
    }

    /// A constraint called `name` on some classes. The first is that of `self`, unless the text has a `context`.
    fn invariant(
        &mut self,
        rule: Node<'a, 'a>,
        name: &str,
        text: Option<Text<'a>>,
        classes: &[Node<'a, 'a>],
    ) {
        let title = Some(Name::new(name, self.documents.span(rule))).filter(|_| !name.is_empty());
        let class = classes.first().copied();
        let text =
            text.ok_or(("write it in OCL with a `context`, and set its language to OCL".into(), class));
        let Err((advice, about)) = text.and_then(|text| self.declare(&text, title, class)) else { return };
        let what = constraint_called(name);
        let bound = if about.is_some() { classes.iter().copied().map(Some).collect() } else { vec![None] };
        bound
            .into_iter()
            .for_each(|class| self.unmodelled(rule, what.clone(), &advice, Spoils::Witnesses, class));
    }

    /// Fails with advice, and with the class that the text is about if that is known.
    fn declare(
        &mut self,
        text: &Text<'a>,
        title: Option<Name>,
        class: Option<Node<'a, 'a>>,
    ) -> Result<(), (String, Option<Node<'a, 'a>>)> {
        let (scope, owner) = (self.scope(text.node), class.map(|class| self.name(class)));
        let spelling = owner.as_ref().map(|owner| owner.text.replace('\\', "\\\\").replace('"', "\\\""));
        let (mut tokens, whole) = self.tokens(text, &scope);
        let is_label =
            tokens.iter().skip(1).take(2).any(|(token, _)| matches!(token, Token::Symbol(":" | "(")));
        let about = match (tokens.first().map(|(first, _)| *first), &spelling) {
            (Some(Token::Word("context" | "import")), _) => None,
            _ if opens_clause(&tokens, &["pre", "post"]) => {
                if has_invariant(&tokens) {
                    let has_context = tokens.iter().any(|(token, _)| matches!(token, Token::Word("context")));
                    let advice = "keep an `inv` and a `pre` or `post` in separate constraints";
                    return Err((advice.into(), class.filter(|_| !has_context)));
                }
                self.diagram.unchecked.push((CONTRACTS, whole));
                return Ok(());
            }
            (Some(Token::Word("inv" | "def")), Some(spelling)) if is_label => {
                tokens.splice(
                    0..0,
                    [Token::Word("context"), Token::Quoted(spelling)].map(|token| (token, whole)),
                );
                class
            }
            _ => {
                let body = parse(ocl::expression(), &tokens, whole).map_err(|advice| (advice, class))?;
                self.declare_expression(body, title, owner, text.standing);
                return Ok(());
            }
        };
        let contexts = parse(complete_ocl::contexts(), &tokens, whole).map_err(|advice| (advice, about))?;
        if let Some(((_, class), _)) =
            contexts.iter().find(|((_, class), _)| !self.class_names.contains(&*class.text))
        {
            return Err((format!("its context `{}` is no class of the diagram", class.text), None));
        }
        for (context, mut clauses) in contexts {
            for clause in &mut clauses {
                if let Clause::Invariant(Invariant { name: name @ None, .. }) = clause {
                    name.clone_from(&title);
                }
            }
            complete_ocl::declare(self.diagram, (context, clauses), text.standing);
        }
        Ok(())
    }

    /// With no class, it must be a closed formula.
    fn declare_expression(
        &mut self,
        body: Expr,
        name: Option<Name>,
        class: Option<Name>,
        standing: Standing,
    ) {
        let declarations = &mut self.diagram.declarations;
        if let Some(class) = class {
            let invariant = Invariant { name, existential: false, body };
            return invariants::declare(
                declarations,
                &(Vec::new(), class),
                invariant,
                Dialect::Standard,
                standing,
            );
        }
        let name = name.unwrap_or_else(|| Name::new("invariant", body.span));
        let (body, standing) = (body.in_dialect(Dialect::Standard), Standing::Tentative);
        declarations.push(Declaration::Constraint(Constraint { name, body, standing }));
    }
}
