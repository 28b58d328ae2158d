/* The directories that changed files of Git's settings newly name for its hooks. */
#include <sys/stat.h>

#include "workflow/audit/collect/git_config.h"
#include "workflow/audit/observations.h"

#define MOST_FILES 2000U
#define LARGEST_FILE (1U << 20)
#define MOST_BYTES (16U << 20)

struct settings_file {
	const struct file_change *change;
	struct git_config at[MOMENT_COUNT];
	bool was_read[MOMENT_COUNT];
};

struct survey {
	struct settings_file *files;
	size_t count;
	struct strlist paths; /* of each */
	size_t unread;
	enum moment moment; /* of the reading under way */
};

static void survey_release(struct survey *survey)
{
	for (size_t i = 0; i < survey->count; i++) {
		git_config_release(&survey->files[i].at[MOMENT_BEFORE]);
		git_config_release(&survey->files[i].at[MOMENT_AFTER]);
	}
	free(survey->files);
	strlist_release(&survey->paths);
}

static int find_files(struct survey *survey, const struct change_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		const struct file_change *change = &set->items[i];
		const bool has_text = S_ISLNK(change->after.mode) || change->after.size > 0;

		if (!has_text || S_ISDIR(change->after.mode) || !is_git_config(change->path))
			continue;
		if (survey->count == MOST_FILES) {
			survey->unread++;
			continue;
		}
		if (!ARRAY_ADD(survey->files, survey->count))
			return -1;
		survey->files[survey->count - 1].change = change;
		TRY(strlist_add(&survey->paths, change->path));
	}
	return 0;
}

static int take_text(void *context, const struct content *content)
{
	const struct survey *survey = context;
	struct settings_file *file = &survey->files[content->index];

	if (content->is_binary || content->is_cut || content->is_link)
		return 0;
	if (git_config_parse(buffer_text(&content->bytes), &file->at[survey->moment]) < 0)
		return errno == EFBIG ? 0 : -1;
	file->was_read[survey->moment] = true;
	return 0;
}

/* Returns whether it could tell all that the file newly says of hooks. */
static int list_new_directories(struct facts *facts, const struct settings_file *file, json_t *rows)
{
	const struct git_config *was = &file->at[MOMENT_BEFORE], *now = &file->at[MOMENT_AFTER];
	const bool knows_past = file->was_read[MOMENT_BEFORE] || file->change->before.size == 0;

	if (!knows_past && now->hooks_paths.count > 0)
		return false;
	for (size_t i = 0; i < now->hooks_paths.count; i++)
		if (!strlist_has(&was->hooks_paths, now->hooks_paths.items[i]))
			TRY(json_array_append_new(
				rows,
				json_pack("{so so}", "file", facts_text(facts, file->change->path),
					  "path", facts_text(facts, now->hooks_paths.items[i]))));
	for (size_t i = 0; i < now->includes.count; i++)
		if (!strlist_has(&was->includes, now->includes.items[i]))
			return false;
	return file->was_read[MOMENT_AFTER];
}

int observe_git_hooks(struct facts *facts)
{
	AUTO(survey_release) struct survey survey = { 0 };
	json_t *rows = facts_new_list(facts, "git_hooks_paths");
	const char *first = NULL;

	TRY(rows ? find_files(&survey, &facts->changes.set) : -1);
	/* What a failure leaves unread becomes a gap. */
	for (; survey.moment < MOMENT_COUNT && survey.count > 0; survey.moment++)
		changes_read(&facts->changes, survey.moment,
			     &(struct reading){ { survey.paths, false, LARGEST_FILE, MOST_BYTES },
						take_text,
						&survey },
			     NULL);
	for (size_t i = 0; i < survey.count; i++) {
		int is_told;

		TRY(is_told = list_new_directories(facts, &survey.files[i], rows));
		survey.unread += !is_told;
		if (!is_told && !first)
			first = survey.paths.items[i];
	}
	if (survey.unread == 0)
		return 0;
	return facts_add_gap(facts, SIGHT_GIT_SETTINGS, false,
			     "core.hooksPath may be set unseen: %zu of the changed files of Git's "
			     "settings%s%s include another, or could not be read",
			     survey.unread, first ? ", such as " : "", first ? first : "");
}
