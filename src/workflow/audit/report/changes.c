/* Chooses the changes that a report has room for, and describes them. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/secrets/mask.h"
#include "git/line_diff.h"
#include "workflow/audit/collect/changes.h"
#include "json/text.h"

#define MAX_PATH_BYTES (4U << 20)
#define MAX_FILES_READ 2000U
#define MAX_TEXT_BYTES (2U << 20)
/* Leaves room above MAX_TEXT_BYTES for link targets and for files that are still growing. */
#define MAX_RECEIVED_BYTES (16U << 20)

enum rank { RANK_NOTABLE, RANK_ALTERED, RANK_ADDED, RANK_BULK, RANK_COUNT };

struct row {
	const struct file_change *change;
	bool is_read;
	const char *omitted;	   /* why it has no diff */
	char *texts[MOMENT_COUNT]; /* file contents or link target, with secrets masked */
};

struct listing {
	const struct strlist *secrets;
	struct row *rows; /* sorted by rank at first, and then by path */
	size_t count;
	enum moment moment; /* the one being read */
	size_t requested_rows[MAX_FILES_READ];
};

static void listing_release(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++) {
		free(listing->rows[i].texts[MOMENT_BEFORE]);
		free(listing->rows[i].texts[MOMENT_AFTER]);
	}
	free(listing->rows);
}

static enum rank rank_of(const struct file_change *change)
{
	if (change->is_notable || change_is_setuid(change))
		return RANK_NOTABLE;
	if (change->is_packaged || strstr(change->path, "/.cache/") ||
	    strstr(change->path, "/.npm/"))
		return RANK_BULK;
	return change->kind == CHANGE_ADDED ? RANK_ADDED : RANK_ALTERED;
}

static int choose_rows(struct listing *listing, const struct change_set *set)
{
	size_t bytes = 0;

	for (enum rank rank = 0; rank < RANK_COUNT; rank++) {
		for (size_t i = 0; i < set->count; i++) {
			struct row *row;

			if (listing->count == CHANGES_MAX_LISTED || bytes > MAX_PATH_BYTES)
				return 0;
			if (rank_of(&set->items[i]) != rank)
				continue;
			row = ARRAY_ADD(listing->rows, listing->count);
			if (!row)
				return -1;
			row->change = &set->items[i];
			bytes += strlen(row->change->path);
		}
	}
	return 0;
}

static bool has_something_to_read(const struct file_state *state)
{
	return S_ISLNK(state->mode) || state->size > 0;
}

static void apply_diff_budget(struct listing *listing)
{
	uint64_t text = 0;
	size_t read = 0;

	for (size_t i = 0; i < listing->count; i++) {
		struct row *row = &listing->rows[i];
		const struct file_state *before = &row->change->before;
		const struct file_state *after = &row->change->after;

		if (!has_something_to_read(before) && !has_something_to_read(after))
			continue;
		if (before->size > LINE_DIFF_MAX_SIZE || after->size > LINE_DIFF_MAX_SIZE) {
			row->omitted = "too_large";
		} else if (read == MAX_FILES_READ ||
			   text + before->size + after->size > MAX_TEXT_BYTES) {
			row->omitted = before->size + after->size > 0 ? "report_full" : NULL;
		} else {
			row->is_read = true;
			read++;
			text += before->size + after->size;
		}
	}
}

/* Secrets are masked before the diff is made, because the diff would split a multi-line secret. */
static int store_text(void *context, const struct content *content)
{
	struct listing *listing = context;
	struct row *row = &listing->rows[listing->requested_rows[content->index]];

	if (content->is_binary || content->is_cut) {
		row->omitted = content->is_binary ? "binary" : "too_large";
		return 0;
	}
	if (content->is_link != S_ISLNK(change_state(row->change, listing->moment)->mode))
		return 0;
	row->texts[listing->moment] = mask_text(listing->secrets, buffer_text(&content->bytes));
	return row->texts[listing->moment] ? 0 : -1;
}

static int read_texts(struct listing *listing, const struct changes *changes, enum moment moment,
		      struct vitro_error *err)
{
	AUTO_STRLIST struct strlist paths = { 0 };

	listing->moment = moment;
	for (size_t i = 0; i < listing->count; i++) {
		const struct row *row = &listing->rows[i];

		if (!row->is_read || row->omitted ||
		    !has_something_to_read(change_state(row->change, moment)))
			continue;
		listing->requested_rows[paths.count] = i;
		if (strlist_add(&paths, row->change->path) < 0)
			return error_no_memory(err);
	}
	TRY(changes_read(
		changes, moment,
		&(struct contents_query){ { paths, false, LINE_DIFF_MAX_SIZE, MAX_RECEIVED_BYTES },
					  store_text,
					  listing },
		err));
	for (size_t i = 0; i < paths.count; i++) {
		struct row *row = &listing->rows[listing->requested_rows[i]];

		if (!row->omitted && !row->texts[moment] &&
		    change_state(row->change, moment)->size > 0)
			row->omitted = moment == MOMENT_BEFORE ? "original_unknown" : "unreadable";
	}
	return 0;
}

