//! From the [`Expression`]s of one process to slots and updates.
//!
//! Most files declare no types, so a variable gets one slot for each way in which it is used: as a truth value, a
//! number or a text. [`Lowering::survey`] finds those first, since a write must know every slot that it changes.
//! `terms` has the meaning of each operator, `types` the rules for FEEL's types, and `opaque` what
//! is known of the other parts.

mod opaque;
mod terms;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ahash::{AHashMap, AHashSet};
pub use opaque::names_in;
pub use types::typed_by;

use super::{Basis, Expression, Linear, Operand, Order, Slot, SlotId, Sort, Test, Update, Updates, code};

/// A chain of assignments that is longer than this ends in an opaque value.
const MOST_PASSES: usize = 16;

/// What a language does with null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Nulls {
    /// Any variable may be null. Arithmetic, order and `not` then give null, which is not true. This is FEEL.
    Spread,
    /// Any variable may be null. It then counts as false or 0, and is neither less nor greater than a number. This is
    /// JUEL.
    Coerced,
    /// The same, but only a variable that the file compares with null can be null.
    #[default]
    WhereTested,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Kind {
    Null,
    Boolean,
    Number,
    Text,
}

impl Sort {
    fn kind(&self) -> Kind {
        match self {
            Self::Null => Kind::Null,
            Self::Boolean => Kind::Boolean,
            Self::Integer | Self::Real | Self::Enum(_) => Kind::Number,
            Self::Text => Kind::Text,
        }
    }
}

/// An expression, and the rules of its language.
pub type Spoken<'e> = (&'e Expression, Nulls);

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    /// New uses get slots, but an equation between variables of unknown type waits for other evidence.
    #[default]
    Evident,
    /// Such variables are taken to be texts.
    Assumed,
    /// The slots of variables are complete.
    Closed,
}

/// The conditions of one decision, which are evaluated together.
pub struct Branching {
    /// Gives the opaque parts their values. It comes before any of the tests.
    pub evaluation: Option<Arc<Update>>,
    /// For each condition, that it is true.
    pub holds: Vec<Test>,
    /// That no value is null, of an untested type, or a code outside the conditions' list of plain equalities,
    /// unless the file writes it.
    pub is_ordinary: Test,
    /// Two of its values that may depend on each other in a way that is not known, since one is opaque or they
    /// are one variable in two types.
    pub entangled: Option<[String; 2]>,
}

/// Builds the slots and the updates of one process.
#[derive(Default)]
pub struct Lowering {
    /// Those that it was given, then its own.
    pub slots: Vec<Slot>,
    /// Whether an opaque part such as `count(items)` changes only with its variables. Every [`Self::branching`] must
    /// then come before the first write.
    pub keeps_pure_parts: bool,
    phase: Phase,
    nulls: Nulls,
    /// The slots of each variable and of the paths that start at it.
    families: BTreeMap<String, Vec<SlotId>>,
    by_use: AHashMap<(String, Kind), SlotId>,
    declared: AHashSet<String>,
    whole: AHashSet<String>,
    /// The type of what is assigned to each variable, where that is known.
    assigned: AHashMap<String, Kind>,
    /// The opaque texts that are compared with null.
    nullable: AHashSet<String>,
    /// The literals that the file writes to each variable. `None` if it writes a computed number.
    offered: AHashMap<String, Option<Vec<Expression>>>,
    /// The variables to which the file writes null.
    nulled: AHashSet<String>,
    /// The types in which FEEL tests each variable.
    tested_types: AHashMap<String, BTreeSet<Kind>>,
    /// Those that FEEL writes to it.
    written_types: AHashMap<String, BTreeSet<Kind>>,
    /// For the variables of several types that are being evaluated, the tests for each type that is no surprise.
    expected_types: BTreeMap<String, Vec<Test>>,
    /// The slots of the pure parts.
    kept: BTreeMap<(String, u8), SlotId>,
    /// Those that depend on each variable.
    dependants: BTreeMap<String, Vec<SlotId>>,
    /// Those that count something.
    counts: BTreeSet<SlotId>,
    /// The slots of the opaque parts that are being evaluated.
    opaque: BTreeMap<(String, u8), SlotId>,
    /// The slots that those conditions read, each with its codes if it is only ever equated with one.
    codes: BTreeMap<SlotId, Option<Vec<Linear>>>,
}

fn root(path: &str) -> &str {
    path.split(['.', '/']).next().unwrap_or(path)
}

