#!/usr/bin/env bash
# Runs one clivet command with every kind of report, and passes on its exit code.
set -uo pipefail

# The arguments are the workflow's own shell text, as in a `run` step.
words=()
eval "words=($CLIVET_ARGS
)" || exit 2

reports=()
for kind in json=json junit=xml markdown=md html=html; do
  reports+=(--report "${kind%=*}=$CLIVET_REPORTS.${kind#*=}")
done
# A report left by an earlier step must not pass for this one's.
rm -f -- "$CLIVET_REPORTS.md"

clivet "${words[0]:-run}" "${reports[@]}" "${words[@]:1}"
code=$?

echo "exit-code=$code" >>"$GITHUB_OUTPUT"
if [[ -f $CLIVET_REPORTS.md ]]; then
  sed -n '1s/^## clivet: /verdict=/p' "$CLIVET_REPORTS.md" >>"$GITHUB_OUTPUT"
  if [[ $CLIVET_SUMMARY == true ]]; then
    cat -- "$CLIVET_REPORTS.md" >>"$GITHUB_STEP_SUMMARY"
  fi
fi
exit "$code"
