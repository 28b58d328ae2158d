# shellcheck shell=bash
# CPython's tests of subprocess, apart from the other modules because they start many interpreters.

check_test_subprocess() {
	/usr/bin/python3 run_module.py test_subprocess "${results:?}/test_subprocess.xml" >&2
}
