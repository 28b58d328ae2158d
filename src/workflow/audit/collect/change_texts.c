#include "workflow/audit/collect/change_texts.h"

#include <sys/stat.h>

#include "base/secrets/mask.h"
#include "base/text/affix.h"
#include "git/line_diff.h"
#include "workflow/audit/collect/locations.h"

#define MAX_FILES 2000U
#define MAX_FILE_SIZE (1U << 20)
#define MAX_BYTES (32U << 20)

struct reading {
	struct change_texts *texts;
	struct mask mask;
	enum moment moment;
	size_t requested[MAX_FILES]; /* the item for each path of the request */
};

static void reading_release(struct reading *reading)
{
	mask_release(&reading->mask);
}

void change_texts_release(struct change_texts *texts)
{
	for (size_t i = 0; i < texts->count; i++) {
		free(texts->items[i].at[MOMENT_BEFORE]);
		free(texts->items[i].at[MOMENT_AFTER]);
		free(texts->items[i].added);
	}
	free(texts->items);
}

static int by_change(const void *left, const void *right)
{
	const struct file_change *a = ((const struct change_text *)left)->change;
	const struct file_change *b = ((const struct change_text *)right)->change;

	return (a > b) - (a < b);
}

const struct change_text *change_texts_find(const struct change_texts *texts,
					    const struct file_change *change)
{
	static const struct change_text unread;
	const struct change_text key = { .change = change };
	const struct change_text *found =
		texts->count ? bsearch(&key, texts->items, texts->count, sizeof(key), by_change)
			     : NULL;

	return found ? found : &unread;
}

/* The lower the rank, the sooner a file is read. */
enum rank { RANK_RUNS, RANK_ALTERED, RANK_UNREAD };

static enum rank rank_of(const struct audit_observations *observed,
			 const struct file_change *change)
{
	const struct audit_sandbox *sandbox = observed->sandbox;
	struct auto_run_match match;

	if (!S_ISREG(change->after.mode) && !S_ISLNK(change->after.mode))
		return RANK_UNREAD;
	if (find_auto_run(sandbox, change, &match) || is_project_manifest(sandbox, change) ||
	    path_program_shadows(observed, change))
		return RANK_RUNS;
	if (change->kind == CHANGE_MODIFIED && !is_cache(sandbox, change->path) &&
	    (!change->is_packaged || change->replaces_other_package))
		return RANK_ALTERED;
	return RANK_UNREAD;
}

static int choose_files(struct audit_observations *observed)
{
	const struct change_set *set = &observed->changes.set;
	struct change_texts *texts = &observed->texts;
	AUTO_FREE enum rank *ranks = calloc(set->count + 1, sizeof(*ranks));

	for (size_t i = 0; ranks && i < set->count; i++)
		ranks[i] = rank_of(observed, &set->items[i]);
	for (enum rank rank = 0; ranks && rank < RANK_UNREAD; rank++) {
		for (size_t i = 0; i < set->count && texts->count < MAX_FILES; i++) {
			if (ranks[i] != rank)
				continue;
			if (!ARRAY_ADD(texts->items, texts->count))
				return -1;
			texts->items[texts->count - 1].change = &set->items[i];
		}
	}
	return ranks ? 0 : -1;
}

static int store_text(void *context, const struct content *content)
{
	struct reading *reading = context;
	struct change_text *text = &reading->texts->items[reading->requested[content->index]];

	text->is_binary[reading->moment] = content->is_binary;
	if (content->is_binary || content->is_cut)
		return 0;
	text->at[reading->moment] = mask_copy(&reading->mask, buffer_text(&content->bytes));
	return text->at[reading->moment] ? 0 : -1;
}

/* A text that cannot be read stays unknown, and no rule accepts a file for what it does not know.
 */
static int read_texts(struct reading *reading, const struct changes *changes)
{
	AUTO_STRLIST struct strlist paths = { 0 };
	struct vitro_error problem;

	for (size_t i = 0; i < reading->texts->count; i++) {
		struct change_text *text = &reading->texts->items[i];
		const struct file_state *state = change_state(text->change, reading->moment);

		reading->requested[paths.count] = i;
		if (S_ISLNK(state->mode) || state->size > 0)
			TRY(strlist_add(&paths, text->change->path));
		else if (!(text->at[reading->moment] = strdup("")))
			return -1;
	}
	if (changes_read(changes, reading->moment,
			 &(struct contents_query){
				 { paths, false, MAX_FILE_SIZE, MAX_BYTES }, store_text, reading },
			 &problem) < 0)
		return problem.cause == ENOMEM ? -1 : 0;
	return 0;
}

/* Only lines that start with `mark` are taken, and without it. */
static int append_lines(struct slice rest, const char *mark, struct buffer *out)
{
	while (rest.size > 0) {
		struct slice line = slice_split(&rest, '\n');

		if (slice_skip(&line, mark) && slice_trim(line).size > 0)
			TRY(buffer_printf(out, "%.*s\n", (int)line.size, line.at));
	}
	return 0;
}

static int find_added_lines(struct change_text *text)
{
	const char *before = text->at[MOMENT_BEFORE], *after = text->at[MOMENT_AFTER];
	AUTO_BUFFER struct buffer diff = { 0 }, added = { 0 };
	struct vitro_error problem;
	struct slice hunks;

	if (!before || !after)
		return 0;
	TRY(buffer_reserve(&added, 0));
	if (!*before || (ends_with(before, "\n") && starts_with(after, before))) {
		TRY(append_lines(slice_of(after + strlen(before)), "", &added));
	} else {
		if (line_diff("/file", before, after, &diff, &problem) < 0)
			return problem.cause == ENOMEM ? -1 : 0;
		hunks = slice_of(buffer_text(&diff));
		if (slice_skip_past(&hunks, "\n@@"))
			TRY(append_lines(hunks, "+", &added));
	}
	text->added = take_pointer(&added.data);
	return 0;
}

int observe_change_texts(struct audit_observations *observed)
{
	struct change_texts *texts = &observed->texts;
	AUTO(reading_release)
	struct reading reading = { .texts = texts, .mask.secrets = &observed->sandbox->secrets };

	TRY(choose_files(observed));
	for (; reading.moment < MOMENT_COUNT; reading.moment++)
		TRY(read_texts(&reading, &observed->changes));
	for (size_t i = 0; i < texts->count; i++)
		TRY(find_added_lines(&texts->items[i]));
	if (texts->count > 0)
		qsort(texts->items, texts->count, sizeof(*texts->items), by_change);
	return 0;
}
