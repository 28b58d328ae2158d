#include "fs/transfer/record.h"

#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "fs/path.h"

struct record record_from_stat(enum record_type type, const char *path, const struct stat *st)
{
	return (struct record){
		.type = type,
		.path = path,
		.mode = st->st_mode & 07777,
		.uid = st->st_uid,
		.gid = st->st_gid,
		.mtime = st->st_mtim.tv_sec,
		.mtime_ns = (uint32_t)st->st_mtim.tv_nsec,
	};
}

static int check_path(const char *path, struct vitro_error *err)
{
	if (strlen(path) > RECORD_MAX_PATH)
		return error_set(err, VITRO_E_TOO_LARGE,
				 "the path %.200s... is longer than %u bytes", path,
				 RECORD_MAX_PATH);
	for (const char *name = path; *path; name++) {
		size_t length = strcspn(name, "/");

		if (length <= 2 && strspn(name, ".") >= length)
			return error_set(err, VITRO_E_BAD_INPUT,
					 "the path %.400s could escape its directory", path);
		if (length > NAME_MAX)
			return error_set(err, VITRO_E_TOO_LARGE,
					 "a name in %.400s is longer than %d bytes", path,
					 NAME_MAX);
		name += length;
		if (!*name)
			break;
	}
	return 0;
}

static bool spans_fit(const struct record *record)
{
	uint64_t end = 0;

	for (size_t i = 0; i < record->span_count; i++) {
		const struct span *span = &record->spans[i];

		if (span->offset < end || span->offset > record->size ||
		    span->size > record->size - span->offset)
			return false;
		end = span->offset + span->size;
	}
	return record->span_count <= RECORD_MAX_SPANS;
}

static bool is_well_formed(const struct record *record)
{
	const char *target = record->target ? record->target : "";

	if (record->mode > 07777 || record->mtime_ns >= SECOND || !spans_fit(record))
		return false;
	switch (record->type) {
	case RECORD_SYMLINK:
		return *target && strlen(target) < PATH_MAX;
	case RECORD_HARD_LINK:
		return *target && *record->path;
	case RECORD_WHITEOUT:
		return *record->path;
	case RECORD_FILE:
	case RECORD_DIRECTORY:
	case RECORD_FIFO:
	case RECORD_OPAQUE:
		return true;
	default:
		return false;
	}
}

int record_check(const struct record *record, struct vitro_error *err)
{
	if (!record->path || !is_well_formed(record))
		return error_set(err, VITRO_E_BAD_INPUT, "the entry for \"%.400s\" is malformed",
				 record->path ? record->path : "");
	if (record->size > RECORD_MAX_SIZE)
		return error_set(err, VITRO_E_TOO_LARGE, "%.400s is larger than %u TiB",
				 record->path, (unsigned)(RECORD_MAX_SIZE >> 40));
	if (record->type == RECORD_HARD_LINK)
		TRY(check_path(record->target, err));
	return check_path(record->path, err);
}

uint64_t record_data_size(const struct record *record)
{
	uint64_t size = record->span_count > 0 ? 0 : record->size;

	for (size_t i = 0; i < record->span_count; i++)
		size += record->spans[i].size;
	return size;
}

int record_count_holes(const struct record *record, uint64_t *filled, const char *reason,
		       struct vitro_error *err)
{
	if (record->type == RECORD_FILE)
		*filled += record->size - record_data_size(record);
	return *filled > RECORD_MAX_FILLED ? file_is_too_sparse(record->path, reason, err) : 0;
}

/* The count of blocks is not enough: some file systems compress, or report none. */
bool has_large_holes(int fd, const struct stat *st)
{
	const off_t hole = st->st_size - st->st_blocks * S_BLKSIZE > (off_t)RECORD_MAX_FILLED
				   ? lseek(fd, 0, SEEK_HOLE)
				   : -1;

	return hole >= 0 && lseek(fd, 0, SEEK_SET) == 0 && hole < st->st_size;
}

int file_is_too_sparse(const char *path, const char *reason, struct vitro_error *err)
{
	return with_hint(
		error_set(err, VITRO_E_TOO_LARGE,
			  "the sparse file %.600s would add more than %u GiB of zeros, because %s",
			  path, (unsigned)(RECORD_MAX_FILLED >> 30), reason),
		err, "remove the file, or make it smaller");
}

struct timespec file_time_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now;
}

int file_has_changed(const char *top, const char *path, struct vitro_error *err)
{
	const bool needs_slash = *path && *path_last_name(top);

	error_describe(err, VITRO_E_IO, 0, "%.300s%s%.600s changed while it was read", top,
		       needs_slash ? "/" : "", path);
	error_hint(err, "try again when nothing is rewriting it");
	if (err)
		err->cause = ESTALE;
	return VITRO_E_IO;
}
