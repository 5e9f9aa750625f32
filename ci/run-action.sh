#!/usr/bin/env bash
# The step of action.yml that runs the suite. Inputs come as variables, so that the shell never reads them as code.
set -euo pipefail

options=(${KUBERNETES:+"--kubernetes=$KUBERNETES"} ${REQUIRE:+"--require=$REQUIRE"})
options+=(${KNOWN_ISSUES:+"--known-issues=$KNOWN_ISSUES"})
while IFS= read -r line; do
    options+=(${line:+"$line"})
done <<<"${ARGUMENTS:-}"

output=$(mktemp)
trap 'rm -f "$output"' EXIT
status=0
"$(dirname "$0")/run-flavor.sh" "$FLAVOR" local "${options[@]}" | tee "$output" || status=$?

verdict=$(sed -n '$s/^Verdict: \([a-z]*\).*/\1/p' "$output")
echo "verdict=${verdict:-incomplete}" >>"$GITHUB_OUTPUT"
exit "$status"
