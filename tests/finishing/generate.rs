//! Small random models with lifecycles, in which constraints keep every count and every value within a few choices.

use std::fmt::Write;

use fastrand::Rng;

/// The highest value of an integer.
pub const HIGHEST: i64 = 2;

pub struct Generated {
    pub text: String,
    /// How many tools there may be.
    pub tools: usize,
    /// Whether supply may add tools.
    pub supplies_tools: bool,
    /// Whether it may link them to jobs.
    pub supplies_links: bool,
    /// Whether an `initially` says that no tool is sharp.
    pub are_blunt: bool,
}

/// What a model has, besides jobs with states.
struct Generator {
    random: Rng,
    has_count: bool,
    has_flag: bool,
    has_tools: bool,
    has_links: bool,
    /// Whether tasks change the links between jobs and tools.
    sets_links: bool,
    has_parts: bool,
    has_two_jobs: bool,
    states: usize,
    lifecycle: String,
    behaviour: String,
    /// The transitions by which events on a job create a part.
    births: Vec<String>,
    /// The events on a job, with their number of parameters.
    events: Vec<(String, usize)>,
    /// Whether some task has linked a tool.
    adds_links: bool,
}

pub fn model(seed: u64) -> Generated {
    let mut random = Rng::with_seed(seed);
    let mut chance = |percent| random.u8(..100) < percent;
    let (has_tools, has_parts) = (chance(45), chance(25));
    let has_two_jobs = !has_parts && chance(30);
    let has_count = chance(if has_two_jobs && has_tools { 10 } else { 70 });
    let has_flag = chance(if has_count && (has_two_jobs || has_parts || has_tools) { 10 } else { 60 });
    let (has_links, sets_links) = (has_tools && chance(60), chance(65));
    let (states, (lifecycle, behaviour, births, events, adds_links)) =
        (random.usize(2..=4), Default::default());
    let generator = Generator {
        random,
        has_count,
        has_flag,
        has_tools,
        has_links,
        sets_links,
        has_parts,
        has_two_jobs,
        states,
        lifecycle,
        behaviour,
        births,
        events,
        adds_links,
    };
    generator.finish()
}

/// A constraint that the class has one instance at most, or two. It does not count, which would slow the solver down.
fn at_most(class: &str, count: usize) -> String {
    let two_are_one = if count == 1 { "a, b | a = b" } else { "a, b, c | a = b or a = c or b = c" };
    format!("constraint few{class}s: {class}.allInstances()->forAll({two_are_one})\n")
}

impl Generator {
    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    fn pick(&mut self, options: &[(bool, &str)]) -> Option<String> {
        let offered: Vec<&str> =
            options.iter().filter(|(is_offered, _)| *is_offered).map(|(_, text)| *text).collect();
        let text = self.random.choice(offered)?.replace('#', &self.random.i64(0..=HIGHEST).to_string());
        Some(text.replace('$', &format!("S{}", self.random.usize(..self.states))))
    }

    /// A condition on the job `j` and on these other parameters.
    fn condition(&mut self, parameters: &str) -> String {
        let (value, tool) = (parameters.contains("v :"), parameters.contains("t :"));
        let Self { has_count, has_flag, has_tools, has_links, has_parts, has_two_jobs, .. } = *self;
        let atom = self.pick(&[
            (has_count, "j.n = #"),
            (has_count, "j.n >= #"),
            (has_count, "j.n < 2"),
            (has_flag, "j.flag"),
            (has_flag, "not j.flag"),
            (value && has_count, "j.n + v = 2"),
            (value && has_count, "v > j.n"),
            (value, "v <> #"),
            (tool, "t.sharp"),
            (tool && has_flag, "t.sharp = j.flag"),
            (tool && has_links, "j.tool <> t"),
            (tool && has_links, "t.jobs->isEmpty()"),
            (has_links, "j.tool->notEmpty()"),
            (has_links, "j.tool.sharp"),
            (has_tools, "Tool.allInstances()->forAll(x | x.sharp)"),
            (has_tools, "Tool.allInstances()->size() <> #"),
            (has_parts, "j.parts->forAll(p | p.oclIsTypeOf(Fitted))"),
            (has_parts, "j.parts->isEmpty()"),
            (has_parts, "j.parts->size() = #"),
            (has_two_jobs, "$.allInstances()->excluding(j)->isEmpty()"),
            (has_two_jobs, "Job.allInstances()->size() = 2"),
        ]);
        match (atom, self.random.u8(..10)) {
            (Some(atom), 0) => format!("({atom} or {})", self.condition(parameters)),
            (Some(atom), 1) => format!("not ({atom})"),
            (atom, _) => atom.unwrap_or("true".into()),
        }
    }

