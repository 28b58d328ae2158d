# shellcheck shell=bash
# Installs what packages.txt lists and the machine lacks. Needs common.sh.

# Probes ask for the thing and not for its package, so a tool from another source is left alone.
probe() {
	local name=${1#*:} path
	case ${1%%:*} in
	command) command -v "$name" ;;
	# A sandbox on the host image sees /usr, and not what nvm or pyenv put on PATH.
	system) [ -x "/usr/bin/$name" ] || [ -x "/usr/sbin/$name" ] ;;
	debian) ! command -v dpkg || command -v "$name" ;;
	static) path=$(command -v "$name") && ! ldd "$path" ;;
	module) pkg-config --exists "$name" ;;
	library) [[ $(cc -print-file-name="$name") == /* ]] ;;
	clang) compgen -G "$(clang -print-runtime-dir)/$name*" ;;
	python) /usr/bin/python3 -c "import $name" ;;
	file) [ -e "$name" ] ;;
	*) return 1 ;;
	esac >/dev/null 2>&1 </dev/null
}

# unmet_needs GROUP...: prints "PROBE APT DNF" for each probe that fails.
unmet_needs() {
	local group need apt dnf
	while read -r group need apt dnf; do
		if [[ " $* " == *" $group "* ]] && ! probe "$need"; then
			echo "$need $apt $dnf"
		fi
	done <"${root:?}/scripts/lib/packages.txt"
}

as_root() {
	if [ "$EUID" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_has() {
	[ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

apt_install() {
	local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
	# One unreachable third-party source fails the update, yet the install may well work.
	quietly as_root "${apt[@]}" update || say "going on with the package lists that there are"
	quietly as_root "${apt[@]}" install -y --no-install-recommends "$@"
}

dnf_has() {
	rpm -q --quiet --whatprovides "$1"
}

# RHEL and its rebuilds keep Meson, glibc-static and some headers in a repository that is disabled.
dnf_install() {
	local builder names="crb|codeready-builder-for-rhel-[0-9]+-($HOSTTYPE|rhui)-rpms"
	names+='|ol[0-9]+_codeready_builder'
	builder=$(as_root dnf -q repolist --disabled </dev/null | grep -oEm1 "^($names) ") || :
	quietly as_root dnf install -y --setopt=install_weak_deps=False \
		${builder:+"--enablerepo=${builder% }"} "$@"
}

# The names of the test beds, each of which is a group.
bed_names() {
	local bed
	for bed in "$root"/tests/beds/*/test; do basename "${bed%/test}"; done
}

# install_packages GROUP...
install_packages() {
	local unmet manager column package packages=()
	unmet=$(unmet_needs "$@")
	[ -n "$unmet" ] || return 0

	if command -v apt-get >/dev/null; then
		manager=apt column=2
	elif command -v dnf >/dev/null; then
		manager=dnf column=3
	else
		die "found neither apt nor dnf; install your system's match for:" \
			"$(cut -d' ' -f2 <<<"$unmet" | sort -u | paste -sd' ')"
	fi
	while read -r package; do
		[ "$package" = - ] || "${manager}_has" "$package" || packages+=("$package")
	done < <(cut -d' ' -f"$column" <<<"$unmet" | sort -u)

	if [ ${#packages[@]} -gt 0 ]; then
		[ "$EUID" = 0 ] || command -v sudo >/dev/null ||
			die "there is no sudo; as root, run: $manager install ${packages[*]}"
		say "installing with $manager: ${packages[*]}"
		"${manager}_install" "${packages[@]}" || die "could not install: ${packages[*]}"
	fi
	unmet=$(unmet_needs "$@")
	[ -z "$unmet" ] ||
		die "$manager does not supply: $(cut -d' ' -f1 <<<"$unmet" | paste -sd' ')"
}
