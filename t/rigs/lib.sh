# shellcheck shell=sh
# Real servers for tests; t/lib.sh includes this file.
#
# need_NAME gives a server that all tests share: do not stop or reconfigure it,
# and keep to paths, topics and indexes made by `unique_name`.
# private_NAME [-D NAME=VALUE]... gives one that ends with the case, or with the
# file if called outside a case. Both skip when the server cannot be had.
# Call them outside a case where you can: a download may outlast its time limit.
#
#	server		sets						then run it with
#	hadoop		WEBHDFS_URL WEBHDFS_PORT HDFS_URL HADOOP_SITE	hadoop fs ..., hadoop restart
#	kafka		KAFKA_BROKERS					kafka restart
#	opensearch	OPENSEARCH_URL					opensearch restart
#
# After need_flume, `spawn "flume AGENT CONF"` runs an agent, which writes to
# the Hadoop in use.

# shellcheck source=scripts/rig.sh
. "$ROOT/scripts/rig.sh"

need_hadoop() { t_shared_rig hadoop hadoop; }
need_kafka() { t_shared_rig kafka kafka; }
need_flume() { t_fetch_rig "$ROOT/t/rigs/flume"; }

private_hadoop() { t_private_rig hadoop "$@"; }
private_kafka() { t_private_rig kafka "$@"; }
private_opensearch() { t_private_rig opensearch "$@"; }

hadoop() { "$ROOT/scripts/hadoop" -d "${t_hadoop_dir:?}" "$@"; }
kafka() { "$ROOT/t/rigs/kafka" -d "${t_kafka_dir:?}" "$@"; }
opensearch() { "$ROOT/t/rigs/opensearch" -d "${t_opensearch_dir:?}" "$@"; }
flume() { "$ROOT/t/rigs/flume" run "$@"; }

# unique_name: prints a name, of lower-case letters and digits, that no other caller gets.
unique_name() {
	echo "t$(tr -d - </proc/sys/kernel/random/uuid | cut -c 1-12)"
}

# t_shared_rig SERVER FOLDER [OPTION]...: tests that name the same FOLDER share the server.
t_shared_rig() {
	t_server=$1
	t_rig=${PENSTOCK_RIGS:-$SCRATCH/rigs}/$2
	shift 2
	t_start_rig "$@"
}

t_private_rig() {
	t_server=$1
	t_rig=${t_case:-$SCRATCH}/rigs/$1-$(unique_name)
	shift
	t_start_rig "$@"
}

t_start_rig() {
	eval "t_${t_server}_dir=\$t_rig"
	t_fetch_rig "$t_server"
	mkdir -p "$t_rig"
	# The server must not inherit the lock.
	(flock 9 && "$t_server" -p auto "$@" start 9>&- >/dev/null) 9>"$t_rig.lock" || exit 1
	# shellcheck source=/dev/null
	. "$t_rig/env"
}

t_fetch_rig() {
	t_reason=$("$1" fetch 2>&1) || skip_all "$(echo "$t_reason" | tail -n 1)"
}
