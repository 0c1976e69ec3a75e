//! The interpreter against the language's rules for states, tasks, events and queries. Each run is
//! written by hand, so none of this rests on the solver.

use bauml::interpret::scenario::ObjectId;
use bauml::interpret::{
    Activation, Choice, Chooser, Next, Run, State, Value, check_initial, evaluate, reaches,
};
use bauml::saved::Reader;
use bauml_lang::model::{ClassId, Model, Type};
use serde_json::json;

/// A run that grows event by event. Objects are called `o0`, `o1` and so on, in order of appearance.
struct World {
    model: Model,
    run: Run,
    objects: usize,
}

/// Takes the first option of all, and 7 for any number.
struct First<'a>(&'a mut usize);

impl Chooser for First<'_> {
    fn next(&mut self, activation: &Activation) -> Option<Next> {
        activation.options().unwrap().first().copied()
    }

    fn value(&mut self, _: Choice, ty: &Type, objects: &[ObjectId]) -> Option<Value> {
        if *ty == Type::Integer {
            Some(Value::integer(7))
        } else {
            objects.first().map(|&object| object.into())
        }
    }

    fn identity(&mut self, _: usize, _: ClassId) -> Option<ObjectId> {
        *self.0 += 1;
        Some(ObjectId(*self.0 - 1))
    }
}

impl World {
    fn new(text: &str) -> Self {
        let loaded = bauml_lang::load_text(text);
        Self {
            model: loaded.model.unwrap_or_else(|| panic!("{:?}", loaded.errors)),
            run: Run::default(),
            objects: 0,
        }
    }

    /// Why a run cannot start from the state, if it cannot.
    fn start(&self, state: serde_json::Value) -> Result<(), String> {
        let mut reader = Reader::new(&self.model);
        let state = reader.state(&serde_json::from_value(state).unwrap())?;
        check_initial(&self.model, &state).map_err(|cause| cause.describe(&self.model, &reader.names))
    }

    fn value(&mut self, text: &str) -> Value {
        let state: &State = self.run.last_state();
        let ty = |object| {
            let states = self.run.states().collect::<Vec<_>>();
            let class = states
                .iter()
                .rev()
                .find_map(|state| state.types_of(&self.model, ObjectId(object)).first().copied());
            class.map_or(Type::Void, Type::Class)
        };
        let names: Vec<_> = (0..self.objects).map(|object| (format!("o{object}"), ty(object))).collect();
        let checked = bauml_lang::expression(&mut self.model, text, 0, &names).unwrap();
        let bindings: Vec<_> =
            checked.variables.into_iter().zip((0..).map(|object| ObjectId(object).into())).collect();
        evaluate(&self.model, state, &bindings, &checked.expr).unwrap()
    }

    fn occur(&mut self, name: &str, arguments: &[&str]) -> Result<(), String> {
        let arguments: Vec<_> = arguments.iter().map(|argument| self.value(argument)).collect();
        let (model, mut objects) = (&self.model, self.objects);
        let event = model.event_ids().find(|&event| model[event].name == name).unwrap();
        let step =
            Activation::start(model, self.run.last_state(), event, &arguments).and_then(|mut activation| {
                activation.play(&mut First(&mut objects))?;
                activation.commit()
            });
        self.run.events.push(step.map_err(|cause| cause.describe(model, &Default::default()))?);
        self.objects = objects;
        Ok(())
    }

    #[track_caller]
    fn does(&mut self, name: &str, arguments: &[&str]) -> &mut Self {
        self.occur(name, arguments).unwrap();
        self
    }

    #[track_caller]
    fn refuses(&mut self, name: &str, arguments: &[&str], reason: &str) -> &mut Self {
        let why = self.occur(name, arguments).unwrap_err();
        assert!(why.contains(reason), "{why}");
        self
    }

    #[track_caller]
    fn has(&mut self, condition: &str) -> &mut Self {
        assert!(self.value(condition).is_true(), "{condition}");
        self
    }

    /// The ids of the checks that the run is a witness of, with each query variable bound to `o0`.
    fn shows(&mut self, prefix: &str) -> Vec<String> {
        let variables = self.model.queries.iter().flat_map(|query| &query.variables);
        self.run.bindings = variables.map(|&variable| (variable, ObjectId(0).into())).collect();
        let checks = self.model.checks.iter().filter(|check| reaches(&self.model, &self.run, check.goal));
        checks.filter_map(|check| check.id.strip_prefix(prefix)).map(String::from).collect()
    }
}

/// An event for each task, named like it with a capital.
fn with_events(classes: &str, tasks: &[(&str, &str, &str)]) -> World {
    let declare = |&(name, parameters, rest): &(&str, &str, &str)| {
        let arguments: Vec<_> =
            parameters.split(',').map(|parameter| parameter.split(':').next().unwrap()).collect();
        let task = name.to_lowercase();
        format!(
            "task {task}({parameters}) {rest} event {name}({parameters}) {{ start -> {task}({}) -> success }}\n",
            arguments.join(",")
        )
    };
    World::new(&format!("{classes}\n{}", tasks.iter().map(declare).collect::<String>()))
}

