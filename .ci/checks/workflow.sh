#!/bin/sh
# actionlint accepts the GitHub workflow.
set -eu

PATH="$PWD/target/actionlint/bin:$PATH"
if ! command -v actionlint >/dev/null; then
    if ! command -v micromamba >/dev/null; then
        echo "skipped: there is no actionlint, and no micromamba to install it with"
        exit 0
    fi
    micromamba create --quiet --yes --prefix target/actionlint --channel conda-forge actionlint >/dev/null
fi
actionlint .github/workflows/*.yml
