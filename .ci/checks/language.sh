#!/bin/sh
# Mistakes are refused at their line, and OCL expressions have their known values.
set -eu

[ -n "$SHARED" ] || exit 0
"$SHARED/accept" errors ocl --bauml "$BAUML" --disputed tests/disputed.tsv
