/*
 * A supervisor reports how its files differ from the image. Users want the differences from an
 * earlier moment, so the changes at that moment are saved and subtracted.
 */
#include "sandbox/files/change_set.h"

#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/secrets/mask.h"
#include "json/text.h"

/* The most tags that fit in one request. */
#define MAX_WANTED 1000000U

static void clear_items(struct change_set *set)
{
	free(take_pointer(&set->items));
	set->count = 0;
}

void change_set_release(struct change_set *set)
{
	clear_items(set);
	change_list_release(&set->before);
	change_list_release(&set->now);
}

static struct diff_request make_request(const struct change_set *set, bool fingerprint_all)
{
	return (struct diff_request){ .key = set->before.key,
				      .fingerprint_all = fingerprint_all,
				      .skips_read_only = set->skips_read_only,
				      .lists_any_depth = set->lists_any_depth };
}

int change_set_mark(struct change_set *set, int control_fd, struct vitro_error *err)
{
	struct diff_request request = make_request(set, true);

	change_set_release(set);
	if (getentropy(&request.key, sizeof(request.key)) < 0)
		return error_from_errno(err, "cannot get random bytes");
	return change_list_fetch(control_fd, &request, &set->before, err);
}

/* Only a file with the path and size of one in the baseline has to be read. */
static int list_wanted(const struct change_list *before, struct buffer *wanted)
{
	for (size_t i = 0; i < before->count; i++) {
		uint64_t tag = change_tag(&before->key, &before->changes[i]);

		TRY(buffer_append(wanted, &tag, sizeof(tag)));
	}
	if (before->count > 0)
		qsort(wanted->data, before->count, sizeof(uint64_t), compare_tags);
	return 0;
}

/* These return the current state of the path, and its state in the image. */
static struct file_state present_state(const struct change *change)
{
	return change->kind == CHANGE_DELETED ? (struct file_state){ 0 } : change->state;
}

static struct file_state image_state(const struct change *change)
{
	if (change->kind == CHANGE_ADDED)
		return (struct file_state){ 0 };
	/* The root of a mount has no original state. */
	return change->original.mode ? change->original : change->state;
}

static int add_item(struct change_set *set, const char *path, struct file_state before,
		    struct file_state after)
{
	struct file_change *item = ARRAY_ADD(set->items, set->count);

	if (!item)
		return -1;
	*item = (struct file_change){ .path = path, .before = before, .after = after };
	if (!before.mode)
		item->kind = CHANGE_ADDED;
	else
		item->kind = after.mode ? CHANGE_MODIFIED : CHANGE_DELETED;
	return 0;
}

static bool is_same(const struct change *a, const struct change *b)
{
	if (a->kind == CHANGE_DELETED || b->kind == CHANGE_DELETED)
		return a->kind == b->kind;
	return a->state.mode == b->state.mode && a->state.uid == b->state.uid &&
	       a->state.gid == b->state.gid && a->state.size == b->state.size &&
	       a->fingerprint == b->fingerprint;
}

/*
 * Returns whether a directory above `path` was deleted. That directory is listed instead of `path`.
 */
static bool has_deleted_parent(const struct change_set *set, const char *path)
{
	size_t size = strlen(path);

	for (const char *slash; (slash = memrchr(path, '/', size)) && slash > path;) {
		const struct change *parent;

		size = (size_t)(slash - path);
		parent = change_list_find(&set->now, path, size);
		if (parent)
			return parent->kind == CHANGE_DELETED || !S_ISDIR(parent->state.mode);
		parent = change_list_find(&set->before, path, size);
		if (parent && parent->kind == CHANGE_ADDED)
			return true;
	}
	return false;
}

/* Handles a path that was changed before and now matches the image again. */
static int compare_reverted(struct change_set *set, const struct change *before)
{
	if (has_deleted_parent(set, before->path))
		return 0;
	return add_item(set, before->path, present_state(before), image_state(before));
}

static int compare_new(struct change_set *set, const struct change *now)
{
	return add_item(set, now->path, image_state(now), present_state(now));
}

