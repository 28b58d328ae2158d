# shellcheck shell=bash
# CPython's regression tests for the modules that wrap the operating system.

run_module() {
	/usr/bin/python3 run_module.py "$1" "${results:?}/$1.xml" >&2
}

check_test_os() { run_module test_os; }
check_test_posix() { run_module test_posix; }
check_test_shutil() { run_module test_shutil; }
check_test_resource() { run_module test_resource; }
check_test_mmap() { run_module test_mmap; }
check_test_fcntl() { run_module test_fcntl; }
check_test_pty() { run_module test_pty; }
check_test_openpty() { run_module test_openpty; }
check_test_tempfile() { run_module test_tempfile; }
check_test_pathlib() { run_module test_pathlib; }
check_test_posixpath() { run_module test_posixpath; }
check_test_glob() { run_module test_glob; }
check_test_fileio() { run_module test_fileio; }
check_test_pwd() { run_module test_pwd; }
check_test_grp() { run_module test_grp; }
check_test_select() { run_module test_select; }
check_test_epoll() { run_module test_epoll; }
check_test_stat() { run_module test_stat; }
