//! The `.use` files of the UML-based Specification Environment.

use bauml_lang::model::lower_first;
use bauml_lang::parse::combinators::*;
use bauml_lang::parse::lexer::{self, Token};
use bauml_lang::parse::ocl::{expression_in, type_name};
use bauml_lang::parse::parameters;
use bauml_lang::source::{FileId, Span};
use bauml_lang::syntax::{Declaration, Def, Dialect, Enum, Expr, File, Name, Parameter, Standing, TypeName};
use chumsky::prelude::*;

use super::diagram::*;
use super::invariants::{self, Invariant, contract, invariant};

const CONTRACTS: &str = "contracts of operations";

const STARTS: [&str; 9] = [
    "class",
    "abstract",
    "dataType",
    "associationclass",
    "association",
    "aggregation",
    "composition",
    "enum",
    "context",
];

/// The things that the file says, in its order.
enum Item {
    Title(Name),
    Import(Name),
    Enum(Enum),
    Class(Class),
    Association(Association),
    Rule(PropertyRule),
    Invariant((Vec<Name>, Name), Invariant),
    Unchecked(&'static str, Span),
}

/// The things that a class says.
enum Part {
    Attribute(Attribute),
    Derived(Def),
    Def(Def),
    /// An operation that gives no value in OCL. In a data type, it may be the constructor.
    Signature(Name, Vec<Parameter>),
    Invariant(Invariant),
    Unchecked(&'static str, Span),
}

/// Gives the file's name, imports and syntax errors, and adds the rest to the diagram.
pub fn read(diagram: &mut Diagram, text: &str, file: FileId) -> File {
    let tokens = without_annotations(&lexer::tokens(text, file));
    let (items, errors) = run(items(), &tokens, Span { file, ..Span::default() });
    let errors = invariants::undecodable(&tokens).map_or(errors, |error| vec![error]);
    let mut header = File { foreign: true, errors, ..File::default() };
    for item in items.into_iter().flatten().flatten() {
        match item {
            Item::Title(name) => header.name = Some(name.text),
            Item::Import(path) => header.declarations.push(Declaration::Import(path)),
            Item::Enum(enumeration) => diagram.declarations.push(Declaration::Enum(enumeration)),
            Item::Class(class) => diagram.classes.push(class),
            Item::Association(association) => diagram.associations.push(association),
            Item::Rule(rule) => diagram.property_rules.push(rule),
            Item::Invariant(context, invariant) => invariants::declare(
                &mut diagram.declarations,
                &context,
                invariant,
                Dialect::Use,
                Standing::Stated,
            ),
            Item::Unchecked(noun, span) => diagram.unchecked.push((noun, span)),
        }
    }
    header
}

/// Drops each `@Name(…)`, and frees `def`, which USE does not reserve.
fn without_annotations<'a>(mut rest: &[(Token<'a>, Span)]) -> Vec<(Token<'a>, Span)> {
    let mut kept = Vec::new();
    while let [(token, span), after @ ..] = rest {
        rest = after;
        match (token, after) {
            (Token::Symbol("@"), [(Token::Word(name), _), (Token::Symbol("("), _), ..]) if *name != "pre" => {
                let close = after.iter().position(|(token, _)| *token == Token::Symbol(")"));
                rest = close.map_or(&[], |close| &after[close + 1..]);
                kept.extend(close.is_none().then_some((*token, *span)));
            }
            (Token::Word("def"), _) => kept.push((Token::Quoted("def"), *span)),
            _ => kept.push((*token, *span)),
        }
    }
    kept
}

