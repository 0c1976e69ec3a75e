//! The grammar of OCL expressions and types, with the precedence of OCL 2.4.

use chumsky::pratt::{infix, left};
use chumsky::prelude::*;

use super::combinators::*;
use super::lexer::Token;
use super::literal;
use super::mistake::OPERATOR;
use crate::limits;
use crate::model::{CollectionKind, Literal, Op};
use crate::source::Span;
use crate::syntax::{Arguments, Binding, Dialect, Expr, ExprKind, Feature, Name, TypeName};

const KINDS: [(&str, CollectionKind); 4] = [
    ("Set", CollectionKind::Set),
    ("Bag", CollectionKind::Bag),
    ("Sequence", CollectionKind::Sequence),
    ("OrderedSet", CollectionKind::OrderedSet),
];

/// The operations whose argument is a type.
const TAKE_A_TYPE: [&str; 7] =
    ["oclIsKindOf", "oclIsTypeOf", "oclAsType", "selectByKind", "selectByType", "oclUndefined", "oclEmpty"];

pub fn type_name<'a>() -> Rule<'a, TypeName> {
    recursive(|inner| {
        let inner = nested(inner.boxed());
        let collection = word_for(&KINDS)
            .map(Some)
            .or(word("Collection").to(None))
            .then(between("(", inner.clone(), ")"))
            .map_with(|(kind, element), extra| TypeName::Collection(kind, Box::new(element), extra.span()));
        let tuple = word("Tuple")
            .ignore_then(in_parentheses(name().then_ignore(symbol(":")).then(inner).boxed()))
            .map_with(|fields, extra| TypeName::Tuple(fields, extra.span()));
        choice((collection, tuple, qualified_name().map(TypeName::Named))).labelled("a type")
    })
    .boxed()
}

pub fn expression<'a>() -> Rule<'a, Expr> {
    expression_in(Dialect::Standard)
}

pub fn expression_in<'a>(dialect: Dialect) -> Rule<'a, Expr> {
    recursive(|inner| {
        let inner = nested(inner.boxed());
        let feature = feature(inner.clone(), dialect);
        let access = symbol(".").to(false).or(symbol("->").to(true)).labelled(OPERATOR);
        let postfixed = atom(inner, feature.clone(), dialect).foldl_with(
            access.then(feature).repeated(),
            |source, (arrow, feature), extra| {
                Expr::feature(Feature { source: Some(source), arrow, ..feature }, extra.span())
            },
        );
        let prefix =
            choice((word("not").to(Some(Op::Not)), symbol("-").to(Some(Op::Negate)), symbol("+").to(None)));
        let operand = prefix
            .labelled("an expression")
            .repeated()
            .foldr_with(postfixed.boxed(), |op, operand, extra| match op {
                Some(op) => Expr::new(ExprKind::Operation(op, vec![operand]), extra.span()),
                None => operand,
            })
            .boxed();
        let mut operators = operators();
        if dialect == Dialect::Use {
            operators.swap(1, 2);
        }
        let levels: Vec<_> = (1..)
            .zip(operators)
            .map(|(level, operator)| {
                infix(left(level), operator.labelled(OPERATOR), |left, op, right, _| {
                    Expr::binary(op, left, right)
                })
            })
            .collect();
        operand.pratt(levels)
    })
    .boxed()
}

