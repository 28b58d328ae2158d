/*
 * Walks a sandbox's project one level at a time, so that it enters neither the directories that Git
 * ignores nor, on an overlay, those that the sandbox has not touched.
 */
#include <limits.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "base/io.h"
#include "fs/path.h"
#include "fs/transfer/stream.h"
#include "host/spool.h"
#include "sandbox/files/change_list.h"
#include "sandbox/files/freeze_request.h"
#include "sandbox/files/tree_query.h"
#include "workflow/project/changes.h"
#include "workflow/project/selection.h"

/* A path that may have changed. */
struct entry {
	char *path;
	bool is_listed; /* otherwise it is only in the base */
	bool is_mount;
	uint32_t mode;
	uint64_t size;
};

struct level {
	struct strlist directories; /* to ask the sandbox about */
	struct entry *entries;
	size_t count;
};

struct collector {
	struct vitro_changes *changes;
	struct tree_client client;
	struct freeze_request freeze;
	struct sandbox_ignore own_rules;
	struct level level;
	size_t path_bytes;
	struct strlist seen;		 /* those of the named paths that the sandbox has listed */
	struct strlist new_repositories; /* the directories whose .git may have changed */
	/* The paths in the current query, and the index of each in the changes. */
	struct strlist asked;
	size_t *indices;
	size_t index_count;
	int spool;
	uint64_t spooled;
	uint64_t *received; /* bytes of each path that was asked for */
};

static void level_release(struct level *level)
{
	for (size_t i = 0; i < level->count; i++)
		free(level->entries[i].path);
	free(level->entries);
	strlist_release(&level->directories);
}

static void clear_query(struct collector *collector)
{
	strlist_release(&collector->asked);
	free(take_pointer(&collector->indices));
	collector->index_count = 0;
}

static void collector_release(struct collector *collector)
{
	freeze_request_close(&collector->freeze);
	sandbox_ignore_release(&collector->own_rules);
	level_release(&collector->level);
	strlist_release(&collector->seen);
	strlist_release(&collector->new_repositories);
	clear_query(collector);
	close_fd(&collector->spool);
	free(collector->received);
}

/* Takes ownership of `entry.path`, which may be NULL. */
static int add_entry(struct collector *collector, struct entry entry, struct vitro_error *err)
{
	struct level *level = &collector->level;
	struct entry *added = entry.path ? ARRAY_ADD(level->entries, level->count) : NULL;

	if (!added) {
		free(entry.path);
		return error_no_memory(err);
	}
	*added = entry;
	collector->path_bytes += strlen(entry.path);
	if (strlen(entry.path) >= PATH_MAX)
		return error_set(err, VITRO_E_TOO_LARGE,
				 "the path %.200s... in the project is longer than %d bytes",
				 entry.path, PATH_MAX - 1);
	if (level->count + collector->changes->count > CHANGES_MAX_COUNT ||
	    collector->path_bytes > CHANGES_MAX_BYTES)
		return error_set(err, VITRO_E_TOO_LARGE,
				 "there are more than %u changes, or %u MiB of their paths",
				 CHANGES_MAX_COUNT, CHANGES_MAX_BYTES >> 20);
	return 0;
}

/* Each of these counts as deleted, unless the sandbox lists it too. */
static int add_base_entries(struct collector *collector, const char *directory,
			    struct vitro_error *err)
{
	AUTO_STRLIST struct strlist paths = { 0 };

	TRY(base_list(&collector->changes->base, directory, &paths, err));
	for (size_t i = 0; i < paths.count; i++)
		TRY(add_entry(collector, (struct entry){ .path = take_pointer(&paths.items[i]) },
			      err));
	return 0;
}

static int take_listed(void *context, const struct tree_entry *listed, struct vitro_error *err)
{
	struct collector *collector = context;
	const char *directory = collector->level.directories.items[listed->index];

	if (!listed->name)
		return add_base_entries(collector, directory, err);
	return add_entry(collector,
			 (struct entry){ project_path(directory, listed->name), true,
					 listed->is_mount, listed->mode, listed->size },
			 err);
}

static int add_change(struct vitro_changes *changes, const char *path, struct version old,
		      struct version new, struct vitro_error *err)
{
	struct project_change *change = ARRAY_ADD(changes->items, changes->count);

	if (change)
		*change = (struct project_change){ strdup(path), old, new };
	return change && change->path ? 0 : error_no_memory(err);
}

