//! Queries of one to three steps.

use super::*;

impl Generator {
    pub(super) fn query(&mut self) {
        self.variables.clear();
        self.old = 0;
        self.parameters(0);
        let (name, signature) = (self.fresh("q"), self.signature(&self.variables));
        let mut confined: Vec<_> =
            self.variables.iter().filter_map(|(name, ty)| self.confine(name, *ty)).collect();
        if self.chance(25) {
            confined.push(self.condition(1));
            let (premise, conclusion) = (confined.join(" and "), self.condition(2));
            return self
                .lines
                .push(format!("always {name}({signature}): ({premise}) = true implies {conclusion}"));
        }
        let mut text = format!("{} {name}({signature}):", self.word(&["possible", "never"]));
        for position in 0..self.between(1, 3) {
            if position > 0 {
                text += self.word(&["\n  then", "\n  then", "\n  then next"]);
            }
            text += &self.step(std::mem::take(&mut confined));
        }
        self.lines.push(text);
    }

    /// That two objects never meet some conditions together.
    pub(super) fn pair_query(&mut self) {
        let first = self.class();
        let second = if self.chance(60) { self.relative(first) } else { self.class() };
        let pair = [first, second].map(|class| (self.fresh("p"), Type::Object(class)));
        self.old = 0;
        let mut conditions = Vec::new();
        for variables in [&pair[..1], &pair[1..], &pair] {
            self.variables = variables.to_vec();
            conditions.extend(
                (variables.len() == 2 || self.chance(70)).then(|| format!("({})", self.condition(0))),
            );
        }
        if self.root(first) == self.root(second) {
            conditions.push(format!("{} <> {}", pair[0].0, pair[1].0));
        }
        let (name, signature) = (self.fresh("pair"), self.signature(&pair));
        self.lines.push(format!("never {name}({signature}): {}", conditions.join(" and ")));
    }

    fn step(&mut self, mut conditions: Vec<String>) -> String {
        let pattern = self.chance(50).then(|| self.pattern());
        self.old = if pattern.is_some() { 40 } else { 0 };
        if pattern.is_none() || self.chance(40) {
            conditions.push(self.condition(1 + usize::from(pattern.is_none())));
        }
        if let Some((object, _)) = self.some_object(0).filter(|_| pattern.is_some() && self.chance(8)) {
            conditions.push(format!("{object}.oclIsNew()"));
        }
        let without = if self.chance(20) { format!(" without {}", self.pattern()) } else { String::new() };
        match (pattern, conditions.join(" and ")) {
            (None, condition) => format!(" {condition}{without}"),
            (Some(pattern), condition) if condition.is_empty() => format!(" on {pattern}{without}"),
            (Some(pattern), condition) => format!(" on {pattern} where {condition}{without}"),
        }
    }

    fn pattern(&mut self) -> String {
        let (event, parameters) = self.pick(&self.events.clone()).unwrap();
        let tag = self.word(&["", "", "", "", "", "", " [success]", " [fail]"]);
        if self.chance(25) {
            return format!("{event}{tag}");
        }
        let argument = |wanted| {
            let is_related = |ty| {
                matches!((ty, wanted), (Type::Object(a), Type::Object(b)) if self.root(a) == self.root(b))
                    || ty == wanted
            };
            let mut options: Vec<_> = self
                .variables
                .iter()
                .filter(|(_, ty)| is_related(*ty))
                .map(|(name, _)| name.clone())
                .collect();
            if let Type::Value(scalar) = wanted {
                options.push(self.word(scalar.domain()).into());
            }
            self.pick(&options).filter(|_| self.chance(80)).unwrap_or("_".into())
        };
        format!("{event}({}){tag}", parameters.into_iter().map(argument).collect::<Vec<_>>().join(", "))
    }
}
