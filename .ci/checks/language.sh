#!/bin/sh
# Mistakes are refused at their line, OCL expressions have their known values, and class models are read.
set -eu

# The fuzz crate is outside the workspace.
rustfmt --check --edition 2024 tests/fuzz/target.rs

. .ci/needs-shared
"$SHARED/accept" errors ocl --bauml "$BAUML" --disputed tests/disputed.tsv
"$SHARED/accept" classes --bauml "$BAUML"
"$SHARED/accept" use --bauml "$BAUML" --timeout 1
"$SHARED/accept" shorthand vacuity --bauml "$BAUML" --timeout 60 --long 0
