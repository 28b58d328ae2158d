# shellcheck shell=bash
# Runs checks, goes on after a failure, and counts. Needs common.sh.
#
# Scripts that call one another append "PASSED FAILED SKIPPED NAME" lines to one file, VITRO_SUMMARY.
# The outermost prints the total as its last line. This file owns the traps: a script that starts
# something defines `tear_down`, which runs however the script ends.

outermost='' failed='' background_pids=() background_logs=()
reports=$(mktemp -d "${TMPDIR:-/tmp}/vitro-reports.XXXXXX")
if [ -z "${VITRO_SUMMARY:-}" ]; then
	outermost=yes
	export VITRO_SUMMARY=$reports/summary
fi
trap finish EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

heading() {
	printf '\n==== %s\n' "$*"
}

# record PASSED FAILED SKIPPED NAME
record() {
	echo "$*" >>"$VITRO_SUMMARY"
	[ "$2" = 0 ] || failed=yes
}

# check NAME COMMAND...: counts as one test.
check() {
	heading "$1"
	if "${@:2}"; then record 1 0 0 "$1"; else record 0 1 0 "$1"; fi
}

# suite NAME REPORT COMMAND...: counts the tests in the report that COMMAND writes.
suite() {
	local status=0 passed failures skipped
	heading "$1"
	rm -f "$2"
	"${@:3}" || status=$?
	read -r passed failures skipped < <(/usr/bin/python3 "${root:?}/scripts/lib/count.py" "$2") ||
		passed=0 failures=1 skipped=0
	if [ "${VITRO_NO_SKIP:-}" = 1 ]; then failures=$((failures + skipped)) skipped=0; fi
	# A runner that crashed, or found nothing to run, has failed whatever its report says.
	if [ "$failures" = 0 ] && [[ $status != 0 || $((passed + skipped)) == 0 ]]; then failures=1; fi
	record "$passed" "$failures" "$skipped" "$1"
}

# in_background SCRIPT [ARG...]: starts a script that counts for itself. `await` shows its output.
in_background() {
	local log=$reports/background-${#background_pids[@]}.log
	# A process group of its own lets `finish` stop all of it, and keeps SIGINT from being ignored.
	set -m
	"$@" </dev/null >"$log" 2>&1 &
	set +m
	background_pids+=($!) background_logs+=("$log")
}

await() {
	local i
	for i in "${!background_pids[@]}"; do
		wait "${background_pids[i]}" || failed=yes
		unset 'background_pids[i]'
		cat "${background_logs[i]}"
	done
	background_logs=()
}

print_total() {
	heading "total after $SECONDS s"
	awk '{
		passed += $1; failed += $2; skipped += $3
		counts = sprintf("%-6s %5d of %-5d", $2 ? "FAILED" : "ok", $1, $1 + $2 + $3)
		$1 = $2 = $3 = ""
		print counts substr($0, 3)
	} END {
		printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
	}' "$VITRO_SUMMARY"
}

any_failure_recorded() {
	awk '$2 { found = 1 } END { exit !found }' "$VITRO_SUMMARY"
}

finish() {
	local status=$? pid
	trap '' HUP INT TERM
	set +e
	for pid in "${background_pids[@]}"; do kill -TERM -- "-$pid" 2>/dev/null; done
	await
	if declare -F tear_down >/dev/null; then tear_down || record 0 1 0 "${0#"$root"/} tear-down"; fi
	if [ "$status" != 0 ]; then record 0 1 0 "${0#"$root"/} stopped early"; fi
	if [ -n "$outermost" ]; then
		touch "$VITRO_SUMMARY"
		if any_failure_recorded; then
			failed=yes
		elif [ -n "$failed" ]; then
			record 0 1 0 "a script that left no count"
		fi
		print_total
	fi
	rm -rf "$reports"
	if [ "$status" = 0 ] && [ -n "$failed" ]; then status=1; fi
	exit "$status"
}