/// The binary operators, loosest first.
fn operators<'a>() -> [Rule<'a, Op>; 8] {
    let symbols = |table: &[(&'static str, Op)]| {
        choice(table.iter().map(|&(text, op)| symbol(text).to(op)).collect::<Vec<_>>())
    };
    // The spellings of other languages are reported, and then read as meant.
    let foreign = |written: &'static str, meant: &'static str, op: Op| {
        symbol(written).validate(move |(), extra, emitter| {
            emitter.emit(mistake(
                extra.span(),
                format!("OCL has no `{written}`"),
                format!("write `{meant}`"),
            ));
            op
        })
    };
    let equality = symbols(&[("=", Op::Equal), ("<>", Op::NotEqual)]);
    let division = word_for(&[("div", Op::Div), ("mod", Op::Mod)]).then_ignore(symbol(":").not());
    [
        word("implies").to(Op::Implies).boxed(),
        word("xor").to(Op::Xor).boxed(),
        word("or").to(Op::Or).or(foreign("||", "or", Op::Or)).boxed(),
        word("and").to(Op::And).or(foreign("&&", "and", Op::And)).boxed(),
        choice((equality, foreign("==", "=", Op::Equal), foreign("!=", "<>", Op::NotEqual))).boxed(),
        symbols(&[("<", Op::Less), ("<=", Op::LessOrEqual), (">", Op::Greater), (">=", Op::GreaterOrEqual)])
            .boxed(),
        symbols(&[("+", Op::Add), ("-", Op::Subtract)]).boxed(),
        symbols(&[("*", Op::Multiply), ("/", Op::Divide)]).or(division).boxed(),
    ]
}

fn atom<'a>(inner: Rule<'a, Expr>, feature: Rule<'a, Feature>, dialect: Dialect) -> Rule<'a, Expr> {
    let item = inner.clone().then(symbol("..").ignore_then(inner.clone()).or_not());
    let collection = word_for(&KINDS)
        .then(between("{", item.separated_by(symbol(",")).collect().boxed(), "}"))
        .map(|(kind, items)| ExprKind::Collection(kind, items));

    // `Set(Integer){}` is another spelling of `oclEmpty(Set(Integer))`.
    let empty =
        word_for(&KINDS).rewind().ignore_then(type_name()).then_ignore(symbol("{").then(symbol("}"))).map(
            |ty| {
                let name = Name::new("oclEmpty", ty.span());
                ExprKind::Feature(Box::new(Feature { arguments: Arguments::Type(ty), ..Feature::bare(name) }))
            },
        );
    let collection = collection.or(empty);

    let untyped = name().map(|name| Binding { name, ty: None }).then_ignore(symbol(":"));
    let field = binding().then_ignore(symbol("=")).or(untyped).then(inner.clone());
    let tuple = word("Tuple").ignore_then(between("{", list(field.boxed()), "}")).map(ExprKind::Tuple);

    let conditional = group((
        word("if").ignore_then(inner.clone()),
        word("then").ignore_then(inner.clone()),
        inner.clone().delimited_by(word("else"), word("endif")),
    ))
    .map(|parts| ExprKind::If(Box::new(parts.into())));

    let definitions = list(binding().then_ignore(symbol("=")).then(inner.clone()).boxed());
    let lets = definitions.delimited_by(word("let"), word("in")).then(inner.clone()).map_with(
        |(definitions, body), extra| {
            definitions.into_iter().rfold(body, |body, (variable, value)| {
                Expr::new(ExprKind::Let(Box::new((variable, value, body))), extra.span())
            })
        },
    );

    // `C::allInstances()` is another spelling of `C.allInstances()`.
    let path = name().then_ignore(symbol("::")).then(feature.clone()).map(|(owner, feature)| {
        if matches!(feature.arguments, Arguments::Absent) && !feature.at_pre {
            return ExprKind::Path(owner, feature.name);
        }
        let span = owner.span;
        ExprKind::Feature(Box::new(Feature {
            source: Some(Expr::feature(Feature::bare(owner), span)),
            ..feature
        }))
    });
    // USE accepts `self@pre`, which is the same object.
    let at_pre = symbol("@").then(word("pre")).or_not();
    let this = word("self").map_with(|(), extra| Feature::bare(Name::new("self", extra.span())));
    let this = if dialect == Dialect::Use { this.then_ignore(at_pre).boxed() } else { this.boxed() };
    let unqualified = this.or(feature).map(|feature| ExprKind::Feature(Box::new(feature)));

    let mut kinds =
        vec![collection.boxed(), tuple.boxed(), conditional.boxed(), path.boxed(), unqualified.boxed()];
    if dialect == Dialect::Use {
        kinds.push(
            symbol("#")
                .ignore_then(name())
                .map(|literal| ExprKind::Path(Name::new("", literal.span), literal))
                .boxed(),
        );
    }
    let plain = constant().map(ExprKind::Literal).or(choice(kinds));
    let bracketed = between("(", inner, ")").map_with(|mut inside, extra| {
        inside.span = extra.span();
        inside
    });
    choice((
        plain.map_with(|kind, extra| Expr::new(kind, extra.span())).boxed(),
        lets.boxed(),
        bracketed.boxed(),
    ))
    .labelled("an expression")
    .boxed()
}

fn constant<'a>() -> Rule<'a, Literal> {
    let value = |token, span: Span| match token {
        Token::Number(text) => literal::number(text).ok_or_else(|| {
            let help = format!("a number has at most {} digits", limits::DIGITS);
            mistake(span, "this number is too long", help)
        }),
        Token::Text(text) => literal::string(text)
            .map(Literal::String)
            .ok_or_else(|| mistake(span, "this string has an unknown escape", "write a backslash as `\\\\`")),
        Token::Word("null") => Ok(Literal::Null),
        _ => Ok(Literal::Boolean(token == Token::Word("true"))),
    };
    select! { token @ (Token::Number(_) | Token::Text(_) | Token::Word("null" | "true" | "false")) => token }
        .validate(move |token, extra, emitter| {
            value(token, extra.span()).unwrap_or_else(|mistake| {
                emitter.emit(mistake);
                Literal::Null
            })
        })
        .boxed()
}

fn binding<'a>() -> Rule<'a, Binding> {
    binding_of(name())
}

fn binding_of<'a>(variable: Rule<'a, Name>) -> Rule<'a, Binding> {
    variable
        .then(symbol(":").ignore_then(type_name()).or_not())
        .map(|(name, ty)| Binding { name, ty })
        .boxed()
}

