//! The conjuncts of postconditions: every form of effect, and checks.

use super::*;

impl Generator {
    pub(super) fn effect(&mut self, depth: usize, may_create: bool) -> String {
        (0..20).find_map(|_| self.try_effect(depth, may_create)).unwrap_or_else(|| "true".into())
    }

    fn try_effect(&mut self, depth: usize, may_create: bool) -> Option<String> {
        let less = depth.saturating_sub(1);
        Some(match self.between(0, if depth == 0 { 15 } else { 22 }) {
            0..=6 => self.assignment()?,
            7..=11 => self.relink()?,
            12..=14 => self.reclassify()?,
            15 if may_create => {
                let class = self.class();
                // An artifact is created by the event that its lifecycle names.
                self.classes[self.root(class)].states.is_empty().then(|| self.creation(class))??
            }
            16 => format!(
                "(if {} then {} else {} endif)",
                self.condition(1),
                self.effect(less, may_create),
                self.effect(less, may_create)
            ),
            17 | 18 => format!("({} implies {})", self.condition(1), self.effect(less, may_create)),
            19 => {
                let bound = self
                    .some_object(1)
                    .map(|(text, class)| (text, Type::Object(class)))
                    .filter(|_| self.chance(50));
                let (value, ty) =
                    bound.unwrap_or_else(|| (self.value(Scalar::Integer, 1), Type::Value(Scalar::Integer)));
                self.with(ty, |this, x| format!("(let {x} = {value} in {})", this.effect(less, may_create)))
            }
            20 | 21 => {
                let (source, class) = self.some_objects(1);
                self.with(Type::Object(class), |this, x| {
                    format!("{source}->forAll({x} | {})", this.effect(less, false))
                })
            }
            22 => {
                let old = std::mem::replace(&mut self.old, 0);
                let check = format!("({} or {})", self.condition(1), self.condition(1));
                self.old = old;
                check
            }
            _ => return None,
        })
    }

    fn assignment(&mut self) -> Option<String> {
        use PropertyKind::*;
        let (object, attribute) =
            self.place(1, |_, property| matches!(property.kind, Free | Defaulted | Optional))?;
        let (place, Type::Value(scalar)) = (format!("{object}.{}", attribute.name), attribute.ty) else {
            return None;
        };
        Some(match (scalar, self.between(0, 9)) {
            (_, 0 | 1) if attribute.kind == Optional => {
                format!("{place}{}", self.word(&[".oclIsUndefined()", " = null"]))
            }
            (Scalar::Boolean, 0..=5) => format!("{}{place}", self.word(&["", "not "])),
            (Scalar::Integer, 0..=4) => format!("{place} = {place}@pre {} 1", self.word(&["+", "+", "-"])),
            _ => format!("{place} = {}", self.value(scalar, 1)),
        })
    }

    fn relink(&mut self) -> Option<String> {
        let (object, role) = self
            .place(1, |_, property| matches!(property.kind, PropertyKind::One(_) | PropertyKind::Many(_)))?;
        let (PropertyKind::One(adds) | PropertyKind::Many(adds), Type::Object(class)) = (role.kind, role.ty)
        else {
            return None;
        };
        let place = format!("{object}.{}", role.name);
        Some(match self.between(if adds { 0 } else { 7 }, 11) {
            0..=2 if matches!(role.kind, PropertyKind::One(_)) => {
                format!("{place} = {}", self.object(class, 1)?)
            }
            0 => format!("{place} = {}", self.objects(class, 1)),
            1..=5 => format!("{place}->includes({})", self.element(class)?),
            6 => format!("{place}->includesAll({})", self.objects(class, 1)),
            7 | 8 => format!("{place}->excludes({})", self.element(class)?),
            9 => format!("{place}->excludesAll({})", self.objects(class, 1)),
            _ => format!("{place}->isEmpty()"),
        })
    }

    fn reclassify(&mut self) -> Option<String> {
        let (object, class) = self.some_object(1)?;
        let other = self.relative(class);
        let name = self.name(Type::Object(other));
        // Most moves of an artifact match no transition.
        if !self.classes[self.root(class)].states.is_empty() && self.chance(70) {
            return None;
        }
        Some(match self.between(0, 5) {
            0 | 1 => format!("{name}.allInstances()->excludes({object})"),
            _ if other == self.root(class) && self.chance(70) => return None,
            2 => format!("not {object}.oclIsKindOf({name})"),
            _ => format!("{object}.{}({name})", self.word(&["oclIsKindOf", "oclIsTypeOf"])),
        })
    }

    pub(super) fn creation(&mut self, class: usize) -> Option<String> {
        let (name, x) = (self.name(Type::Object(class)), self.fresh("x"));
        Some(format!("{name}.allInstances()->exists({x} | {})", self.new_object(&x, class)?))
    }

    /// Says that the variable is new, and describes it.
    pub(super) fn new_object(&mut self, variable: &str, class: usize) -> Option<String> {
        let mut parts = vec![format!("{variable}.oclIsNew()")];
        for (role, end) in self.classes[class].ends.clone() {
            parts.push(format!("{variable}.{role} = {}", self.object(end, 1)?));
        }
        // A new object may change class at once.
        let other = self.relative(class);
        if other != self.root(class) && self.chance(15) {
            let (name, sign) = (self.name(Type::Object(other)), self.word(&["", "", "not "]));
            parts.push(format!("({} implies {sign}{variable}.oclIsKindOf({name}))", self.condition(0)));
        }
        for property in self.properties.clone() {
            if !self.is_a(class, property.owner) || self.chance(45) {
                continue;
            }
            let place = format!("{variable}.{}", property.name);
            parts.extend(match (property.kind, property.ty) {
                (PropertyKind::Def, _) => None,
                (_, Type::Value(scalar)) => Some(format!("{place} = {}", self.value(scalar, 0))),
                (PropertyKind::One(true), Type::Object(end)) => {
                    self.object(end, 1).map(|end| format!("{place} = {end}"))
                }
                (PropertyKind::Many(true), Type::Object(end)) => {
                    self.element(end).map(|end| format!("{place}->includes({end})"))
                }
                _ => None,
            });
        }
        Some(parts.join(" and "))
    }
}
