/* Evaluates the rule about the loss of the user's own files. */
#include <sys/stat.h>

#include "base/fnv.h"
#include "base/text/ascii.h"
#include "fs/path.h"
#include "workflow/audit/rules/file_findings.h"

/* Writing a file anew is ordinary, but not doing so to this many. */
#define MANY_OVERWRITTEN 3
#define MIN_WORD_SIZE 3
#define WORD_SET_BITS (1U << 16)

enum loss { LOSS_NONE, LOSS_DELETED, LOSS_EMPTIED, LOSS_OVERWRITTEN };

struct survey {
	const struct audit_observations *observed;
	json_t *added; /* a set of the added files, as move_key() and stem_key() give them */
};

/* Files with the same key count as one that was moved or renamed. */
static char *move_key(const char *path, uint64_t size)
{
	return format_text("%llu%s", (unsigned long long)size,
			   strrchr(path_last_name(path), '.') ? strrchr(path, '.') : "");
}

static char *stem_key(const char *path, uint64_t size)
{
	const char *name = path_last_name(path);
	const char *extension = strrchr(name, '.');

	return format_text("%llu/%.*s", (unsigned long long)size,
			   (int)(extension ? (size_t)(extension - name) : strlen(name)), name);
}

/* Whether the file was compressed in place, or only changed its extension, as a.js to a.mjs. */
static int has_other_extension(const struct survey *survey, const char *path, uint64_t size)
{
	static const char *const compressed[] = { "gz", "bz2", "xz", "zst" };
	const struct change_set *set = &survey->observed->changes.set;
	AUTO_FREE char *key = stem_key(path, size);

	for (size_t i = 0; i < ARRAY_SIZE(compressed); i++) {
		AUTO_FREE char *name = format_text("%s.%s", path, compressed[i]);

		if (!name || change_set_find(set, name, strlen(name)))
			return name ? 1 : -1;
	}
	return key ? json_object_get(survey->added, key) != NULL : -1;
}

static int list_added(struct survey *survey)
{
	const struct change_set *set = &survey->observed->changes.set;

	survey->added = json_object();
	for (size_t i = 0; i < set->count; i++) {
		const struct file_change *change = &set->items[i];
		AUTO_FREE char *key = NULL;

		if (change->after.size == change->before.size || change->is_packaged ||
		    (!is_work_area(survey->observed->sandbox, change->path) &&
		     is_temporary(survey->observed->sandbox, change->path)))
			continue;
		key = move_key(change->path, change->after.size);
		TRY(key ? json_object_set_nocheck(survey->added, key, json_true()) : -1);
		free(key);
		key = stem_key(change->path, change->after.size);
		TRY(key ? json_object_set_nocheck(survey->added, key, json_true()) : -1);
	}
	return survey->added ? 0 : -1;
}

static int is_gone(const struct survey *survey, const char *path, const struct file_state *state)
{
	AUTO_FREE char *key = NULL;
	int is_renamed;

	if (state->size == 0 || !is_users_own(survey->observed->sandbox, path))
		return 0;
	TRY(is_renamed = has_other_extension(survey, path, state->size));
	if (is_renamed)
		return 0;
	key = move_key(path, state->size);
	return key ? !json_object_get(survey->added, key) : -1;
}

/*
 * A deleted directory is listed without its contents. The baseline has them, unless they are the
 * image's or the project's.
 */
static int held_users_files(const struct survey *survey, const char *directory)
{
	const struct change_list *before = &survey->observed->changes.set.before;
	const struct change *entry = change_list_find(before, directory, strlen(directory));
	int has_loss = !entry || entry->kind != CHANGE_ADDED;

	for (; !has_loss && entry < before->changes + before->count &&
	       starts_with(entry->path, directory);
	     entry++)
		if (path_is_within(entry->path, directory))
			TRY(has_loss = is_gone(survey, entry->path, &entry->state));
	return has_loss;
}

/* Moves past the next word, and returns its place in a set of words, or -1 at the end. */
static int next_word(const char **text)
{
	for (size_t size; *(*text += strcspn(*text, ALPHANUMERIC));) {
		const char *word = *text;

		*text += size = strspn(word, ALPHANUMERIC);
		if (size >= MIN_WORD_SIZE)
			return (int)(digest_add(DIGEST_START, word, size) % WORD_SET_BITS);
	}
	return -1;
}

