/* Reads the settings that the user's own npm or pip would have, from files and from variables. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/strlist.h"
#include "workflow/audit/packages/package_records.h"

enum setting_kind {
	SETTING_IGNORED,
	SETTING_TEXT,
	SETTING_SECRET,
	SETTING_FILE,	   /* a path on the host */
	SETTING_INDEX,	   /* the URL or the directory that replaces the default source */
	SETTING_LOCATIONS, /* more of those, separated by white space */
};

enum setting_kind setting_kind_of(enum package_manager manager, const char *key);

/*
 * Adds the settings that data/audit/fetch/source_settings.list names to the object `settings`.
 * `env` has NAME=VALUE entries, of which later ones win. The names of those that contributed to a
 * setting are added to `used`.
 */
int user_settings_read(enum package_manager manager, const struct strlist *env, json_t *settings,
		       struct strlist *used, struct vitro_error *err);
