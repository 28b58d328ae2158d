#include "workflow/audit/collect/changes.h"

#include <string.h>
#include <sys/stat.h>

void changes_release(struct changes *changes)
{
	originals_release(&changes->originals);
	change_set_release(&changes->set);
	json_decref(changes->packages);
}

int changes_begin(struct changes *changes, int control_fd, struct vitro_error *err)
{
	changes->control_fd = control_fd;
	TRY(change_set_mark(&changes->set, control_fd, err));
	return originals_save(&changes->originals, control_fd, &changes->set.before, err);
}

/*
 * If the image's layers cannot be read, one of its files counts as modified as soon as it is
 * touched. Where we saved the original contents, comparing them shows whether it really changed.
 */
struct candidates {
	struct changes *changes;
	struct strlist paths;
	size_t *indexes; /* of each path in the change set */
	size_t count;
};

static void candidates_release(struct candidates *candidates)
{
	strlist_release(&candidates->paths);
	free(candidates->indexes);
}

static bool may_be_unchanged(const struct change_set *set, const struct file_change *change)
{
	const struct file_state *before = &change->before;
	const struct file_state *after = &change->after;
	const struct change *first;

	if (!S_ISREG(after->mode) || before->mode != after->mode || before->size != after->size ||
	    before->uid != after->uid || before->gid != after->gid)
		return false;
	first = change_list_find(&set->before, change->path, strlen(change->path));
	return first && first->fingerprint == 0;
}

static const struct content *complete_text(const struct content *content)
{
	return content && !content->is_binary && !content->is_cut && !content->is_link ? content
										       : NULL;
}

static int drop_if_unchanged(void *context, const struct content *now)
{
	const struct candidates *candidates = context;
	struct file_change *change =
		&candidates->changes->set.items[candidates->indexes[now->index]];
	const struct content *was = originals_find(&candidates->changes->originals, change->path);

	if (complete_text(now) && strcmp(buffer_text(&was->bytes), buffer_text(&now->bytes)) == 0)
		change->path = NULL;
	return 0;
}

static int drop_unchanged_files(struct changes *changes, struct vitro_error *err)
{
	AUTO(candidates_release) struct candidates candidates = { .changes = changes };
	struct contents_query query = { { .max_each = CONTENT_MAX_SIZE, .max_total = 64U << 20 },
					drop_if_unchanged,
					&candidates };
	struct change_set *set = &changes->set;
	size_t kept = 0;
	int status;

	for (size_t i = 0; i < set->count; i++) {
		const char *path = set->items[i].path;
		size_t *slot;

		if (!may_be_unchanged(set, &set->items[i]) ||
		    !complete_text(originals_find(&changes->originals, path)))
			continue;
		slot = ARRAY_ADD(candidates.indexes, candidates.count);
		if (!slot || strlist_add(&candidates.paths, path) < 0)
			return error_no_memory(err);
		*slot = i;
	}
	query.request.paths = candidates.paths;
	status = contents_read(changes->control_fd, &query, err);
	for (size_t i = 0; i < set->count; i++)
		if (set->items[i].path)
			set->items[kept++] = set->items[i];
	set->count = kept;
	return status;
}

int changes_collect(struct changes *changes, struct vitro_error *err)
{
	TRY(change_set_compare(&changes->set, changes->control_fd, err));
	return drop_unchanged_files(changes, err);
}

int changes_read(const struct changes *changes, enum moment moment,
		 const struct contents_query *query, struct vitro_error *err)
{
	if (moment == MOMENT_AFTER)
		return contents_read(changes->control_fd, query, err);
	return originals_read(&changes->originals, changes->control_fd, &changes->set.before, query,
			      err);
}

bool change_is_setuid(const struct file_change *change)
{
	const uint32_t mode = change->after.mode;

	/* Without the group's right to run it, the setgid bit gives nothing. */
	return S_ISREG(mode) && ((mode & S_ISUID) || ((mode & S_ISGID) && (mode & S_IXGRP)));
}
