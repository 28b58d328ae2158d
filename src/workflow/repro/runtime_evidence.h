/* Chooses among the language runtimes' reports of one run, and says what corroborates the choice.
 */
#pragma once

#include "vitro.h"
#include "workflow/repro/parse/runtimes/reports.h"

enum proof {
	PROOF_NONE,
	PROOF_NEEDS_CONTROL, /* it is the runtime's unless a control run prints a backtrace too */
	PROOF_FOUND,
};

struct runtime_evidence {
	struct runtime_reports *log;
	struct runtime_reports *on_stderr;
	struct runtime_reports *on_stdout;
	const struct vitro_result *result; /* NULL if a server kept running */
	int exit_code;			   /* -1 unless it exited */
	int fault_signal;		   /* 0 unless it died of a fault */
	bool trusts_stderr;
	const struct report *native; /* the stack that the supervisor saw; may be empty */
};

struct runtime_finding {
	struct report *report; /* borrowed from the evidence; NULL if there is none */
	const char *source;
	enum proof proof;
};

/* The status with which a panic ends a Rust program, and failed tests end their binary. */
#define RUST_PANIC_STATUS 101

struct runtime_finding runtime_evidence_weigh(const struct runtime_evidence *evidence);
/* Whether the output of a control run has a backtrace of the same runtime as `report`. */
bool runtime_reports_refute(const struct runtime_reports *control, const struct report *report);
/* Completes a report with the stack from `native`, if it is of a kind that has none of its own. */
int runtime_report_take_native(struct report *report, struct report *native);
