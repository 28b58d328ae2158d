# shellcheck shell=bash
# Sourced first by every script: where things are, and how a script prints messages and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
build=$(realpath -m "${VITRO_BUILD:-$root/build}")
PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '%s: %s\n' "${0#"$root"/}" "$*" >&2
}

# 125 is also vitro's status for "this was not the program's doing".
die() {
	say "$@"
	exit 125
}

# Prints the comment that opens the running script.
usage() {
	sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

# Shows a command's output only if it fails, and keeps it away from the caller's stdin and stdout.
quietly() {
	local output
	output=$("$@" 2>&1 </dev/null) && return
	printf '%s\n' "$output" >&2
	return 1
}

# configure [MESON OPTION...]
configure() {
	if [ ! -f "$build/build.ninja" ]; then
		quietly meson setup "$@" "$build" "$root"
	elif [ $# -gt 0 ]; then
		quietly meson configure "$@" "$build"
	fi
}

# compile [TARGET...]
compile() {
	quietly ninja -C "$build" "$@"
}

# The file that names this machine's Debian mirrors.
debian_sources() {
	local sources=/etc/apt/sources.list.d/debian.sources
	if [ -f "$sources" ]; then echo "$sources"; else echo /etc/apt/sources.list; fi
}

# names_tests [PYTEST ARG...]: whether the arguments choose files, and so replace the whole suite.
names_tests() {
	local previous='' argument
	for argument; do
		[[ $argument != tests/* || $previous =~ ^--(deselect|ignore)$ ]] || return 0
		previous=$argument
	done
	return 1
}

# The checkout's files that match the patterns, committed or not, each ended by a NUL.
project_files() {
	local file
	git -C "$root" ls-files -z --cached --others --exclude-standard -- "$@" |
		while IFS= read -rd '' file; do
			if [ -e "$root/$file" ]; then printf '%s\0' "$file"; fi
		done
}
