# shellcheck shell=bash
# uv installs pytest and NumPy into a virtual environment.

# Outside, the home directory is another mount, from which uv could not link.
export UV_CACHE_DIR=$PWD/.uv-cache

fetch() {
	/usr/bin/python3 -m pip install --target tools uv==0.8.22
	/usr/bin/python3 -m pip download --only-binary :all: --dest wheels -r requirements.txt
}

check_uv_install() {
	tools/bin/uv venv --offline --python /usr/bin/python3
	tools/bin/uv pip install --offline --no-index --find-links wheels -r requirements.txt
	tools/bin/uv pip freeze
}

# uv links files from its cache, and warns if it has to copy them.
check_files_are_hard_links() {
	stat -c %h .venv/lib/*/site-packages/numpy/version.py
}

check_pytest() {
	tools/bin/uv run --offline pytest --junitxml="${results:?}/pytest.xml" arrays.py >&2
}

check_numpys_own_tests() {
	.venv/bin/pytest --junitxml="${results:?}/numpy.xml" --noconftest --pyargs \
		numpy._core.tests.test_memmap numpy.lib.tests.test_format -k 'not large and not huge' >&2
}