#[test]
fn an_initial_state_is_valid_and_has_nothing_that_tasks_add() {
    let world = with_events(
        "abstract class P { key id : Integer  constraint positive: id > 0 } class A extends P class B extends P
         class C extends A class D association R { role a : A [0..1] role d : D [1..2] }
         initially D.allInstances()->size() < 2",
        &[("Promote", "a : A", "{ post: a.oclIsKindOf(C) }")],
    );
    let object = |id: &str, classes: &[&str], key: i32| json!({ "id": id, "classes": classes, "attributes": { "id": key } });
    let (d, link) = (
        json!({ "id": "d", "classes": ["D"] }),
        json!({ "association": "R", "ends": { "a": "x", "d": "d" } }),
    );
    assert_eq!(world.start(json!({ "objects": [object("x", &["A"], 1), d], "links": [link] })), Ok(()));
    for (objects, reason) in [
        (json!([object("x", &["P"], 1)]), "abstract"),
        (json!([object("x", &["A", "B"], 1)]), "both A and B"),
        (json!([object("x", &["B", "D"], 1)]), "cannot be in both"),
        (json!([object("x", &["C"], 1)]), "C starts empty"),
        (json!([object("x", &["B"], 0)]), "`positive` does not hold for x"),
        (json!([object("x", &["B"], 1), object("y", &["B"], 1)]), "same key"),
        (json!([{ "id": "x", "classes": ["B"] }]), "mandatory attribute `id`"),
        (json!([object("x", &["A"], 1)]), "at least 1"),
        (json!([d, { "id": "e", "classes": ["D"] }]), "`initially`"),
    ] {
        let why = world.start(json!({ "objects": objects })).unwrap_err();
        assert!(why.contains(reason), "{why}");
    }
}

#[test]
fn attributes_get_what_is_set_else_a_default_else_null_else_anything() {
    with_events(
        "class A { set : Integer = 1  usual : Integer = 2  optional : Integer [0..1]  free : Integer  flag : Boolean = true }",
        &[
            ("Make", "", ": A { post: result.oclIsNew() and result.set = 5 }"),
            ("Shift", "a : A", "{ post: a.optional = a.set + 1 and a.set = a.set@pre * 2 and not a.flag }"),
            ("Clear", "a : A", "{ post: a.optional.oclIsUndefined() }"),
            ("Clash", "a : A, b : A", "{ post: a.set = 1 and b.set = 2 }"),
            ("Limit", "a : A, n : Integer", "{ post: a.set = n and a.set < 3 }"),
        ],
    )
    .does("Make", &[])
    .has("o0.set = 5 and o0.usual = 2 and o0.optional = null and o0.free = 7")
    .does("Shift", &["o0"])
    .has("o0.set = 10 and o0.optional = 11 and not o0.flag and o0.free = 7")
    .does("Clear", &["o0"])
    .has("o0.optional = null")
    .refuses("Clash", &["o0", "o0"], "postcondition")
    .refuses("Limit", &["o0", "3"], "postcondition")
    .refuses("Limit", &["o0", "null"], "the argument `n` is null")
    .does("Limit", &["o0", "2"]);
}

#[test]
fn a_role_is_written_for_its_owner_only() {
    with_events(
        "class A class B association R { role owners : A [*] role items : B [*] }",
        &[
            ("NewA", "", ": A { post: result.oclIsNew() }"),
            ("NewB", "", ": B { post: result.oclIsNew() }"),
            ("Only", "a : A, b : B", "{ post: a.items = Set{b} }"),
            ("All", "a : A", "{ post: a.items->includesAll(B.allInstances()) }"),
            ("Drop", "b : B", "{ post: b.owners@pre->forAll(a | a.items->excludes(b)) }"),
            ("Delete", "b : B", "{ post: B.allInstances()->excludes(b) }"),
        ],
    )
    .does("NewA", &[])
    .does("NewA", &[])
    .does("NewB", &[])
    .does("NewB", &[])
    .does("All", &["o0"])
    .does("All", &["o1"])
    .does("Only", &["o0", "o2"])
    .has("o0.items = Set{o2} and o1.items = Set{o2, o3}")
    .does("Drop", &["o2"])
    .has("o0.items->isEmpty() and o1.items = Set{o3}")
    .does("Delete", &["o3"])
    .has("o1.items->isEmpty() and o3 <> null and not o3.oclIsKindOf(B)")
    .refuses("Drop", &["o3"], "not in B");
}