/// A name with its `@pre` and arguments, as yet without a source.
fn feature<'a>(inner: Rule<'a, Expr>, dialect: Dialect) -> Rule<'a, Feature> {
    let at_pre = flag(symbol("@").labelled(OPERATOR).ignore_then(word("pre")).boxed());
    let parenthesised = |inside: Rule<'a, Arguments>| {
        symbol("(").labelled(OPERATOR).ignore_then(inside).then_ignore(symbol(")"))
    };

    // No alternative parses an expression before it is sure to apply, or nesting would cost exponential time.
    let accumulator = binding().then_ignore(symbol("=")).then(inner.clone()).map(Box::new);
    // USE lets an iterator declare `self`.
    let this = word("self").map_with(|(), extra| Name::new("self", extra.span()));
    let variable = if dialect == Dialect::Use { name().or(this).boxed() } else { name() };
    let declared =
        list(binding_of(variable.clone())).then(symbol(";").ignore_then(accumulator.clone()).or_not());
    let typed_first = name().then(symbol(":")).then(type_name()).then(symbol("=")).rewind();
    let only_accumulator =
        typed_first.ignore_then(accumulator).map(|accumulator| (Vec::new(), Some(accumulator)));
    let starts_loop =
        list(binding_of(variable)).then(one_of([Token::Symbol("|"), Token::Symbol(";")])).ignored();
    let starts_loop = starts_loop.or(name().then(symbol(":")).ignored());
    let iteration = only_accumulator
        .or(declared)
        .then_ignore(symbol("|"))
        .then(inner.clone())
        .map(|((variables, accumulator), body)| Arguments::Loop { variables, accumulator, body });
    let qualifiers = between("[", list(inner.clone()), "]").map(Arguments::Values);
    let values = inner.separated_by(symbol(",")).collect().map(Arguments::Values);
    let arguments = choice((
        starts_loop.clone().not().ignore_then(values).boxed(),
        starts_loop.not().not().ignore_then(iteration).boxed(),
    ));

    let takes_type =
        select! { Token::Word(text) = extra if TAKE_A_TYPE.contains(&text) => Name::new(text, extra.span()) };
    let typed = group((takes_type, at_pre.clone(), parenthesised(type_name().map(Arguments::Type).boxed())));
    let arguments = parenthesised(arguments.boxed()).boxed();
    let arguments = if dialect == Dialect::Use { arguments.or(qualifiers).boxed() } else { arguments };
    let arguments = arguments.or_not().map(|found| found.unwrap_or(Arguments::Absent));
    typed
        .boxed()
        .or(group((name(), at_pre.clone(), arguments)).boxed())
        .then(at_pre)
        .map(|((name, before, arguments), after)| Feature {
            at_pre: before || after,
            arguments,
            ..Feature::bare(name)
        })
        .boxed()
}
