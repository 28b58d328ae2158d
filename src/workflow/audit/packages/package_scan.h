/* Finds the package records among a command's changes, and reads them as they were and are. */
#pragma once

#include "workflow/audit/collect/changes.h"
#include "workflow/audit/packages/package_records.h"

/* Zeroed at first. */
struct package_survey {
	/* A record that could be read at only one moment of two is in neither list. */
	struct package_list lists[MOMENT_COUNT];
	size_t unread_count;
	size_t lost_directory_count; /* of packages that the image had, and that were removed whole
				      */
};

void package_survey_release(struct package_survey *survey);

int package_survey_take(struct package_survey *survey, const struct changes *changes,
			struct vitro_error *err);
