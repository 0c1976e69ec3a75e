//! The indexes of the interpreter's states against plain sets.

use std::collections::BTreeSet;

use bauml::interpret::State;
use bauml::interpret::scenario::ObjectId;
use bauml_lang::model::ClassId;

#[test]
fn the_difference_of_two_large_states_is_that_of_their_members() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut state, mut members) = (State::default(), BTreeSet::new());
    for _ in 0..400 {
        let before = (state.clone(), members.clone());
        for _ in 0..random.usize(..40) {
            let (class, object) = (ClassId(random.usize(..5)), ObjectId(random.usize(..600)));
            if members.remove(&(class, object)) {
                state.leave(object, class);
            } else {
                members.insert((class, object));
                state.enter(object, class);
            }
        }
        assert_eq!(before.0.reclassified(&state).collect::<BTreeSet<_>>(), &before.1 ^ &members);
    }
}
