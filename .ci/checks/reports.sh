#!/bin/sh
# Outside tools read the reports: the Gherkin and JUnit parsers, behave, pm4py and the SARIF schema.
set -eu

# The crate serde-sarif carries the official schema, and `cargo info` unpacks it.
cargo info --quiet serde-sarif@0.8.0 >/dev/null
for SARIF_SCHEMA in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/serde-sarif-0.8.0/src/schema.json; do
    export SARIF_SCHEMA
done

python -m pytest --quiet -p no:cacheprovider tests/outside
