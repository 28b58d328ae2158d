/* The findings of `vitro doctor` about one engine. */
#pragma once

#include "base/error.h"

enum check_status { CHECK_OK, CHECK_WARNING, CHECK_FAILED, CHECK_SKIPPED };

struct check {
	const char *name;
	enum check_status status;
	char *detail;
	char *remedy;
};

struct doctor_report {
	/*
	 * The Kubernetes context and namespace to check. Both are borrowed, or NULL for the
	 * default.
	 */
	const char *context;
	const char *namespace;

	struct check *checks;
	size_t count;
	bool has_failed;
	bool is_incomplete; /* memory ran out */
};

/* `remedy` may be NULL. */
PRINTF(5)
void doctor_report_add(struct doctor_report *report, const char *name, enum check_status status,
		       const char *remedy, const char *format, ...);
void doctor_report_add_failure(struct doctor_report *report, const char *name,
			       const struct vitro_error *err);
/* Checks that the file system of `dir` has room for sandboxes. `path` names it in the report. */
void doctor_report_add_free_disk(struct doctor_report *report, int dir, const char *path);
void doctor_report_release(struct doctor_report *report);
