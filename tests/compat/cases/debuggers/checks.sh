# shellcheck shell=bash
# Tools that trace or instrument a C program.

check_compile() {
	cc -g -o leak leak.c
}

check_gdb() {
	gdb -q -batch -ex 'break allocate' -ex run -ex 'print size' ./leak | tail -n1
}

check_strace() {
	strace -qq -f -e trace=exit_group ./leak 2>&1
}

check_valgrind() {
	valgrind --leak-check=full ./leak 2>&1 | grep -o 'definitely lost: .*'
}

check_leak_sanitizer() {
	cc -g -fsanitize=address -o sanitized leak.c
	{ ./sanitized 2>&1 || true; } | grep SUMMARY
}

check_musl() {
	musl-gcc -static -o static leak.c
	./static
}
