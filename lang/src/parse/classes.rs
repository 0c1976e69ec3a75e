//! The grammar of the class diagram and of lifecycles.

use chumsky::prelude::*;

use super::behaviour::tag;
use super::combinators::*;
use super::ocl::type_name;
use super::{block, optional_block, parameters};
use crate::limits;
use crate::model::GlobalKind;
use crate::syntax::*;

pub fn enumeration<'a>() -> Rule<'a, Enum> {
    word("enum")
        .ignore_then(name())
        .then(between("{", list(name()), "}"))
        .map(|(name, literals)| Enum { name, literals })
        .boxed()
}

pub fn class<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Class> {
    let modifiers =
        word_for(&["given", "abstract", "overlapping"].map(|text| (text, text))).repeated().collect();
    let parents = or_empty(word("extends").ignore_then(list(qualified_name())).boxed());
    group((modifiers, word("class").ignore_then(name()), parents, members(expr)))
        .map(|(modifiers, name, parents, members): (Vec<_>, _, _, _)| Class {
            name,
            given: modifiers.contains(&"given"),
            is_abstract: modifiers.contains(&"abstract"),
            overlapping: modifiers.contains(&"overlapping"),
            auxiliary: false,
            parents,
            members,
        })
        .boxed()
}

pub fn artifact<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Artifact> {
    enum Part {
        Member(Member),
        State { is_end: bool, state: Class },
        Transitions(Vec<Transition>),
    }
    let state = group((flag(word("end")), word("state").ignore_then(name()), members(expr.clone())));
    let part = choice((
        member(expr.clone()).map(Part::Member),
        state.map(|(is_end, name, members)| Part::State { is_end, state: Class::plain(name, members) }),
        transitions(expr).map(Part::Transitions),
    ));
    let starts_transition = name().then(symbol("->")).then(name()).then(word("on")).ignored();
    let resume = choice((member_start(), word("state").then(name()).ignored(), starts_transition));
    word("artifact")
        .ignore_then(name())
        .then(block(part.boxed(), resume.boxed()))
        .map_with(|(name, parts), extra| {
            let class = Class { is_abstract: true, ..Class::plain(name, Vec::new()) };
            let mut artifact = Artifact {
                class,
                states: Vec::new(),
                ends: Vec::new(),
                transitions: Vec::new(),
                span: extra.span(),
            };
            for part in parts {
                match part {
                    Part::Member(member) => artifact.class.members.push(member),
                    Part::State { is_end, state } => {
                        artifact.ends.extend(is_end.then(|| state.name.clone()));
                        artifact.states.push(state);
                    }
                    Part::Transitions(transitions) => artifact.transitions.extend(transitions),
                }
            }
            artifact
        })
        .boxed()
}

/// One transition for each event. A tag is that of the events since the last tag.
fn transitions<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Vec<Transition>> {
    group((
        list(qualified_name()),
        symbol("->").ignore_then(qualified_name()),
        word("on").ignore_then(list(list(name()).then(tag()).boxed())),
        word("when").ignore_then(expr).or_not(),
    ))
    .validate(|(sources, target, mut triggers, guard), extra, emitter| {
        let span = extra.span();
        // Each event gets a copy of the sources and the guard.
        if triggers.iter().map(|(events, _)| events.len()).sum::<usize>() > limits::TRIGGERS {
            let message = format!("this transition has more than {} events", limits::TRIGGERS);
            emitter.emit(mistake(span, message, "write several transitions"));
            triggers.clear();
        }
        let events =
            triggers.into_iter().flat_map(|(events, tag)| events.into_iter().map(move |event| (event, tag)));
        let transition = |(event, tag)| Transition {
            sources: sources.clone(),
            target: target.clone(),
            event,
            tag,
            guard: guard.clone(),
            span,
        };
        events.map(transition).collect()
    })
    .boxed()
}

