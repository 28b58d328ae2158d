#include "engine/doctor_report.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/buffer.h"
#include "base/text/quantity.h"

/* The default disk limit of one sandbox. */
#define MIN_FREE_DISK (UINT64_C(4) << 30)

void doctor_report_add(struct doctor_report *report, const char *name, enum check_status status,
		       const char *remedy, const char *format, ...)
{
	struct check *check = ARRAY_ADD(report->checks, report->count);
	va_list arguments;

	report->has_failed |= status == CHECK_FAILED;
	if (!check) {
		report->is_incomplete = true;
		return;
	}
	check->name = name;
	check->status = status;
	check->remedy = strdup(remedy ? remedy : "");
	va_start(arguments, format);
	if (vasprintf(&check->detail, format, arguments) < 0)
		check->detail = NULL;
	va_end(arguments);
	report->is_incomplete |= !check->remedy || !check->detail;
}

void doctor_report_add_failure(struct doctor_report *report, const char *name,
			       const struct vitro_error *err)
{
	doctor_report_add(report, name, CHECK_FAILED, err->hint, "%s", err->message);
}

void doctor_report_add_free_disk(struct doctor_report *report, int dir, const char *path)
{
	struct statvfs space;
	uint64_t bytes;

	if (fstatvfs(dir, &space) < 0) {
		doctor_report_add(report, "free disk", CHECK_SKIPPED, NULL, "cannot measure %s",
				  path);
		return;
	}
	bytes = space.f_bavail * space.f_frsize;
	doctor_report_add(
		report, "free disk", bytes >= MIN_FREE_DISK ? CHECK_OK : CHECK_WARNING,
		bytes >= MIN_FREE_DISK
			? NULL
			: "a single sandbox could fill this disk: free some space, or lower --disk",
		"%s in %s", describe_size(bytes).text, path);
}

void doctor_report_release(struct doctor_report *report)
{
	for (size_t i = 0; i < report->count; i++) {
		free(report->checks[i].detail);
		free(report->checks[i].remedy);
	}
	free(report->checks);
}
