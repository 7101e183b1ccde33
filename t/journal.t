#!/bin/sh
# The journal that holds cursors, positions and the state of sinks.
. "$(dirname "$0")/lib.sh"

check 'torn writes and damage leave the newest whole state' '
	journal-drill 2>err && grep -q "spare copy has been used" err && grep -q "may be lost" err &&
	ls j.damaged-*
'

check 'an unknown version is refused untouched' '
	journal-drill fill j >out && sed -i "1s/test 1/test 2/" j && cp j before &&
	status_is 65 journal-drill dump j 2>err && grep -q "version 2" err && cmp before j
'

check 'a stored journal of version 1 opens' '
	gzip -dc "$ROOT/t/fixtures/journal-1.gz" >j && journal-drill dump j >out 2>err && test ! -s err &&
	printf "%s\n" a=196 b=197 c=198 d=199 e= f=199 | diff - out
'

finish
