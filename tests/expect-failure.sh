#!/usr/bin/env bash
# expect-failure.sh TEXT COMMAND...: passes if the command prints TEXT and exits with status 1.
set -uo pipefail

text=$1
shift
output=$("$@" 2>&1)
status=$?
echo "$output"
[[ $status == 1 && $output == *"$text"* ]]
