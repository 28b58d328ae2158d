#include "project/tree.h"

#include <fcntl.h>
#include <string.h>

#include "fs/path.h"

void project_entry_codec(struct wire *wire, void *object)
{
	struct project_entry *entry = object;

	wire_string(wire, &entry->name);
	wire_u32(wire, &entry->mode);
	wire_u64(wire, &entry->inode);
	wire_u64(wire, &entry->size);
	wire_i64(wire, &entry->mtime);
	wire_i64(wire, &entry->ctime);
	wire_u32(wire, &entry->mtime_ns);
	wire_u32(wire, &entry->ctime_ns);
	wire_bool(wire, &entry->is_racy);
	wire_u32(wire, &entry->passed_rules);
	wire_u32(wire, &entry->layer);
	WIRE_ARRAY(wire, project_entry_codec, entry->children, entry->child_count);
}

void project_entry_set_stat(struct project_entry *entry, const struct stat *st)
{
	entry->mode = st->st_mode;
	entry->inode = st->st_ino;
	entry->size = (uint64_t)st->st_size;
	entry->mtime = st->st_mtim.tv_sec;
	entry->ctime = st->st_ctim.tv_sec;
	entry->mtime_ns = (uint32_t)st->st_mtim.tv_nsec;
	entry->ctime_ns = (uint32_t)st->st_ctim.tv_nsec;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct project_entry *)a)->name,
		      ((const struct project_entry *)b)->name);
}

void tree_sort(struct project_entry *directory)
{
	if (directory->child_count > 1)
		qsort(directory->children, directory->child_count, sizeof(*directory), by_name);
}

struct project_entry *tree_find(const struct project_entry *directory, const char *name)
{
	const struct project_entry key = { .name = (char *)name };

	if (!directory || directory->child_count == 0)
		return NULL;
	return bsearch(&key, directory->children, directory->child_count, sizeof(key), by_name);
}

int tree_place_top(struct project_entry *top, const char *source, struct tree_place *place,
		   struct vitro_error *err)
{
	*place = (struct tree_place){ .entry = top, .path = strdup(""), .host = strdup(source) };
	return place->path && place->host ? 0 : error_no_memory(err);
}

int tree_place_child(const struct tree_place *parent, struct project_entry *child,
		     struct tree_place *place, struct vitro_error *err)
{
	*place = (struct tree_place){
		.entry = child,
		.path = format_text("%s%s%s", parent->path, parent->depth ? "/" : "", child->name),
		.host = child->git_file && child->git_file->host_path
				? strdup(child->git_file->host_path)
				: format_text("%s/%s", parent->host, child->name),
		.depth = parent->depth + 1,
	};
	if (!place->path || !place->host)
		return error_no_memory(err);
	if (place->depth <= TREE_MAX_DEPTH && strlen(place->host) < PATH_MAX &&
	    strlen(place->path) < PATH_MAX)
		return 0;
	return with_hint(
		error_set(err, VITRO_E_TOO_LARGE,
			  "a project's paths may have %d levels and %d bytes, and %.600s has more",
			  TREE_MAX_DEPTH, PATH_MAX - 1, place->host),
		err, "leave it out with --exclude");
}

void tree_place_release(struct tree_place *place)
{
	free(place->path);
	free(place->host);
}

int tree_open(int dir, const char *path, int flags)
{
	return open_resolved(dir, path[0] ? path : ".", flags, RESOLVE_NO_SYMLINKS);
}

bool tree_is_gone(int cause)
{
	return cause == ENOENT || cause == ENOTDIR || cause == ELOOP;
}