fn many<'a, T: 'a>(rule: Rule<'a, T>) -> Rule<'a, Vec<T>> {
    rule.repeated().collect().boxed()
}

fn items<'a>() -> Rule<'a, Vec<Vec<Item>>> {
    let expr = expression_in(Dialect::Use);
    let enumeration = word("enum")
        .ignore_then(name())
        .then(between("{", list(name()), "}"))
        .then_ignore(symbol(";").or_not())
        .map(|(name, literals)| Item::Enum(Enum { name, literals }));
    let imported = none_of([Token::Word("from"), Token::Word("model")]).repeated();
    let import = word("import").then(imported).then(word("from")).ignore_then(quoted());
    let single = choice((
        word("model").ignore_then(name()).map(Item::Title).boxed(),
        import.map(Item::Import).boxed(),
        enumeration.boxed(),
        association(expr.clone()).map(Item::Association).boxed(),
        flag(word("abstract"))
            .then(word("signal"))
            .ignore_then(up_to_end())
            .map(|span| Item::Unchecked("signals", span))
            .boxed(),
    ));

    let invariants =
        invariants::context().then(many(invariant(expr.clone()))).map(|(context, invariants)| {
            invariants.into_iter().map(|invariant| Item::Invariant(context.clone(), invariant)).collect()
        });
    let signature = name()
        .then(symbol("::"))
        .then(name())
        .then(parameters())
        .then(symbol(":").then(type_name()).or_not());
    let contracts = signature
        .ignore_then(many(contract(expr.clone()).map(|span| Item::Unchecked(CONTRACTS, span)).boxed()));
    let item = choice((
        single.map(|item| vec![item]).boxed(),
        class(expr),
        word("constraints").map(|()| Vec::new()).boxed(),
        word("context").ignore_then(contracts.or(invariants)).boxed(),
    ));
    let start = select! { Token::Word(text) if STARTS.contains(&text) => () }.then_ignore(name());
    recovering(item.boxed(), any().ignored().boxed(), start.boxed(), end().boxed())
}

/// Passes over a block that holds no other, and gives the place of its name.
fn up_to_end<'a>() -> Rule<'a, Span> {
    name()
        .then_ignore(none_of([Token::Word("end")]).repeated())
        .then_ignore(word("end"))
        .map(|name| name.span)
        .boxed()
}

fn class<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Vec<Item>> {
    let kind = word_for(&[
        ("class", ClassKind::Class),
        ("dataType", ClassKind::DataType),
        ("associationclass", ClassKind::Class),
        ("associationClass", ClassKind::Class),
    ]);
    let parents = or_empty(symbol("<").ignore_then(list(name())).boxed());
    let section = |keyword, part| or_empty(word(keyword).ignore_then(many(part)).boxed());
    let machine =
        word("psm").ignore_then(up_to_end()).map(|span| vec![Part::Unchecked("state machines", span)]);
    let parts = group((
        section("attributes", attribute(expr.clone()).map(|part| vec![part]).boxed()),
        section("operations", operation(expr.clone())),
        section(
            "constraints",
            invariant(expr.clone()).map(|invariant| vec![Part::Invariant(invariant)]).boxed(),
        ),
        section("statemachines", machine.boxed()),
    ))
    .map(|parts| <[_; 4]>::from(parts).into_iter().flatten().flatten().collect::<Vec<_>>());
    group((
        flag(word("abstract")),
        kind,
        name(),
        parents,
        or_empty(ends(expr)),
        parts.boxed(),
        aggregation().or_not(),
    ))
    .then_ignore(word("end"))
    .map(|(is_abstract, kind, name, parents, ends, parts, aggregation)| {
        let mut items = Vec::new();
        items.extend(
            (!ends.is_empty()).then(|| Item::Association(with_whole(name.clone(), ends, aggregation))),
        );
        let mut class = Class { is_abstract, parents, ..Class::new(name, kind) };
        parts.into_iter().for_each(|part| add_part(&mut class, part, &mut items));
        items.push(Item::Class(class));
        items
    })
    .boxed()
}

fn add_part(class: &mut Class, part: Part, items: &mut Vec<Item>) {
    match part {
        Part::Attribute(attribute) => class.attributes.push(attribute),
        Part::Derived(def) => {
            let element = if let TypeName::Collection(_, element, _) = &def.ty { element } else { &def.ty };
            if matches!(element, TypeName::Named(ty) if ty.text == "UnlimitedNatural") {
                let (class, property) = (class.name.clone(), def.name.clone());
                items.push(Item::Rule(PropertyRule { class, property, kind: RuleKind::NotNegative }));
            }
            add_part(class, Part::Def(def), items);
        }
        Part::Def(def) => class.defs.push(Def { body: def.body.in_dialect(Dialect::Use), ..def }),
        Part::Signature(name, fields)
            if class.kind == ClassKind::DataType && name.text == class.name.text =>
        {
            let mut known: ahash::AHashSet<_> =
                class.attributes.iter().map(|attribute| attribute.name.text.clone()).collect();
            for Parameter { name, ty } in fields {
                if known.insert(name.text.clone()) {
                    class.attributes.push(Attribute { name, ty, multiplicity: None, initial: None });
                }
            }
        }
        Part::Signature(..) => {}
        Part::Invariant(invariant) => {
            items.push(Item::Invariant((Vec::new(), class.name.clone()), invariant))
        }
        Part::Unchecked(noun, span) => items.push(Item::Unchecked(noun, span)),
    }
}

fn derive<'a>() -> Rule<'a, ()> {
    word("derive").or(word("derived")).boxed()
}

fn attribute<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Part> {
    let is_derived = derive().to(true).or(word("init").to(false)).then_ignore(symbol("=").or(symbol(":")));
    group((name().then_ignore(symbol(":")), type_name(), is_derived.then(expr).or_not()))
        .then_ignore(symbol(";").or_not())
        .map(|(name, ty, value)| match value {
            Some((true, body)) => Part::Derived(Def { name, parameters: Vec::new(), ty, body }),
            _ => Part::Attribute(Attribute {
                name,
                ty,
                multiplicity: None,
                initial: value.map(|(_, value)| value.in_dialect(Dialect::Use)),
            }),
        })
        .boxed()
}

fn operation<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Vec<Part>> {
    // The constructor of a data type may pass its fields on to that of its parent.
    let passed_on = or_empty(in_parentheses(name()));
    let result = symbol(":").ignore_then(type_name()).or_not();
    let body = symbol("=").ignore_then(expr.clone()).map(Ok).or(statements().map(Err)).or_not();
    group((name(), parameters(), passed_on, result, body, many(contract(expr))))
        .then_ignore(symbol(";").or_not())
        .map(|(name, mut parameters, passed_on, result, body, contracts)| {
            let mut parts: Vec<_> =
                contracts.into_iter().map(|span| Part::Unchecked(CONTRACTS, span)).collect();
            if let Some(Ok(body)) = body {
                let ty = result.unwrap_or_else(|| TypeName::Named(Name::new("OclAny", name.span)));
                parts.push(Part::Def(Def { name, parameters, ty, body }));
                return parts;
            }
            parts
                .extend(body.and_then(Result::err).map(|span| Part::Unchecked("bodies of operations", span)));
            parameters.retain(|parameter| passed_on.iter().all(|passed| passed.text != parameter.name.text));
            parts.push(Part::Signature(name, parameters));
            parts
        })
        .boxed()
}

/// Passes over `begin … end`, and gives the place of its first word.
fn statements<'a>() -> Rule<'a, Span> {
    let (open, close) = (["begin", "do", "if"].map(Token::Word), ["end", "endif"].map(Token::Word));
    let inside = recursive(|inside| {
        let block = nested(inside.boxed()).delimited_by(one_of(open), one_of(close));
        block.or(none_of(open).and_is(none_of(close)).ignored()).repeated()
    });
    word("begin").map_with(|(), extra| extra.span()).then_ignore(inside).then_ignore(word("end")).boxed()
}

fn aggregation<'a>() -> Rule<'a, Aggregation> {
    word_for(&[("aggregation", Aggregation::Shared), ("composition", Aggregation::CompositeOnce)])
}

fn association<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Association> {
    group((aggregation().map(Some).or(word("association").to(None)), name(), ends(expr)))
        .then_ignore(word("end"))
        .map(|(aggregation, name, ends)| with_whole(name, ends, aggregation))
        .boxed()
}

/// The first end is the whole.
fn with_whole(name: Name, mut ends: Vec<End>, aggregation: Option<Aggregation>) -> Association {
    ends.iter_mut().take(1).for_each(|whole| whole.aggregation = aggregation);
    Association { name, ends, is_attribute: false }
}

fn ends<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Vec<End>> {
    #[derive(Clone)]
    enum Trait {
        Ordered,
        Union,
        Subsets(Name),
        Redefines(Name),
        Qualifiers(Vec<Parameter>),
        Derived(Expr),
    }
    let traits = choice((
        word_for(&[("ordered", Trait::Ordered), ("union", Trait::Union)]),
        word("subsets").ignore_then(name()).map(Trait::Subsets).boxed(),
        word("redefines").ignore_then(name()).map(Trait::Redefines).boxed(),
        word("qualifier").ignore_then(parameters()).map(Trait::Qualifiers).boxed(),
        derive().then(symbol("=")).ignore_then(expr).map(Trait::Derived).boxed(),
    ));
    let range = bounds().map(|(lower, upper)| Range { lower, upper });
    let end = group((
        word("end").not().ignore_then(name()),
        between("[", list(range.boxed()), "]"),
        word("role").ignore_then(name()).or_not(),
        many(traits.boxed()),
    ))
    .map_with(|(class, multiplicity, role, traits), extra| {
        let role = role.unwrap_or_else(|| Name::new(lower_first(&class.text), class.span));
        let mut end = End { multiplicity, span: extra.span(), ..End::new(role, class, Range::ANY) };
        for one in traits {
            match one {
                Trait::Ordered => end.ordered = true,
                Trait::Union => end.is_union = true,
                Trait::Subsets(role) => end.subsets.push(role),
                Trait::Redefines(role) => end.redefines.push(role),
                Trait::Qualifiers(qualifiers) => end.qualifiers = qualifiers,
                Trait::Derived(value) => end.derivation = Some(value.in_dialect(Dialect::Use)),
            }
        }
        end
    });
    word("between")
        .ignore_then(end.then_ignore(symbol(";").or_not()).repeated().at_least(2).collect())
        .boxed()
}
