#!/bin/sh
# The example service is typed, and the page on testing it prints what it says. reports.sh plants the bugs in it.
set -eu

ruff check examples
mypy --strict examples/bank-service
cargo test --quiet --test cli testing_a_system -- --ignored
