#!/usr/bin/env bash
# package.sh BINARY FOLDER: writes the archive that install.sh downloads, and its checksum, into FOLDER.
set -euo pipefail

archive=clivet-$(uname -s)-$(uname -m).tar.gz
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

install -D "$1" "$tree/bin/clivet"
install -D -m 644 -t "$tree/share/doc/clivet" "$(dirname "$0")"/../../{README.md,LICENSE-*}
"$1" man --out "$tree/share/man/man1"
for place in bash=bash-completion/completions/clivet zsh=zsh/site-functions/_clivet fish=fish/vendor_completions.d/clivet.fish; do
  "$1" completions "${place%=*}" | install -D -m 644 /dev/stdin "$tree/share/${place#*=}"
done

mkdir -p "$2"
cd "$2"
tar -C "$tree" --owner=0 --group=0 -czf "$archive" bin share
sha256sum "$archive" >"$archive.sha256"
