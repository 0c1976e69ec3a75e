//! Classes, artifacts, associations and constraints.

use super::*;

impl Generator {
    /// Gives each class that is declared at the top level, with its text up to the opening brace.
    pub(super) fn diagram(&mut self) -> Vec<(usize, String)> {
        let mut heads = Vec::new();
        for _ in 0..self.pick(&[1, 1, 2, 2, 2, 3]).unwrap() {
            if self.chance(45) { self.artifact(&mut heads) } else { self.hierarchy(&mut heads) }
        }
        for _ in 0..self.between(0, 2) {
            self.association(&mut heads);
        }
        for _ in 0..self.between(1, 3) {
            self.attribute();
        }
        if self.chance(25) {
            let (owner, scalar, name) = (self.class(), self.scalar(), self.fresh("d"));
            self.variables = vec![("self".into(), Type::Object(owner))];
            let body = self.value(scalar, 2);
            self.members[owner].push(format!("def {name} : {scalar:?} = {body}"));
            self.properties.push(Property { name, owner, ty: Type::Value(scalar), kind: PropertyKind::Def });
        }
        self.rules();
        heads
    }

    fn add_class(&mut self, stem: &str, parents: &[usize]) -> usize {
        let (class, name) = (self.classes.len(), self.fresh(stem));
        let mut ancestors: Vec<_> = parents
            .iter()
            .flat_map(|&parent| self.classes[parent].ancestors.clone())
            .chain([class])
            .collect();
        ancestors.sort_by(|a, b| b.cmp(a));
        ancestors.dedup();
        self.classes.push(Class { name, ancestors, states: Vec::new(), ends: Vec::new() });
        self.members.push(Vec::new());
        class
    }

    fn artifact(&mut self, heads: &mut Vec<(usize, String)>) {
        let artifact = self.add_class("A", &[]);
        self.classes[artifact].states =
            (0..self.between(2, 3)).map(|_| self.add_class("S", &[artifact])).collect();
        heads.push((artifact, format!("artifact {} {{", self.classes[artifact].name)));
    }

    fn hierarchy(&mut self, heads: &mut Vec<(usize, String)>) {
        let (root, count) = (self.add_class("C", &[]), self.pick(&[0, 0, 0, 1, 2, 2]).unwrap());
        let overlapping = count == 2 && self.chance(30);
        let modifiers = [
            ("given ", self.chance(35)),
            ("abstract ", count > 0 && self.chance(25)),
            ("overlapping ", overlapping),
        ];
        let modifiers: String = modifiers.iter().filter(|(_, on)| *on).map(|(word, _)| *word).collect();
        heads.push((root, format!("{modifiers}class {} {{", self.classes[root].name)));
        let mut extend = |this: &mut Self, parents: &[usize]| {
            let (class, given) = (this.add_class("C", parents), if this.chance(10) { "given " } else { "" });
            let parents: Vec<_> = parents.iter().map(|&parent| this.classes[parent].name.as_str()).collect();
            heads.push((
                class,
                format!("{given}class {} extends {} {{", this.classes[class].name, parents.join(", ")),
            ));
            class
        };
        let children: Vec<_> = (0..count).map(|_| extend(self, &[root])).collect();
        if count > 0 && self.chance(25) {
            extend(self, if overlapping { &children } else { &children[..1] });
        }
        if self.chance(12) {
            let (second, parent) = (self.add_class("C", &[]), self.pick(&children).unwrap_or(root));
            let joint = extend(self, &[parent, second]);
            let given = if self.chance(35) { "given " } else { "" };
            heads.push((second, format!("{given}class {} {{", self.classes[second].name)));
            let [a, b, both] = [root, second, joint]
                .map(|class| format!("{}.allInstances()->size()", self.classes[class].name));
            let few = format!("constraint fewInAll{second}: {a} + {b} - {both} <= {MOST_OBJECTS}");
            self.lines.extend((self.size == Size::Finite).then_some(few));
        }
    }