static int visit(struct collector *collector, const struct entry *entry, struct vitro_error *err)
{
	struct vitro_changes *changes = collector->changes;
	const struct version new = version_of(entry->mode, entry->size);
	struct version old;
	struct stat st;
	int skips;

	if (entry->mode && strcmp(path_last_name(entry->path), ".git") == 0 &&
	    strlist_take(&collector->new_repositories, project_parent(entry->path)) < 0)
		return error_no_memory(err);
	if (entry->is_mount || is_git_name(path_last_name(entry->path)) ||
	    !selection_has(&changes->named, entry->path, true))
		return 0;
	if (strlist_has(&changes->named, entry->path) &&
	    strlist_add(&collector->seen, entry->path) < 0)
		return error_no_memory(err);
	TRY(base_stat(&changes->base, entry->path, &st, err));
	old = version_of(st.st_mode, (uint64_t)st.st_size);
	if ((old.mode || new.mode) && selection_has(&changes->named, entry->path, false) &&
	    !applied_find(&changes->base.applied, entry->path))
		TRY(add_change(changes, entry->path, old, new, err));
	if (!S_ISDIR(entry->mode) && !S_ISDIR(st.st_mode))
		return 0;
	skips = selection_skips(changes, &collector->own_rules, entry->path, true,
				S_ISDIR(st.st_mode), err);
	if (skips)
		return skips;
	if (!S_ISDIR(entry->mode))
		return add_base_entries(collector, entry->path, err);
	return strlist_add(&collector->level.directories, entry->path) < 0 ? error_no_memory(err)
									   : 0;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	const int order = strcmp(a->path, b->path);

	return order ? order : b->is_listed - a->is_listed;
}

static int walk_project(struct collector *collector, struct vitro_error *err)
{
	if (strlist_add(&collector->level.directories, "") < 0)
		return error_no_memory(err);
	while (collector->level.directories.count > 0 || collector->level.count > 0) {
		AUTO(level_release) struct level level = { 0 };

		TRY(sandbox_ignore_list(&collector->own_rules, &collector->level.directories,
					take_listed, collector, err));
		level = collector->level;
		collector->level = (struct level){ 0 };
		if (level.count > 0)
			qsort(level.entries, level.count, sizeof(*level.entries), compare_entries);
		for (size_t i = 0; i < level.count; i++) {
			freeze_request_renew(&collector->freeze);
			if (i == 0 || strcmp(level.entries[i - 1].path, level.entries[i].path) != 0)
				TRY(visit(collector, &level.entries[i], err));
		}
	}
	return 0;
}

/* A mistyped path must not look like one without changes. */
static int check_named(struct collector *collector, struct vitro_error *err)
{
	struct vitro_changes *changes = collector->changes;

	for (size_t i = 0; i < changes->named.count; i++) {
		const char *path = changes->named.items[i];
		struct stat st;

		if (!*path || strlist_has(&collector->seen, path) ||
		    applied_find(&changes->base.applied, path))
			continue;
		TRY(base_stat(&changes->base, path, &st, err));
		if (!st.st_mode)
			return with_hint(error_set(err, VITRO_E_NO_SUCH_PATH,
						   "the sandbox's project has no path '%s'", path),
					 err, "a relative path starts from the top of the project");
	}
	return 0;
}

static int ask_about(struct collector *collector, size_t index, struct vitro_error *err)
{
	size_t *added = ARRAY_ADD(collector->indices, collector->index_count);

	if (!added || strlist_add(&collector->asked, collector->changes->items[index].path) < 0)
		return error_no_memory(err);
	*added = index;
	return 0;
}

static int ask(struct collector *collector, enum tree_query query, tree_callback *take,
	       struct vitro_error *err)
{
	return tree_query(&collector->client, query, &collector->asked, take, collector, err);
}

static struct project_change *change_of(const struct collector *collector,
					const struct tree_entry *entry)
{
	return &collector->changes->items[collector->indices[entry->index]];
}

static int take_state(void *context, const struct tree_entry *entry, struct vitro_error *err)
{
	(void)err;
	change_of(context, entry)->new = version_of(entry->mode, entry->size);
	return 0;
}

