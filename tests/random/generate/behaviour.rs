//! Lifecycles, events with their activities, and a task for each call.

use super::*;

/// What one task of an event must do, if the event is to commit.
#[derive(Clone)]
enum Duty {
    Create(usize),
    /// The subject enters the state, or with none is deleted.
    Move((String, Type), Option<usize>),
}

/// An activity that is being written from its start onwards.
struct Flow {
    text: String,
    controls: String,
}

impl Generator {
    pub(super) fn behaviour(&mut self) {
        for artifact in 0..self.classes.len() {
            let states = self.classes[artifact].states.clone();
            let Some(&first) = states.first() else { continue };
            self.lifecycle_event(artifact, &[], Some(first));
            for position in 1..states.len() {
                let source = states[self.between(0, position - 1)];
                self.lifecycle_event(artifact, &[source], Some(states[position]));
            }
            if self.chance(60) {
                let sources = &states[self.between(0, states.len() - 1)..];
                let target = self.pick(&states).filter(|_| self.chance(65));
                self.lifecycle_event(artifact, sources, target);
            }
        }
        let wanted = self.between(2, 3).max(self.events.len() + usize::from(self.chance(40)));
        while self.events.len() < wanted {
            let class = self.class();
            let creates = self.classes[self.root(class)].states.is_empty() && self.chance(35);
            self.variables = self.classes[class]
                .ends
                .clone()
                .into_iter()
                .filter(|_| creates)
                .map(|(_, end)| (self.fresh("p"), Type::Object(end)))
                .collect();
            self.parameters(usize::from(!creates));
            self.event(creates.then_some(Duty::Create(class)).into_iter().collect());
        }
    }

    pub(super) fn parameters(&mut self, least: usize) {
        for _ in 0..self
            .pick(&[0, 1, 1, 1, 2])
            .unwrap()
            .max(least)
            .min(2usize.saturating_sub(self.variables.len()))
        {
            let parameter = (self.fresh("p"), self.any_type());
            self.variables.push(parameter);
        }
    }

    fn lifecycle_event(&mut self, artifact: usize, sources: &[usize], target: Option<usize>) {
        let own = if let [only] = sources { *only } else { artifact };
        let subject = (self.fresh("p"), Type::Object(if self.chance(50) { own } else { artifact }));
        self.variables = Vec::from_iter((!sources.is_empty()).then(|| subject.clone()));
        self.parameters(0);
        let parameters = self.variables.clone();
        let mut duties = vec![if sources.is_empty() {
            Duty::Create(target.unwrap())
        } else {
            Duty::Move(subject, target)
        }];
        let mut lines = vec![(artifact, self.transition(sources, target))];

        // Another artifact's instance moves along.
        for parameter @ &(_, ty) in parameters.iter().skip(usize::from(!sources.is_empty())) {
            let Type::Object(class) = ty else { continue };
            let states = self.classes[self.root(class)].states.clone();
            if let Some(target) = self.pick(&states).filter(|_| self.chance(85)) {
                lines.push((self.root(class), self.transition(&states, Some(target))));
                duties.push(Duty::Move(parameter.clone(), Some(target)));
            }
        }
        let event = self.event(duties);
        lines
            .into_iter()
            .for_each(|(artifact, line)| self.members[artifact].push(line.replace("EVENT", &event)));
    }

    fn transition(&mut self, sources: &[usize], target: Option<usize>) -> String {
        let this = sources.first().map(|&first| if sources.len() == 1 { first } else { self.root(first) });
        self.old = 0;
        self.variables.extend(this.map(|class| ("self".into(), Type::Object(class))));
        let guard = if self.chance(20) { format!(" when {}", self.condition(1)) } else { String::new() };
        self.variables.retain(|(name, _)| name != "self");
        let tag = self.word(&["", "", "", "", "", "", "", " [success]", " [success]", " [fail]"]);
        let from = sources
            .iter()
            .map(|&state| self.classes[state].name.clone())
            .reduce(|all, one| format!("{all}, {one}"));
        let to = target.map_or("final", |state| &self.classes[state].name);
        format!("{} -> {to} on EVENT{tag}{guard}", from.as_deref().unwrap_or("initial"))
    }

