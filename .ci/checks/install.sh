#!/bin/sh
# Installed outside the checkout, bauml checks the example. By default it comes from the packaged
# archives, which shows a file that they lack; `install.sh git` takes it from the repository.
set -eu

root=$PWD
work=$(mktemp -d)
# The build shares its dependencies with the tests, and so replaces their binary for a while.
cp -p target/debug/bauml "$work/tested"
trap 'mv -f "$work/tested" "$root/target/debug/bauml"; rm -rf "$work"' EXIT

if [ "${1:-}" = git ]; then
    set -- --git "file://$root" --rev "$(git rev-parse HEAD)" bauml
else
    cargo package --quiet --workspace --no-verify --allow-dirty --target-dir "$work/target"
    for archive in "$work"/target/package/*.crate; do
        tar -xzf "$archive" -C "$work"
    done
    set -- --path "$work"/bauml-[0-9]* --config "patch.crates-io.bauml-lang.path='$(echo "$work"/bauml-lang-*)'"
fi

cp examples/bicing.bauml "$work"
cd "$work"
cargo install --quiet --locked --debug --root . --target-dir "$root/target" \
    --config profile.dev.package.bauml.opt-level=0 --config profile.dev.package.bauml-lang.opt-level=0 "$@"

code=0
bin/bauml check bicing.bauml --only 'query:blacklisted*' --html page.html >report.txt || code=$?
test "$code" = 1
grep '^FAIL query:blacklistedUserRents' report.txt