static int compare_both(struct change_set *set, const struct change *before,
			const struct change *now)
{
	if (is_same(before, now))
		return 0;
	return add_item(set, now->path, present_state(before), present_state(now));
}

static int subtract(struct change_set *set)
{
	const struct change_list *before = &set->before;
	const struct change_list *now = &set->now;

	for (size_t b = 0, n = 0; b < before->count || n < now->count;) {
		int order = b == before->count ? 1 : -1;

		if (b < before->count && n < now->count)
			order = strcmp(before->changes[b].path, now->changes[n].path);
		if (order < 0)
			TRY(compare_reverted(set, &before->changes[b]));
		else if (order > 0)
			TRY(compare_new(set, &now->changes[n]));
		else
			TRY(compare_both(set, &before->changes[b], &now->changes[n]));
		b += order <= 0;
		n += order >= 0;
	}
	return 0;
}

static int fetch_and_subtract(struct change_set *set, int control_fd,
			      const struct diff_request *request, struct vitro_error *err)
{
	int status;

	clear_items(set);
	change_list_release(&set->now);
	status = change_list_fetch(control_fd, request, &set->now, err);
	if (status == 0 && subtract(set) < 0)
		status = error_no_memory(err);
	if (status < 0) {
		clear_items(set);
		change_list_release(&set->now);
	}
	return status;
}

int change_set_compare(struct change_set *set, int control_fd, struct vitro_error *err)
{
	struct diff_request request = make_request(set, set->before.count > MAX_WANTED);
	AUTO_BUFFER struct buffer wanted = { 0 };

	if (!request.fingerprint_all && list_wanted(&set->before, &wanted) < 0)
		return error_no_memory(err);
	request.wanted = wanted;
	return fetch_and_subtract(set, control_fd, &request, err);
}

int change_set_step(struct change_set *set, int control_fd, struct vitro_error *err)
{
	const struct diff_request request = make_request(set, true);

	/* A fetched list is never empty, because it includes the root directory. */
	if (set->now.count > 0) {
		change_list_release(&set->before);
		set->before = set->now;
		set->now = (struct change_list){ 0 };
	}
	return fetch_and_subtract(set, control_fd, &request, err);
}

struct file_change *change_set_find(const struct change_set *set, const char *path, size_t size)
{
	return find_by_path(set->items, set->count, sizeof(*set->items), path, size);
}

const char *file_type_name(uint32_t mode)
{
	if (S_ISREG(mode))
		return "file";
	if (S_ISDIR(mode))
		return "directory";
	return S_ISLNK(mode) ? "symlink" : "other";
}

static json_t *intern(json_t *interned, const char *text)
{
	if (!json_object_get(interned, text))
		json_object_set_new(interned, text, json_string(text));
	return json_object_get(interned, text);
}

/* `interned` holds the few strings that all rows share. */
static json_t *make_row(const struct file_change *change, struct mask *mask, json_t *interned)
{
	static const char *const kinds[] = { "added", "modified", "deleted" };
	const uint32_t mode = change->after.mode ? change->after.mode : change->before.mode;
	AUTO_FREE char *path = mask->secrets ? mask_copy(mask, change->path) : strdup(change->path);

	return json_pack("{so sO sO}", "path", json_text(path), "change",
			 intern(interned, kinds[change->kind]), "type",
			 intern(interned, file_type_name(mode)));
}

json_t *file_change_json(const struct file_change *change, const struct strlist *secrets)
{
	AUTO(mask_release) struct mask mask = { .secrets = secrets };
	AUTO_JSON json_t *interned = json_object();

	return make_row(change, &mask, interned);
}

json_t *change_set_json(const struct change_set *set, size_t most, const struct strlist *secrets)
{
	AUTO(mask_release) struct mask mask = { .secrets = secrets };
	AUTO_JSON json_t *interned = json_object();
	json_t *rows = json_array();

	for (size_t i = 0; i < set->count && i < most; i++)
		rows = json_with_item(rows, make_row(&set->items[i], &mask, interned));
	return rows;
}
