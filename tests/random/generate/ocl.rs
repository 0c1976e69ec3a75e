//! Expressions of a wanted type, over the variables in scope. Each is safe to put a dot after.

use super::*;

/// An expression, and the class of its object or of its elements.
pub type Objects = (String, usize);

impl Generator {
    pub(super) fn at_pre(&mut self) -> &'static str {
        if self.chance(self.old) { "@pre" } else { "" }
    }

    /// Later variables are likelier, so that an iterator's body tends to use its own.
    fn variable(&mut self, fits: impl Fn(&Self, Type) -> bool) -> Option<(String, Type)> {
        let fitting: Vec<_> = self.variables.iter().filter(|(_, ty)| fits(self, *ty)).cloned().collect();
        if self.chance(50) { fitting.last().cloned() } else { self.pick(&fitting) }
    }

    /// A property that passes the test, and an object that has it.
    pub(super) fn place(
        &mut self,
        depth: usize,
        test: impl Fn(&Self, &Property) -> bool,
    ) -> Option<(String, Property)> {
        let fitting: Vec<_> =
            self.properties.iter().filter(|property| test(self, property)).cloned().collect();
        (0..3).find_map(|_| {
            let property = self.pick(&fitting)?;
            Some((self.object(property.owner, depth)?, property))
        })
    }

    fn read(&mut self, depth: usize, test: impl Fn(&Self, &Property) -> bool) -> Option<(String, Type)> {
        let (object, property) = self.place(depth, test)?;
        Some((format!("{object}.{}{}", property.name, self.at_pre()), property.ty))
    }

    /// An object of the class, or perhaps `null`.
    pub(super) fn object(&mut self, class: usize, depth: usize) -> Option<String> {
        let wanted = Type::Object(class);
        let direct = self.variable(|this, ty| this.conforms(ty, wanted)).map(|(name, _)| name);
        if depth > 0 && (direct.is_none() || self.chance(20)) {
            let leads_there = |this: &Self, property: &Property| {
                matches!(property.kind, PropertyKind::One(_)) && this.conforms(property.ty, wanted)
            };
            if let Some((text, _)) = self.read(depth - 1, leads_there) {
                return Some(text);
            }
        }
        if let Some(other) =
            self.variable(|this, ty| this.conforms(ty, wanted)).filter(|_| depth > 0 && self.chance(4))
        {
            return Some(format!(
                "(if {} then {} else {} endif)",
                self.condition(depth - 1),
                direct?,
                other.0
            ));
        }
        direct.or_else(|| {
            let (name, _) = self.variable(
                |this, ty| matches!(ty, Type::Object(other) if this.root(other) == this.root(class)),
            )?;
            Some(format!("{name}.oclAsType{}({})", self.at_pre(), self.name(wanted)))
        })
    }

    pub(super) fn some_object(&mut self, depth: usize) -> Option<Objects> {
        let by_role = depth > 0 && self.chance(25);
        let found = by_role
            .then(|| self.read(depth - 1, |_, property| matches!(property.kind, PropertyKind::One(_))))
            .flatten();
        match found.or_else(|| self.variable(|_, ty| matches!(ty, Type::Object(_))))? {
            (text, Type::Object(class)) => Some((text, class)),
            _ => None,
        }
    }

    /// An element for a collection.
    pub(super) fn element(&mut self, class: usize) -> Option<String> {
        if self.size == Size::Finite {
            return self.object(class, 1);
        }
        self.variable(|this, ty| this.conforms(ty, Type::Object(class))).map(|(name, _)| name)
    }

    pub(super) fn some_objects(&mut self, depth: usize) -> Objects {
        let class = self.class();
        (self.objects(class, depth), class)
    }

    /// A set of objects of the class. Its elements may be of a subclass by type.
    pub(super) fn objects(&mut self, class: usize, depth: usize) -> String {
        let wanted = Type::Object(class);
        let is_role = |this: &Self, property: &Property| {
            matches!(property.kind, PropertyKind::One(_) | PropertyKind::Many(_))
                && this.conforms(property.ty, wanted)
        };
        let made = match self.between(0, if depth == 0 { 5 } else { 13 }) {
            0..=3 => self.place(depth.min(1), is_role).map(|(object, role)| {
                let widen = if matches!(role.kind, PropertyKind::One(_)) { "->asSet()" } else { "" };
                format!("{object}.{}{}{widen}", role.name, self.at_pre())
            }),
            6..=8 => {
                let (source, iterator) =
                    (self.objects(class, depth - 1), self.word(&["select", "select", "reject"]));
                Some(self.with(wanted, |this, x| {
                    format!("{source}->{iterator}({x} | {})", this.condition(depth - 1))
                }))
            }
            9 => {
                let (left, right) = (self.objects(class, depth - 1), self.objects(class, 0));
                Some(
                    self.pick(&[
                        format!("{left}->union({right})"),
                        format!("{left}->intersection({right})"),
                        format!("({left} - {right})"),
                    ])
                    .unwrap(),
                )
            }
            10 => self.element(class).map(|one| {
                format!(
                    "{}->{}({one})",
                    self.objects(class, depth - 1),
                    self.word(&["including", "excluding"])
                )
            }),
            11 => self
                .element(class)
                .zip(self.element(class))
                .map(|(one, other)| format!("Set{{{one}, {other}}}")),
            12 | 13 => {
                let roles: Vec<_> =
                    self.properties.iter().filter(|property| is_role(self, property)).cloned().collect();
                self.pick(&roles).map(|role| {
                    let (source, old) = (self.objects(role.owner, depth - 1), self.at_pre());
                    if role.owner == class && self.chance(70) {
                        format!("{source}->closure(y | y.{}{old})", role.name)
                    } else if self.size == Size::Finite {
                        format!("{source}.{}{old}->asSet()", role.name)
                    } else {
                        format!("{source}->collect(y | y.{}{old}->asSet())->asSet()", role.name)
                    }
                })
            }
            _ => None,
        };
        made.unwrap_or_else(|| format!("{}.allInstances{}()", self.name(wanted), self.at_pre()))
    }

    /// A set or a bag of values.
    fn values(&mut self, scalar: Scalar, depth: usize) -> String {
        let may_be_null = self.size == Size::Finite;
        let fits = |property: &&Property| {
            property.ty == Type::Value(scalar)
                && (may_be_null || matches!(property.kind, PropertyKind::Free | PropertyKind::Defaulted))
        };
        let attributes: Vec<_> = self.properties.iter().filter(fits).cloned().collect();
        let made = match (self.between(0, 9), self.pick(&attributes)) {
            (0..=6, Some(attribute)) => {
                // An object has the attribute in the state in which it is in the class.
                let old = self.old;
                self.old = if may_be_null { old } else { 100 * u32::from(self.chance(old)) };
                let source = if may_be_null || self.old == old {
                    self.objects(attribute.owner, depth)
                } else {
                    self.objects(attribute.owner, 0)
                };
                let text = format!("{source}.{}{}", attribute.name, self.at_pre());
                self.old = old;
                text
            }
            (7, _) if may_be_null => {
                let (source, class) = self.some_objects(depth);
                self.with(Type::Object(class), |this, x| {
                    format!("{source}->collect({x} | {})", this.value(scalar, depth))
                })
            }
            (8, _) if scalar == Scalar::Integer && may_be_null => {
                format!("Set{{{}..{}}}", self.between(0, 1), self.value(scalar, 0))
            }
            _ => {
                let mut item =
                    || if may_be_null { self.value(scalar, 0) } else { self.word(scalar.domain()).into() };
                let items = [item(), item()].join(", ");
                format!("{}{{{items}}}", self.word(&["Set", "Bag"]))
            }
        };
        match self.between(0, 11) {
            0 | 1 => format!("{made}->asSet()"),
            2 => {
                format!("{made}->{}({})", self.word(&["including", "excluding"]), self.word(scalar.domain()))
            }
            3 if depth > 0 => format!(
                "{made}->{}({})",
                self.word(&["union", "intersection"]),
                self.values(scalar, depth - 1)
            ),
            _ => made,
        }
    }

    fn simple(&mut self, scalar: Scalar, depth: usize) -> String {
        let ty = Type::Value(scalar);
        let found = match self.between(0, 9) {
            0..=5 => self
                .read(depth, |_, property| property.ty == ty)
                .or_else(|| self.variable(|_, other| other == ty)),
            6 | 7 => self.variable(|_, other| other == ty),
            _ => None,
        };
        found.map_or_else(|| format!("({})", self.word(scalar.domain())), |(text, _)| text)
    }

    pub(super) fn value(&mut self, scalar: Scalar, depth: usize) -> String {
        use Scalar::*;
        let Some(less) = depth.checked_sub(1) else { return self.simple(scalar, 1) };
        match (scalar, self.between(0, 19)) {
            (Boolean, 0..=13) => self.condition(depth),
            (_, 0) => format!(
                "(if {} then {} else {} endif)",
                self.condition(less),
                self.value(scalar, less),
                self.value(scalar, less)
            ),
            (_, 1) => {
                let bound = self.value(Integer, less);
                self.with(Type::Value(Integer), |this, x| {
                    format!("(let {x} = {bound} in {})", this.value(scalar, less))
                })
            }
            (Integer | Real | Date, 2) => {
                format!("{}->{}()", self.values(scalar, less), self.word(&["min", "max"]))
            }
            (Integer | Real | Date, 3) => format!(
                "{}.{}({})",
                self.value(scalar, less),
                self.word(&["min", "max"]),
                self.value(scalar, 0)
            ),
            (Integer | Real, 4 | 5) => format!("{}->sum()", self.values(scalar, less)),
            (Integer | Real | Date, 6..=8) => format!(
                "({} {} {})",
                self.value(scalar, less),
                self.word(&["+", "+", "-"]),
                self.value(Integer, 0)
            ),
            (Integer, 9..=11) => format!("{}->size()", self.some_objects(less).0),
            (Integer, 12) => match self.between(0, 6) {
                0 => format!("({} - {})", self.value(Date, 0), self.value(Date, 0)),
                1 => format!("({} - 2).abs()", self.value(Integer, less)),
                2 => format!("{}->count({})", self.values(Integer, less), self.word(Integer.domain())),
                3 => format!("{}->size()", self.values(Integer, less)),
                4 if self.size == Size::Finite => format!(
                    "({} {} {})",
                    self.value(Integer, 0),
                    self.word(&["*", "div"]),
                    self.value(Integer, 0)
                ),
                _ => format!(
                    "(({} - 1) {} {})",
                    self.value(Integer, less),
                    self.word(&["div", "mod", "*"]),
                    self.word(&["2", "(-2)", "3", "0"])
                ),
            },
            (Real, 9..=12) => format!("({} / {})", self.value(Integer, less), self.word(&["2", "(-2)", "0"])),
            _ => self.simple(scalar, 1),
        }
    }

    pub(super) fn condition(&mut self, depth: usize) -> String {
        let less = depth.saturating_sub(1);
        let made = match self.between(0, if depth == 0 { 13 } else { 23 }) {
            0..=5 => None,
            6 => {
                self.read(1, |_, property| property.ty == Type::Value(Scalar::Boolean)).map(|(text, _)| text)
            }
            7 | 8 => self.some_object(depth).map(|(object, class)| {
                let (test, old, class) =
                    (self.word(&["oclIsKindOf", "oclIsTypeOf"]), self.at_pre(), self.relative(class));
                format!("{object}.{test}{old}({})", self.classes[class].name)
            }),
            9 => self.some_object(1).and_then(|(object, class)| {
                Some(format!("({object} {} {})", self.word(&["=", "<>"]), self.object(self.root(class), 1)?))
            }),
            10 => self
                .read(1, |_, property| {
                    matches!(property.kind, PropertyKind::Optional | PropertyKind::One(_) | PropertyKind::Def)
                })
                .map(|(text, _)| format!("{text}.oclIsUndefined()")),
            11 | 12 => {
                Some(format!("{}->{}()", self.some_objects(less).0, self.word(&["isEmpty", "notEmpty"])))
            }
            13 => {
                let (objects, class) = self.some_objects(less);
                self.element(class)
                    .map(|one| format!("{objects}->{}({one})", self.word(&["includes", "excludes"])))
            }
            14 | 15 => Some(format!("(not {})", self.condition(less))),
            16..=18 => {
                let op = self.word(&["and", "and", "or", "or", "implies", "xor", "="]);
                Some(format!("({} {op} {})", self.condition(less), self.condition(less)))
            }
            19..=21 => Some(self.quantified(less)),
            22 => {
                let ((left, class), op) =
                    (self.some_objects(less), self.word(&["=", "<>", "includesAll", "excludesAll"]));
                let right = self.objects(class, less);
                Some(if op.len() > 2 {
                    format!("{left}->{op}({right})")
                } else {
                    format!("({left} {op} {right})")
                })
            }
            _ => {
                let scalar = self.scalar();
                Some(format!(
                    "{}->{}({})",
                    self.values(scalar, less),
                    self.word(&["includes", "excludes"]),
                    self.word(scalar.domain())
                ))
            }
        };
        made.unwrap_or_else(|| self.comparison(depth))
    }

    fn comparison(&mut self, depth: usize) -> String {
        let read = self
            .chance(70)
            .then(|| self.read(1, |_, property| matches!(property.ty, Type::Value(_))))
            .flatten();
        let (left, scalar) = match read.or_else(|| {
            self.chance(30).then(|| self.variable(|_, ty| matches!(ty, Type::Value(_)))).flatten()
        }) {
            Some((text, Type::Value(scalar))) => (text, scalar),
            _ if self.chance(50) => {
                (format!("{}->size()", self.some_objects(depth.saturating_sub(1)).0), Scalar::Integer)
            }
            _ => (self.value(Scalar::Integer, depth), Scalar::Integer),
        };
        let is_ordered = matches!(scalar, Scalar::Integer | Scalar::Real | Scalar::Date);
        let op =
            self.word(if is_ordered { &["=", "=", "<>", "<", "<=", ">", ">="] } else { &["=", "=", "<>"] });
        let right = if self.chance(55) {
            self.word(scalar.domain()).into()
        } else {
            self.value(scalar, depth.saturating_sub(1))
        };
        format!("({left} {op} {right})")
    }

    fn quantified(&mut self, depth: usize) -> String {
        let iterator =
            self.word(&["forAll", "forAll", "forAll", "exists", "exists", "exists", "one", "isUnique"]);
        let (source, ty) = if self.chance(15) {
            (self.values(Scalar::Integer, depth), Type::Value(Scalar::Integer))
        } else {
            let (source, class) = self.some_objects(depth);
            (source, Type::Object(class))
        };
        self.with(ty, |this, x| match iterator {
            "isUnique" => format!("{source}->isUnique({x} | {})", this.value(Scalar::Integer, 0)),
            "forAll" | "exists" if this.chance(15) => this.with(ty, |this, y| {
                format!("{source}->{iterator}({x}, {y} | {x} = {y} or {})", this.condition(depth))
            }),
            _ => format!("{source}->{iterator}({x} | {})", this.condition(depth)),
        })
    }
}
