#include "fs/transfer/record.h"

#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "fs/path.h"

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
