//! The text form of schemas and instances: clingo's syntax, with `%!` comments for what it cannot say.

use std::fmt::Write;

use super::{
    Atom, Clock, Comparison, Constant, Instance, Literal, Number, Operator, Origin, Predicate, PredicateId,
    Rule, Schema, Sort, Term,
};

/// The spelling of a string constant.
pub fn quoted(text: &str) -> String {
    let mut spelling = String::from('"');
    for (at, character) in text.char_indices() {
        match character {
            // clingo has no escape for a control character, so it is spelt out as `\u{9}`. A backslash that
            // starts such a text gets the same, or two strings would have one spelling.
            _ if (character.is_control() && character != '\n') || text[at..].starts_with("\\u{") => {
                spelling.push_str(&format!("\\\\u{{{:x}}}", u32::from(character)))
            }
            '"' | '\\' => spelling.extend(['\\', character]),
            '\n' => spelling.push_str("\\n"),
            _ => spelling.push(character),
        }
    }
    spelling + "\""
}

impl Schema {
    /// The denials and the goals, with all that they need. `describe` gives the comment above a denial.
    pub fn to_text(&self, goals: &[PredicateId], describe: &dyn Fn(Origin) -> String) -> String {
        let mut text = String::new();
        for sort in &self.sorts {
            let values = sort.values.as_ref().map(|values| format!(" = {}", values.join(", ")));
            _ = writeln!(text, "%! sort {}{}", sort.name, values.unwrap_or_default());
        }
        let mut rules = vec![Vec::new(); self.predicates.len()];
        for rule in &self.rules {
            if let Some(head) = &rule.head {
                rules[head.predicate.0].push(rule);
            }
        }
        let mut needed: Vec<bool> = self.predicates.iter().map(|predicate| predicate.base).collect();
        let uses = |rule: &Rule| {
            rule.body.iter().flat_map(Literal::atoms).map(|(atom, _)| atom.predicate).collect::<Vec<_>>()
        };
        let mut pending: Vec<_> =
            self.rules.iter().filter(|rule| rule.head.is_none()).flat_map(|rule| uses(rule)).collect();
        pending.extend(goals);
        while let Some(predicate) = pending.pop() {
            if !std::mem::replace(&mut needed[predicate.0], true) {
                pending.extend(rules[predicate.0].iter().flat_map(|rule| uses(rule)));
            }
        }
        let shown = self
            .predicates
            .iter()
            .zip(rules)
            .zip(needed)
            .filter_map(|(entry, needed)| needed.then_some(entry));
        let (base, derived): (Vec<_>, Vec<_>) = shown.partition(|(predicate, _)| predicate.base);
        for (predicate, rules) in base.into_iter().chain(derived) {
            if let Some(comment) = &predicate.comment {
                _ = writeln!(text, "\n% {}", one_line(comment));
            }
            _ = writeln!(text, "%! {}", self.declaration(predicate));
            rules.iter().for_each(|rule| _ = writeln!(text, "{}", self.rule_text(rule)));
        }
        let mut last = None;
        for denial in self.rules.iter().filter(|rule| rule.head.is_none()) {
            if last.replace(denial.origin) != Some(denial.origin) {
                let comment = denial.origin.map(|origin| format!("% {}\n", one_line(&describe(origin))));
                _ = write!(text, "\n{}", comment.unwrap_or_default());
            }
            _ = writeln!(text, "{}", self.rule_text(denial));
        }
        text
    }

    fn declaration(&self, predicate: &Predicate) -> String {
        let sorts = predicate.sorts.iter().enumerate().map(|(position, &sort)| {
            format!("{}{}", if predicate.value == Some(position) { "=" } else { "" }, self.sort_name(sort))
        });
        let kind = if predicate.base { "base" } else { "derived" };
        let total = if predicate.total { " total" } else { "" };
        let plain = if predicate.plain { " plain" } else { "" };
        format!("{kind} {}{total}{plain}", application(&predicate.name, sorts))
    }

    pub fn sort_name(&self, sort: Sort) -> &str {
        match sort {
            Sort::Clock(Clock::Time) => "time",
            Sort::Clock(Clock::Round) => "round",
            Sort::Integer => "integer",
            Sort::Real => "real",
            Sort::Symbolic(id) => &self.sorts[id.0].name,
        }
    }

    pub fn rule_text(&self, rule: &Rule) -> String {
        let head = rule.head.as_ref().map(|head| self.atom_text(rule, head));
        match (head, self.body_text(rule, &rule.body)) {
            (Some(head), body) if body.is_empty() => format!("{head}."),
            (Some(head), body) => format!("{head} :- {body}."),
            (None, body) if body.is_empty() => ":- 0 = 0.".into(),
            (None, body) => format!(":- {body}."),
        }
    }

