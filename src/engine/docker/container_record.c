#include "engine/docker/container_record.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/io.h"
#include "fs/lease.h"
#include "fs/pending_file.h"

static void container_record_codec(struct wire *wire, void *object)
{
	struct container_record *record = object;

	wire_string(wire, &record->reference);
	wire_string(wire, &record->inspect);
	wire_bool(wire, &record->is_cached);
	wire_bool(wire, &record->has_container);
	wire_nested(wire, container_mounts_codec, &record->mounts);
	wire_u32(wire, &record->share_count);
	wire_strlist(wire, &record->read_only_sources);
	wire_u32(wire, &record->protocol);
	wire_bool(wire, &record->is_upgraded);
	wire_bool(wire, &record->has_only_loopback);
}

int container_record_load(struct container_record *record, const struct dialect *dialect, int dir,
			  struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (read_file(dir, dialect->name, 64U << 20, &bytes) < 0)
		return errno == ENOENT ? 0
				       : error_from_errno(err, "cannot read the sandbox's files");
	if (wire_decode_stored(container_record_codec, record, bytes.data, bytes.size) < 0 ||
	    !record->reference || !record->inspect)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "the sandbox's record of its container is damaged");
	return 1;
}

static int write_unsynced(int dir, const char *name, const void *bytes, size_t size)
{
	AUTO_CLOSE int fd = openat(dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	return fd < 0 ? -1 : write_all(fd, bytes, size);
}

int container_record_save(const struct container_record *record, const struct dialect *dialect,
			  int dir, bool is_durable, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (wire_encode(container_record_codec, record, &bytes) < 0 ||
	    (is_durable ? replace_file : write_unsynced)(dir, dialect->name, bytes.data,
							 bytes.size) < 0)
		return error_from_errno(err, "cannot store the record of the sandbox's container");
	return 0;
}

bool container_record_exists(const struct dialect *dialect, int dir)
{
	return faccessat(dir, dialect->name, F_OK, 0) == 0;
}

void container_record_remove(const struct dialect *dialect, int dir)
{
	unlinkat(dir, dialect->name, 0);
}

void container_record_release(struct container_record *record)
{
	wire_free(container_record_codec, record);
}

struct container_name container_name(const char *sandbox_id)
{
	struct container_name name;

	snprintf(name.text, sizeof(name.text), CONTAINER_PREFIX "%s", sandbox_id);
	return name;
}

const char *container_name_id(const char *name)
{
	const char *dash = strrchr(name, '-');

	return dash && is_id(dash + 1) ? dash + 1 : NULL;
}
