#!/bin/sh
# Replays the inputs that t/fuzz/run has found.
. "$(dirname "$0")/lib.sh"

need fuzz-replay
mkdir "$SCRATCH/corpus" && tar -xzf "$ROOT/t/fuzz/corpus.tar.gz" -C "$SCRATCH/corpus" || exit

for inputs in "$SCRATCH"/corpus/*; do
	check "the ${inputs##*/} corpus breaks no promise" '
		FUZZ_TARGET=${inputs##*/} fuzz-replay "$inputs"/*
	'
done

finish