    /// The variables in scope are its parameters.
    fn event(&mut self, duties: Vec<Duty>) -> String {
        let (name, parameters) = (self.fresh("E"), self.variables.clone());
        let mut flow = Flow { text: "start".into(), controls: String::new() };
        let confined: Vec<_> = parameters.iter().filter_map(|(name, ty)| self.confine(name, *ty)).collect();
        if !confined.is_empty() {
            let gate = self.control(&mut flow, "decision");
            flow.text += &format!(" -> {gate} -> [{}] ", confined.join(" and "));
        }
        let mut steps: Vec<_> = duties.into_iter().map(Some).collect();
        for _ in 0..self.pick(&[0, 0, 1, 1, 2]).unwrap().max(usize::from(steps.is_empty())) {
            steps.insert(self.between(0, steps.len()), None);
        }
        for duty in steps {
            match duty {
                None if self.chance(55) => self.structure(&mut flow),
                duty => flow.then(&self.call(duty, true)),
            }
        }
        flow.then(self.word(&["success", "success", "success", "success", "success", "success", "fail"]));
        self.lines.push(format!(
            "event {name}({}) {{ {}{} }}",
            self.signature(&parameters),
            flow.controls,
            flow.text
        ));
        self.events.push((name.clone(), parameters.into_iter().map(|(_, ty)| ty).collect()));
        name
    }

    fn control(&mut self, flow: &mut Flow, kind: &str) -> String {
        let name = self.fresh(&kind[..1]).to_uppercase();
        flow.controls += &format!("{kind} {name}  ");
        name
    }

    fn guard(&mut self) -> String {
        self.old = 0;
        if self.chance(15) { String::new() } else { format!("[{}] ", self.condition(1)) }
    }

    fn structure(&mut self, flow: &mut Flow) {
        let form = self.between(0, 9);
        let split = self.control(flow, if form >= 8 { "fork" } else { "decision" });
        let (guard, other) = (self.guard(), if self.chance(70) { "[else] ".into() } else { self.guard() });
        let first = self.call(None, false);
        if form < 2 {
            let end = self.word(&["fail", "fail", "success"]);
            return flow.then(&format!("{split} -> {guard}{first} -> {end}  {split} -> {other}"));
        }
        let meet = self.control(flow, if form >= 8 { "join" } else { "merge" });
        let second = format!(
            "{} -> ",
            if form >= 8 || (form < 5 && self.chance(50)) { self.call(None, false) } else { String::new() }
        );
        let second = second.trim_start_matches(" -> ");
        flow.then(&match form {
            2..=4 => format!("{split} -> {guard}{first} -> {meet}  {split} -> {other}{second}{meet}"),
            5 | 6 => format!("{meet} -> {split} -> {guard}{first} -> {meet}  {split} -> {other}"),
            7 => format!("{meet} -> {first} -> {split} -> {guard}{meet}  {split} -> {other}"),
            _ => format!("{split} -> {first} -> {meet}  {split} -> {second}{meet}"),
        });
    }

