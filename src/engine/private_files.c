#include "engine/private_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/boot_id.h"
#include "base/fnv.h"
#include "base/io.h"
#include "base/wire.h"
#include "engine/submounts.h"
#include "fs/path.h"
#include "fs/pending_file.h"
#include "fs/walk.h"

/*
 * A directory that changed this recently is read again next time. A second change could get the
 * same timestamp, and a new file often gets its final mode a little later.
 */
#define RECENT_SECONDS 60
#define DAY_SECONDS 86400
#define MAX_DEPTH 128
#define MAX_CACHE_SIZE (256U << 20)

struct directory {
	char *name;
	/* A hash of its identity and ctime when it had no private file, or 0 if it must be read. */
	uint64_t stamp;
	struct directory *children; /* sorted by name */
	size_t count;
};

struct search {
	int top;
	time_t now;
	struct buffer path; /* starts with "." */
	struct submounts below;
	struct private_files *found;
	bool has_changed;
};

static void directory_codec(struct wire *wire, void *object)
{
	struct directory *dir = object;

	wire_string(wire, &dir->name);
	wire_u64(wire, &dir->stamp);
	WIRE_ARRAY(wire, directory_codec, dir->children, dir->count);
}

DEFINE_WIRE_RELEASE(directory_release, struct directory, directory_codec)

static void search_release(struct search *search)
{
	close_fd(&search->top);
	buffer_release(&search->path);
	submounts_release(&search->below);
}

void private_files_release(struct private_files *found)
{
	strlist_release(&found->files);
	strlist_release(&found->directories);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct directory *)a)->name, ((const struct directory *)b)->name);
}

/* Moves what is known about the subdirectory from `old` to `dir`. */
static int add_child(struct directory *dir, const char *name, struct directory *old)
{
	struct directory *child = ARRAY_ADD(dir->children, dir->count);
	struct directory *known;

	if (!child || !(child->name = strdup(name)))
		return -1;
	if (old->count > 0 &&
	    (known = bsearch(child, old->children, old->count, sizeof(*child), by_name))) {
		*child = (struct directory){ child->name, known->stamp, known->children,
					     known->count };
		*known = (struct directory){ .name = known->name };
	}
	return 0;
}

/* Replaces the children of `dir`, and lists the private files in it. */
static int read_directory(const struct search *search, struct directory *dir, struct strlist *files)
{
	AUTO(directory_release)
	struct directory old = { .children = dir->children, .count = dir->count };
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int more;

	*dir = (struct directory){ .name = dir->name };
	TRY(walk_start(&walk, search->top, search->path.data));
	while ((more = walk_next(&walk, &entry)) > 0) {
		walk_skip(&walk);
		if (entry.event == WALK_UNREADABLE) {
			errno = entry.cause;
			return -1;
		}
		if (S_ISDIR(entry.st.st_mode))
			TRY(add_child(dir, entry.name, &old));
		else if (!is_public_mode(entry.st.st_mode) &&
			 !is_execute_only_setuid(entry.st.st_mode))
			TRY(strlist_take(files,
					 format_text("%s/%s", search->path.data + 1, entry.name)));
	}
	if (dir->count > 0)
		qsort(dir->children, dir->count, sizeof(*dir->children), by_name);
	return more;
}

static uint64_t stamp_of(const struct stat *st)
{
	const uint64_t fields[] = { st->st_dev, st->st_ino, (uint64_t)st->st_ctim.tv_sec,
				    (uint64_t)st->st_ctim.tv_nsec };

	return digest_add(DIGEST_START, fields, sizeof(fields)) | 1;
}

/* Returns whether the search may go on below `dir`. If not, all of it counts as private. */
static int refresh(struct search *search, struct directory *dir)
{
	AUTO_STRLIST struct strlist files = { 0 };
	const uint64_t before = dir->stamp;
	struct stat st;

	TRY(fstatat(search->top, search->path.data, &st, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT));
	if (!is_public_mode(st.st_mode))
		return 0;
	if (stamp_of(&st) == before)
		return 1;
	TRY(read_directory(search, dir, &files));
	if (files.count == 0 && st.st_ctime < search->now - RECENT_SECONDS)
		dir->stamp = stamp_of(&st);
	search->has_changed |= dir->stamp != before;
	return strlist_extend(&search->found->files, &files) < 0 ? -1 : 1;
}

static int visit(struct search *search, struct directory *dir, unsigned depth)
{
	const size_t size = search->path.size;
	int is_public = 0;

	if (depth < MAX_DEPTH &&
	    !strlist_has(&search->below.hidden_directories, search->path.data + 1))
		is_public = refresh(search, dir);
	if (is_public < 0 && errno != EACCES)
		return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
	if (is_public <= 0)
		return strlist_add(&search->found->directories, search->path.data + 1);
	for (size_t i = 0; i < dir->count; i++) {
		TRY(buffer_printf(&search->path, "/%s", dir->children[i].name));
		TRY(visit(search, &dir->children[i], depth + 1));
		buffer_resize(&search->path, size);
	}
	return 0;
}

/* Unmounting a file uncovers another without changing its directory, so file mounts count too. */
static uint64_t current_key(const struct search *search)
{
	const struct strlist *mounts[] = { &search->below.files, &search->below.hidden_files };
	const time_t day = search->now / DAY_SECONDS;
	uint64_t key = digest_add(DIGEST_START, &day, sizeof(day));
	const struct boot_id boot = read_boot_id();

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++)
		for (size_t j = 0; j < mounts[i]->count; j++)
			key = digest_add(key, mounts[i]->items[j], strlen(mounts[i]->items[j]));
	return digest_add(key, boot.text, strlen(boot.text));
}

/* The file ends with a checksum that starts from `key`, so an expired one looks damaged. */
static void load(int cache, const char *name, uint64_t key, struct directory *root)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	size_t size;

	if (read_file(cache, name, MAX_CACHE_SIZE, &bytes) < 0 || bytes.size < sizeof(key))
		return;
	size = bytes.size - sizeof(key);
	key = digest_add(key, bytes.data, size);
	if (memcmp(&key, bytes.data + size, sizeof(key)) == 0)
		wire_decode(directory_codec, root, bytes.data, size);
}

/* A failure only costs the next search time. Of concurrent searches, any result will do. */
static void save(int cache, const char *name, uint64_t key, const struct directory *root)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (wire_encode(directory_codec, root, &bytes) < 0)
		return;
	key = digest_add(key, bytes.data, bytes.size);
	if (buffer_append(&bytes, &key, sizeof(key)) == 0)
		replace_file(cache, name, bytes.data, bytes.size);
}

int private_files_find(const char *top, int cache, time_t now, struct private_files *found)
{
	AUTO(search_release)
	struct search search = { open(top, O_PATH | O_DIRECTORY | O_CLOEXEC), now, .found = found };
	AUTO(directory_release) struct directory root = { 0 };
	char name[32];
	uint64_t key;

	TRY(search.top);
	TRY(submounts_find(top, TREE_PUBLIC, &search.below));
	TRY(buffer_printf(&search.path, "."));
	snprintf(name, sizeof(name), "private-%016" PRIx64,
		 digest_add(DIGEST_START, top, strlen(top)));
	key = current_key(&search);
	load(cache, name, key, &root);
	TRY(visit(&search, &root, 0));
	if (search.has_changed)
		save(cache, name, key, &root);
	return 0;
}