/// What `path` adds to `holder`, if it is that path or lies within it.
fn within<'p>(path: &'p str, holder: &str) -> Option<&'p str> {
    path.strip_prefix(holder).filter(|rest| rest.is_empty() || rest.starts_with(['.', '/']))
}

/// The paths that hold this one.
fn holders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('.').map(|(end, _)| &path[..end])
}

impl Lowering {
    /// Its slots will come after these.
    pub fn new(slots: Vec<Slot>) -> Self {
        Self { slots, ..Self::default() }
    }

    /// Gives a variable its one slot. A use of it as another type is opaque.
    pub fn declare(&mut self, slot: Slot) -> SlotId {
        self.declared.insert(slot.name.clone());
        self.add(slot)
    }

    /// Records that a variable is whole where it is used as a number.
    pub fn declare_whole(&mut self, name: &str) {
        self.whole.insert(name.to_owned());
    }

    /// Records that the file can give a variable this value.
    pub fn offer(&mut self, name: &str, value: &Expression) {
        if self.gives_null(value) {
            self.nulled.insert(name.to_owned());
        }
        let offered = match value {
            Expression::If(parts) => return parts[1..].iter().for_each(|part| self.offer(name, part)),
            Expression::Number(_) | Expression::Text(_) => Some(vec![value.clone()]),
            Expression::Variable(source) => self.offered.get(source).cloned().unwrap_or(Some(Vec::new())),
            Expression::Arithmetic(..) => None,
            _ => return,
        };
        let known = self.offered.entry(name.to_owned()).or_insert(Some(Vec::new()));
        *known = known.take().zip(offered).map(|(mut known, more)| {
            known.extend(more.into_iter().filter(|value| !known.contains(value)).collect::<Vec<_>>());
            known
        });
    }

    fn is_nulled(&self, path: &str) -> bool {
        holders(path).chain([path]).any(|path| self.nulled.contains(path))
    }

    /// Whether a value is a null that the file writes, or may be null because of one.
    fn gives_null(&self, value: &Expression) -> bool {
        match value {
            Expression::Null => true,
            Expression::Variable(source) => self.is_nulled(source),
            Expression::Compare(Order::Equal, _) => false,
            Expression::If(parts) => parts[1..].iter().any(|part| self.gives_null(part)),
            _ => value.parts().iter().any(|part| self.gives_null(part)),
        }
    }

    /// How much the survey has found.
    fn progress(&self) -> [usize; 7] {
        let (computed, listed) =
            (self.offered.values().filter(|values| values.is_none()), self.offered.values().flatten());
        let (computed, listed) = (computed.count(), listed.map(Vec::len).sum());
        let types = self.tested_types.values().chain(self.written_types.values()).map(BTreeSet::len).sum();
        [
            self.slots.len(),
            self.nullable.len(),
            self.assigned.len(),
            self.nulled.len(),
            computed,
            listed,
            types,
        ]
    }

    fn add(&mut self, slot: Slot) -> SlotId {
        let id = self.slots.len();
        self.families.entry(root(&slot.name).to_owned()).or_default().push(id);
        self.by_use.insert((slot.name.clone(), slot.sort.kind()), id);
        self.slots.push(slot);
        id
    }

    /// Finds the slots that these conditions need, and those that the assignments to them need in turn. It comes
    /// before any update is built.
    pub fn survey(&mut self, conditions: &[Spoken], assignments: &[(&str, Spoken)]) {
        for phase in [Phase::Evident, Phase::Assumed] {
            self.phase = phase;
            for _ in 0..MOST_PASSES {
                let known = self.progress();
                conditions.iter().for_each(|&condition| _ = self.condition(condition));
                for &(target, source) in assignments {
                    self.offer(target, source.0);
                    if source.1 == Nulls::Spread {
                        self.offer_types(target, source.0);
                    }
                    self.assigned.extend(self.kind_of(source.0).map(|kind| (target.to_owned(), kind)));
                    self.assignment(target, source);
                }
                if known == self.progress() {
                    break;
                }
            }
        }
        self.phase = Phase::Closed;
        self.codes.clear();
        self.expected_types.clear();
    }

    /// That a condition is true. Its opaque parts wait for [`Self::evaluation`].
    pub fn condition(&mut self, (condition, nulls): Spoken) -> Test {
        self.nulls = nulls;
        self.truth(condition, true).holds
    }

