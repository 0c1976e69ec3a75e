#!/bin/sh
# Workflows and nets: SPIN on the LTL queries, pm4py on the PNML export, and the cases with known answers.
set -eu
cargo test --quiet --workspace --test net -- --ignored

folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
"$BAUML" compile examples/workflows/claim.bauml --to pnml > "$folder/unsound.pnml"
"$BAUML" compile examples/workflows/damage.bauml --to pnml > "$folder/sound.pnml"
python3 tests/net/pm4py_agrees.py "$folder/sound.pnml" "$folder/unsound.pnml"

. .ci/needs-shared
"$SHARED/accept" nets workflows --bauml "$BAUML"
# The SAT encoding alone cannot rule out a livelock in the 40 sound nets that have a cycle.
"$SHARED/accept" nets/ibm --bauml "$BAUML" --flags '--engine sat' --unknown 4.4 --quiet
