#!/bin/sh
# Becomes the clivet of this platform's package. A wrapper in Node would stay between it and its
# caller: it could not pass on SIGKILL or open descriptors, and would deliver Ctrl-C twice.
case $(uname -sm) in
  "Linux x86_64") clivet_package=clivet-linux-x64 ;;
  "Linux aarch64") clivet_package=clivet-linux-arm64 ;;
  "Darwin x86_64") clivet_package=clivet-darwin-x64 ;;
  "Darwin arm64") clivet_package=clivet-darwin-arm64 ;;
  *) echo "error: there is no clivet package for $(uname -sm)" >&2; exit 3 ;;
esac

# It looks where Node would: in each node_modules above this file.
clivet_folder=$(readlink -f -- "$0")
while [ -n "$clivet_folder" ]; do
  clivet_folder=${clivet_folder%/*}
  clivet_binary=$clivet_folder/node_modules/$clivet_package/bin/clivet
  [ -x "$clivet_binary" ] && exec "$clivet_binary" "$@"
done
echo "error: the package $clivet_package is missing; install clivet again, with its optional dependencies" >&2
exit 3
