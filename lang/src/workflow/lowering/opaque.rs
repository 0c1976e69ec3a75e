//! What the text of an opaque part tells: which variables it depends on, and whether it depends on nothing else.
//!
//! A *pure* part, such as `empty note` or `count(items)`, can keep its slot from one decision to the next. It then
//! changes only when one of its variables is written.

use std::sync::Arc;

use super::{Kind, Lowering, Nulls, root};
use crate::workflow::{Basis, Expression, Linear, Operand, Order, SlotId, Sort, Test, Update};

const OPERATORS: [&str; 10] = ["empty", "not", "and", "or", "in", "if", "mod", "div", "true", "false"];
/// The functions and methods of JUEL and scripts that are known to depend only on their arguments.
const PURE_CALLS: &str = "size length len isEmpty contains includes indexOf startsWith endsWith equals \
    equalsIgnoreCase matches toLowerCase toUpperCase trim lower upper abs min max";
/// The functions of FEEL that do not.
const IMPURE_FEEL: [&str; 4] = ["now", "today", "random", "uuid"];

/// The words of a text, each with its position.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_in_word = |next: char| next.is_alphanumeric() || matches!(next, '_' | '$' | '#');
    let mut done = 0;
    let all = std::iter::from_fn(move || {
        let start = done + text[done..].find(is_in_word)?;
        done = text[start..].find(|next| !is_in_word(next)).map_or(text.len(), |length| start + length);
        Some((start, &text[start..done]))
    });
    all.filter(|(_, word)| {
        !word.starts_with(|first: char| first.is_ascii_digit()) && !OPERATORS.contains(word)
    })
}

fn is_called(text: &str, (start, word): (usize, &str)) -> bool {
    text[start + word.len()..].starts_with('(')
}

/// The words of an opaque text that may be variables, each with its position.
pub fn names_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_member = |start: usize| text[..start].ends_with('.') && !text[..start].ends_with("..");
    words(text).filter(move |&word| !is_member(word.0) && !is_called(text, word))
}

fn is_pure(text: &str, nulls: Nulls) -> bool {
    let is_known = |name: &str| PURE_CALLS.split_whitespace().any(|known| known == name);
    names_in(text).next().is_some()
        && match nulls {
            Nulls::Spread => words(text).all(|(_, word)| !IMPURE_FEEL.contains(&word)),
            _ => {
                ![";", "++", "--", "+=", "-="].iter().any(|effect| text.contains(effect))
                    && words(text).all(|word| !is_called(text, word) || is_known(word.1))
            }
        }
}

fn is_remainder(text: &str) -> bool {
    // Every second piece is a quoted text.
    text.split('"').step_by(2).any(|code| ["%", " mod ", "modulo("].iter().any(|sign| code.contains(sign)))
}

impl Lowering {
    /// Lets the pure parts of the conditions just met keep their slots.
    pub(super) fn keep_pure_parts(&mut self) {
        for (key, slot) in std::mem::take(&mut self.opaque) {
            if !is_pure(&key.0, self.nulls) {
                self.opaque.insert(key, slot);
                continue;
            }
            let names = names_in(&key.0).map(|(_, name)| name.to_owned()).collect();
            self.keep(key, slot, names);
        }
    }

    /// Lets a count change only with the variable in which this path starts. It comes after the survey, and before
    /// any update is built.
    pub fn keep_count(&mut self, count: &Expression, path: &str) {
        self.operand(count, Kind::Number);
        if let Some((key, slot)) = self.opaque.pop_first() {
            self.keep(key, slot, vec![root(path).to_owned()]);
        }
    }

    fn keep(&mut self, key: (String, u8), slot: SlotId, names: Vec<String>) {
        names.into_iter().for_each(|name| self.dependants.entry(name).or_default().push(slot));
        // A limit would make a task that may write anything look as if it had to. `evaluation` applies it instead.
        self.counts.extend(self.slots[slot].limits[0].take().map(|_| slot));
        self.kept.insert(key, slot);
    }

    /// Whether an opaque part keeps its value from one step to the next.
    pub fn is_kept(&self, text: &str) -> bool {
        self.kept.range((text.to_owned(), 0)..).next().is_some_and(|(key, _)| key.0 == text)
    }

    /// The kept slots that a write to this variable or path may change.
    pub(super) fn dependants_of(&self, path: &str) -> impl Iterator<Item = SlotId> {
        // A name with a space or a hyphen is several words to `names_in`.
        let first = words(root(path)).next().map(|(_, word)| word).filter(|&word| word != root(path));
        first.into_iter().chain([root(path)]).filter_map(|name| self.dependants.get(name)).flatten().copied()
    }

    /// The update that gives a value to each opaque part met since the last call, if there was any.
    pub fn evaluation(&mut self) -> Option<Arc<Update>> {
        self.expected_types.clear();
        let counts = std::mem::take(&mut self.codes).into_keys().filter(|slot| self.counts.contains(slot));
        let counts: Vec<_> = counts.collect();
        let at_least_zero = |&slot: &SlotId| {
            let [old, new] = [Operand::Old(slot), Operand::New(slot)].map(Linear::from);
            let is_negative = Test::compare(&old, Order::Less, &Linear::default());
            let gets = |value: &Linear| Test::compare(&new, Order::Equal, value);
            is_negative.and(&gets(&Linear::default())).or(&(!&is_negative).and(&gets(&old)))
        };
        let test = Test::all(counts.iter().map(at_least_zero));
        let slots = std::mem::take(&mut self.opaque).into_values().chain(counts).collect();
        self.write(slots, test, Basis::Unseen)
    }

    /// Two values of the conditions just met that have slots of their own, though they may depend on each other.
    pub(super) fn entangled(&self) -> Option<[String; 2]> {
        let read =
            || self.codes.keys().map(|&slot| (slot, &self.slots[slot].name, self.slots[slot].sort.kind()));
        let is_opaque = |slot, name: &String, kind| self.by_use.get(&(name.clone(), kind)) != Some(&slot);
        let opaque =
            read().filter(|&(slot, name, kind)| is_opaque(slot, name, kind)).map(|(_, name, _)| name).min();
        let with_another = opaque.and_then(|text| {
            let mentions = |name: &str| words(text).any(|(_, word)| word == root(name));
            // What null means for `empty` is spelt out.
            let other = read()
                .filter(|&(_, _, kind)| kind != Kind::Null || !text.starts_with("empty "))
                .find(|&(slot, name, kind)| name != text && (is_opaque(slot, name, kind) || mentions(name)));
            // A remainder is bounded, and whole if its variable is.
            let operand = names_in(text).next().filter(|_| is_remainder(text));
            Some([text.clone(), other.map(|other| &other.1[..]).or(operand.map(|name| name.1))?.to_owned()])
        });
        with_another.or_else(|| {
            let mut first = ahash::AHashMap::new();
            read().filter(|&(_, _, kind)| kind != Kind::Null).find_map(|(slot, name, _)| {
                let typed = |slot: SlotId| match self.slots[slot].sort {
                    Sort::Boolean => format!("boolean({name})"),
                    Sort::Text => format!("string({name})"),
                    _ => format!("number({name})"),
                };
                Some([first.insert(name, slot)?, slot].map(typed))
            })
        })
    }
}
