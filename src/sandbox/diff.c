/*
 * A supervisor knows how its files differ from the image. A user wants to know how they differ
 * from when the sandbox was ready, so the changes of that moment are kept and subtracted.
 */
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/mask.h"
#include "sandbox/change_list.h"
#include "sandbox/files.h"
#include "sandbox/json_text.h"

/* So many tags fit a request. */
#define MAX_WANTED 1000000U

struct comparison {
	struct change_list before;
	struct change_list now;
	const struct strlist *secrets;
	json_t *words; /* the few strings that all rows share */
	json_t *rows;
};

int files_mark_baseline(int door, int state_dir, struct vitro_error *err)
{
	struct diff_request request = { .fingerprint_all = true };
	AUTO_CHANGE_LIST struct change_list list = { 0 };

	if (getentropy(&request.key, sizeof(request.key)) < 0)
		return error_from_errno(err, "cannot get random bytes");
	TRY(change_list_fetch(door, &request, &list, err));
	return change_list_store(state_dir, &list, err);
}

/* Only a file with the path and size of one in the baseline has to be read. */
static int ask_for_fingerprints(const struct change_list *before, struct diff_request *request)
{
	struct buffer *wanted = &request->wanted;

	request->key = before->key;
	request->fingerprint_all = before->count > MAX_WANTED;
	for (size_t i = 0; i < before->count && !request->fingerprint_all; i++) {
		uint64_t tag = change_tag(&before->key, &before->changes[i]);

		TRY(buffer_append(wanted, &tag, sizeof(tag)));
	}
	if (wanted->size > 0)
		qsort(wanted->data, wanted->size / sizeof(uint64_t), sizeof(uint64_t),
		      compare_tags);
	return 0;
}

static const char *type_name(uint32_t mode)
{
	if (S_ISREG(mode))
		return "file";
	if (S_ISDIR(mode))
		return "directory";
	return S_ISLNK(mode) ? "symlink" : "other";
}

static json_t *word(json_t *words, const char *text)
{
	if (!json_object_get(words, text))
		json_object_set_new(words, text, json_string(text));
	return json_object_get(words, text);
}

static int add_row(struct comparison *comparison, enum change_kind kind,
		   const struct change *change)
{
	static const char *const kinds[] = { "added", "modified", "deleted" };
	const struct strlist none = { 0 };
	AUTO_FREE char *path =
		mask_text(comparison->secrets ? comparison->secrets : &none, change->path);
	json_t *row;

	if (!path)
		return -1;
	row = json_object();
	TRY(json_array_append_new(comparison->rows, row));
	TRY(json_object_set_new(row, "path", json_bytes(path, strlen(path))));
	TRY(json_object_set(row, "change", word(comparison->words, kinds[kind])));
	return json_object_set(row, "type", word(comparison->words, type_name(change->mode)));
}

static bool is_same(const struct change *a, const struct change *b)
{
	return a->mode == b->mode && a->uid == b->uid && a->gid == b->gid && a->size == b->size &&
	       a->fingerprint == b->fingerprint;
}

static int compare_both(struct comparison *comparison, const struct change *before,
			const struct change *now)
{
	if (before->kind == CHANGE_DELETED)
		return now->kind == CHANGE_DELETED ? 0 : add_row(comparison, CHANGE_ADDED, now);
	if (now->kind == CHANGE_DELETED)
		return add_row(comparison, CHANGE_DELETED, before);
	return is_same(before, now) ? 0 : add_row(comparison, CHANGE_MODIFIED, now);
}

/* Whether a folder above `path` has gone, which is then listed in its place. */
static bool has_lost_parent(const struct comparison *comparison, const char *path)
{
	size_t size = strlen(path);

	for (const char *slash; (slash = memrchr(path, '/', size)) && slash > path;) {
		const struct change *parent;

		size = (size_t)(slash - path);
		parent = change_list_find(&comparison->now, path, size);
		if (parent)
			return parent->kind == CHANGE_DELETED || !S_ISDIR(parent->mode);
		parent = change_list_find(&comparison->before, path, size);
		if (parent && parent->kind == CHANGE_ADDED)
			return true;
	}
	return false;
}

/* The path is as the image has it again. */
static int compare_undone(struct comparison *comparison, const struct change *before)
{
	static const enum change_kind reverse[] = {
		[CHANGE_ADDED] = CHANGE_DELETED,
		[CHANGE_MODIFIED] = CHANGE_MODIFIED,
		[CHANGE_DELETED] = CHANGE_ADDED,
	};

	if (has_lost_parent(comparison, before->path))
		return 0;
	return add_row(comparison, reverse[before->kind], before);
}

static int subtract(struct comparison *comparison)
{
	const struct change_list *before = &comparison->before;
	const struct change_list *now = &comparison->now;

	for (size_t b = 0, n = 0; b < before->count || n < now->count;) {
		int order = b == before->count ? 1 : -1;

		if (b < before->count && n < now->count)
			order = strcmp(before->changes[b].path, now->changes[n].path);
		if (order < 0)
			TRY(compare_undone(comparison, &before->changes[b]));
		else if (order > 0)
			TRY(add_row(comparison, now->changes[n].kind, &now->changes[n]));
		else
			TRY(compare_both(comparison, &before->changes[b], &now->changes[n]));
		b += order <= 0;
		n += order >= 0;
	}
	return 0;
}

static void comparison_release(struct comparison *comparison)
{
	change_list_release(&comparison->before);
	change_list_release(&comparison->now);
	json_decref(comparison->words);
	json_decref(comparison->rows);
}

static void request_release(struct diff_request *request)
{
	wire_free(diff_request_codec, request);
}

int files_diff(int door, int state_dir, const struct strlist *secrets, json_t **changes,
	       struct vitro_error *err)
{
	AUTO(comparison_release)
	struct comparison comparison = {
		.secrets = secrets,
		.words = json_object(),
		.rows = json_array(),
	};
	AUTO(request_release) struct diff_request request = { 0 };

	TRY(change_list_load(state_dir, &comparison.before, err));
	if (ask_for_fingerprints(&comparison.before, &request) < 0)
		return error_no_memory(err);
	TRY(change_list_fetch(door, &request, &comparison.now, err));
	if (!comparison.rows || subtract(&comparison) < 0)
		return error_no_memory(err);
	*changes = take_pointer(&comparison.rows);
	return 0;
}
