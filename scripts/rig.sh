# shellcheck shell=sh
# What the scripts that run real servers on loopback have in common.
#
# A rig is one server with all its files in the folder $rig_dir: NAME.pid and
# NAME.log for each process, and "env", shell variables that say where it
# listens. Downloads are kept in $PENSTOCK_CACHE. RIG_JAVA_OPTS replaces the
# JVM flags, which favour a quick start over top speed.
#
# Exit status 69 means that the server cannot be had on this machine.

rig_cache=${PENSTOCK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/penstock}
# shellcheck disable=SC2034 # For the rigs.
rig_java_opts=${RIG_JAVA_OPTS:--Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData}
rig_scripts=${rig_scripts:-$(dirname "$0")}

# rig_die STATUS TEXT
rig_die() {
	printf '%s: %s\n' "${0##*/}" "$2" >&2
	exit "$1"
}

# rig_usage STATUS: prints the comment at the top of the running script, and exits.
rig_usage() {
	sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&$(($1 == 0 ? 1 : 2))
	exit "$1"
}

# rig_options ARGUMENT...: reads -d DIR, -p PORT and -D NAME=VALUE into rig_dir,
# rig_port and rig_settings (one a line). The caller then shifts by OPTIND - 1.
rig_options() {
	[ "${1-}" != --help ] || rig_usage 0
	rig_dir=${XDG_STATE_HOME:-$HOME/.local/state}/penstock-rigs/${0##*/}
	rig_port=
	rig_settings=
	while getopts d:p:D:h rig_option; do
		case $rig_option in
		d) rig_dir=$(realpath -m "$OPTARG") ;;
		p) rig_port=$OPTARG ;;
		D) rig_settings="$rig_settings$OPTARG
" ;;
		h) rig_usage 0 ;;
		*) rig_usage 64 ;;
		esac
	done
}

rig_free_port() {
	"$rig_scripts/free-port"
}

# rig_main_port DEFAULT: prints the port that -p asked for.
rig_main_port() {
	case $rig_port in
	auto) rig_free_port ;;
	*) echo "${rig_port:-$1}" ;;
	esac
}

# rig_export NAME VALUE: sets a variable here, and in the rig's "env" file.
rig_export() {
	export "$1=$2"
	printf "export %s='%s'\n" "$1" "$(printf %s "$2" | sed "s/'/'\\\\''/g")" >>"$rig_dir/env"
}

rig_need() {
	for rig_command; do
		command -v "$rig_command" >/dev/null ||
			rig_die 69 "$rig_command is missing; 'scripts/install-deps tests' installs it"
	done
}

# rig_download FOLDER COMMAND...: runs COMMAND to fill FOLDER, unless that is done.
rig_download() (
	rig_folder=$1
	shift
	mkdir -p "$rig_cache"
	exec 9>"$rig_folder.lock"
	flock 9
	[ ! -e "$rig_folder.done" ] || exit 0
	echo "${0##*/}: downloading into $rig_folder" >&2
	rm -rf "$rig_folder"
	"$@" >"$rig_folder.log" 2>&1 || rig_die 69 "the download failed; see $rig_folder.log"
	: >"$rig_folder.done"
)

# rig_jars NAME BOM ARTIFACT...: fetches Maven artifacts (GROUP:NAME:VERSION) with all
# they need, at the versions that BOM ("" for none) gives. Sets rig_lib to their folder.
rig_jars() {
	rig_need java
	rig_lib=$rig_cache/$1-$(echo "$*" | cksum | cut -d ' ' -f 1)
	shift
	[ -e "$rig_lib.done" ] || rig_need mvn
	rig_download "$rig_lib" rig_maven "$@" || exit
}

rig_maven() {
	mkdir "$rig_lib"
	cat >"$rig_lib/pom.xml" <<-POM
		<project>
		<modelVersion>4.0.0</modelVersion>
		<groupId>penstock</groupId><artifactId>rig</artifactId><version>1</version>
		<dependencyManagement><dependencies>
		$(rig_dependencies '<type>pom</type><scope>import</scope>' "$1")
		</dependencies></dependencyManagement>
		<dependencies>$(shift && rig_dependencies '' "$@")</dependencies>
		</project>
	POM
	mvn -B -f "$rig_lib/pom.xml" -DincludeScope=runtime -DoutputDirectory="$rig_lib" \
		org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
}