    fn effect(&mut self, parameters: &str) -> Option<String> {
        let (value, tool) = (parameters.contains("v :"), parameters.contains("t :"));
        let Self { has_count, has_flag, has_parts, .. } = *self;
        let links = self.has_links && self.sets_links;
        let effect = self.pick(&[
            (has_count, "j.n = j.n@pre + 1"),
            (has_count, "j.n = j.n@pre - 1"),
            (has_count, "j.n = #"),
            (has_count && value, "j.n = v"),
            (has_count && value, "j.n = j.n@pre + v"),
            (has_flag, "j.flag"),
            (has_flag, "j.flag = not j.flag@pre"),
            (tool, "not t.sharp"),
            (tool && links, "j.tool = t"),
            (tool && links, "j.tool = t"),
            (links, "j.tool->isEmpty()"),
            (has_parts, "Loose.allInstances()->exists(p | p.oclIsNew() and p.job = j)"),
        ])?;
        self.adds_links |= effect == "j.tool = t";
        Some(effect)
    }

    /// Adds a transition, and its event.
    fn transition(&mut self, source: usize, target: Option<usize>) {
        let name = format!("E{}", self.events.len());
        let further = self.pick(&[
            (true, ""),
            (true, ""),
            (self.has_count, ", v : Integer"),
            (self.has_tools, ", t : Tool"),
            (self.has_tools, ", t : Tool"),
        ]);
        let parameters = format!("j : Job{}", further.unwrap_or_default());
        let arguments = parameters.replace(" : Job", "").replace(" : Integer", "").replace(" : Tool", "");
        let guard = if self.chance(50) {
            format!(" when {}", self.condition(&parameters).replace("j.", "self.").replace("(j)", "(self)"))
        } else {
            String::new()
        };
        let effect = target
            .filter(|&target| target == source || self.chance(50))
            .and_then(|_| self.effect(&parameters));
        let mut pre =
            if parameters.contains("v :") { format!("0 <= v and v <= {HIGHEST}") } else { "true".into() };
        if self.chance(15) {
            pre += &format!(" and {}", self.condition(&parameters));
        }
        if effect.as_ref().is_some_and(|effect| effect.contains("Loose")) {
            self.births.push(format!("initial -> Loose on {name}"));
        }
        let (state, moves) = match target {
            Some(target) => (format!("S{target}"), format!("j.oclIsTypeOf(S{target})")),
            None => ("final".into(), "Job.allInstances()->excludes(j)".into()),
        };
        _ = writeln!(self.lifecycle, "  S{source} -> {state} on {name}{guard}");
        _ = writeln!(
            self.behaviour,
            "task work{name}({parameters}) {{ pre: {pre}  post: {} }}",
            effect.unwrap_or("true".into())
        );
        _ = writeln!(self.behaviour, "task move{name}(j : Job) {{ post: {moves} }}");
        let (work, moves) = (format!("work{name}({arguments})"), format!("move{name}(j)"));
        let (first, second) = (self.condition(&parameters), self.condition(&parameters));
        let activity = match self.random.u8(..20) {
            0 | 1 => format!(
                "decision d  start -> d  d -> [{first}] {work} -> {moves} -> success  d -> [{second}] fail"
            ),
            2 => format!(
                "decision d  start -> {work} -> d  d -> [{first}] {moves} -> success  d -> [else] fail"
            ),
            3 if self.has_count => {
                _ = writeln!(
                    self.behaviour,
                    "task drain{name}(j : Job) {{ pre: j.n >= 0  post: j.n = j.n@pre - {} }}",
                    self.random.u8(1..=2)
                );
                format!(
                    "merge m  decision d  start -> {work} -> m -> d  d -> [j.n <> 0] drain{name}(j) -> m  d -> [else] {moves} -> success"
                )
            }
            4 if self.has_count && target.is_some() => {
                _ = writeln!(
                    self.behaviour,
                    "task share{name}(j : Job, k : Job) {{ post: j.n = 1 and k.n = k.n@pre }}"
                );
                format!("start -> {work} -> share{name}(j, _) -> {moves} -> success")
            }
            5 => {
                format!("start -> {} -> {moves} -> success", work.replace(", v", ", _").replace(", t", ", _"))
            }
            _ => format!("start -> {work} -> {moves} -> success"),
        };
        _ = writeln!(self.behaviour, "event {name}({parameters}) {{ {activity} }}");
        self.events.push((name, parameters.split(',').count()));
    }

    fn pattern(&mut self) -> String {
        let (name, count) = self.random.choice(self.events.clone()).unwrap();
        if self.chance(25) { name } else { format!("{name}(j{})", ", _".repeat(count - 1)) }
    }

