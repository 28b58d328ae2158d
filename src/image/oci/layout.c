#include "image/oci/layout.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "fs/path.h"
#include "fs/tar/tar_reader.h"
#include "image/oci/decompress.h"
#include "image/oci/manifest.h"
#include "proto/image_limits.h"

/* An image's archive may have a few files besides its own, such as a README. */
#define MAX_EXTRA_MEMBERS 64
#define MAX_MEMBER_PATH 512
#define MAX_LINK_HOPS 8

struct scan {
	struct sink sink;
	struct image_layout *layout;
	struct blob_writer writer;
	char *path; /* of the member that is being kept */
	size_t extra_members;
	uint64_t kept_bytes;
	uint64_t holes;
	bool is_rootfs;
};

bool name_has_digest(const char *path, struct digest *digest)
{
	const char *name = path_last_name(path);

	if (strncmp(name, DIGEST_PREFIX, strlen(DIGEST_PREFIX)) == 0)
		name += strlen(DIGEST_PREFIX);
	snprintf(digest->hex, sizeof(digest->hex), "%.*s", DIGEST_DIGITS, name);
	return digest_is_hex(digest->hex);
}

static bool starts_in(const char *path, const char *const *directories)
{
	for (; *directories; directories++)
		if (path_is_within(path, *directories))
			return true;
	return false;
}

static bool is_in_system_directory(const char *path)
{
	return starts_in(path, (const char *[]){ "bin", "dev", "etc", "lib", "nix", "sbin", "usr",
						 "var", NULL });
}

static bool is_usual_member(const char *path)
{
	return strspn(path, "0123456789abcdef") == DIGEST_DIGITS ||
	       strncmp(path, DIGEST_PREFIX, strlen(DIGEST_PREFIX)) == 0 ||
	       starts_in(path, (const char *[]){ "blobs", LAYOUT_MARK, NULL });
}

/* Builders choose arbitrary names for the files of a `docker save` archive. */
static bool may_be_member(const char *path)
{
	return is_usual_member(path) || strstr(path, ".json") || strstr(path, ".tar") ||
	       strstr(path, ".tgz");
}

/* Takes ownership of `member`. */
static int list_member(struct image_layout *layout, const char *path, json_t *member,
		       struct vitro_error *err)
{
	if (json_object_set_new_nocheck(layout->members, path, member) < 0)
		return error_no_memory(err);
	if (json_object_size(layout->members) > IMAGE_MAX_MEMBERS)
		return error_set(err, VITRO_E_TOO_LARGE, "%s has more than %d members",
				 layout->label, IMAGE_MAX_MEMBERS);
	return 0;
}

/* `docker save` stores a repeated layer as a link. */
static int list_link(struct image_layout *layout, const struct record *record,
		     struct vitro_error *err)
{
	AUTO_FREE char *base =
		format_text("%s/..", record->type == RECORD_SYMLINK ? record->path : "");
	AUTO_FREE char *target = base ? path_clean(base, record->target) : NULL;

	if (!target)
		return error_no_memory(err);
	if (strlen(target) > MAX_MEMBER_PATH)
		return 0;
	return list_member(layout, record->path, json_string_nocheck(target + 1), err);
}

static int scan_add(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	struct scan *scan = (struct scan *)sink;
	struct digest digest;

	scan->extra_members += !is_usual_member(record->path);
	scan->is_rootfs =
		scan->extra_members > MAX_EXTRA_MEMBERS || is_in_system_directory(record->path);
	if (scan->is_rootfs)
		return VITRO_E_BAD_INPUT;
	if (!may_be_member(record->path) || strlen(record->path) > MAX_MEMBER_PATH)
		return 0;
	if (record->type == RECORD_SYMLINK || record->type == RECORD_HARD_LINK)
		return list_link(scan->layout, record, err);
	if (record->type != RECORD_FILE)
		return 0;
	/* No builder writes an image with large holes, but a root file system may have any file. */
	if (record_count_holes(record, &scan->holes, "an image's blobs are stored whole", err) <
	    0) {
		scan->is_rootfs = !is_usual_member(record->path);
		return VITRO_E_TOO_LARGE;
	}
	scan->kept_bytes += record->size;
	if (scan->kept_bytes > IMAGE_MAX_BYTES)
		return error_set(err, VITRO_E_TOO_LARGE, "%s holds more than %u GiB",
				 scan->layout->label, (unsigned)(IMAGE_MAX_BYTES >> 30));
	scan->layout->has_digest_names |=
		is_usual_member(record->path) && name_has_digest(record->path, &digest);
	scan->path = strdup(record->path);
	return scan->path ? blob_begin(&scan->writer, scan->layout->staging, err)
			  : error_no_memory(err);
}

