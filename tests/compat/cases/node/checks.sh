# shellcheck shell=bash
# npm and Vitest, which uses worker processes and a native bundler.

fetch() {
	npm install --ignore-scripts --no-audit
}

check_install_scripts() {
	npm rebuild --offline >&2
}

check_vitest() {
	npm test -- --reporter=junit --outputFile="${results:?}/vitest.xml" >&2
}
