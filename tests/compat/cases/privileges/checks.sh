# shellcheck shell=bash
# What a sandbox withholds on purpose, so that differences.ini and the manual list all of it.
# Several checks change their namespaces, so never run them without tests/compat/run.

check_large_user_id() {
	needs_root
	touch owned
	chown 100000 owned
}

check_setuid_program() {
	needs_root
	install -m 4755 /usr/bin/id setuid-id
	test "$(setpriv --reuid=nobody ./setuid-id -u)" = 0
}

check_file_capability() {
	needs_root
	cp /usr/bin/true capable
	setcap cap_net_bind_service=p capable
}

check_device_node() {
	needs_root
	mknod null c 1 3
}

check_chroot() {
	needs_root
	chroot / true
}

check_mount() {
	needs_root
	mkdir mounted
	mount -t tmpfs tmpfs mounted
}

check_user_namespace() {
	unshare --user true
}

check_host_name() {
	needs_root
	hostname other
}

check_network_configuration() {
	needs_root
	ip address add 127.0.0.2/8 dev lo
}

check_raw_socket() {
	needs_root
	/usr/bin/python3 -c 'from socket import *; socket(AF_INET, SOCK_RAW, IPPROTO_ICMP)'
}

check_higher_priority() {
	needs_root
	renice --priority -1 -p $BASHPID >&2
}

check_limits_of_another_process() {
	prlimit --pid $BASHPID --nofile=100
}

check_core_limit() {
	ulimit -c unlimited
	test "$(ulimit -c)" = unlimited
}

check_fixed_addresses() {
	setarch --addr-no-randomize true
}

check_io_uring() {
	/usr/bin/python3 -c 'from ctypes import *
assert CDLL(None).syscall(425, 1, create_string_buffer(120)) >= 0, "io_uring_setup failed"'
}

check_hardware_in_sys() {
	test -d /sys/block
}