    /// Declares a task, and gives the node that calls it.
    fn call(&mut self, duty: Option<Duty>, may_keep: bool) -> String {
        self.old = 0;
        let (name, outer) = (self.fresh("t"), self.variables.clone());
        let (mut arguments, mut parameters, mut clauses) = (Vec::new(), Vec::new(), Vec::new());
        for (variable, ty) in outer.clone() {
            let is_needed = matches!(&duty, Some(Duty::Move((subject, _), _)) if *subject == variable)
                || matches!(duty, Some(Duty::Create(_)));
            if is_needed || self.chance(80) {
                let declared = match ty {
                    Type::Object(class) if !is_needed && self.chance(50) => Type::Object(self.root(class)),
                    Type::Object(class) if !is_needed && self.chance(15) => {
                        Type::Object(self.relative(class))
                    }
                    _ => ty,
                };
                arguments.push(variable.clone());
                parameters.push((variable, declared));
            }
        }
        if self.chance(if parameters.is_empty() { 70 } else { 20 }) {
            let (parameter, ty) = (self.fresh("q"), self.any_type());
            let argument = match ty {
                _ if self.chance(50) => None,
                Type::Value(scalar) => Some(self.value(scalar, 1)),
                Type::Object(class) => self.object(class, 1),
            };
            clauses.extend(
                self.confine(&parameter, ty)
                    .filter(|_| argument.is_none())
                    .map(|rule| format!("pre: {rule}")),
            );
            arguments.push(argument.unwrap_or("_".into()));
            parameters.push((parameter, ty));
        }

        self.variables.clone_from(&parameters);
        if self.chance(25) {
            clauses.push(format!("pre: {}", self.condition(1)));
        }
        self.old = 88;
        let (result, posts) = self.postconditions(duty, may_keep);
        clauses.extend(posts.into_iter().map(|post| format!("post: {post}")));
        let declared = result.map(|ty| format!(" : {}", self.name(ty))).unwrap_or_default();
        let clauses: String = clauses.iter().map(|clause| format!("  {clause}\n")).collect();
        self.lines.push(format!("task {name}({}){declared} {{\n{clauses}}}", self.signature(&parameters)));

        self.variables = outer;
        let kept = result.filter(|_| may_keep).map(|ty| (self.fresh("v"), ty));
        let keeps = kept.as_ref().map(|(variable, _)| format!("{variable} = ")).unwrap_or_default();
        self.variables.extend(kept);
        format!("{keeps}{name}({})", arguments.join(", "))
    }

    fn postconditions(&mut self, duty: Option<Duty>, wants_result: bool) -> (Option<Type>, Vec<String>) {
        let (mut result, mut posts) = (None, Vec::new());
        match duty {
            Some(Duty::Create(class)) if self.chance(60) => {
                result = Some(Type::Object(if self.chance(30) { self.root(class) } else { class }));
                let described =
                    self.new_object("result", class).filter(|_| result == Some(Type::Object(class)));
                posts.push(described.unwrap_or_else(|| {
                    format!("result.oclIsNew() and result.oclIsTypeOf({})", self.classes[class].name)
                }));
            }
            Some(Duty::Create(class)) => posts.extend(self.creation(class)),
            Some(Duty::Move((subject, _), Some(state))) => {
                posts.push(format!(
                    "{subject}.{}({})",
                    self.word(&["oclIsTypeOf", "oclIsKindOf"]),
                    self.classes[state].name
                ));
            }
            Some(Duty::Move((subject, Type::Object(class)), None)) => {
                posts.push(format!(
                    "{}.allInstances()->excludes({subject})",
                    self.classes[self.root(class)].name
                ));
            }
            _ if wants_result && self.chance(25) => {
                let ty = *result.insert(self.any_type());
                let value = match ty {
                    _ if self.chance(30) => None,
                    Type::Value(scalar) => Some(self.value(scalar, 1)),
                    Type::Object(class) => self.object(class, 1),
                };
                posts.extend(value.map(|value| format!("result = {value}")).or(self.confine("result", ty)));
            }
            _ => {}
        }
        for _ in 0..self.pick(&[0, 0, 1, 1, 2]).unwrap().max(usize::from(posts.is_empty())) {
            posts.push(self.effect(1 + usize::from(posts.is_empty()), true));
        }
        // An object that enters a class may get any value, which a later task of the event could read.
        if posts.iter().any(|post| {
            ["oclIsNew", "oclIsKindOf(", "oclIsTypeOf("].iter().any(|enters| post.contains(enters))
        }) {
            for free in self.properties.iter().filter(|property| property.kind == PropertyKind::Free) {
                let rule = self.confine(&format!("y.{}", free.name), free.ty);
                posts.extend(rule.map(|rule| {
                    format!("not {}.allInstances()->exists(y | not {rule})", self.classes[free.owner].name)
                }));
            }
        }
        (result, posts)
    }
}

impl Flow {
    /// Goes on from the last node, or from an edge that has been begun.
    fn then(&mut self, part: &str) {
        self.text += if self.text.ends_with(' ') { "" } else { " -> " };
        self.text += part;
    }
}
