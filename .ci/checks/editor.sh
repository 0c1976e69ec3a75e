#!/bin/sh
# The VS Code extension packages with all that it loads, and the language server's benchmark runs.
set -eu

bench/run.py editor --bauml "$BAUML" --shared /nonexistent --runs 1 | grep '^| bicing | a syntax error | 10 |'

cd lang/vscode
[ -d node_modules ] || npm ci --silent --no-audit --no-fund
npm run --silent package >/dev/null
files=$(python3 -m zipfile --list bauml.vsix)
for file in extension.js dist/bauml.tmLanguage.json language-configuration.json node_modules/vscode-languageclient/package.json; do
    echo "$files" | grep -q "^extension/$file "
done
