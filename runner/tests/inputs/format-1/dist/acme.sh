#!/bin/sh
case $1 in
  say) printf '{"said":"%s"}\n' "$(echo "$2" | sed "s/${ACME_DROPS:-^$}//")" ;;
  get) curl -q -fs --noproxy '*' "$2" || curl -q -fs --noproxy '*' "$2" ;;
esac
