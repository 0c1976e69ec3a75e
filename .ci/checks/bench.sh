#!/bin/sh
# The benchmark runs with nothing but the repository, and its generated models have their known verdicts.
set -eu

tables=$(bench/run.py --bauml "$BAUML" --shared /nonexistent --runs 1 \
    --match '^(bicing|chain-40|crowd-80|wide-20|counter-160|relay-20|pigeon-6|fork-join-10)$')
echo "$tables"
test "$(echo "$tables" | grep -c '| pass |')" = 12
