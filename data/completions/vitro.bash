# shellcheck shell=bash
# Completion for bash. The command itself knows what may come next.

_vitro() {
	local line=${COMP_LINE:0:COMP_POINT} words offers offer typed
	# COMP_WORDS will not do: it is also split at the : of an image and the = of a flag.
	read -ra words <<<"$line"
	[[ $line != *[[:space:]] ]] || words+=('')
	typed=${words[-1]}

	COMPREPLY=()
	if ! offers=$("$1" --complete "${words[@]:1}" 2>/dev/null); then
		compopt -o default
		return
	fi
	# Readline replaces only $2, which is the end of what was typed.
	while IFS=$'\t' read -r offer _; do
		[ -z "$offer" ] || COMPREPLY+=("${offer:${#typed}-${#2}}")
	done <<<"$offers"
}
complete -F _vitro vitro
