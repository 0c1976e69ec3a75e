#!/bin/sh
# Outside solvers confirm witnesses and proofs, the mended examples can always finish, and the BAUML models get their known verdicts.
set -eu
python3 tests/engine/outside.py "$BAUML"
"$BAUML" check examples/*-fixed.bauml --only 'finishes:*' --jobs 1 > /dev/null

. .ci/needs-shared
"$SHARED/accept" bicing semantics models --bauml "$BAUML" --timeout 60 --long 0
"$SHARED/accept" designs --bauml "$BAUML" --timeout 60 --kind reachable
"$SHARED/accept" finishing --bauml "$BAUML" --timeout 60
