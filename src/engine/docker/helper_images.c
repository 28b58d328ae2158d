#include "engine/docker/helper_images.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "engine/docker/memory_tar.h"
#include "engine/host_tree/cache.h"
#include "engine/host_tree/contents.h"
#include "engine/submounts.h"
#include "fs/tar/tar_writer.h"
#include "fs/transfer/sender.h"

#define SPOOL_FILE "rootfs.tar"

bool is_helper_image(const char *reference)
{
	return strncmp(reference, HELPER_IMAGE_PREFIX, strlen(HELPER_IMAGE_PREFIX)) == 0;
}

static int hash_host(int dir, uint64_t *hash, struct vitro_error *err)
{
	AUTO_HOST_TREE struct host_tree tree = { 0 };

	TRY(host_tree_acquire(0, dir, &tree, err));
	*hash = tree.digest;
	return 0;
}

/* No program can reset a ctime, so the content does not have to be read. */
static uint64_t hash_entry(uint64_t hash, const char *path, const struct stat *st)
{
	const uint64_t fields[] = { st->st_ino, st->st_mode, (uint64_t)st->st_size,
				    (uint64_t)st->st_ctim.tv_sec, (uint64_t)st->st_ctim.tv_nsec };

	return name_hash(name_hash(hash, path, strlen(path)), fields, sizeof(fields));
}

static int find_mounts(const char *root, struct submounts *below, struct vitro_error *err)
{
	if (submounts_find(root, TREE_ROOT, below) < 0)
		return error_from_errno(err, "cannot list what is mounted below %s", root);
	return 0;
}

static bool is_hidden(const struct submounts *below, const struct walk_entry *entry)
{
	const struct strlist *paths =
		S_ISDIR(entry->st.st_mode) ? &below->hidden_directories : &below->hidden_files;

	for (size_t i = 0; i < paths->count; i++)
		if (strcmp(paths->items[i] + 1, entry->path) == 0)
			return true;
	return false;
}

static int hash_directory(const char *root, uint64_t *hash, struct vitro_error *err)
{
	AUTO_SUBMOUNTS struct submounts below = { 0 };
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	struct stat top;
	int found;

	TRY(find_mounts(root, &below, err));
	found = stat(root, &top) < 0 ? -1 : walk_start(&walk, AT_FDCWD, root);
	if (found >= 0)
		*hash = hash_entry(geteuid(), root, &top);
	while (found >= 0 && (found = walk_next(&walk, &entry)) > 0) {
		if (entry.event != WALK_ENTRY)
			continue;
		if (is_hidden(&below, &entry)) {
			entry.st = (struct stat){ 0 };
			walk_skip(&walk);
		}
		*hash = hash_entry(*hash, entry.path, &entry.st);
	}
	return found < 0 ? error_from_path(err, "cannot read the root directory %s", root) : 0;
}

int helper_image_name(const struct sandbox_config *config, int dir, char **name,
		      struct vitro_error *err)
{
	uint64_t hash = 0;

	TRY(config->rootfs ? hash_directory(config->rootfs, &hash, err)
			   : hash_host(dir, &hash, err));
	*name = format_text(HELPER_IMAGE_PREFIX "%s-%016" PRIx64,
			    config->rootfs ? "rootfs" : HOST_IMAGE, hash);
	return *name ? 0 : error_no_memory(err);
}

/* pack_host() and pack_directory() return a descriptor of the tar file. */
static int pack_host(struct vitro_error *err)
{
	AUTO_HOST_FILES struct host_files files = { 0 };
	AUTO_STRLIST struct strlist mounts = { 0 };
	AUTO_MEMORY_TAR struct memory_tar archive = MEMORY_TAR_INIT;

	TRY(host_contents_collect(&files, &mounts, err));
	TRY(memory_tar_open(&archive, err));
	for (const struct host_file *file = files.items; file < files.items + files.count; file++) {
		const struct stat st = { .st_mode = file->mode,
					 .st_uid = file->uid,
					 .st_gid = file->gid,
					 .st_size = (off_t)file->content.size,
					 .st_mtim = file->mtime };

		TRY(memory_tar_add_as(&archive, file->path + 1, &st, file->content.data, err));
	}
	TRY(memory_tar_finish(&archive, err));
	return take_fd(&archive.fd);
}

/* Root owns the caller's files, as on the native engine. */
static void give_to_root(struct record *record)
{
	record->uid = record->uid == geteuid() ? 0 : record->uid;
	record->gid = record->gid == getegid() ? 0 : record->gid;
}

static enum sender_choice without_hidden(void *below, const struct walk_entry *entry)
{
	return is_hidden(below, entry) ? SEND_EMPTY : SEND_ALL;
}

static int pack_directory(const char *root, int dir, struct vitro_error *err)
{
	AUTO_CLOSE int file = openat(dir, SPOOL_FILE, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	AUTO_SINK struct sink *tar = NULL;
	const struct tar_write_options format = { .keep_setuid = true,
						  .fills_holes = true,
						  .set_owner = give_to_root };
	AUTO_SUBMOUNTS struct submounts below = { 0 };
	const struct sender_options options = {
		.label = root, .skip_forbidden = true, .choose = without_hidden, .context = &below
	};

	if (file < 0 || unlinkat(dir, SPOOL_FILE, 0) < 0)
		return error_from_errno(err, "cannot make an archive of %s", root);
	TRY(find_mounts(root, &below, err));
	TRY(tar_writer_new(file, &format, &tar, err));
	TRY(sender_run(AT_FDCWD, root, &options, tar, err));
	return take_fd(&file);
}

int helper_image_import(const struct client *client, const struct engine_cache *cache,
			const struct sandbox_config *config, const char *name, int dir,
			struct vitro_error *err)
{
	AUTO_CLOSE int tar =
		config->rootfs ? pack_directory(config->rootfs, dir, err) : pack_host(err);
	AUTO_FREE char *label = format_text("--change=LABEL %s", cache->label);
	AUTO_CALL struct client_call call = { WORDS("import", label, "-", name,
						    client->dialect->platform_flag),
					      .input_file = &tar, .is_long = true };

	TRY(tar);
	return label ? client_call(client, &call, err) : error_no_memory(err);
}
