# shellcheck shell=sh disable=SC2154 # rig.sh, which comes first, sets the rig_ variables.
# What the scripts that run Hadoop have in common. A cluster's settings are
# NAME=VALUE lines in $rig_dir/settings, and its site files are made from them.

version=${HADOOP_VERSION:-3.4.1}
more_jars=
java_flags=

fetch() {
	group=org.apache.hadoop
	# shellcheck disable=SC2086 # One word for each artifact.
	rig_jars hadoop "$group:hadoop-project:$version" "$group:hadoop-common:$version" \
		"$group:hadoop-hdfs:$version" "$group:hadoop-hdfs-client:$version" \
		org.slf4j:slf4j-reload4j:1.7.36 $more_jars
}

make_folders() {
	# The web servers insist on these folders, which only a distribution has.
	for folder in hdfs datanode static; do
		mkdir -p "$rig_dir/conf/webapps/$folder"
	done
	rig_export HADOOP_SITE "$rig_dir/conf"
	# shellcheck disable=SC2016 # log4j expands it.
	rig_log4j '${log.level}' >"$rig_dir/conf/log4j.properties"
}

# one_datanode HOSTNAME: prints the settings for a lone DataNode on loopback.
one_datanode() {
	cat <<-SETTINGS
		dfs.replication=1
		dfs.heartbeat.interval=1
		dfs.namenode.safemode.extension=0
		dfs.namenode.datanode.registration.ip-hostname-check=false
		dfs.datanode.hostname=$1
		dfs.datanode.address=127.0.0.1:$(rig_free_port)
		dfs.datanode.ipc.address=127.0.0.1:$(rig_free_port)
	SETTINGS
}

# site_file: turns NAME=VALUE lines into Hadoop's XML. The last value of a name wins.
site_file() {
	echo '<configuration>'
	tac | awk -F = 'NF && !seen[$1]++' | sort | sed 's/&/\&amp;/g; s/</\&lt;/g
		s|\([^=]*\)=\(.*\)|<property><name>\1</name><value>\2</value></property>|'
	echo '</configuration>'
}

write_site_files() {
	# shellcheck source=/dev/null
	. "$rig_dir/env"
	printf %s "$rig_settings" >>"$rig_dir/settings"
	grep -v '^dfs\.' "$rig_dir/settings" | site_file >"$rig_dir/conf/core-site.xml"
	grep '^dfs\.' "$rig_dir/settings" | site_file >"$rig_dir/conf/hdfs-site.xml"
}

# hadoop_java ARGUMENT...: runs Java through $launcher, logging at $log_level.
hadoop_java() {
	# shellcheck disable=SC2086 # The flags are separate words.
	$launcher java $rig_java_opts $java_flags --add-opens java.base/java.lang=ALL-UNNAMED \
		-Dlog.level="$log_level" -cp "$rig_dir/conf:$rig_lib/*" "$@"
}

# launch NODE [JAVA-OPTION]... CLASS
launch() {
	launcher="rig_launch $1" log_level=INFO
	shift
	hadoop_java "$@"
}

# client [JAVA-OPTION]... CLASS ARGUMENT...
client() {
	[ -e "$rig_dir/settings" ] || rig_die 1 "no cluster in $rig_dir; start one first"
	fetch
	launcher='' log_level=ERROR
	hadoop_java "$@"
}

# format [JAVA-OPTION]...
format() {
	client "$@" org.apache.hadoop.hdfs.server.namenode.NameNode -format -nonInteractive \
		>"$rig_dir/format.log" 2>&1 || rig_give_up 'cannot format the NameNode'
}
