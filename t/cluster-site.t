#!/bin/sh
# Destinations, site files and options, without a server: a message shows where a record would go.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/cluster-lib.sh"

need hdfsput-route
one=$(free_port)
two=$(free_port)

# site FILE NAME=VALUE...: writes a site file in the folder "conf", which is then in use.
site() {
	mkdir -p conf
	export HADOOP_CONF_DIR=conf
	site_path=conf/$1
	shift
	{
		echo '<configuration xmlns:xi="http://www.w3.org/2001/XInclude">'
		printf '%s\n' "$@" |
			sed 's|^\([^<=]*\)=\(.*\)|<property><name>\1</name><value>\2</value></property>|'
		echo '</configuration>'
	} >"$site_path"
}

# put_fails STATUS TEXT ARGUMENT...
put_fails() {
	want=$1 text=$2
	shift 2
	fails_with "$want" "$text" hdfsput-route "$@"
}

check 'a nameservice is found in site files as people write them' '
	site core-site.xml fs.defaultFS=hdfs://prod/ host=localhost \
		"<property><name>port</name><value>$one</value><final>true</final></property>" &&
	site more.xml "dfs.namenode.http-address.prod.b=0.0.0.0:\${env.TWO:-1}" \
		dfs.namenode.rpc-address.prod.b=127.0.0.1:$two &&
	site plain.xml port=1 "dfs.ha.namenodes.prod= a ,  b, " \
		"<!-- <property><name>host</name><value>wrong</value></property> -->" \
		" dfs.namenode.http-address.prod.a =<![CDATA[\${host}]]>:\${port}" \
		"<xi:include href=\"absent.xml\"><xi:fallback/></xi:include>" \
		"<xi:include href=\"more.xml\"><xi:fallback>" host=wrong "</xi:fallback></xi:include>" &&
	{ printf "\357\273\277" && sed "s/$/\r/" conf/plain.xml; } >conf/hdfs-site.xml &&
	export TWO=$two &&
	for dest in hdfs://prod/x hdfs:///x webhdfs://prod/x; do
		is_told "localhost:$one: .*refused; and 127.0.0.1:$two: .*refused" $dest || exit
	done
'

check 'a lone NameNode is found by its RPC address' '
	site core-site.xml fs.defaultFS=hdfs://localhost:$one &&
	site hdfs-site.xml dfs.namenode.http-address=0.0.0.0:$two \
		dfs.namenode.rpc-address.auxiliary-ports=1,2 &&
	is_told "localhost:$two: .*refused" hdfs://localhost:$one/x &&
	put_fails 64 "do not describe hdfs://localhost:$two" hdfs://localhost:$two/x
'

check 'site files that cannot be used are refused, with the cause' '
	site core-site.xml "<property>" &&
	put_fails 65 "core-site.xml'\'': line 3: mismatched tag" hdfs://prod/x &&
	site core-site.xml "<xi:include href=\"absent.xml\"/>" &&
	put_fails 66 "conf/absent.xml" hdfs://prod/x &&
	site core-site.xml "<xi:include href=\"core-site.xml\"/>" &&
	put_fails 65 "include one another" hdfs://prod/x &&
	site core-site.xml "fs.defaultFS=\${fs.defaultFS}\${fs.defaultFS}" &&
	put_fails 65 "its variables never end" hdfs:///x &&
	site core-site.xml dfs.ha.namenodes.prod=a &&
	put_fails 64 "does not set dfs.namenode.rpc-address.prod.a" hdfs://prod/x
'

check 'a destination that cannot be used is refused, and a password in it is not shown' '
	put_fails 64 "webhdfs://localhost:9870/PATH" hdfs://localhost:$one/x &&
	put_fails 64 "names no server" webhdfs:///x &&
	put_fails 64 "must hold '\''/webhdfs/v1'\''" http://localhost:$one/x &&
	put_fails 64 "cannot write to s3a://" s3a://bucket/x &&
	for hosts in localhost:0 localhost:65536 localhost:x "%{host}" "[::1" "localhost:$one,,b"; do
		put_fails 64 "is not a server" "webhdfs://$hosts/x" || exit
	done &&
	for login in me:hunter2 me:hunter2/3; do
		put_fails 64 "--password-file" "https://$login@localhost:$one/webhdfs/v1/x" &&
			! grep hunter2 err || exit
	done
'

check 'options that cannot be used are refused' '
	dest=webhdfs://localhost:$one/x && : >file &&
	put_fails 64 "octal mode" --permission rw $dest &&
	put_fails 64 "multiple of 512" --block-size 1000000 $dest &&
	put_fails 64 "choose one of" --keytab file --token-file file $dest &&
	put_fails 64 "--principal needs --keytab" --principal me $dest &&
	put_fails 66 "cannot read --tls-ca '\''absent'\''" --tls-ca absent $dest
'

check 'a token file that is empty or binary is explained' '
	dest=webhdfs://localhost:$one/x &&
	echo >token && is_told "it is empty" --token-file token $dest &&
	printf "HDTS\000\001" >token && is_told "or its urlString" --token-file token $dest
'

check 'a server that never answers is abandoned after --timeout, and the next is tried' '
	port=$(free_port) &&
	spawn "python3 -c \"import signal, socket
s = socket.create_server(('\''127.0.0.1'\'', $port)); signal.pause()\"" &&
	wait_until "is_listening $port" &&
	is_told "$port: timed out; and localhost:$one: " --timeout 200ms \
		"webhdfs://127.0.0.1:$port,localhost:$one/x"
'

finish
