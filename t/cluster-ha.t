#!/bin/sh
# Two NameNodes, HttpFS and a gateway. OUTAGE=600 makes the outage last ten minutes.
TIME_LIMIT=$((${OUTAGE:-0} + 240))
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/cluster-lib.sh"
. "$ROOT/t/examples.sh"

need hdfsput-route spool jcase rxhdr python3 openssl jq
t_private_rig cluster

# gateway [OPTION]...: starts one at $gateway, for the user "app" with the file "password".
gateway() {
	port=$(free_port) &&
		gateway=localhost:$port/gateway/test/webhdfs/v1 &&
		echo 'app:s3cret :word' >login &&
		printf '\357\273\277s3cret :word\r\n' >password || return
	webhdfs-gateway "$port" "$HTTPFS" login "$@" 2>gateway.err &
	wait_until "is_listening $port"
}

# put_ten DEST [OPTION]...: writes ten records to $dir/videoInfo.
put_ten() {
	put_dest=$1$dir/videoInfo
	shift
	genlog 10 | hdfsput-route "$@" "$put_dest"
}

has_ten() {
	cluster ask GET "$dir/videoInfo?op=LISTSTATUS" >list &&
		[ "$(jq -c '[.FileStatuses.FileStatus[].length]' list)" = "[$(genlog 10 | wc -c)]" ]
}

rpc_of() {
	sed -n "s|^dfs.namenode.rpc-address.ns.$1=|hdfs://|p" "$CLUSTER/settings"
}

set_quota() {
	rig_curl -X PUT "http://$NN1/webhdfs/v1$dir?op=SETQUOTA&$1&user.name=$(id -un)"
}

make_certificate() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
		-addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem &&
		cat key.pem cert.pem >both.pem
}

check 'a failover in mid-stream, and the death of the active NameNode, lose and double nothing' '
	new_dir &&
	export HADOOP_CONF_DIR=$HADOOP_SITE &&
	stream hdfs://ns && flows &&
	cluster haadmin -failover nn1 nn2 && flows &&
	cluster kill nn2 &&
	cluster haadmin -transitionToActive --forceactive nn1 && flows &&
	ends_exactly_once
'

check 'a dead NameNode that is listed first is passed over in silence' '
	new_dir &&
	put_ten "webhdfs://localhost:$(free_port),$NN1" 2>err &&
	has_ten && [ ! -s err ]
'

check 'safe mode and both kinds of quota are explained, and lose and double nothing' '
	new_dir &&
	stream "webhdfs://$NN1" && flows &&
	cluster dfsadmin -fs "$(rpc_of nn1)" -safemode enter &&
	complains "safe mode.*hdfs dfsadmin -safemode get" &&
	cluster dfsadmin -fs "$(rpc_of nn1)" -safemode leave && flows &&
	set_quota storagespacequota=1 &&
	complains "DSQuotaExceededException.*setSpaceQuota" &&
	set_quota storagespacequota=-1 && flows &&
	set_quota namespacequota=1 &&
	complains "NSQuotaExceededException.*setQuota" &&
	set_quota namespacequota=-1 &&
	ends_exactly_once
'

check 'HttpFS takes the main job exactly once, and makes no file executable' '
	new_dir &&
	stream "http://$HTTPFS/webhdfs/v1" --user app && flows &&
	ends_exactly_once && [ ! -s err ] &&
	first_file_has "\"owner\":\"app\"" "\"permission\":\"644\""
'

check 'replication, block size and permission come from options, else from the site files' '
	new_dir && mkdir conf &&
	cp "$HADOOP_SITE/core-site.xml" conf &&
	sed "\$i<property name=\"dfs.blocksize\" value=\"2m\"/>\\
		<property name=\"dfs.replication\" value=\"3\"/>\\
		<property name=\"fs.permissions.umask-mode\" value=\"u=rwx,g=rx,o=\"/>" \
		"$HADOOP_SITE/hdfs-site.xml" >conf/hdfs-site.xml &&
	export HADOOP_CONF_DIR=conf &&
	put_ten hdfs:// &&
	first_file_has "\"blockSize\":2097152" "\"replication\":3" "\"permission\":\"640\"" &&
	new_dir &&
	put_ten hdfs://ns --replication 2 --block-size 1M --permission 0600 &&
	first_file_has "\"blockSize\":1048576" "\"replication\":2" "\"permission\":\"600\""