    fn query(&mut self) -> String {
        let step = |this: &mut Self| {
            let matcher = match this.random.u8(..5) {
                0 | 1 => format!("j.oclIsTypeOf(S{})", this.random.usize(..this.states)),
                2 => this.condition(""),
                _ if this.has_count && this.chance(20) => {
                    format!("on {} where j.n <> j.n@pre", this.pattern())
                }
                _ => format!("on {}", this.pattern()),
            };
            let next = if this.chance(15) { "next " } else { "" };
            if this.chance(25) {
                format!("{next}{matcher} without {}", this.pattern())
            } else {
                format!("{next}{matcher}")
            }
        };
        let steps: Vec<_> = (0..if self.chance(30) { 2 } else { 1 }).map(|_| step(self)).collect();
        let class = self.pick(&[(true, "Job"), (true, "S0"), (true, "$")]).unwrap();
        let from = if self.chance(30) { format!(" from {}", self.condition("")) } else { String::new() };
        format!("always possible q(j : {class}){from}: {}\n", steps.join(" then "))
    }

    fn finish(mut self) -> Generated {
        let last = self.states - 1;
        (0..last).for_each(|source| self.transition(source, Some(source + 1)));
        for _ in 0..self.random.usize(1..=4) {
            let (source, target) = (self.random.usize(..self.states), self.random.usize(..self.states));
            let target = match self.random.u8(..10) {
                0 | 1 => None,
                2..=5 => Some(source),
                _ => Some(target),
            };
            self.transition(source, target);
        }
        let mut text = format!("{}artifact Job {{\n", at_most("Job", 1 + usize::from(self.has_two_jobs)));
        if self.has_count {
            let first = self.pick(&[(true, ""), (true, " = #")]).unwrap();
            _ = writeln!(text, "  n : Integer{first}\n  constraint small: 0 <= n and n <= {HIGHEST}");
        }
        if self.has_flag {
            _ = writeln!(text, "  flag : Boolean{}", if self.chance(50) { " = false" } else { "" });
        }
        for state in 0..self.states {
            let rule = if state > 0 && self.chance(12) {
                format!(
                    " {{ constraint c{state}: {} }}",
                    self.condition("").replace("j.", "self.").replace("(j)", "(self)")
                )
            } else {
                String::new()
            };
            _ = writeln!(text, "  {}state S{state}{rule}", if self.chance(8) { "end " } else { "" });
        }
        _ = writeln!(text, "  initial -> S0 on Open\n{}}}\n{}", self.lifecycle, self.behaviour);
        text += "task open() : S0 { post: result.oclIsNew() }\nevent Open() { start -> open() -> success }\n";
        if self.has_parts {
            text += &self.parts();
        }
        let tools = if self.has_tools { self.random.usize(1..=2) } else { 0 };
        let (mut supplies_tools, mut are_blunt) = (self.has_tools, false);
        if self.has_tools {
            _ = writeln!(text, "class Tool {{ sharp : Boolean }}\n{}", at_most("Tool", tools));
            let kind = self.random.u8(..8);
            (supplies_tools, are_blunt) = (kind > 1, kind == 2);
            text += match kind {
                0 => "initially Tool.allInstances()->notEmpty()\n",
                1 => {
                    "task buy() : Tool { post: result.oclIsNew() }\nevent Buy() { start -> buy() -> success }\n"
                }
                2 => "initially Tool.allInstances()->forAll(t | not t.sharp)\n",
                _ => "",
            };
        }
        if self.has_links {
            let jobs = if self.chance(40) { "0..1" } else { "*" };
            _ = writeln!(text, "association Uses {{ role jobs : Job [{jobs}]  role tool : Tool [0..1] }}");
        }
        if self.chance(70) {
            text += &self.query();
        }
        Generated {
            text,
            tools,
            supplies_tools,
            supplies_links: self.has_links && !self.adds_links,
            are_blunt,
        }
    }

    /// A second artifact, whose instances belong to a job.
    fn parts(&mut self) -> String {
        let guard = if self.chance(50) {
            format!(" when {}", self.condition("").replace("j.", "self.job."))
        } else {
            String::new()
        };
        let (scrapped, owners) =
            (if self.chance(50) { "Loose" } else { "Fitted" }, if self.chance(70) { "1" } else { "0..1" });
        format!(
            "{}artifact Part {{
  state Loose  state Fitted
  {}
  initial -> Loose on Order
  Loose -> Fitted on Fit{guard}
  {scrapped} -> final on Scrap when self.job.oclIsTypeOf(S{})
}}
association Has {{ role job : Job [{owners}]  role parts : Part [*] }}
task order(j : S0) : Loose {{ post: result.oclIsNew() and result.job = j }}
task fit(p : Part) {{ post: p.oclIsTypeOf(Fitted) }}
task scrap(p : Part) {{ post: Part.allInstances()->excludes(p) }}
event Order(j : Job) {{ start -> order(j) -> success }}
event Fit(p : Part) {{ start -> fit(p) -> success }}
event Scrap(p : Part) {{ start -> scrap(p) -> success }}\n",
            at_most("Part", 2),
            self.births.join("\n  "),
            self.random.usize(..self.states),
        )
    }
}