pub fn association<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Association> {
    let role =
        group((word("role").ignore_then(name()), symbol(":").ignore_then(qualified_name()), multiplicity()))
            .map_with(|(name, class, (lower, upper)), extra| Role {
                name,
                class,
                lower,
                upper,
                ordered: false,
                span: extra.span(),
            });
    let part = role.map(|role| (Some(role), None)).or(member(expr).map(|member| (None, Some(member))));
    let resume = word("role").then(name()).ignored().or(member_start());
    let title =
        word("class").ignore_then(name()).map(|name| (true, name)).or(name().map(|name| (false, name)));
    group((flag(word("given")), word("association").ignore_then(title), block(part.boxed(), resume.boxed())))
        .validate(|(given, (is_class, name), parts), _, emitter| {
            let (roles, members): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
            let members: Vec<_> = members.into_iter().flatten().collect();
            if !is_class && !members.is_empty() {
                let message = format!("`{}` has members, which a plain association cannot have", name.text);
                emitter.emit(mistake(
                    name.span,
                    message,
                    "declare it as an `association class`, or put `role` before each end",
                ));
            }
            let class = is_class.then(|| Class { given, ..Class::plain(name.clone(), members) });
            Association { name, given, auxiliary: false, roles: roles.into_iter().flatten().collect(), class }
        })
        .boxed()
}

/// `[1]`, `[0..1]`, `[1..*]` or `[*]`.
fn multiplicity<'a>() -> Rule<'a, (u64, Option<u64>)> {
    between("[", bounds(), "]").labelled("a multiplicity such as `[1]` or `[*]`").boxed()
}

pub fn constraint<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Constraint> {
    word("constraint")
        .ignore_then(name())
        .then_ignore(symbol(":"))
        .then(expr)
        .map(|(name, body)| Constraint { name, body, standing: Standing::Stated })
        .boxed()
}

fn members<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Vec<Member>> {
    optional_block(member(expr), member_start())
}

fn member<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Member> {
    let typed = || symbol(":").ignore_then(type_name());
    let optional = multiplicity().validate(|bounds, extra, emitter| {
        if bounds.1 != Some(1) || bounds.0 > 1 {
            let help =
                "mark an optional attribute `[0..1]`; for several values, use a class and an association";
            emitter.emit(mistake(extra.span(), "an attribute has at most one value", help));
        }
        bounds.0 == 0
    });
    let title = word("key").ignore_then(name()).map(|name| (true, name)).or(name().map(|name| (false, name)));
    let attribute =
        group((title, typed(), optional.or_not(), symbol("=").ignore_then(expr.clone()).or_not())).map(
            |((key, name), ty, optional, default)| Attribute {
                name,
                key,
                ty,
                optional: optional == Some(true),
                default,
            },
        );
    choice((
        attribute.map(Member::Attribute).boxed(),
        def(expr.clone()).map(Member::Def).boxed(),
        constraint(expr).map(Member::Constraint),
    ))
    .boxed()
}

fn def<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Def> {
    group((
        word("def").ignore_then(name()),
        or_empty(parameters()),
        symbol(":").ignore_then(type_name()),
        symbol("=").ignore_then(expr),
    ))
    .map(|(name, parameters, ty, body)| Def { name, parameters, ty, body })
    .boxed()
}

pub fn global<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Global> {
    let kind = word_for(&[("const", GlobalKind::Constant), ("clock", GlobalKind::Clock)]);
    let value = symbol("=").ignore_then(expr.clone()).or_not();
    let stored = group((kind, name(), symbol(":").ignore_then(type_name()), value))
        .map(|(kind, name, ty, value)| Global { kind, name, parameters: Vec::new(), ty, value });
    let derived = def(expr).map(|Def { name, parameters, ty, body }| Global {
        kind: GlobalKind::Def,
        name,
        parameters,
        ty,
        value: Some(body),
    });
    stored.or(derived).boxed()
}

fn member_start<'a>() -> Rule<'a, ()> {
    let keyword = choice((word("def"), word("key"), word("constraint")));
    keyword.then(name()).ignored().or(name().then(symbol(":")).ignored()).boxed()
}
