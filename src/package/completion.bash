# shellcheck shell=bash
# Bash completion for truedep. Commands and options come from --help, so they are never out of date.

_truedep_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_truedep() {
	local program=${1/#\~/$HOME} current=$2 previous=$3 help value i

	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		_truedep_offer -W "--help --version $("$program" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')"
		return
	fi

	# What follows `--` is a command of its own.
	for ((i = 2; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		if declare -F _command_offset >/dev/null; then
			_command_offset $((i + 1))
		elif ((COMP_CWORD == i + 1)); then
			_truedep_offer -c
		fi
		return
	done

	help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) || return 0
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	value=$(awk -F '[ ]' -v option="$previous" '$1 $2 == "" && $3 == option { print $4 }' <<<"$help")
	if [[ $value == *'|'* ]]; then
		_truedep_offer -W "${value//|/ }"
	elif [[ $value == DIR || ($COMP_CWORD == 2 && $current != -* && $help == *BUILD_DIR*) ]]; then
		compopt -o filenames 2>/dev/null
		_truedep_offer -d
	elif [[ -z $value && $current == -* ]]; then
		_truedep_offer -W "--help $(sed -n 's/^  \(-[^ ]*\) .*/\1/p' <<<"$help")"
	fi
}

complete -o default -F _truedep truedep
