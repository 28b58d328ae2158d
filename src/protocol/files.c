#include "protocol/files.h"

#include <endian.h>
#include <string.h>

void put_request_codec(struct wire *wire, void *object)
{
	struct put_request *put = object;

	wire_string(wire, &put->path);
	wire_string(wire, &put->name);
	wire_bool(wire, &put->make_parents);
	wire_bool(wire, &put->into_folder);
}

void get_request_codec(struct wire *wire, void *object)
{
	struct get_request *get = object;

	wire_string(wire, &get->path);
	wire_u64(wire, &get->landing_device);
	wire_u64(wire, &get->landing_inode);
	wire_string(wire, &get->landing_name);
}

void diff_request_codec(struct wire *wire, void *object)
{
	struct diff_request *diff = object;

	wire_u64(wire, &diff->key.words[0]);
	wire_u64(wire, &diff->key.words[1]);
	wire_bool(wire, &diff->fingerprint_all);
	wire_buffer(wire, &diff->wanted);
	wire_bool(wire, &diff->as_layer);
}

void change_codec(struct wire *wire, void *object)
{
	struct change *change = object;

	wire_string(wire, &change->path);
	wire_u32(wire, &change->kind);
	wire_u32(wire, &change->mode);
	wire_u32(wire, &change->uid);
	wire_u32(wire, &change->gid);
	wire_u64(wire, &change->size);
	wire_u64(wire, &change->fingerprint);
}

uint64_t change_tag(const struct fingerprint_key *key, const struct change *change)
{
	return htole64(fingerprint_bytes(key, change->size, change->path, strlen(change->path)));
}

int compare_tags(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(uint64_t));
}
