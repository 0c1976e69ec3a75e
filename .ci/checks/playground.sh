#!/bin/sh
# The playground builds, and in headless Chromium it gives the reports of the command line.
set -eu

target=wasm32-unknown-unknown
if [ ! -d "$(rustc --print target-libdir --target $target)" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "the playground needs a target that is missing: rustup target add $target"
        exit 1
    fi
    [ -d target/wasm-rust ] || micromamba create --quiet --yes --prefix target/wasm-rust --channel conda-forge \
        rust=1.96 rust-std-$target=1.96 >/dev/null
    PATH="$PWD/target/wasm-rust/bin:$PATH"
fi

# Optimising takes many times as long as it saves here. A release sets this, and so tests what it publishes.
export CARGO_PROFILE_RELEASE_OPT_LEVEL="${CARGO_PROFILE_RELEASE_OPT_LEVEL:-0}"
npm --prefix docs/playground run --silent build
[ -d tests/browser/node_modules ] || npm ci --prefix tests/browser --silent --no-audit --no-fund
node --test tests/browser/playground/checks.js
