#include "image/store/layer_check.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/io.h"
#include "fs/lease.h"
#include "fs/pending_file.h"
#include "host/helper.h"

#define READ_SIZE (256U << 10)

static int has_digest(int fd, const struct digest *expected, struct vitro_error *err)
{
	AUTO_FREE char *bytes = malloc(READ_SIZE);
	AUTO_HASHER struct hasher *hasher = NULL;
	struct digest found;
	ssize_t got;

	if (!bytes)
		return error_no_memory(err);
	TRY(hasher_new(&hasher, err));
	while ((got = read_full(fd, bytes, READ_SIZE)) > 0)
		hasher_add(hasher, bytes, (size_t)got);
	TRY(hasher_finish(hasher, &found, err));
	return got == 0 && digest_equal(&found, expected);
}

int blob_is_intact(const struct store *store, const struct descriptor *blob, bool verify,
		   struct vitro_error *err)
{
	AUTO_CLOSE int fd = openat(store->dir, blob_path(&blob->digest).text, O_RDONLY | O_CLOEXEC);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return errno == ENOENT ? 0
				       : error_from_errno(err, "cannot open the blob sha256:%s",
							  blob->digest.hex);
	if ((uint64_t)st.st_size != blob->size)
		return 0;
	return verify ? has_digest(fd, &blob->digest, err) : 1;
}

bool layer_predates_check(const struct store *store, const struct digest *diff_id,
			  const struct digest *checked)
{
	struct stat root, checksum;

	if (fstatat(store->dir, layer_path(diff_id, LAYER_ROOT).text, &root, 0) < 0 ||
	    fstatat(store->dir, layer_path(checked, LAYER_CHECKSUM).text, &checksum, 0) < 0)
		return false;
	return root.st_ctim.tv_sec != checksum.st_mtim.tv_sec
		       ? root.st_ctim.tv_sec < checksum.st_mtim.tv_sec
		       : root.st_ctim.tv_nsec <= checksum.st_mtim.tv_nsec;
}

static int64_t read_checksum(int dir, const struct digest *diff_id)
{
	return read_number(dir, layer_path(diff_id, LAYER_CHECKSUM).text, "");
}

int layer_write_checksum(int dir, const char *layer, int checksum)
{
	AUTO_CLOSE int fd = openat(dir, layer, O_PATH | O_DIRECTORY | O_CLOEXEC);
	char text[16];

	TRY(fd);
	snprintf(text, sizeof(text), "%d\n", checksum);
	return replace_file(fd, LAYER_CHECKSUM, text, strlen(text));
}

static int has_checksum(const struct store *store, const struct digest *diff_id, int64_t expected,
			struct vitro_error *err)
{
	AUTO_CLOSE int root = openat(store->dir, layer_path(diff_id, LAYER_ROOT).text,
				     O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_HELPER struct helper task = HELPER_INIT;
	int found;

	if (root < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == EACCES
			       ? 0
			       : error_from_errno(err, "cannot open the layer %.12s", diff_id->hex);
	TRY(helper_task_start(&task, HELPER_TASK_CHECKSUM, &root, 1, err));
	TRY(found = helper_task_wait(&task, err));
	return found == expected;
}

int layer_is_intact(const struct store *store, const struct digest *diff_id,
		    struct vitro_error *err)
{
	const int64_t expected = read_checksum(store->dir, diff_id);
	const int is_intact = expected < 0 ? 0 : has_checksum(store, diff_id, expected, err);

	/* If this fails, the next start checks again. */
	if (is_intact > 0)
		utimensat(store->dir, layer_path(diff_id, LAYER_CHECKSUM).text, NULL, 0);
	return is_intact;
}

/* The exchange is atomic, and the old tree is kept because a sandbox may have it mounted. */
static int exchange(const struct store *store, int dir, const struct digest *diff_id)
{
	const struct store_path path = layer_path(diff_id, "");
	char aside[sizeof(path.text) + ID_DIGITS + 1];
	char id[ID_DIGITS + 1];

	TRY(random_id(id));
	snprintf(aside, sizeof(aside), "%s.%s", path.text, id);
	TRY(renameat(dir, path.text, store->dir, aside));
	return renameat2(store->dir, aside, store->dir, path.text, RENAME_EXCHANGE);
}

int layer_move_in(const struct store *store, int dir, const struct digest *diff_id,
		  struct vitro_error *err)
{
	const struct store_path path = layer_path(diff_id, "");
	int64_t checksum;
	int is_same;

	/* ENOENT means that the layer was not staged, because the store's copy is intact. */
	if (renameat(dir, path.text, store->dir, path.text) == 0 || errno == ENOENT)
		return 0;
	if ((errno != ENOTEMPTY && errno != EEXIST) || (checksum = read_checksum(dir, diff_id)) < 0)
		return error_from_errno(err, "cannot store the layer %.12s", diff_id->hex);
	TRY(is_same = has_checksum(store, diff_id, checksum, err));
	if ((is_same ? layer_write_checksum(store->dir, path.text, (int)checksum)
		     : exchange(store, dir, diff_id)) < 0)
		return error_from_errno(err, "cannot store the layer %.12s", diff_id->hex);
	return 0;
}
