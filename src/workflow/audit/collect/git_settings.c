/* Finds the settings that the command added to Git configuration files, and that run something. */
#include <sys/stat.h>

#include "base/text/affix.h"
#include "base/text/glob.h"
#include "data/audit/program_git_settings.words.h"
#include "project/git_config.h"
#include "workflow/audit/collect/locations.h"

#define MAX_KEY_SIZE 1024U
#define MAX_LISTED 1000U

struct comparison {
	const struct audit_observations *observed;
	const char *file;
	json_t *known; /* a set of "KEY = VALUE" */
	bool lists_new;
};

static bool runs_something(const char *key, const char *value)
{
	if (starts_with(key, "alias."))
		return *value == '!';
	if (matches_any_nocase(key, "core.fsmonitor pager.* http.*sslverify") &&
	    matches_any_nocase(value, *key == 'h' ? "true" : "true false"))
		return false;
	return strcmp(key, "core.hookspath") == 0 ||
	       matches_any_nocase(key, DATA_PROGRAM_GIT_SETTINGS);
}

/* A long section name would be copied for each of its entries. */
static int compare_entry(void *context, const char *key, const char *value)
{
	const struct comparison *comparison = context;
	const bool is_hooks_path = strcmp(key, "core.hookspath") == 0;
	json_t *rows = member(comparison->observed->lists,
			      is_hooks_path ? "git_hooks_paths" : "git_settings");
	AUTO_FREE char *line = NULL;
	json_t *file;

	if (strlen(key) > MAX_KEY_SIZE || json_array_size(rows) == MAX_LISTED) {
		errno = EFBIG;
		return -1;
	}
	if (!runs_something(key, value))
		return 0;
	if (!(line = format_text("%s = %s", key, value)))
		return -1;
	if (json_object_get(comparison->known, line))
		return 0;
	TRY(json_object_set_nocheck(comparison->known, line, json_true()));
	if (!comparison->lists_new)
		return 0;
	file = observations_masked_text(comparison->observed, comparison->file);
	return json_array_append_new(
		rows, is_hooks_path ? json_pack("{so so}", "file", file, "path", json_text(value))
				    : json_pack("{so so so}", "file", file, "key", json_text(key),
						"value", json_text(value)));
}

/* Returns 1 if the file's new settings are all listed, 0 if they are not known, or -1. */
static int list_new_settings(const struct audit_observations *observed,
			     const struct file_change *change)
{
	const struct change_text *text = change_texts_find(&observed->texts, change);
	AUTO_JSON json_t *known = json_object();
	struct comparison comparison = { observed, change->path, known, false };

	if (S_ISLNK(change->after.mode) || !text->at[MOMENT_AFTER])
		return 0;
	for (enum moment moment = 0; moment < MOMENT_COUNT; moment++) {
		comparison.lists_new = moment == MOMENT_AFTER;
		if (text->at[moment] &&
		    gitconfig_parse(text->at[moment], compare_entry, &comparison) < 0)
			return errno == EFBIG ? 0 : -1;
	}
	return 1;
}

int observe_git_settings(struct audit_observations *observed)
{
	const struct change_set *set = &observed->changes.set;
	json_t *rows = observations_new_list(observed, "git_settings");

	if (!rows || !observations_new_list(observed, "git_hooks_paths"))
		return -1;
	for (size_t i = 0; i < set->count; i++) {
		const struct file_change *change = &set->items[i];
		struct auto_run_match match;
		int is_known;

		if (!is_git_config(change->path) ||
		    !find_auto_run(observed->sandbox, change, &match))
			continue;
		TRY(is_known = list_new_settings(observed, change));
		if (!is_known && json_array_size(rows) < MAX_LISTED)
			TRY(json_array_append_new(
				rows, json_pack("{so sn sn}", "file",
						observations_masked_text(observed, change->path),
						"key", "value")));
	}
	return 0;
}
