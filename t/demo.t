#!/bin/sh
# The first command of the README.
. "$(dirname "$0")/lib.sh"

need jcase rxhdr spool hdfsput-route

check 'the demo routes its five records by type, and can be run again' '
	ln -s "$PENSTOCK_BUILD/bin" bin &&
	PENSTOCK_BUILD=$PWD "$ROOT/scripts/demo" >shown &&
	PENSTOCK_BUILD=$PWD "$ROOT/scripts/demo" >shown 2>err &&
	test ! -s err &&
	for route in demo/out/*; do
		echo "${route##*/} $(cat "$route"/* | wc -l)"
	done >actual &&
	printf "giftRecord 2\nuserInfo 2\nvideoInfo 1\n" | diff - actual &&
	grep -F "\"giftRecord\",\"from\":\"1002\",\"video\":14943445328940974601,\"gold\":1.10}" shown
'

finish
