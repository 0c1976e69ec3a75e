#!/bin/sh
# More random models than `cargo test` tries: the verifier agrees with brute force on each.
set -eu

RANDOM_SEEDS=15..215 RANDOM_MILLISECONDS=50 cargo test --quiet --test random finite_models -- --nocapture
