#!/bin/sh
# The benchmark runs with nothing but the repository, and its generated models have their known verdicts.
set -eu

tables=$(bench/run.py --bauml "$BAUML" --shared /nonexistent --runs 1 \
    --match '^(bicing|chain-40|crowd-80|wide-20|counter-160|relay-20|pigeon-6|fork-join-10)$')
echo "$tables"
test "$(echo "$tables" | grep -c '| pass |')" = 12

# A stand-in for LoLA is counted if it gives the known answer, and reported if it gives another or crashes.
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
beside() {
    printf '#!/bin/sh\n%s\n' "$1" > "$folder/lola"
    chmod +x "$folder/lola"
    PATH="$folder:$PATH" bench/run.py nets --bauml "$BAUML" --shared /nonexistent --runs 1 --match '^fork-join-10$' \
        > "$folder/said" 2>&1
}
beside 'echo "lola: result: yes" >&2'
grep -q '| LoLA |' "$folder/said"
for failure in 'echo "lola: result: no" >&2' 'kill -KILL $$'; do
    if beside "$failure" || grep -q '| LoLA |' "$folder/said"; then exit 1; fi
    grep -q 'LoLA on fork-join-10.lola did not give the known answer' "$folder/said"
done