    /// The conditions of one decision. Equal opaque texts among them have equal values.
    pub fn branching(&mut self, conditions: &[Spoken]) -> Branching {
        let each = |&condition: &Spoken| {
            let holds = self.condition(condition);
            if self.keeps_pure_parts {
                self.keep_pure_parts();
            }
            holds
        };
        let holds = conditions.iter().map(each).collect();
        let types = self.expected_types.values().map(|expected| Test::any(expected.iter().cloned()));
        let is_ordinary =
            Test::all(self.codes.iter().map(|(&slot, codes)| self.is_ordinary(slot, codes)).chain(types));
        let entangled = self.entangled();
        Branching { evaluation: self.evaluation(), holds, is_ordinary, entangled }
    }

    fn is_ordinary(&self, slot: SlotId, codes: &Option<Vec<Linear>>) -> Test {
        let (Slot { name, sort, .. }, value) = (&self.slots[slot], Operand::Old(slot));
        let offered = self.offered.get(name).map_or(Some(&[][..]), Option::as_deref);
        if *sort == Sort::Null {
            return if self.is_nulled(name) { Test::constant(true) } else { !&Test::is_set(value) };
        }
        let Some((codes, offered)) = codes.as_ref().zip(offered) else { return Test::constant(true) };
        let offered = offered.iter().filter_map(|literal| match (literal, sort.kind()) {
            (Expression::Number(number), Kind::Number) => Some(number.clone().into()),
            (Expression::Text(text), Kind::Text) => Some(code(text).into()),
            _ => None,
        });
        let is = |code: Linear| Test::compare(&value.into(), Order::Equal, &code);
        let is_null =
            self.by_use.get(&(name.clone(), Kind::Null)).map(|&flag| Test::is_set(Operand::Old(flag)));
        Test::any(codes.iter().cloned().chain(offered).map(is).chain(is_null))
    }

    /// The slots that a write to this variable or path may change.
    pub fn slots_of(&self, path: &str) -> Vec<SlotId> {
        let family = self.families.get(root(path)).into_iter().flatten().copied();
        let is_touched = |name: &str| within(name, path).or(within(path, name)).is_some();
        family.filter(|&slot| is_touched(&self.slots[slot].name)).chain(self.dependants_of(path)).collect()
    }

    /// The slots of all its variables.
    pub fn variables(&self) -> Vec<SlotId> {
        self.variables_where(|_| true)
    }

    /// The slots of the variables whose names pass a test.
    pub fn variables_where(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<SlotId> {
        let all = self.families.iter().chain(&self.dependants);
        all.filter(|(name, _)| is_wanted(name)).flat_map(|(_, slots)| slots).copied().collect()
    }

    /// Gives these slots any values that their limits and the test allow. `None` if that does nothing.
    pub fn write(&self, mut writes: Vec<SlotId>, test: Test, basis: Basis) -> Option<Arc<Update>> {
        writes.sort_unstable();
        writes.dedup();
        let test =
            Test::all(writes.iter().map(|&slot| self.slots[slot].allows(Operand::New(slot))).chain([test]));
        (!writes.is_empty() || test.as_constant() != Some(true))
            .then(|| Arc::new(Update { writes, test, basis }))
    }

    /// The updates that give a variable or path the value of an expression.
    pub fn assignment(&mut self, target: &str, (source, nulls): Spoken) -> Updates {
        self.nulls = nulls;
        let (writes, mut tests) = (self.slots_of(target), Vec::new());
        let dependants: AHashSet<_> = self.dependants_of(target).collect();
        for &slot in writes.iter().filter(|slot| !dependants.contains(slot)) {
            let name = self.slots[slot].name.clone();
            match (within(&name, target), source) {
                (Some(""), _) => tests.push(self.gets(slot, source)),
                (Some(rest), _) if let Some(kind) = types::flagged(rest) => {
                    tests.push(self.gets_type(&Test::is_set(Operand::New(slot)), (rest, kind), source));
                }
                (Some(_), Expression::Null) => tests.push(self.gets(slot, source)),
                (None, _) if self.slots[slot].sort == Sort::Null => {
                    tests.push(!&Test::is_set(Operand::New(slot)))
                }
                (Some(rest), Expression::Variable(copied)) => {
                    tests.push(self.gets(slot, &Expression::Variable(format!("{copied}{rest}"))));
                }
                _ => {}
            }
        }
        if matches!(source, Expression::Opaque(text) if text == "[]") {
            let count = self.kept.get(&(format!("count({target})"), Kind::Number as u8));
            tests
                .extend(count.map(|&slot| {
                    Test::compare(&Operand::New(slot).into(), Order::Equal, &Linear::default())
                }));
        }
        self.evaluation().into_iter().chain(self.write(writes, Test::all(tests), Basis::Stated)).collect()
    }
}
