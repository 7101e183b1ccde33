#!/bin/sh
# Two NameNodes and HttpFS, with Kerberos and HTTPS.
TIME_LIMIT=240
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/cluster-lib.sh"
. "$ROOT/t/examples.sh"

PATH=$PATH:/usr/sbin
need hdfsput-route spool jhdr pipestat jcase rxhdr kinit krb5kdc openssl jq
t_private_rig cluster -D hadoop.security.authentication=kerberos
ca=$CLUSTER/ca.pem

log_in() {
	export KRB5CCNAME="FILE:$PWD/tickets"
	kinit -k -t "$CLUSTER/alice.keytab" "$@" alice
}

logins_of() {
	grep -c "AS_REQ.*ISSUE.* $1@" "$CLUSTER/kdc.log"
}

as_alice() {
	KRB5CCNAME=FILE:$PWD/issuer kinit -k -t "$CLUSTER/alice.keytab" alice &&
		KRB5CCNAME=FILE:$PWD/issuer rig_curl --cacert "$ca" --negotiate -u : \
			-X "$1" "https://$NN1/webhdfs/v1/?op=$2"
}

check 'a ticket that expires in mid-stream is reported, and kinit resumes it exactly once' '
	new_dir && log_in &&
	stream "swebhdfs://$NN2,$NN1" --tls-ca "$ca" && flows &&
	log_in -l 2s &&
	complains "no Kerberos ticket for HTTP/localhost: .*expired.*; run kinit" &&
	log_in && flows &&
	ends_exactly_once && first_file_has "\"owner\":\"alice\""
'

check 'a cancelled token is reported without being shown, and a new one resumes it exactly once' '
	new_dir &&
	as_alice GET GETDELEGATIONTOKEN >token &&
	old=$(jq -r .Token.urlString token) &&
	stream "swebhdfs://$NN1,$NN2" --tls-ca "$ca" --token-file token && flows &&
	as_alice PUT "CANCELDELEGATIONTOKEN&token=$old" &&
	complains "InvalidToken.*put a fresh delegation token" &&
	as_alice GET GETDELEGATIONTOKEN | jq -r .Token.urlString >new &&
	mv new token && flows &&
	ends_exactly_once && first_file_has "\"owner\":\"alice\"" &&
	! grep -F -e "$old" -e "$(cat token)" err
'

check 'HttpFS takes Kerberos over HTTPS, for a proxy user' '
	new_dir &&
	stream "https://$HTTPFS/webhdfs/v1" --tls-ca "$ca" --keytab "$CLUSTER/alice.keytab" \
		--principal alice --proxy-user carol && flows &&
	ends_exactly_once && first_file_has "\"owner\":\"carol\""
'

check 'a proxy user owns the files, if the cluster allows it' '
	new_dir &&
	genlog 10 | hdfsput-route --tls-ca "$ca" --keytab "$CLUSTER/alice.keytab" --proxy-user carol \
		"swebhdfs://$NN1$dir/videoInfo" &&
	first_file_has "\"owner\":\"carol\"" &&
	is_told "bob is not allowed to impersonate carol; allow it" "swebhdfs://$NN1$dir" \
		--tls-ca "$ca" --keytab "$CLUSTER/bob.keytab" --proxy-user carol
'

check 'a wrong authority, name, scheme or principal, and no ticket, each get their remedy' '
	is_told "certificate.*; check --tls-ca" "swebhdfs://$NN1/x" &&
	is_told "127.0.0.1.*; check --tls-ca" "swebhdfs://127.0.0.1:${NN1#*:}/x" --tls-ca "$ca" &&
	is_told "use swebhdfs:// for a port with TLS" "webhdfs://$NN1/x" &&
	is_told "no Kerberos ticket.*run kinit, or give --keytab" "swebhdfs://$NN1/x" --tls-ca "$ca" &&
	is_told "klist -k .* shows nobody" "swebhdfs://$NN1/x" --tls-ca "$ca" \
		--keytab "$CLUSTER/bob.keytab" --principal nobody
'

example penstock-clusters.7 'keytab' '
	cp "$CLUSTER/bob.keytab" etc/app.keytab && cp "$ca" etc/ca.pem &&
	mkdir etc/hadoop && ln -s "$HADOOP_SITE" etc/hadoop/conf && replace //prod "//ns$dir" &&
	jhdr -n logType .type app.log | spool put var/spool/app && follow 3 hdfsput-route &&
	cluster fs -cat "$dir/logs/user_info/*/*" | brief | reads 1:user_info
'

check 'a keytab outlasts its tickets and a failover, exactly once, and leaves no ticket file' '
	new_dir &&
	printf "[libdefaults]\nticket_lifetime = 3s\n" >short.conf &&
	export HADOOP_CONF_DIR=$HADOOP_SITE KRB5_CONFIG=$PWD/short.conf:$KRB5_CONFIG &&
	stream hdfs://ns --tls-ca "$ca" --keytab "$CLUSTER/bob.keytab" && flows &&
	expiry=$(($(date +%s) + 3)) && logins=$(logins_of bob) &&
	cluster haadmin -failover nn1 nn2 &&
	wait_until "[ \$(date +%s) -gt $expiry ]" && flows &&
	[ "$(logins_of bob)" -gt "$logins" ] &&
	ends_exactly_once && first_file_has "\"owner\":\"bob\"" &&
	[ ! -e "$SCRATCH/no-tickets" ]
'

finish
