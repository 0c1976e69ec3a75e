#!/bin/sh
# Without its default features the library builds, and needs nothing that only the command does.
set -eu

cargo clippy --quiet --lib --no-default-features -- -D warnings

crates=$(cargo tree --quiet --no-default-features --edges normal --prefix none)
echo "$crates" | grep -q '^varisat '
if echo "$crates" | grep -E '^(clap|ctrlc|lsp-server|signal-hook|sysinfo|indicatif|tracing-subscriber) '; then
    echo "the library must not need these"
    exit 1
fi

# The hidden modules link to their private parts, for those who read the source.
RUSTDOCFLAGS='-D warnings -A rustdoc::private-intra-doc-links' cargo doc --quiet --workspace --no-deps --lib