/* An applied path can differ from its base although the sandbox's own layers do not have it. */
static int add_applied_paths(struct collector *collector, struct vitro_error *err)
{
	struct vitro_changes *changes = collector->changes;
	const struct applied *applied = &changes->base.applied;

	for (size_t i = 0; i < applied->count; i++) {
		const struct applied_file *file = applied->files[i];

		if (!selection_has(&changes->named, file->path, false))
			continue;
		TRY(add_change(changes, file->path, file->version, version_of(0, 0), err));
		TRY(ask_about(collector, changes->count - 1, err));
	}
	return ask(collector, TREE_STAT, take_state, err);
}

static int take_fingerprint(void *context, const struct tree_entry *entry, struct vitro_error *err)
{
	struct collector *collector = context;
	struct project_change *change = change_of(collector, entry);
	uint64_t fingerprint = 0;
	struct version old;

	TRY(base_read(&collector->changes->base, change->path, &old, err));
	for (uint64_t at = 0; at < old.size; at += TREE_CHUNK)
		fingerprint =
			fingerprint_bytes(&collector->client.key, fingerprint, old.data + at,
					  old.size - at < TREE_CHUNK ? old.size - at : TREE_CHUNK);
	if (fingerprint == entry->fingerprint)
		change->old.mode = change->new.mode = 0;
	return 0;
}

static int compare_changes(const void *left, const void *right)
{
	return strcmp(((const struct project_change *)left)->path,
		      ((const struct project_change *)right)->path);
}

/* Drops the paths that have not changed after all, and those that Git ignores. */
static int keep_real_changes(struct collector *collector, struct vitro_error *err)
{
	struct vitro_changes *changes = collector->changes;
	size_t kept = 0;

	clear_query(collector);
	if (changes->count > 0)
		qsort(changes->items, changes->count, sizeof(*changes->items), compare_changes);
	for (size_t i = 0; i < changes->count; i++) {
		const struct project_change *change = &changes->items[i];

		if (change->old.mode && change->old.mode == change->new.mode &&
		    change->old.size == change->new.size)
			TRY(ask_about(collector, i, err));
	}
	TRY(ask(collector, TREE_FINGERPRINT, take_fingerprint, err));
	for (size_t i = 0; i < changes->count; i++) {
		struct project_change change = changes->items[i];
		int skips = 1;

		freeze_request_renew(&collector->freeze);
		if (change.old.mode || change.new.mode)
			TRY(skips = selection_skips(changes, &collector->own_rules, change.path,
						    false, change.old.mode, err));
		changes->items[i].path = NULL;
		if (skips)
			free(change.path);
		else
			changes->items[kept++] = change;
	}
	changes->count = kept;
	return 0;
}

static int spool(struct collector *collector, const void *bytes, size_t size,
		 struct vitro_error *err)
{
	collector->spooled += size;
	if (write_all(collector->spool, bytes, size) < 0)
		return error_from_errno(err, "cannot store the changed files");
	return 0;
}

static int has_changed(const struct project_change *change, struct vitro_error *err)
{
	return error_set(err, VITRO_E_TRANSPORT, "%.600s changed while it was read", change->path);
}

static int take_data(void *context, const struct tree_entry *entry, struct vitro_error *err)
{
	struct collector *collector = context;
	const struct project_change *change = change_of(collector, entry);

	collector->received[entry->index] += entry->bytes.size;
	if (collector->received[entry->index] > change->new.size)
		return has_changed(change, err);
	return spool(collector, entry->bytes.data, entry->bytes.size, err);
}

static int check_sizes(const struct vitro_changes *changes, uint64_t room, struct vitro_error *err)
{
	uint64_t total = 0;

	for (size_t i = 0; i < changes->count; i++) {
		const struct project_change *change = &changes->items[i];

		if (change->old.size > VERSION_MAX_SIZE || change->new.size > VERSION_MAX_SIZE)
			return with_hint(
				error_set(err, VITRO_E_TOO_LARGE,
					  "%.600s has changed, and is larger than %u MiB",
					  change->path, (unsigned)(VERSION_MAX_SIZE >> 20)),
				err,
				"add it to .gitignore on the host, and copy it with `vitro cp`");
		total += change->old.size + change->new.size;
	}
	if (total > room)
		return error_set(
			err, VITRO_E_TOO_LARGE,
			"the changed files would take more than half of the free disk space");
	return 0;
}