    fn association(&mut self, heads: &mut Vec<(usize, String)>) {
        let has_class = self.chance(25);
        let count = if has_class && self.chance(15) { 3 } else { 2 };
        let bounds =
            ["*", "*", "*", "*", "*", "0..1", "0..1", "0..1", "0..1", "0..1", "1", "1", "1..*", "0..2"];
        let roles: Vec<_> = (0..count).map(|_| (self.fresh("r"), self.end(), self.word(&bounds))).collect();
        let link = has_class.then(|| self.add_class("L", &[]));
        let name = link.map_or_else(|| format!("R{}", self.names), |link| self.classes[link].name.clone());
        for (position, (role, class, bound)) in roles.iter().enumerate() {
            let is_one = count == 2 && bound.ends_with('1');
            let kind = |adds| if is_one { PropertyKind::One(adds) } else { PropertyKind::Many(adds) };
            for (_, &(_, owner, _)) in roles.iter().enumerate().filter(|&(other, _)| other != position) {
                // A name that one object has twice cannot be used.
                let is_clear =
                    roles.iter().filter(|other| self.root(other.1) == self.root(owner)).count() == 1;
                if count == 2 || is_clear {
                    self.properties.push(Property {
                        name: role.clone(),
                        owner,
                        ty: Type::Object(*class),
                        kind: kind(!has_class),
                    });
                }
                if let Some(link) = link.filter(|_| is_clear) {
                    self.properties.push(Property {
                        name: name.to_lowercase(),
                        owner,
                        ty: Type::Object(link),
                        kind: kind(false),
                    });
                }
            }
        }
        let text: String = roles
            .iter()
            .map(|(role, class, bound)| format!(" role {role} : {} [{bound}]", self.classes[*class].name))
            .collect();
        let given = if self.chance(20) { "given " } else { "" };
        let Some(link) = link else {
            return self.lines.push(format!("{given}association {name} {{{text} }}"));
        };
        heads.push((link, format!("{given}association class {name} {{{text}")));
        for (role, class, _) in roles {
            self.properties.push(Property {
                name: role.clone(),
                owner: link,
                ty: Type::Object(class),
                kind: PropertyKind::One(false),
            });
            self.classes[link].ends.push((role, class));
        }
    }

    fn end(&mut self) -> usize {
        let class = self.class();
        if self.chance(60) { self.root(class) } else { class }
    }

    fn attribute(&mut self) {
        use PropertyKind::*;
        let (owner, scalar, name) = (self.class(), self.scalar(), self.fresh("a"));
        let owner = if self.chance(50) { self.root(owner) } else { owner };
        let (ty, kind) =
            (Type::Value(scalar), self.pick(&[Free, Free, Defaulted, Defaulted, Optional]).unwrap());
        let key = if kind == Free && self.chance(20) { "key " } else { "" };
        let rest = match kind {
            Optional => " [0..1]".into(),
            Defaulted => format!(" = {}", self.word(scalar.domain())),
            _ => String::new(),
        };
        let confined = self
            .confine(&name, ty)
            .map(|rule| format!("  constraint {name}Small: {name}.oclIsUndefined() or {rule}"));
        self.members[owner].push(format!("{key}{name} : {scalar:?}{rest}{}", confined.unwrap_or_default()));
        if self.chance(40) {
            let (class, value) = (self.name(Type::Object(owner)), self.word(scalar.domain()));
            self.lines.push(format!("initially {class}.allInstances()->forAll(x | x.{name} = {value})"));
        }
        self.properties.push(Property { name, owner, ty, kind });
    }

    fn rules(&mut self) {
        for class in 0..self.classes.len() {
            if self.size == Size::Finite && self.root(class) == class {
                let (most, name) =
                    (if self.chance(25) { 1 } else { MOST_OBJECTS }, &self.classes[class].name);
                self.lines.push(format!("constraint few{name}: {name}.allInstances()->size() <= {most}"));
            }
        }
        for _ in 0..self.pick(&[0, 0, 1, 1, 2]).unwrap() {
            let (class, name) = (self.class(), self.fresh("c"));
            self.variables = vec![("self".into(), Type::Object(class))];
            let (first, second) = (self.condition(2), self.condition(1));
            let rule = if self.chance(50) { format!("{first} or {second}") } else { first };
            self.members[class].push(format!("constraint {name}: {rule}"));
        }
        self.variables.clear();
        if self.chance(15) {
            let (head, rule) = (self.word(&["initially", "constraint closed:"]), self.condition(2));
            self.lines.push(format!("{head} {rule}"));
        }
    }
}
