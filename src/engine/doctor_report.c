#include "engine/doctor_report.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/buffer.h"
#include "base/text/quantity.h"

/* The default disk limit of one sandbox. */
#define MIN_FREE_DISK (UINT64_C(4) << 30)

void checkup_add(struct checkup *checkup, const char *name, enum check_status status,
		 const char *remedy, const char *format, ...)
{
	struct check *check = ARRAY_ADD(checkup->checks, checkup->count);
	va_list arguments;

	checkup->has_failed |= status == CHECK_FAILED;
	if (!check) {
		checkup->is_incomplete = true;
		return;
	}
	check->name = name;
	check->status = status;
	check->remedy = strdup(remedy ? remedy : "");
	va_start(arguments, format);
	if (vasprintf(&check->detail, format, arguments) < 0)
		check->detail = NULL;
	va_end(arguments);
	checkup->is_incomplete |= !check->remedy || !check->detail;
}

void checkup_add_failure(struct checkup *checkup, const char *name, const struct vitro_error *err)
{
	checkup_add(checkup, name, CHECK_FAILED, err->hint, "%s", err->message);
}

void checkup_add_free_disk(struct checkup *checkup, int dir, const char *path)
{
	struct statvfs space;
	uint64_t bytes;

	if (fstatvfs(dir, &space) < 0) {
		checkup_add(checkup, "free disk", CHECK_SKIPPED, NULL, "cannot measure %s", path);
		return;
	}
	bytes = space.f_bavail * space.f_frsize;
	checkup_add(checkup, "free disk", bytes >= MIN_FREE_DISK ? CHECK_OK : CHECK_WARNING,
		    bytes >= MIN_FREE_DISK ? NULL
				   : "a single sandbox could fill this disk: free some space, or lower --disk",
		    "%s in %s", describe_size(bytes).text, path);
}

void checkup_release(struct checkup *checkup)
{
	for (size_t i = 0; i < checkup->count; i++) {
		free(checkup->checks[i].detail);
		free(checkup->checks[i].remedy);
	}
	free(checkup->checks);
}
