#!/bin/sh
# Protocols and everyday invariants are proved with no hint, and their faulty twins are not.
set -eu
. .ci/needs-shared
# That a number of objects is even stays unknown.
"$SHARED/accept" invariants --kind hinted,reachable,existential,everyday --files '^(?!.*even-size)' --bauml "$BAUML" --timeout 60
# The two hardest protocols take too long in a build for tests, so they are left to the bench.
"$SHARED/accept" invariants --kind universal --files 'lock|commit' --bauml "$BAUML" --timeout 60