# rig_dependencies EXTRA-XML ARTIFACT...
rig_dependencies() {
	rig_extra=$1
	shift
	printf '%s\n' "$@" | while IFS=: read -r rig_group rig_name rig_version; do
		[ -n "$rig_group" ] || continue
		echo "<dependency><groupId>$rig_group</groupId><artifactId>$rig_name</artifactId>"
		echo "<version>$rig_version</version>$rig_extra</dependency>"
	done
}

# rig_log4j LEVEL: prints settings that make log4j 1 write to stderr.
rig_log4j() {
	cat <<-PROPERTIES
		log4j.rootLogger=$1,stderr
		log4j.appender.stderr=org.apache.log4j.ConsoleAppender
		log4j.appender.stderr.target=System.err
		log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
		log4j.appender.stderr.layout.ConversionPattern=%d %p %c{1}: %m%n
		log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
	PROPERTIES
}

# rig_birth PID: prints when a live process began, to tell it from a later one with its id.
rig_birth() {
	sed -n 's/.*) [^ZX] //p' "/proc/$1/stat" 2>/dev/null | cut -d ' ' -f 19
}

# rig_is_up NAME: also sets rig_pid.
rig_is_up() {
	[ -s "$rig_dir/$1.pid" ] && read -r rig_pid rig_born <"$rig_dir/$1.pid" &&
		[ -n "$rig_born" ] && [ "$(rig_birth "$rig_pid")" = "$rig_born" ]
}

# rig_launch NAME COMMAND...: starts a process that outlives this script, unless it is up.
rig_launch() {
	rig_process=$1
	shift
	! rig_is_up "$rig_process" || return 0
	(cd "$rig_dir" && exec setsid "$@") </dev/null >>"$rig_dir/$rig_process.log" 2>&1 &
	echo "$! $(rig_birth $!)" >"$rig_dir/$rig_process.pid"
}

# rig_halt SIGNAL NAME...: ends processes and waits for them, by force after 20 seconds.
rig_halt() {
	rig_signal=$1
	shift
	for rig_process; do
		! rig_is_up "$rig_process" || kill -s "$rig_signal" "$rig_pid"
	done
	rig_deadline=$(($(date +%s) + 20))
	for rig_process; do
		while rig_is_up "$rig_process"; do
			[ "$(date +%s)" -lt "$rig_deadline" ] || kill -s KILL "$rig_pid"
			sleep 0.05
		done
		rm -f "$rig_dir/$rig_process.pid"
	done
}

# rig_halt_all FOLDER: kills the processes of every rig in FOLDER.
rig_halt_all() {
	for rig_file in "$1"/*/*.pid; do
		rig_dir=${rig_file%/*}
		[ ! -e "$rig_file" ] || rig_halt KILL "$(basename "$rig_file" .pid)"
	done
}

# rig_await COMMAND...: waits until COMMAND succeeds. If a process of the rig dies
# first, or three minutes pass, it shows the logs and exits.
rig_await() {
	rig_deadline=$(($(date +%s) + 180))
	until "$@" >/dev/null 2>&1; do
		for rig_file in "$rig_dir"/*.pid; do
			rig_process=$(basename "$rig_file" .pid)
			rig_is_up "$rig_process" || rig_give_up "$rig_process has stopped"
		done
		[ "$(date +%s)" -lt "$rig_deadline" ] || rig_give_up "not ready after three minutes"
		sleep 0.2
	done
}

rig_give_up() {
	tail -n 25 "$rig_dir"/*.log >&2
	rig_die 1 "$1; the logs are in $rig_dir"
}

# rig_curl ARGUMENT...: a quiet request that fails on an HTTP error.
rig_curl() {
	curl --silent --fail --noproxy '*' --max-time 10 "$@"
}

# rig_main NAME ARGUMENT...: the command line of a rig with the one process NAME.
# The caller defines "fetch" and "start".
rig_main() {
	rig_only=$1
	shift
	rig_options "$@"
	shift $((OPTIND - 1))
	case $* in
	fetch) fetch ;;
	start) start ;;
	stop) rig_halt TERM "$rig_only" ;;
	kill) rig_halt KILL "$rig_only" ;;
	restart)
		rig_halt TERM "$rig_only"
		start
		;;
	*) rig_usage 64 ;;
	esac
}
