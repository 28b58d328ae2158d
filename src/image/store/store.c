#include "image/store/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/io.h"
#include "fs/pending_file.h"
#include "host/home.h"
#include "image/image.h"

#define FORMAT_FILE "format"
#define FORMAT "1\n"

static int create_directories(int dir)
{
	static const char *const parts[] = { STORE_NAMES, STORE_BLOBS, STORE_LAYERS };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (mkdirat(dir, parts[i], 0700) < 0 && errno != EEXIST)
			return -1;
	return replace_file(dir, FORMAT_FILE, FORMAT, strlen(FORMAT));
}

static int check_format(int dir, struct vitro_error *err)
{
	char format[16];

	if (read_text(dir, FORMAT_FILE, format, sizeof(format)) < 0)
		return errno == ENOENT && create_directories(dir) == 0
			       ? 0
			       : error_from_errno(err, "cannot set up the image store");
	if (strcmp(format, FORMAT) == 0)
		return 0;
	return with_hint(
		error_set(err, VITRO_E_BAD_INPUT,
			  "the image store has the format '%.*s', which this version cannot read",
			  (int)strcspn(format, "\n"), format),
		err, "use a newer vitro, or another VITRO_HOME");
}

int store_open(struct store *store, struct vitro_error *err)
{
	int dir = home_open(STORE_PART, err);

	TRY(dir);
	store->dir = dir;
	TRY(check_format(dir, err));
	store->lock = openat(dir, "lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	return store->lock < 0 ? error_from_errno(err, "cannot open the image store's lock") : 0;
}

/*
 * Byte 0 of the lock file guards the store. Each other byte guards pulls of the names that hash to
 * it.
 */
static int set_lock(const struct store *store, int command, short type, off_t start, off_t length)
{
	struct flock range = {
		.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length
	};

	return TEMP_FAILURE_RETRY(fcntl(store->lock, command, &range));
}

void store_close(struct store *store)
{
	/* Closing is not enough: another thread's child may hold a copy of the descriptor. */
	if (store->lock >= 0)
		set_lock(store, F_OFD_SETLK, F_UNLCK, 0, 0);
	close_fd(&store->lock);
	close_fd(&store->dir);
}

int store_lock(const struct store *store, enum store_access access, struct vitro_error *err)
{
	if (set_lock(store, F_OFD_SETLKW, access == STORE_COLLECTING ? F_WRLCK : F_RDLCK, 0, 1) < 0)
		return error_from_errno(err, "cannot lock the image store");
	return 0;
}

void store_unlock(const struct store *store)
{
	set_lock(store, F_OFD_SETLK, F_UNLCK, 0, 1);
}

int store_try_lock_name(const struct store *store, const char *name, struct vitro_error *err)
{
	uint32_t hash = 0;

	for (; *name; name++)
		hash = hash * 31 + (unsigned char)*name;
	if (set_lock(store, F_OFD_SETLK, F_WRLCK, (off_t)hash + 1, 1) == 0)
		return 1;
	return errno == EAGAIN ? 0 : error_from_errno(err, "cannot lock the image store");
}

struct store_path name_path(const char *name)
{
	struct store_path path;

	snprintf(path.text, sizeof(path.text), STORE_NAMES "/%s", name);
	for (char *at = path.text + strlen(STORE_NAMES "/"); (at = strchr(at, '/'));)
		*at = '+';
	return path;
}

struct store_path blob_path(const struct digest *digest)
{
	struct store_path path;

	snprintf(path.text, sizeof(path.text), STORE_BLOBS "/%s", digest->hex);
	return path;
}

struct store_path layer_path(const struct digest *diff_id, const char *part)
{
	struct store_path path;

	snprintf(path.text, sizeof(path.text), STORE_LAYERS "/%s%s%s", diff_id->hex,
		 *part ? "/" : "", part);
	return path;
}

static bool has_digest(const struct store *store, const char *path,
		       const struct reference *reference)
{
	AUTO_STORED_IMAGE struct stored_image image = { 0 };
	struct reference own;

	return stored_image_read(store->dir, path, &image) == 0 &&
	       (digest_equal(&image.origin, &reference->digest) ||
		digest_equal(&image.manifest.digest, &reference->digest)) &&
	       reference_parse(image.name, &own, NULL) == 0 &&
	       strcmp(own.registry, reference->registry) == 0 &&
	       strcmp(own.repository, reference->repository) == 0;
}

int store_find(const struct store *store, const struct reference *reference,
	       struct store_path *path, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist names = { 0 };

	*path = name_path(reference->name);
	if (faccessat(store->dir, path->text, F_OK, 0) == 0)
		return 0;
	if (errno != ENOENT ||
	    (!*reference->tag && directory_entries(store->dir, STORE_NAMES, &names) < 0))
		return error_from_errno(err, "cannot look for the image %s", reference->name);
	for (size_t i = 0; i < names.count; i++) {
		*path = name_path(names.items[i]);
		if (has_digest(store, path->text, reference))
			return 0;
	}
	return with_hint(
		error_set(err, VITRO_E_NO_SUCH_IMAGE, "there is no image %s", reference->name), err,
		"`vitro image ls` lists the stored images, and `vitro image pull` downloads one");
}

int store_pin(const struct store *store, const struct reference *reference, int dir,
	      struct vitro_error *err)
{
	struct store_path path;
	int code;

	TRY(store_lock(store, STORE_PINNING, err));
	/* ENOENT: a pull gave the name to another image between the look-up and the link. */
	for (int tries = 0; (code = store_find(store, reference, &path, err)) == 0; tries++) {
		if (linkat(store->dir, path.text, dir, IMAGE_PIN_FILE, 0) == 0)
			break;
		if (errno != ENOENT || tries == 8) {
			code = error_from_errno(err, "cannot pin the image %s", reference->name);
			break;
		}
	}
	store_unlock(store);
	return code;
}

int pin_read(int dir, const char *name, struct stored_image *image, struct vitro_error *err)
{
	if (stored_image_read(dir, IMAGE_PIN_FILE, image) == 0)
		return 0;
	if (errno != EBADMSG)
		return error_from_errno(err, "cannot read the image %s", name);
	return with_hint(
		error_set(err, VITRO_E_BAD_INPUT, "the record of the image %s is damaged", name),
		err, "pull or import it again");
}

uint64_t store_layer_size(const struct store *store, const struct digest *diff_id)
{
	int64_t size = read_number(store->dir, layer_path(diff_id, LAYER_SIZE).text, "");

	return size < 0 ? 0 : (uint64_t)size;
}
