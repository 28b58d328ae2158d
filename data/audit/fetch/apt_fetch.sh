#!/bin/sh
# Downloads a Debian package, and what it needs that the image lacks, into the directory $1.
# $2 is NAME[=VERSION] or the path of a file. Prints a plan, as src/workflow/audit/fetch/fetch.h
# describes it.
set -eu
export LC_ALL=C DEBIAN_FRONTEND=noninteractive
output=$1 wanted=$2 own=${0%/*}

fail() {
	echo "$1" | tr '\n' ' ' >&2
	exit 1
}

# shellcheck disable=SC2016 # dpkg-deb expands these.
describe() {
	dpkg-deb --show --showformat='{"name": "${Package}", "version": "${Version}"}' "$1"
}

command -v apt-get >/dev/null || exit 127
mkdir -p "$own/archives/partial"
if [ -d "$own/host" ]; then
	export APT_CONFIG="$own/apt.conf"
	echo "Dir::Etc { SourceList \"$own/host/etc/apt/sources.list\";
		SourceParts \"$own/host/etc/apt/sources.list.d\"; };" >"$APT_CONFIG"
fi
# A source that does not answer matters only if something is needed from it.
apt-get update -o Acquire::Retries=1 >"$own/update.log" 2>&1 || true
if ! apt-get install --download-only --yes --reinstall --allow-downgrades --no-install-recommends \
	-o APT::Cmd::Pattern-Only=true -o APT::Keep-Downloaded-Packages=true \
	-o Dir::Cache::archives="$own/archives" -- "$wanted" >"$own/log" 2>&1; then
	fail "$(grep -hE ' : .*Depends: |^[EW]: ' "$own/log" "$own/update.log" |
		grep -v 'sandbox' | head -n 3)"
fi

root=$wanted dependencies=
for file in "$own"/archives/*.deb; do
	[ -f "$file" ] || continue
	name=$(dpkg-deb --field "$file" Package)
	mv "$file" "$output/$name.deb"
	if [ "$name" = "${wanted%%=*}" ]; then
		root=$output/$name.deb
	else
		dependencies="$dependencies, $(describe "$output/$name.deb")"
	fi
done
[ -f "$root" ] || fail "it is a virtual package: name one that provides it"

files=$(printf '"%s"\n' "$output"/*.deb | paste -sd , -)
commands=$(dpkg-deb --fsys-tarfile "$root" | tar -t |
	sed -nE 's#^(\./)?((usr/(local/)?)?(s?bin|games)/[^/"\\]+)$#"/\2"#p' | paste -sd , -)
printf '{"packages": [%s%s], "arguments": [%s], "commands": [%s]}\n' \
	"$(describe "$root")" "$dependencies" "$files" "$commands"
