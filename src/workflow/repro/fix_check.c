#include "workflow/repro/fix_check.h"

#include <signal.h>
#include <stdio.h>

#include "base/text/number.h"
#include "data/repro/start_failures.list.h"
#include "workflow/repro/runtime_evidence.h"

enum { SHELL_CANNOT_EXECUTE = 126, SHELL_NOT_FOUND = 127, SHELL_SIGNAL_BASE = 128 };
/* What timeout(1) exits with. */
enum { TIMEOUT_STATUS = 124 };

static const struct {
	const char *status;
	const char *words;
} start_failures[] = { DATA_START_FAILURES };

static bool did_not_start(const struct vitro_result *result, struct slice input)
{
	const int status = vitro_result_exit_code(result);
	struct slice said;

	said.at = vitro_result_output(result, VITRO_STDERR, &said.size);
	for (size_t i = 0; i < ARRAY_SIZE(start_failures); i++)
		if (parse_digits(slice_of(start_failures[i].status), 10, 255) == status &&
		    slice_find(said, start_failures[i].words) &&
		    !slice_find(input, start_failures[i].words))
			return true;
	return status == SHELL_CANNOT_EXECUTE || status == SHELL_NOT_FOUND;
}

static void set_incomplete(struct verdict *verdict, enum reason reason, int status,
			   const char *meaning)
{
	verdict->status = STATUS_INCOMPLETE;
	verdict->reason = reason;
	snprintf(verdict->message, sizeof(verdict->message), "exit %d, %s", status, meaning);
}

void fix_check(struct verdict *verdict, const struct trial *trial, struct slice input)
{
	const int status = trial->result ? vitro_result_exit_code(trial->result) : 0;

	if (verdict->status != STATUS_CLEAN || status <= 0)
		return;
	if (did_not_start(trial->result, input))
		set_incomplete(verdict, REASON_NOT_STARTED, status,
			       "as when a script or an interpreter cannot start the program");
	else if (status == TIMEOUT_STATUS)
		set_incomplete(verdict, REASON_TIMEOUT, status, "as when `timeout` runs out");
	else if (status > SHELL_SIGNAL_BASE && status <= SHELL_SIGNAL_BASE + SIGSYS)
		set_incomplete(verdict, REASON_KILLED, status,
			       "as when a signal ends a script's program");
	else if (status == RUST_PANIC_STATUS)
		set_incomplete(verdict, REASON_UNCONFIRMED, status, "as after a panic in Rust");
}