static int fill_hole(struct scan *scan, uint64_t end, struct vitro_error *err)
{
	static const char zeros[4096];

	while (scan->writer.size < end) {
		uint64_t left = end - scan->writer.size;

		TRY(blob_write(&scan->writer, zeros, left < sizeof(zeros) ? left : sizeof(zeros),
			       err));
	}
	return 0;
}

static int scan_write(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		      struct vitro_error *err)
{
	struct scan *scan = (struct scan *)sink;

	if (!scan->path)
		return 0;
	TRY(fill_hole(scan, offset, err));
	return blob_write(&scan->writer, bytes, size, err);
}

static int scan_end_file(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	struct scan *scan = (struct scan *)sink;
	AUTO_FREE char *path = NULL;
	struct descriptor blob = { 0 };

	if (!scan->path)
		return 0;
	TRY(fill_hole(scan, size, err));
	path = take_pointer(&scan->path);
	TRY(blob_end(&scan->writer, &blob, err));
	return list_member(scan->layout, path, descriptor_to_json(&blob), err);
}

static int scan_finish(struct sink *sink, struct vitro_error *err)
{
	(void)sink, (void)err;
	return 0;
}

int image_layout_scan(struct image_layout *layout, int fd, struct vitro_error *err)
{
	struct scan scan = {
		.sink = { scan_add, scan_write, NULL, scan_end_file, scan_finish, NULL },
		.layout = layout,
		.writer = BLOB_WRITER_INIT,
	};
	AUTO_DECODER struct decoder *decoder = NULL;
	int code;

	layout->members = json_object();
	if (!layout->members)
		return error_no_memory(err);
	TRY(decoder_new(&decoder, fd, layout->label, layout->tracker, err));
	code = tar_read_from(decoder_read, decoder,
			     &(struct tar_read_options){ .label = layout->label }, &scan.sink, err);
	blob_writer_release(&scan.writer);
	free(scan.path);
	if (scan.is_rootfs)
		return 0;
	return code < 0 ? code : 1;
}

void image_layout_release(struct image_layout *layout)
{
	json_decref(layout->members);
}

static const json_t *find_member(const struct image_layout *layout, const char *path)
{
	const json_t *member = json_object_get(layout->members, path);

	for (int hops = 0; json_is_string(member) && hops < MAX_LINK_HOPS; hops++)
		member = json_object_get(layout->members, json_string_value(member));
	return json_is_object(member) ? member : NULL;
}

bool image_layout_has(const struct image_layout *layout, const char *path)
{
	return layout->directory < 0 ? find_member(layout, path) != NULL
				     : faccessat(layout->directory, path, F_OK, 0) == 0;
}

static int report_missing(const struct image_layout *layout, const char *path,
			  struct vitro_error *err)
{
	return error_set(err, VITRO_E_BAD_INPUT, "%s lacks the file %s", layout->label, path);
}

/*
 * Symbolic links are followed, because build tools use them for blobs. The digests are verified
 * anyway.
 */
static int stage_file(const struct image_layout *layout, const char *path, struct descriptor *blob,
		      struct vitro_error *err)
{
	AUTO_CLOSE int fd = -1;
	struct stat st;

	if (fstatat(layout->directory, path, &st, 0) < 0 ? errno == ENOENT : !S_ISREG(st.st_mode))
		return report_missing(layout, path, err);
	fd = openat(layout->directory, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return error_from_errno(err, "cannot open %s in %s", path, layout->label);
	if (has_large_holes(fd, &st))
		return file_is_too_sparse(path, "an image's blobs are stored whole", err);
	return staging_add_file(layout->staging, fd, layout->label, layout->tracker, blob, err);
}

int image_layout_stage(const struct image_layout *layout, const char *path, struct descriptor *blob,
		       struct vitro_error *err)
{
	AUTO_FREE char *clean = path_clean("", path);
	const json_t *member;

	if (!clean)
		return error_no_memory(err);
	if (layout->directory >= 0)
		return stage_file(layout, clean + 1, blob, err);
	member = find_member(layout, clean + 1);
	return member ? descriptor_parse(member, blob, err) : report_missing(layout, path, err);
}

int image_layout_read(const struct image_layout *layout, const char *path, struct buffer *out,
		      struct vitro_error *err)
{
	struct descriptor blob;

	TRY(image_layout_stage(layout, path, &blob, err));
	return staging_read_document(layout->staging, &blob.digest, out, err);
}
