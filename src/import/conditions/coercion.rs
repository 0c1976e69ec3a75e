//! JUEL and the script languages convert between types, so `ok`, `ok == 'true'` and `ok == true` all test one value.
//!
//! A variable gets a slot for each type in which it is used, and those are independent. So its uses are first rewritten
//! to one type, wherever the language says how.

use ahash::AHashMap;
use bauml_lang::workflow::Expression::{
    self, All, Any, Arithmetic, Boolean, Compare, Count, If, Not, Null, Number, Opaque, Text, Variable,
};
use bauml_lang::workflow::{Operator, Order};

use super::Language;

#[derive(Clone, Copy, Default)]
struct Uses {
    /// As a truth value of JUEL, in which only the text `true` is true.
    truth: bool,
    /// As one of a script, in which all but 0 and the empty text is true.
    truthiness: bool,
    number: bool,
    null: bool,
    size: bool,
    text: bool,
    /// With a text other than `true` and `false`.
    other_text: bool,
}

impl Uses {
    fn is_boolean(self) -> bool {
        self.truth && !self.other_text && !self.truthiness
    }

    fn meet(&mut self, value: &Expression) {
        match value {
            Null => self.null = true,
            Boolean(_) | Not(_) | All(_) | Any(_) | Compare(..) => self.truth = true,
            Number(_) => self.number = true,
            Text(text) => {
                self.text = true;
                self.other_text |= !matches!(&text[..], "true" | "false");
            }
            If(parts) => parts[1..].iter().for_each(|part| self.meet(part)),
            _ => {}
        }
    }

    /// Gives a value that the variable is compared with, or gets, the variable's type.
    fn convert(self, value: &mut Expression, language: Language) {
        let is_juel = language == Language::Juel;
        match value {
            Text(text) if is_juel && self.is_boolean() => *value = Boolean(text == "true"),
            Text(text) if self.number => {
                if let Some(number @ Number(_)) = Language::Juel.try_parse(text) {
                    *value = number;
                }
            }
            If(parts) => parts[1..].iter_mut().for_each(|part| self.convert(part, language)),
            _ => {}
        }
    }
}

fn equals(name: &str, value: Expression) -> Expression {
    Expression::compare(Variable(name.to_owned()), Order::Equal, value)
}

/// Whether the part of an expression at this position is used as a truth value, given whether the whole is.
fn wants_truth(whole: &Expression, is_truth: bool) -> impl Fn(usize) -> bool + use<> {
    let (is_logical, is_choice) = (matches!(whole, Not(_) | All(_) | Any(_)), matches!(whole, If(_)));
    move |position| is_logical || (is_choice && (position == 0 || is_truth))
}

/// How the variables of one process are used.
#[derive(Default)]
pub struct Types(AHashMap<String, Uses>);

impl Types {
    fn of(&self, name: &str) -> Uses {
        self.0.get(name).copied().unwrap_or_default()
    }

    /// Takes in an expression. `target` is the variable that gets it, or `None` for a condition.
    pub fn observe(&mut self, target: Option<&str>, expression: &Expression, language: Language) {
        if let Some(target) = target {
            self.0.entry(target.to_owned()).or_default().meet(expression);
        }
        if matches!(language, Language::Juel | Language::Script) {
            self.walk(expression, target.is_none(), language);
        }
    }

    fn walk(&mut self, expression: &Expression, is_truth: bool, language: Language) {
        match expression {
            Variable(name) if is_truth => {
                let uses = self.0.entry(name.clone()).or_default();
                *if language == Language::Juel { &mut uses.truth } else { &mut uses.truthiness } = true;
            }
            Compare(Order::Equal, sides) => {
                if let [Variable(name), other] | [other, Variable(name)] = &**sides {
                    self.0.entry(name.clone()).or_default().meet(other);
                }
            }
            Count(text) if let Some(name) = text.strip_suffix(".size()") => {
                self.0.entry(name.to_owned()).or_default().size = true;
            }
            // A script also adds texts, and both languages put them in order.
            Arithmetic(Operator::Add, _) | Compare(..)
                if !expression.parts().iter().any(|part| matches!(part, Number(_))) => {}
            Arithmetic(..) | Compare(..) => {
                for part in expression.parts() {
                    if let Variable(name) = part {
                        self.0.entry(name.clone()).or_default().number = true;
                    }
                }
            }
            _ => {}
        }
        let wants = wants_truth(expression, is_truth);
        expression.parts().iter().enumerate().for_each(|(at, part)| self.walk(part, wants(at), language));
    }

    /// Rewrites an expression, once all have been observed.
    pub fn unify(&self, target: Option<&str>, expression: &mut Expression, language: Language) {
        if !matches!(language, Language::Juel | Language::Script) {
            return;
        }
        self.rewrite(expression, target.is_none(), language);
        let Some(uses) = target.map(|target| self.of(target)) else { return };
        uses.convert(expression, language);
        if uses.other_text && matches!(expression, Boolean(_) | Not(_) | All(_) | Any(_) | Compare(..)) {
            *expression = If(Box::new([expression.clone(), Text("true".into()), Text("false".into())]));
        }
    }

    /// JUEL's `empty`, in the terms of the variable's other uses. `None` if it has none.
    fn emptiness(&self, name: &str, written: &str) -> Option<Expression> {
        let has_nothing = match self.of(name) {
            uses @ Uses { text: true, number: false, .. } if !uses.is_boolean() => {
                equals(name, Text(String::new()))
            }
            Uses { size: true, .. } => {
                Expression::compare(Count(format!("{name}.size()")), Order::Equal, Number(Default::default()))
            }
            Uses { number: true, .. } | Uses { truth: true, .. } => Boolean(false),
            Uses { null: true, .. } => Opaque(written.to_owned()),
            _ => return None,
        };
        Some(Any(vec![equals(name, Null), has_nothing]))
    }

    fn rewrite(&self, expression: &mut Expression, is_truth: bool, language: Language) {
        let wants = wants_truth(expression, is_truth);
        let parts = expression.parts_mut().iter_mut().enumerate();
        parts.for_each(|(at, part)| self.rewrite(part, wants(at), language));
        let is_text =
            |name: &str| language == Language::Juel && self.of(name).text && !self.of(name).is_boolean();
        let is_true = |name: &str| equals(name, Text("true".into()));
        *expression = match expression {
            Opaque(text)
                if let Some(test) =
                    text.strip_prefix("empty ").and_then(|name| self.emptiness(name, text)) =>
            {
                test
            }
            Variable(name) if is_truth && is_text(name) && !self.of(name).number => is_true(name),
            Variable(name) if is_truth && language == Language::Script => {
                let falsy = match self.of(name) {
                    Uses { truth: true, .. } => return,
                    Uses { number: true, .. } => Number(Default::default()),
                    Uses { text: true, .. } => Text(String::new()),
                    _ => return,
                };
                let null = self.of(name).null.then(|| equals(name, Null));
                !Any(null.into_iter().chain([equals(name, falsy)]).collect())
            }
            Compare(Order::Equal, sides) => match &mut **sides {
                [Variable(name), Boolean(truth)] | [Boolean(truth), Variable(name)] if is_text(name) => {
                    if *truth {
                        is_true(name)
                    } else {
                        !Any(vec![is_true(name), equals(name, Null)])
                    }
                }
                [Variable(name), other] | [other, Variable(name)] => {
                    return self.of(name).convert(other, language);
                }
                _ => return,
            },
            _ => return,
        };
    }
}