'

check 'a denied path, a file in the way and the RPC port each get their remedy' '
	new_dir &&
	cluster ask PUT "$dir?op=MKDIRS&permission=700" &&
	is_told "AccessControlException: Permission denied: user=app.*chown" \
		"webhdfs://$NN1$dir" --user app &&
	put_ten "webhdfs://$NN1" && has_ten &&
	is_told "is not a directory.*move that file" \
		"webhdfs://$NN1$dir/videoInfo/$(jq -r ".. | .pathSuffix? // empty" list)/below" &&
	is_told "RPC port; use its web port" "web$(rpc_of nn1)$dir"
'

check 'any UTF-8 name arrives as it is, and one that HDFS would change is refused unwritten' '
	new_dir &&
	for name in "$(printf "cafe\314\201")" "$(printf "\304\343")"; do
		is_told "HDFS would change this name" "webhdfs://$NN1$dir/$name" || exit
	done &&
	name=$(printf "caf\303\251 +;#?&=") &&
	put_ten_in() { genlog 10 | hdfsput-route "$1$dir/$name"; } &&
	put_ten_in "webhdfs://$NN1" && put_ten_in "http://$HTTPFS/webhdfs/v1" &&
	cluster ask GET "$dir?op=LISTSTATUS" >list &&
	[ "$(jq -r ".FileStatuses.FileStatus[] | .pathSuffix, .childrenNum" list)" = "$name
2" ]
'

check 'a gateway gets its prefix, a client certificate and a password that can be replaced' '
	new_dir && make_certificate && gateway --tls both.pem &&
	echo stale >current &&
	stream "https://$gateway" --user app --password-file current \
		--tls-ca cert.pem --tls-cert cert.pem --tls-key key.pem &&
	complains "401: the login was refused" &&
	mv password current && flows &&
	ends_exactly_once && first_file_has "\"owner\":\"app\"" &&
	! grep -e s3cret -e stale err
'

check 'a redirect from HTTPS to HTTP is refused' '
	new_dir && make_certificate &&
	gateway --tls both.pem --datanode "http://$HTTPFS" &&
	is_told "redirects to http://$HTTPFS, which would send the data unencrypted" \
		"https://$gateway$dir" --user app --password-file password --tls-ca cert.pem --tls-cert both.pem
'

check 'the password goes to no other server than the one named' '
	new_dir && gateway && other=$port &&
	gateway --datanode "http://localhost:$other" &&
	is_told "DataNode localhost:$other: HTTP status 401" \
		"http://$gateway$dir" --user app --password-file password
'

check 'an unreachable DataNode is passed over in silence' '
	new_dir && gateway --datanode "http://127.0.0.1:$(free_port)" &&
	put_ten "http://$gateway" --user app --password-file password 2>err &&
	has_ten && [ ! -s err ]
'

check 'uploads that a gateway sends twice are published once' '
	new_dir && gateway --repeat-uploads 3 &&
	put_ten "http://$gateway" --user app --password-file password 2>err &&
	grep FileAlreadyExistsException err && has_ten
'

example penstock-clusters.7 'nn1,nn2' '
	replace nn1,nn2 "$NN1,$NN2$dir" && run &&
	cluster fs -text "$dir/flume/*/*" | grep -c "^[0-9]*	7b 22 73 65 71" | reads 3
'

example penstock-clusters.7 'knox' '
	gateway && cp password home/.knox && replace "https://knox[^ ]*" "http://$gateway$dir" &&
	run && cluster fs -cat "$dir/*" | cmp app.log
'

check 'an outage with the producer running drains by itself' '
	new_dir &&
	stream "webhdfs://$NN1,$NN2" --max-staged 1M && flows &&
	cluster kill nn1 && cluster kill nn2 &&
	complains "Connection refused" &&
	sleep "${OUTAGE:-0}" &&
	cluster start nn2 &&
	cluster haadmin -transitionToActive --forceactive nn2 && flows &&
	ends_exactly_once
'

finish
