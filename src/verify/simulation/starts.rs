//! Initial states to simulate from.
//!
//! The solver's own has the least that will do: no stock, a credit limit of zero, one employee. Little can happen
//! there, and no event may be able to change it. So its values are varied and its objects doubled, one at a time,
//! as far as the state stays an initial one.

use bauml_lang::model::{Literal, Type};
use num_rational::BigRational;
use num_traits::{One, Signed};

use super::{Simulator, magnitude};
use crate::interpret::scenario::{Datum, Scenario, Snapshot};
use crate::interpret::{State, Value, check_initial};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::random::Rng;
use crate::translate::add_copies;

/// A generous number is this many times the largest that the model names.
const GENEROSITY: u32 = 100;
/// A state with more objects is varied enough, and each change would be slow to check.
const MOST_OBJECTS: usize = 200;

impl Simulator<'_> {
    /// The variation with this number of an initial state. The first four pair generous numbers and ones with the
    /// first and the second value of each flag. The later ones are random. From the fourth on, objects are doubled.
    pub fn varied_start(&self, start: &Snapshot, number: usize, random: &mut Rng) -> State {
        let (model, mut start) = (self.model, start.clone());
        if model.start.is_some() || start.objects.len() > MOST_OBJECTS {
            return State::from(&start);
        }
        let is_initial = |start: &Snapshot| {
            ambient::count(price::MOVE * start.objects.len() as u64);
            check_initial(model, &State::from(start)).is_ok()
        };
        for object in start.objects.clone().into_iter().filter(|_| number > 2) {
            if number == 3 || random.bool() {
                let mut next_id = start.next_id();
                let mut larger = Scenario { initial: start.clone(), ..Scenario::default() };
                add_copies(model, &mut larger, object.id, 1, &mut next_id);
                start = Some(larger.initial).filter(is_initial).unwrap_or(start);
            }
        }
        let named = self.terms.constants.iter().filter(|value| matches!(value, Value::Number(_)));
        let largest =
            named.filter_map(magnitude).map(|number| number.abs().ceil()).fold(BigRational::one(), Ord::max);
        let generous = Value::Number(largest * BigRational::from_integer(GENEROSITY.into()));
        for at in 0..start.objects.len() {
            for position in 0..start.objects[at].attributes.len() {
                let attribute = &model[start.objects[at].attributes[position].0];
                let value =
                    self.start_value(&attribute.ty, number, &generous, random).filter(|_| !attribute.key);
                let Some(Datum::Plain(new)) = value.and_then(|value| value.to_datum(&attribute.ty)) else {
                    continue;
                };
                let old: Literal = std::mem::replace(&mut start.objects[at].attributes[position].1, new);
                if !is_initial(&start) {
                    start.objects[at].attributes[position].1 = old;
                }
            }
        }
        State::from(&start)
    }

    fn start_value(&self, ty: &Type, number: usize, generous: &Value, random: &mut Rng) -> Option<Value> {
        let named =
            self.terms.constants.iter().filter(|value| State::default().admits(self.model, ty, value));
        Some(match (ty, number) {
            (Type::Integer | Type::Real, 0 | 3) => generous.clone(),
            (Type::Integer | Type::Real, 1 | 2) => Value::integer(1),
            (Type::Boolean, 0..=3) => (number > 1).into(),
            (Type::Enum(id), 0..=3) => {
                Value::Enum(*id, (number / 2).min(self.model[*id].literals.len().checked_sub(1)?))
            }
            (_, 0..=3) => return None,
            (Type::Boolean, _) => random.bool().into(),
            (Type::Enum(id), _) => Value::Enum(*id, random.choice(0..self.model[*id].literals.len())?),
            (Type::Integer | Type::Real, _) if random.bool() => generous.clone(),
            (Type::Integer | Type::Real, _) if random.bool() => Value::integer(random.u8(..4)),
            _ => random.choice(named.collect::<Vec<_>>())?.clone(),
        })
    }
}