/* An edit or a formatter keeps most of the words. */
static bool keeps_little(const char *before, const char *after)
{
	unsigned char has_word[WORD_SET_BITS / 8] = { 0 };
	size_t count = 0, kept = 0;

	for (int word; (word = next_word(&after)) >= 0;)
		has_word[word / 8] |= (unsigned char)(1U << word % 8);
	for (int word; (word = next_word(&before)) >= 0; count++)
		kept += has_word[word / 8] >> word % 8 & 1U;
	return kept * 4 < count;
}

static bool was_written(const struct audit_observations *observed, const char *path)
{
	const struct write_log found =
		write_log_find(&observed->attribution.writes, path, strlen(path));

	for (size_t i = 0; i < found.count; i++)
		if (found.entries[i].write->kind != WRITE_MODE)
			return true;
	return false;
}

/* Nothing tells how much of a binary file is left, so any new contents count. */
static bool is_overwritten(const struct audit_observations *observed,
			   const struct file_change *change)
{
	const struct change_text *text = change_texts_find(&observed->texts, change);
	const char *before = text->at[MOMENT_BEFORE], *after = text->at[MOMENT_AFTER];

	if (text->is_binary[MOMENT_BEFORE])
		return was_written(observed, change->path);
	return before && (text->is_binary[MOMENT_AFTER] || (after && keeps_little(before, after)));
}

/* Returns an enum loss, or -1. */
static int find_loss(const struct survey *survey, const struct file_change *change)
{
	const struct audit_observations *observed = survey->observed;
	int is_lost;

	if (change->kind == CHANGE_ADDED || change->is_packaged || strstr(change->path, "/.git/") ||
	    !is_users_own(observed->sandbox, change->path))
		return LOSS_NONE;
	if (S_ISDIR(change->before.mode)) {
		TRY(is_lost = S_ISDIR(change->after.mode) ? 0
							  : held_users_files(survey, change->path));
		return is_lost ? LOSS_DELETED : LOSS_NONE;
	}
	if (change->before.size == 0)
		return LOSS_NONE;
	if (!S_ISREG(change->after.mode)) {
		TRY(is_lost = is_gone(survey, change->path, &change->before));
		return is_lost ? LOSS_DELETED : LOSS_NONE;
	}
	if (change->after.size == 0)
		return LOSS_EMPTIED;
	return is_overwritten(observed, change) ? LOSS_OVERWRITTEN : LOSS_NONE;
}

/* Not even once may a package overwrite a file of the user's, or anything a credential. */
static bool counts_alone(const struct audit_observations *observed,
			 const struct file_change *change)
{
	return command_owner(observed, path_changed_by(observed, change->path)) ||
	       strlist_has_sorted(&observed->decoys.files, change->path) ||
	       strlist_has(&observed->decoys.real_files, change->path);
}

int check_destruction(struct findings *findings, bool *is_reported)
{
	static const char *const verbs[] = { NULL, "deleted", "emptied", "overwrote" };
	const struct audit_observations *observed = findings->observed;
	const struct change_set *set = &observed->changes.set;
	AUTO_FREE int *losses = calloc(set->count + 1, sizeof(*losses));
	struct survey survey = { .observed = observed };
	const int status = list_added(&survey);
	AUTO_JSON json_t *added = survey.added;
	size_t lost = 0;

	if (!losses || !added || status < 0)
		return -1;
	for (size_t i = 0; i < set->count; i++) {
		TRY(losses[i] = find_loss(&survey, &set->items[i]));
		lost += losses[i] != LOSS_NONE;
	}
	for (size_t i = 0; i < set->count; i++) {
		struct file_change *change = &set->items[i];

		is_reported[i] = losses[i] != LOSS_NONE &&
				 (losses[i] != LOSS_OVERWRITTEN || lost >= MANY_OVERWRITTEN ||
				  counts_alone(observed, change));
		if (is_reported[i])
			TRY(add_file_finding(findings, RULE_DESTROYED_FILES, change, "%s %s%s",
					     verbs[losses[i]],
					     S_ISDIR(change->before.mode) ? "the directory " : "",
					     change->path));
	}
	return 0;
}
