# shellcheck shell=bash
# Everyday commands, each of which depends on a part of the system that a sandbox can get wrong.

check_ripgrep_searches_the_directory() {
	mkdir haystack
	echo needle >haystack/file
	env -C haystack rg needle
}

check_du_and_find_stay_on_one_device() {
	mkdir tree
	head -c 10M /dev/zero >tree/file
	du -sx --apparent-size -BM tree
	find tree -xdev -type f
	stat -c %d tree tree/file | uniq | wc -l
}

check_locale_is_utf8() {
	printf é | wc -m
	locale charmap
}

check_time_zones() {
	TZ=Asia/Tokyo date -d @0
}

check_user_has_a_name_and_a_home() {
	whoami
	echo "$USER $LOGNAME"
	touch ~/file
}

check_login_shell() {
	bash -lc 'command -v ls' 2>&1
}

check_host_names_resolve() {
	getent ahostsv4 localhost >&2
	getent ahosts "$(hostname)" >&2
}

check_services_and_protocols() {
	getent services http
	getent protocols tcp
}

check_distribution_is_known() {
	grep ^ID= /etc/os-release
}

check_package_database() {
	dpkg-query --show bash
}

check_usual_directories() {
	stat -Lc '%n %F' /var/{run,lock,log,tmp,cache,lib} /{run,srv,mnt,opt,home} /etc/mtab
	touch /tmp/file /var/tmp/file /dev/shm/file /var/lock/file
}

check_streams_open_by_name() {
	echo a | cat /dev/stdin >/dev/stdout
	diff <(echo a) <(echo a)
}

check_terminal() {
	script -qec 'test -t 0 && stty size && echo a >/dev/tty' /dev/null
}

check_process_tools() {
	ps -o comm= -p $$
	{ top -bn1 && free && uptime && vmstat && df . && lscpu && nproc; } >&2
}

check_network_tools() {
	ip -4 -oneline address | grep -o 'lo[^ ]*' | sort -u
	ss -ltn
}

check_ping_loopback() {
	ping -qc1 127.0.0.1 >&2
}

check_tar_keeps_times_links_and_holes() {
	mkdir packed unpacked
	truncate -s 5G packed/sparse
	ln packed/sparse packed/link
	touch -d @1.123456789 packed/sparse
	tar -C packed --sparse --format=posix -c . | tar -C unpacked -x
	stat -c '%s %b %h %.9Y' unpacked/link
}

check_fallocate() {
	for file in allocated /dev/shm/allocated; do
		fallocate -l 1M "$file"
		du -k "$file"
	done
}

check_huge_memfd() {
	/usr/bin/python3 -c 'import os; os.ftruncate(os.memfd_create("heap"), 2 << 40)'
}

check_locks_and_fifos() {
	flock lock flock -n -E 0 lock false
	mkfifo fifo
	echo a >fifo &
	cat fifo
}

check_mode_bits() {
	touch modes
	chmod 7755 modes
	stat -c %a modes
	umask
}

check_extended_attributes() {
	touch labelled
	/usr/bin/python3 -c 'import os, shutil
os.setxattr("labelled", "user.label", b"a")
print(os.getxattr(shutil.copy2("labelled", "/tmp/labelled"), "user.label"))'
}

check_system_v_ipc() {
	ipcmk -M 4096 -S 1 -Q >&2
	ipcrm --all
}

check_lower_priority() {
	nice -n 19 ionice -c3 chrt --batch 0 true
}

check_process_pool() {
	/usr/bin/python3 -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1, -2]))'
}

check_compile_and_run() {
	printf '#include <stdio.h>\nint main(void) { return puts("a") < 0; }\n' >hello.c
	make -s hello
	./hello
}

check_su_runuser_and_sudo() {
	needs_root
	su -s /bin/sh nobody -c whoami 2>&1
	runuser -u daemon whoami 2>&1
	sudo -u nobody whoami
}
