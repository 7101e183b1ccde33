# Bash completion for every Penstock program. It reads the program's --help,
# which is made from its option table. Anything else completes as a file name.

_penstock() {
	local program=${1/#\~/$HOME} word=$2 previous=$3 help choices
	COMPREPLY=()
	help=$("$program" --help 2>/dev/null) || return

	# Bash splits --option=value at the sign.
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	if [[ $previous =~ ^--?[A-Za-z][a-z0-9-]*$ &&
		$help =~ $'\n'\ +(-.,\ )?$previous(,\ --[a-z0-9-]+)?\ ([^ ]+) ]]; then
		case ${BASH_REMATCH[3]} in
		N | SIZE | TIME | SECONDS) compopt +o default 2>/dev/null ;;
		esac
		return 0
	elif [[ $word == -* ]]; then
		choices=$(sed -En 's/^ +(-., )?(--[a-z0-9-]+).*/\2/p' <<<"$help")
	elif ((COMP_CWORD == 1)); then
		# Subcommands are the lower-case words that open a form in the usage.
		choices=$(sed -En '/^$/q; s/^(usage:)? +[^ ]+ (\[OPTION\]\.\.\. )?([a-z|]+)( .*)?$/\3/p' <<<"$help" |
			tr '|' '\n' | sort -u)
	fi
	mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$word")
}

complete -o default -F _penstock @PROGRAMS@
