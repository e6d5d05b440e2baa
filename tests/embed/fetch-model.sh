#!/usr/bin/env bash
# fetch-model.sh SHELL CACHE downloads the tests' model into CACHE, unless it is there. If that fails, the tests that
# need it are skipped, or fail if SKERRY_REQUIRE_TOOLS is set.
set -euo pipefail
model=Xenova/all-MiniLM-L6-v2

# Otherwise a copy in Hugging Face's cache would leave this one empty.
export XDG_CACHE_HOME=$2 HF_HUB_CACHE=$2/none
"$1" :memory: "SELECT embed_model('$model'), embed_model('$model:int8')" && exit 0
[[ -n ${SKERRY_REQUIRE_TOOLS:-} ]] && exit 1
exit 77