    fn body_text(&self, rule: &Rule, body: &[Literal]) -> String {
        let name = |variable: usize| rule.variables[variable].0.to_string();
        let literals = body.iter().map(|literal| match literal {
            Literal::Holds(atom) => self.atom_text(rule, atom),
            Literal::Not(atom) => format!("not {}", self.atom_text(rule, atom)),
            Literal::Compare(left, comparison, right) => {
                let sign = match comparison {
                    Comparison::Equal => "=",
                    Comparison::NotEqual => "!=",
                    Comparison::Less => "<",
                    Comparison::LessOrEqual => "<=",
                };
                format!("{} {sign} {}", term_text(rule, left, false), term_text(rule, right, false))
            }
            Literal::Any(variable) => {
                format!("{}({})", self.sort_name(rule.variables[*variable].1), name(*variable))
            }
            Literal::Between(variable, low, high) => {
                format!(
                    "{} = {}..{}",
                    name(*variable),
                    term_text(rule, low, true),
                    term_text(rule, high, true)
                )
            }
            Literal::Aggregate(aggregate) => {
                let kind = if aggregate.weight.is_some() { "sum" } else { "count" };
                let tuple: Vec<_> =
                    aggregate.weight.iter().chain(&aggregate.keys).map(|&v| name(v)).collect();
                let body = self.body_text(rule, &aggregate.body);
                format!("{} = #{kind} {{ {} : {body} }}", name(aggregate.result), tuple.join(","))
            }
        });
        literals.collect::<Vec<_>>().join(", ")
    }

    fn atom_text(&self, rule: &Rule, atom: &Atom) -> String {
        application(
            &self[atom.predicate].name,
            atom.arguments.iter().map(|term| term_text(rule, term, false)),
        )
    }

    /// The instance as facts, those of the clocks and the sorts included.
    pub fn instance_text(&self, instance: &Instance) -> String {
        let mut text = String::new();
        for clock in [Clock::Time, Clock::Round].into_iter().filter(|&clock| self.uses(clock)) {
            _ = writeln!(text, "{}(0..{}).", self.sort_name(Sort::Clock(clock)), instance.clocks.last(clock));
        }
        let ranged = |sort: Sort| {
            (self.rules.iter()).any(|rule| {
                rule.body
                    .iter()
                    .any(|literal| matches!(literal, Literal::Any(v) if rule.variables[*v].1 == sort))
            })
        };
        for (id, declaration) in self.sorts.iter().enumerate() {
            if ranged(Sort::Symbolic(super::SortId(id))) {
                let symbols = instance
                    .symbols
                    .iter()
                    .filter(|c| matches!(c, Constant::Symbol { sort, .. } if sort.0 == id));
                let values: Vec<String> = match &declaration.values {
                    Some(values) => values.iter().map(ToString::to_string).collect(),
                    None => symbols.map(ToString::to_string).collect(),
                };
                values.iter().for_each(|value| _ = writeln!(text, "{}({value}).", declaration.name));
            }
        }
        for (&predicate, tuples) in &instance.facts {
            for tuple in tuples {
                _ = writeln!(
                    text,
                    "{}.",
                    application(&self[predicate].name, tuple.iter().map(ToString::to_string))
                );
            }
        }
        text
    }
}

impl std::fmt::Display for Constant {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&match self {
            Constant::Number(number) => number_text(number),
            Constant::Symbol { name, stamps, .. } => application(name, stamps.iter().map(i64::to_string)),
        })
    }
}

/// Any text, fit for a comment that ends with its line.
pub fn one_line(comment: &str) -> String {
    comment
        .split(|c: char| c.is_control() || c.is_whitespace())
        .filter(|w| !w.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

fn application(name: &str, arguments: impl Iterator<Item = String>) -> String {
    let arguments: Vec<_> = arguments.collect();
    if arguments.is_empty() { name.into() } else { format!("{name}({})", arguments.join(",")) }
}

fn number_text(number: &Number) -> String {
    let rational = number.to_rational();
    if number.is_integer() {
        number.to_string()
    } else {
        format!("@ratio({},{})", rational.numer(), rational.denom())
    }
}

fn term_text(rule: &Rule, term: &Term, nested: bool) -> String {
    let bracket = |text: String| if nested { format!("({text})") } else { text };
    match term {
        Term::Variable(variable) => rule.variables[*variable].0.to_string(),
        Term::Number(number) if number.is_negative() => bracket(number_text(number)),
        Term::Number(number) => number_text(number),
        Term::Symbol { name, stamps, .. } => {
            application(name, stamps.iter().map(|s| term_text(rule, s, false)))
        }
        Term::Arithmetic(operator, operands) => {
            let infix =
                |sign: &str| bracket(operands.each_ref().map(|t| term_text(rule, t, true)).join(sign));
            let call = |name: &str| application(name, operands.iter().map(|t| term_text(rule, t, false)));
            match operator {
                Operator::Add => infix("+"),
                Operator::Subtract => infix("-"),
                Operator::Multiply => infix("*"),
                Operator::Quotient => infix("/"),
                Operator::Remainder => infix("\\"),
                Operator::Ratio => call("@ratio"),
                Operator::Floor => call("@floor"),
            }
        }
    }
}