static int describe_state(json_t *object, const struct row *row, enum moment moment)
{
	const struct file_state *state = change_state(row->change, moment);

	TRY(json_object_update_new(
		object, json_pack("{sI so sI sI}", "size", (json_int_t)(state->size & INT64_MAX),
				  "mode", json_sprintf("%04o", state->mode & 07777), "uid",
				  (json_int_t)state->uid, "gid", (json_int_t)state->gid)));
	if (S_ISLNK(state->mode) && row->texts[moment])
		TRY(json_object_set_new(object, "link", json_text(row->texts[moment])));
	return 0;
}

/* Returns NULL if there was no regular file. */
static const char *file_text(const struct row *row, enum moment moment)
{
	if (!S_ISREG(change_state(row->change, moment)->mode))
		return NULL;
	return row->texts[moment] ? row->texts[moment] : "";
}

static int describe_contents(json_t *object, const struct row *row, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer diff = { 0 };
	int status = 0;

	if (row->omitted)
		status = json_object_set_new(object, "diff_omitted", json_string(row->omitted));
	else
		TRY(line_diff(json_string_value(json_object_get(object, "path")),
			      file_text(row, MOMENT_BEFORE), file_text(row, MOMENT_AFTER), &diff,
			      err));
	if (diff.size > 0)
		status = json_object_set_new(object, "diff", json_text(diff.data));
	return status < 0 ? error_no_memory(err) : 0;
}

static int describe(json_t *rows, const struct row *row, const struct strlist *secrets)
{
	const struct file_change *change = row->change;
	json_t *object = file_change_json(change, secrets);

	TRY(json_array_append_new(rows, object));
	TRY(describe_state(object, row,
			   change->kind == CHANGE_DELETED ? MOMENT_BEFORE : MOMENT_AFTER));
	if (change->kind == CHANGE_MODIFIED) {
		json_t *before = json_pack("{ss}", "type", file_type_name(change->before.mode));

		TRY(json_object_set_new(object, "before", before));
		TRY(describe_state(before, row, MOMENT_BEFORE));
	}
	if (rank_of(change) == RANK_BULK)
		TRY(json_object_set_new(object, "packaged", json_true()));
	return change_is_setuid(change) ? json_object_set_new(object, "setuid", json_true()) : 0;
}

static int by_change_order(const void *left, const void *right)
{
	const struct file_change *a = ((const struct row *)left)->change;
	const struct file_change *b = ((const struct row *)right)->change;

	return (a > b) - (a < b);
}

static int add_rows(struct listing *listing, json_t *report, struct vitro_error *err)
{
	json_t *rows = json_array();

	if (json_object_set_new(report, "changes", rows) < 0)
		return error_no_memory(err);
	if (listing->count > 0)
		qsort(listing->rows, listing->count, sizeof(*listing->rows), by_change_order);
	for (size_t i = 0; i < listing->count; i++) {
		if (describe(rows, &listing->rows[i], listing->secrets) < 0)
			return error_no_memory(err);
		TRY(describe_contents(json_array_get(rows, i), &listing->rows[i], err));
	}
	return 0;
}

static int add_counts(const struct change_set *set, json_t *report)
{
	json_int_t counts[CHANGE_DELETED + 1] = { 0 };

	for (size_t i = 0; i < set->count; i++)
		counts[set->items[i].kind]++;
	return json_object_set_new(report, "counts",
				   json_pack("{sI sI sI}", "added", counts[CHANGE_ADDED],
					     "modified", counts[CHANGE_MODIFIED], "deleted",
					     counts[CHANGE_DELETED]));
}

static int add_gaps(const struct listing *listing, struct strlist *gaps)
{
	size_t unknown = 0;

	for (size_t i = 0; i < listing->count; i++)
		unknown += listing->rows[i].omitted &&
			   strcmp(listing->rows[i].omitted, "original_unknown") == 0;
	if (unknown > 0)
		TRY(strlist_take(gaps,
				 format_text("The old contents of changed files were not kept, "
					     "so %zu of them have no diff.",
					     unknown)));
	return 0;
}

int changes_report(const struct changes *changes, const struct strlist *secrets, json_t *report,
		   struct strlist *gaps, struct vitro_error *err)
{
	const struct strlist none = { 0 };
	AUTO(listing_release) struct listing listing = { .secrets = secrets ? secrets : &none };

	if (choose_rows(&listing, &changes->set) < 0)
		return error_no_memory(err);
	apply_diff_budget(&listing);
	TRY(read_texts(&listing, changes, MOMENT_AFTER, err));
	TRY(read_texts(&listing, changes, MOMENT_BEFORE, err));
	TRY(add_rows(&listing, report, err));
	if (add_counts(&changes->set, report) < 0 || add_gaps(&listing, gaps) < 0)
		return error_no_memory(err);
	return 0;
}
