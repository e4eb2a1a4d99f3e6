# shellcheck shell=bash
# Completion for ktrace, which does the work itself: see ktrace-complete(1).

_ktrace() {
	local program=${1/#\~\//$HOME/} piece=$2 word before line found=()
	local -A actions=([files]=file [folders]=directory [commands]=command [users]=user)
	COMPREPLY=()
	{
		IFS= read -r word || return 0
		# Readline replaces only what follows the last : or = of the word.
		before=${word%"$piece"}
		while IFS= read -r line; do
			if [[ $line == $'\t'* ]]; then
				mapfile -t found < <(compgen -A "${actions[${line:1}]}" -- "$piece")
				((${#found[@]} == 0)) || compopt -o filenames 2>/dev/null
				COMPREPLY+=("${found[@]}")
			else
				line=${line%%$'\t'*}
				COMPREPLY+=("${line#"$before"}")
			fi
		done
	} < <("$program" complete "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
	[[ ${COMPREPLY[*]} != *: ]] || compopt -o nospace 2>/dev/null
	return 0
}

complete -F _ktrace ktrace
