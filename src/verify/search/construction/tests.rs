//! The incremental judge and the repairs, against the interpreter's check of the whole state.

use bauml_lang::model::Model;

use super::abduction::Abduction;
use super::catalogue::Catalogue;
use super::draft::Draft;
use super::judge::{Conflict, Judged, Rule};
use super::suspects::Suspects;
use crate::interpret::{State, Violation, evaluate, violations};
use crate::runtime::random::Rng;

fn clinic(ward: &str, doctor: &str, visit: &str, closed: &str) -> Model {
    let loaded = bauml_lang::load_text(&format!(
        "class Person {{ age : Integer  name : String [0..1] }}
        class Doctor extends Person {{ def patients() : Set(Person) = self.visits.patient->asSet()  {doctor} }}
        class Nurse extends Person
        class Ward {{ beds : Integer  {ward} }}
        class Visit {{ fee : Integer  {visit} }}
        association Staff {{ role ward : Ward [0..1]  role staff : Person [*] }}
        association Sees {{ role doctor : Doctor [1]  role visits : Visit [*] }}
        association Seen {{ role patient : Person [1]  role stays : Visit [*] }}
        constraint closed: {closed}"
    ));
    loaded.model.unwrap_or_else(|| panic!("{:?}", loaded.errors))
}

#[test]
fn a_judgement_that_is_kept_up_to_date_equals_a_fresh_one() {
    let model = clinic(
        "constraint roomy: self.staff->size() <= self.beds
        constraint led: self.staff->exists(p | p.oclIsKindOf(Doctor) and p.age > 1)",
        "constraint apart: self.patients()->excludes(self) and self.ward.beds <> 2",
        "constraint named: self.patient.name <> self.doctor.name",
        "Nurse.allInstances()->size() < Visit.allInstances()->size()",
    );
    let (catalogue, random, mut compared) = (Catalogue::of(&model), &mut Rng::with_seed(1), 0);
    let mut judged = Judged::of(&catalogue, State::default()).unwrap();
    for _ in 0..2_000 {
        let constraint = random.choice(&model.constraints).unwrap();
        let this = constraint.context.map(|(class, this)| {
            (class, this, random.choice(judged.state.members(class).collect::<Vec<_>>()))
        });
        let bindings = Vec::from_iter(this.map(|(_, this, object)| (this, object.into())));
        let suspects = Suspects::of(&model, &judged.state, &bindings, &constraint.body, random);
        let mut draft = Draft::new(&catalogue, judged.state.clone(), random, 2);
        let changed = match this {
            Some((class, _, None)) => draft.create(class).map(|_| ()),
            _ => draft.repair_condition(&suspects),
        };
        let Some(state) = changed.and_then(|()| draft.finish()) else { continue };
        judged = judged.changed_to(&catalogue, state).unwrap();
        let found = judged.conflicts.iter().map(|conflict| match (conflict, conflict.rule()) {
            (Conflict::Condition(evaluation), Rule::Constraint(constraint)) => {
                let object = evaluation.this.as_ref().and_then(|(_, value)| value.as_object());
                Violation::Constraint { constraint, object }
            }
            (Conflict::Diagram(violation), _) => violation.clone(),
            _ => panic!("the model has no `initially`"),
        });
        let (found, expected) = (Vec::from_iter(found), violations(&model, &judged.state).unwrap());
        assert!(found.len() == expected.len() && expected.iter().all(|one| found.contains(one)));
        compared += expected.len();
    }
    assert!(compared > 1_000, "{compared}");
}

#[test]
fn one_repair_builds_all_that_a_condition_needs() {
    let conditions = [
        "Doctor.allInstances()->exists(d | d.ward.staff->includesAll(d.patients()) and d.patients()->size() = 3)",
        "Visit.allInstances()->exists(v | v.doctor.ward.beds = 2 * v.fee + 70 and v.fee > 500)",
        "Ward.allInstances()->exists(w | w.staff->select(p | p.oclIsKindOf(Nurse))->size() >= 2)",
        "Visit.allInstances()->exists(v | let p = v.patient in p.name = 'Ada' and p.ward.staff->includes(v.doctor))",
    ];
    let successes = conditions.map(|condition| {
        let model = clinic("", "", "", condition);
        let (catalogue, body) = (Catalogue::of(&model), &model.constraints[0].body);
        let mends = |seed: &u64| {
            let random = &mut Rng::with_seed(*seed);
            let mended =
                Abduction::mend(Draft::new(&catalogue, State::default(), random, 1), body, &[], false);
            mended.is_some_and(|state| evaluate(&model, &state, &[], body).unwrap().is_true())
        };
        (0..20).filter(mends).count()
    });
    // A repair makes random choices, and local search tries many. So one in ten is enough.
    assert!(successes.iter().all(|&count| count >= 2), "{successes:?}");
}
