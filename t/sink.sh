# shellcheck shell=sh
# What the tests of hdfsput-route share; source it after lib.sh.

need hdfsput-route rxhdr spool

# typed GENLOG-ARGUMENT...: prints records that have the header "type".
typed() {
	genlog "$@" | rxhdr -n type '"type":"(\w+)"'
}

# stamped SECONDS...: prints a record for each, so long after a midnight in UTC.
stamped() {
	for offset; do
		printf '@@timestamp=%s\t%s\n' $((1700006400 + offset)) "$offset"
	done
}

# count FOLDER: prints how many published files are under it.
count() {
	find "$1" -type f -name '[!._]*' 2>/dev/null | wc -l
}

# await_files N FOLDER
await_files() {
	wait_until "test \$(count $2) = $1"
}

# markers FOLDER: prints the markers under it, on one line.
markers() {
	find "$1" -name '_*' -printf '%P\n' | sort | xargs
}

# feed SCRIPT: spawns SCRIPT, reading what is written to descriptor 3.
feed() {
	rm -f feed && mkfifo feed && spawn "exec <feed; $1" && exec 3>feed
}

# end_feed: ends its input, and gives its status.
end_feed() {
	exec 3>&-
	# shellcheck disable=SC2154 # From spawn.
	wait "$pid"
}

# no_staged_files FOLDER: true if the state under it holds nothing but journals.
no_staged_files() {
	! find "$1" -name 'staged-*' -o -name 'orphan-*' -o -name ballast | grep .
}
