#!/bin/sh
# Every recipe in penstock-recipes(7) is run, and must print what the page shows.
. "$(dirname "$0")/lib.sh"
need bash fanout hdfsput-route jhdr jkeep rxhdr rxkeep rxsub sethdr spool via

# A command starts with "$ " and goes on over indented lines. The rest of a display is output.
sed "s/\\\\(aq/'/g; s/\\\\(ha/^/g; s/\\\\e/\\\\/g" "$ROOT/man/penstock-recipes.7" |
	awk -v folder="$SCRATCH" '
		/^\.Ss / { stem = folder "/recipe" (100 + ++n); print substr($0, 5) >(stem ".title") }
		/^\.Ed/ { shown = 0 }
		shown && (sub(/^\$ /, "") || /^    /) { print >(stem ".sh"); next }
		shown { print >(stem ".expect") }
		/^\.Bd -literal/ { shown = 1 }'

for title in "$SCRATCH"/recipe*.title; do
	recipe=${title%.title}
	check "$(cat "$title")" "
		bash -e -o pipefail '$recipe.sh' >actual 2>err && diff -u '$recipe.expect' actual
	"
done

finish