static int fetch_new_versions(struct collector *collector, struct vitro_error *err)
{
	const struct vitro_changes *changes = collector->changes;
	uint64_t room;

	TRY(collector->spool = spool_file_open(&room, err));
	TRY(check_sizes(changes, room, err));
	clear_query(collector);
	for (size_t i = 0; i < changes->count; i++)
		if (changes->items[i].new.size > 0)
			TRY(ask_about(collector, i, err));
	collector->received = calloc(collector->index_count + 1, sizeof(uint64_t));
	TRY(collector->received ? ask(collector, TREE_READ, take_data, err) : error_no_memory(err));
	for (size_t i = 0; i < collector->index_count; i++)
		if (collector->received[i] != changes->items[collector->indices[i]].new.size)
			return has_changed(&changes->items[collector->indices[i]], err);
	return 0;
}

/* The old versions are copied too, because a one-shot sandbox's layers may be gone before long. */
static int map_versions(struct collector *collector, struct vitro_error *err)
{
	struct vitro_changes *changes = collector->changes;
	const char *next_new, *next_old;
	const uint64_t new_size = collector->spooled;
	void *mapping;

	for (size_t i = 0; i < changes->count; i++) {
		TRY(base_read(&changes->base, changes->items[i].path, &changes->items[i].old, err));
		TRY(spool(collector, changes->items[i].old.data, changes->items[i].old.size, err));
	}
	/* An empty file cannot be mapped. */
	TRY(spool(collector, "", 1, err));
	mapping = mmap(NULL, collector->spooled, PROT_READ, MAP_PRIVATE, collector->spool, 0);
	if (mapping == MAP_FAILED)
		return error_from_errno(err, "cannot map the changed files");
	next_new = changes->mapping = mapping;
	next_old = next_new + new_size;
	changes->mapping_size = collector->spooled;
	for (size_t i = 0; i < changes->count; i++) {
		changes->items[i].new.data = next_new;
		next_new += changes->items[i].new.size;
		changes->items[i].old.data = next_old;
		next_old += changes->items[i].old.size;
	}
	return 0;
}

static int collect_commits(struct collector *collector, bool names_only, struct vitro_error *err)
{
	struct vitro_changes *changes = collector->changes;
	const struct commit_source source = { &collector->client, &changes->project,
					      &collector->new_repositories };
	int status;

	if (changes->named.count > 0 && !strlist_has(&changes->named, ""))
		return 0;
	if (!names_only)
		return commits_prepare(&changes->commits, &source, err);
	TRY(status = commits_are_unfetched(&source, changes->sandbox_dir, err));
	changes->has_unfetched_commits = status;
	return 0;
}

static int read_sandbox(struct collector *collector, bool names_only, struct vitro_error *err)
{
	TRY(walk_project(collector, err));
	TRY(check_named(collector, err));
	TRY(add_applied_paths(collector, err));
	TRY(keep_real_changes(collector, err));
	TRY(collect_commits(collector, names_only, err));
	if (names_only ||
	    (collector->changes->count == 0 && collector->changes->commits.count == 0))
		return 0;
	TRY(request_simple(collector->client.control_fd, FRAME_SECRETS, strlist_codec,
			   &collector->changes->secrets, err));
	return fetch_new_versions(collector, err);
}

int changes_fetch(struct vitro_changes *changes, int control_fd,
		  const struct collect_options *options, struct vitro_error *err)
{
	AUTO(collector_release)
	struct collector collector = {
		.changes = changes,
		.client = { .control_fd = control_fd,
			    .top = changes->project.target,
			    .base_layer_count = (uint32_t)changes->project.layers.count,
			    .timeout_ms =
				    options->timeout_ms ? options->timeout_ms : STREAM_TIMEOUT_MS,
			    .freeze = &collector.freeze },
		.freeze = FREEZE_REQUEST_INIT,
		.own_rules = { .client = &collector.client,
			       .project = &changes->project,
			       .base = &changes->base },
		.spool = -1,
	};

	for (const char *const *path = options->paths; path && *path; path++)
		TRY(selection_add(changes, *path, err));
	if (getentropy(&collector.client.key, sizeof(collector.client.key)) < 0)
		return error_from_errno(err, "cannot get random bytes");
	TRY(base_open(&changes->base, changes->sandbox_dir, &changes->project, err));
	if (options->freezes)
		TRY(freeze_request_open(&collector.freeze, control_fd, err));
	TRY(freeze_request_finish(&collector.freeze,
				  read_sandbox(&collector, options->names_only, err), err));
	return collector.spool >= 0 ? map_versions(&collector, err) : 0;
}
