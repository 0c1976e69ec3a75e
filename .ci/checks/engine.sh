#!/bin/sh
# Outside solvers confirm witnesses and proofs, and the BAUML models get their known verdicts.
set -eu
python3 tests/engine/outside.py "$BAUML"

. .ci/needs-shared
"$SHARED/accept" bicing semantics models --bauml "$BAUML" --timeout 60 --long 0
"$SHARED/accept" designs --bauml "$BAUML" --timeout 60 --kind reachable
"$SHARED/accept" finishing --bauml "$BAUML" --timeout 60
