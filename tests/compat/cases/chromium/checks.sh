# shellcheck shell=bash
# Headless Chromium, on a local page.

browse() {
	chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
		--disable-component-update --disable-sync --user-data-dir="$(mktemp -d)" "$@" \
		"file://$PWD/page.html"
}

check_script_runs() {
	browse --no-sandbox --dump-dom | grep -o '<p>.*</p>'
}

# The same pixels mean the same fonts and the same font settings.
check_screenshot() {
	browse --no-sandbox --screenshot=page.png >&2
	sha256sum page.png
}

# Chromium refuses to use its own sandbox as root.
check_own_sandbox() {
	[ "$EUID" != 0 ] || exit 77
	browse --dump-dom >&2
}