#[test]
fn leaving_a_class_loses_its_attributes_links_and_link_objects() {
    with_events(
        "class P class A extends P { n : Integer = 1 } class A2 extends A class B extends P
         association class L { role a : A [*] role p : P [*] }",
        &[
            ("Make", "", ": A2 { post: result.oclIsNew() and result.n = 5 }"),
            (
                "Join",
                "a : A, p : P",
                "{ post: L.allInstances()->exists(l | l.oclIsNew() and l.a = a and l.p = p) }",
            ),
            ("Exactly", "p : P", "{ post: p.oclIsTypeOf(A) }"),
            ("Other", "p : P", "{ post: p.oclIsKindOf(B) }"),
        ],
    )
    .does("Make", &[])
    .does("Join", &["o0", "o0"])
    .refuses("Join", &["o0", "o0"], "one instance for each link")
    .does("Exactly", &["o0"])
    .has("o0.oclIsTypeOf(A) and o0.n = 5 and L.allInstances()->size() = 1")
    .does("Other", &["o0"])
    .has("o0.oclIsTypeOf(B) and L.allInstances()->isEmpty()")
    .does("Exactly", &["o0"])
    .has("o0.n = 1");
}

const DOOR: &str = "
    artifact Door {
      uses : Integer = 0
      constraint lasts: uses <= 3
      state Shut  state Open
      initial -> Shut on Fit
      Shut -> Open on Push [success] when force > self.uses
      Shut -> Shut on Push [fail] when force > self.uses
      Open -> Shut on Pull
    }
    task fit() : Shut { post: result.oclIsNew() }
    task open(d : Door) { post: d.oclIsTypeOf(Open) }
    task shut(d : Door) { post: d.oclIsTypeOf(Shut) }
    task wear(d : Door, n : Integer) { pre: n <> 0  post: d.uses = d.uses@pre + n }
    event Fit() { start -> fit() -> success }
    event Push(d : Door, force : Integer) {
      decision how
      start -> how -> [force = 5] open(d) -> success
      how -> [force = 6] again: open(d) -> fail
      how -> [else] fail
    }
    event Pull(d : Door) { start -> shut(d) -> success }
    event Smash() { start -> open(_) -> success }
    event Swing(d : Door, n : Integer) { start -> wear(d, n) -> back: wear(d, 1 - n) -> success }
    event Grind(d : Door, n : Integer) {
      merge round  decision more
      start -> round -> more -> [d.uses < n] wear(d, 1) -> round
      more -> [else] success
    }
    event Both(d : Door) { fork f  join j  start -> f -> wear(d, 1) -> j -> success  f -> twice: wear(d, -3) -> j }
    event Race(d : Door) { fork f  start -> f -> wear(d, 1) -> success  f -> fail }
    possible reopened(d : Door): on Pull(d) then on Push(d, _) [success]
    possible atOnce(d : Door): on Pull(d) then next on Push(d, _)
    possible untouched(d : Door): on Pull(d) then d.oclIsTypeOf(Open) without Swing
    possible sameState(d : Door): d.oclIsTypeOf(Open) then d.oclIsTypeOf(Open) without Push, Pull, Swing
    possible worn(d : Door): on Swing(d, 9) where d.uses = d.uses@pre + 1
    always young(d : Door): d.uses < 1
";

#[test]
fn an_event_commits_only_along_the_lifecycle() {
    World::new(DOOR)
        .does("Fit", &[])
        .refuses("Pull", &["o0"], "no transition on Pull")
        .refuses("Push", &["o0", "0"], "no guard opens")
        .refuses("Push", &["o0", "6"], "Shut -> Open on Push [fail]")
        .refuses("Smash", &[], "no such transition")
        .does("Push", &["o0", "1"])
        .has("o0.oclIsTypeOf(Shut)")
        .does("Push", &["o0", "5"])
        .has("o0.oclIsTypeOf(Open)");
}

#[test]
fn constraints_bind_at_the_end_of_an_event_and_one_token_must_be_left() {
    World::new(DOOR)
        .does("Fit", &[])
        .does("Swing", &["o0", "100"])
        .has("o0.uses = 1")
        .refuses("Swing", &["o0", "1"], "precondition of `wear")
        .refuses("Grind", &["o0", "4"], "`lasts` does not hold")
        .does("Grind", &["o0", "3"])
        .does("Both", &["o0"])
        .has("o0.uses = 1")
        .refuses("Race", &["o0"], "does not come to an end");
}

#[test]
fn queries_match_positions_of_a_run() {
    let mut world = World::new(DOOR);
    world.does("Fit", &[]).does("Push", &["o0", "5"]).does("Pull", &["o0"]);
    assert_eq!(world.shows("query:"), ["sameState"]);
    assert_eq!(world.shows("transition:"), ["initial.Fit.Shut", "Shut.Push.Open", "Open.Pull.Shut"]);
    assert_eq!(world.shows("branch:"), ["Push.how.open"]);
    world.does("Swing", &["o0", "9"]).does("Push", &["o0", "5"]);
    assert_eq!(world.shows("query:"), ["reopened", "sameState", "worn", "young"]);
    world.does("Pull", &["o0"]).does("Push", &["o0", "5"]);
    assert_eq!(world.shows("query:"), ["reopened", "atOnce", "untouched", "sameState", "worn", "young"]);
}
