#!/usr/bin/env bash
# Puts the clivet of the action's own ref on PATH: a release's binary, or else one built here.
set -euo pipefail

root=$RUNNER_TEMP/clivet-${CLIVET_REF//\//-}
archive=clivet-$(uname -s)-$(uname -m).tar.gz
url=$GITHUB_SERVER_URL/$CLIVET_REPOSITORY/releases/download/$CLIVET_REF/$archive

if [[ ! -x $root/bin/clivet ]]; then
  mkdir -p "$root"
  cd "$root"
  if [[ $CLIVET_REF == v* ]] && curl -fsSL --retry 3 --fail-early -O "$url" -O "$url.sha256"; then
    sha256sum -c "$archive.sha256"
    tar -xzf "$archive"
  else
    cargo install --locked --path "$GITHUB_ACTION_PATH/runner" --root "$root"
  fi
fi
echo "$root/bin" >>"$GITHUB_PATH"
