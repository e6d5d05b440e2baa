#!/usr/bin/env bash
# Runs a share of the `shard` suite with the skerry-bench at PROGRAM. A failed check fails the test, and a missed time
# does not. A missing server is passed over, unless SKERRY_REQUIRE_TOOLS is set.
#
#   shard.sh PROGRAM
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

variants=hash/read,hash/write,skerry/update,skerry/kills,postgresql/upsert
variants+=,skerry/embedded/unpooled,sqlite/redis/pooled,postgresql/valkey/pooled
"$1" run shard --quick --only balance,growth --out "$folder"
"$1" run shard --quick --variants "$variants" --out "$folder" --append
"$1" report "$folder" | grep 'round trips'
if [[ -n ${SKERRY_REQUIRE_TOOLS:-} ]] && grep -E '"status": ?"unavailable"' "$folder/results.json"; then exit 1; fi
