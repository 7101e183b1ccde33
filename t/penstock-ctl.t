#!/bin/sh
# penstock-ctl, and the command of the systemd unit.
. "$(dirname "$0")/lib.sh"

need pipestat taildir hdfsput-route bash
PATH=$PATH:$ROOT/scripts

# pipeline TEXT: defines the pipeline $name. It runs in a session of its own, beyond the reach
# of the test library, so it is stopped here.
pipeline() {
	name=$(unique_name)
	export XDG_CONFIG_HOME="$PWD/config"
	mkdir -p config/penstock
	printf '%s\n' "$1" >"config/penstock/$name.sh"
	trap 'for state in "$XDG_STATE_HOME" "$PWD"/host-*; do
		XDG_STATE_HOME=$state penstock-ctl stop "$name"
	done' EXIT
}

has_taken() {
	pipestat -p -i 20ms "$name" | grep -q "^penstock_records_in_total.*hdfsput-route.* $1\$"
}

export PENSTOCK_SSH="$ROOT/t/tools/local-ssh"

check 'stop publishes everything, and the next start carries on' '
	pipeline "taildir -p positions $PWD/log | hdfsput-route $PWD/out" && genlog 100 >log &&
	status_is 3 penstock-ctl status $name &&
	penstock-ctl -w 0 start $name >said && penstock-ctl start $name >>said &&
	wait_until "has_taken 100" &&
	penstock-ctl status $name >table && grep "^| hdfsput-route .* yes " table &&
	penstock-ctl stop $name >>said && tally 100 out &&
	printf "$name %s\n" started "is already running" stopped | diff - said &&
	genlog --first 100 50 >>log &&
	penstock-ctl -w 0 restart $name && wait_until "has_taken 50" &&
	penstock-ctl stop $name && tally 150 out
'

check 'a pipeline that fails at once is reported with its message' '
	pipeline "jcase --wrong | cat" &&
	status_is 1 penstock-ctl -w 60 start $name 2>err &&
	grep "jcase: unknown option" err && grep "ended at once with status 64" err &&
	status_is 66 penstock-ctl start absent 2>err && grep "cannot read absent.sh" err
'

check 'every host is reached though one is down, from a list as Windows saves it' '
	pipeline "sleep 100" &&
	printf "\357\273\277a\r\n\r\n# spare\r\ndown # since May\r\nb" >hosts &&
	status_is 255 penstock-ctl -w 0 -f hosts start $name >said &&
	printf "%s\n" "a: $name started" "down: no route to host" "b: $name started" | diff - said &&
	penstock-ctl stop $name a && status_is 3 penstock-ctl status $name a b >said &&
	grep "^a: $name is not running" said && grep "^b: $name is running" said
'

check 'an empty list of hosts does not mean this host, and a name stays a name' '
	pipeline "sleep 100" && echo "# none" >hosts &&
	status_is 65 penstock-ctl -f hosts start $name &&
	status_is 64 penstock-ctl start "a;b" a && status_is 64 penstock-ctl start ../a
'

check 'the command of the unit outlasts its stages when all are signalled' '
	pipeline "taildir -p positions log | hdfsput-route out" && genlog 100 >log &&
	command=$(sed -n "s|/etc/penstock/%i|config/penstock/$name|; s/^ExecStart=//p" \
		"$ROOT/scripts/package/penstock@.service") &&
	spawn "PENSTOCK_NAME=$name exec $command" && wait_until "has_taken 100" &&
	kill -s TERM $pid && kill -s TERM $(pids_of $pid taildir) &&
	wait $pid && tally 100 out
'

finish
