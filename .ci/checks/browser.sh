#!/bin/sh
# All JavaScript and TypeScript is linted, each folder with a tsconfig.json is type-checked, and the files
# tests/browser/*.test.js run in headless Chromium.
set -eu

for lock in $(git ls-files '*package-lock.json'); do
    npm ci --prefix "$(dirname "$lock")" --silent --no-audit --no-fund
done
PATH="$PWD/tests/browser/node_modules/.bin:$PATH"

eslint --config tests/browser/eslint.config.js --max-warnings 0 .
for project in $(git ls-files '*tsconfig.json'); do
    tsc --project "$project" --noEmit --strict --allowJs --checkJs
done

cd tests/browser
node --test
