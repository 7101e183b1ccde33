#!/bin/sh
# scripts/hadoop, as a user runs it. The other rigs are proved by the tests that use them.
. "$(dirname "$0")/lib.sh"

need_hadoop

check 'what WebHDFS is given, the Hadoop client reads back' '
	file=/$(unique_name) &&
	seq 1000 >expect &&
	curl -fsSL -T expect "http://127.0.0.1:$WEBHDFS_PORT/webhdfs/v1$file?op=CREATE&user.name=$(id -un)" &&
	hadoop fs -cat "$file" >actual 2>err &&
	cmp expect actual && test ! -s err
'

check 'a wrong command line shows the usage' '
	status_is 64 hadoop restart nanonode 2>err &&
	grep "^usage: scripts/hadoop" err
'

finish
