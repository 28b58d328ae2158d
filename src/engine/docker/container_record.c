#include "engine/docker/container_record.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/io.h"

static void berth_codec(struct wire *wire, void *object)
{
	struct berth *berth = object;

	wire_string(wire, &berth->reference);
	wire_string(wire, &berth->portrait);
	wire_bool(wire, &berth->is_from_notes);
	wire_bool(wire, &berth->has_container);
	wire_nested(wire, lodging_codec, &berth->lodging);
	wire_u32(wire, &berth->share_count);
	wire_strlist(wire, &berth->read_only_sources);
}

int berth_load(struct berth *berth, const struct dialect *dialect, int dir, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (read_file(dir, dialect->name, 64U << 20, &bytes) < 0)
		return errno == ENOENT ? 0
				       : error_from_errno(err, "cannot read the sandbox's files");
	if (wire_decode(berth_codec, berth, bytes.data, bytes.size) < 0 || !berth->reference ||
	    !berth->portrait)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "the sandbox's record of its container is damaged");
	return 1;
}

static int write_fleeting(int dir, const char *name, const void *bytes, size_t size)
{
	AUTO_CLOSE int fd = openat(dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	return fd < 0 ? -1 : write_all(fd, bytes, size);
}

int berth_save(const struct berth *berth, const struct dialect *dialect, int dir, bool is_lasting,
	       struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (wire_encode(berth_codec, berth, &bytes) < 0 ||
	    (is_lasting ? replace_file : write_fleeting)(dir, dialect->name, bytes.data,
							 bytes.size) < 0)
		return error_from_errno(err, "cannot store the record of the sandbox's container");
	return 0;
}

bool berth_exists(const struct dialect *dialect, int dir)
{
	return faccessat(dir, dialect->name, F_OK, 0) == 0;
}

void berth_remove(const struct dialect *dialect, int dir)
{
	unlinkat(dir, dialect->name, 0);
}

void berth_release(struct berth *berth)
{
	wire_free(berth_codec, berth);
}

struct container_name container_name(const char *sandbox_id)
{
	struct container_name name;

	snprintf(name.text, sizeof(name.text), CONTAINER_PREFIX "%s", sandbox_id);
	return name;
}
