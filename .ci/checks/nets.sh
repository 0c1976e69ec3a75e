#!/bin/sh
# Workflows and nets: SPIN on the LTL queries, and the cases with known answers.
set -eu
cargo test --quiet --workspace --test net -- --ignored

. .ci/needs-shared
"$SHARED/accept" nets workflows --bauml "$BAUML"
# The SAT encoding alone cannot rule out a livelock in the 40 sound nets that have a cycle.
"$SHARED/accept" nets/ibm --bauml "$BAUML" --flags '--engine sat' --unknown 4.4 --quiet
