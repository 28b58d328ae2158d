#include "proto/files.h"

#include <endian.h>
#include <string.h>

void put_request_codec(struct wire *wire, void *object)
{
	struct put_request *put = object;

	wire_string(wire, &put->path);
	wire_string(wire, &put->name);
	wire_bool(wire, &put->make_parents);
	wire_bool(wire, &put->into_directory);
	wire_bool(wire, &put->removes);
	wire_bool(wire, &put->undoes_failure);
	wire_bool(wire, &put->restores);
	wire_bool(wire, &put->syncs);
	wire_bool(wire, &put->is_project);
}

void get_request_codec(struct wire *wire, void *object)
{
	struct get_request *get = object;

	wire_string(wire, &get->path);
	wire_u64(wire, &get->dest_device);
	wire_u64(wire, &get->dest_inode);
	wire_string(wire, &get->dest_name);
	wire_u32(wire, &get->listing_depth);
	wire_bool(wire, &get->omits_host_files);
}

void diff_request_codec(struct wire *wire, void *object)
{
	struct diff_request *diff = object;

	wire_u64(wire, &diff->key.words[0]);
	wire_u64(wire, &diff->key.words[1]);
	wire_bool(wire, &diff->fingerprint_all);
	wire_buffer(wire, &diff->wanted);
	wire_bool(wire, &diff->as_index);
	wire_bool(wire, &diff->as_layer);
	wire_bool(wire, &diff->with_snapshots);
	wire_bool(wire, &diff->for_commit);
	wire_bool(wire, &diff->with_image);
	wire_u32(wire, &diff->tree.query);
	wire_string(wire, &diff->tree.top);
	wire_u32(wire, &diff->tree.base_layer_count);
	wire_strlist(wire, &diff->tree.paths);
	wire_strlist(wire, &diff->contents.paths);
	wire_bool(wire, &diff->contents.of_image);
	wire_u32(wire, &diff->contents.max_each);
	wire_u64(wire, &diff->contents.max_total);
	wire_bool(wire, &diff->skips_read_only);
	wire_bool(wire, &diff->lists_any_depth);
}

static void wire_state(struct wire *wire, struct file_state *state)
{
	wire_u32(wire, &state->mode);
	wire_u32(wire, &state->uid);
	wire_u32(wire, &state->gid);
	wire_u64(wire, &state->size);
}

void change_codec(struct wire *wire, void *object)
{
	struct change *change = object;

	wire_string(wire, &change->path);
	wire_u32(wire, &change->kind);
	wire_state(wire, &change->state);
	wire_u64(wire, &change->fingerprint);
	wire_state(wire, &change->original);
}

void content_codec(struct wire *wire, void *object)
{
	struct content *content = object;

	wire_u32(wire, &content->index);
	wire_bool(wire, &content->is_link);
	wire_bool(wire, &content->is_binary);
	wire_bool(wire, &content->is_cut);
	wire_buffer(wire, &content->bytes);
}

void tree_entry_codec(struct wire *wire, void *object)
{
	struct tree_entry *entry = object;

	wire_u32(wire, &entry->index);
	wire_string(wire, &entry->name);
	wire_u32(wire, &entry->mode);
	wire_u64(wire, &entry->size);
	wire_bool(wire, &entry->is_mount);
	wire_u64(wire, &entry->fingerprint);
	wire_buffer(wire, &entry->bytes);
}

void index_entry_codec(struct wire *wire, void *object)
{
	struct index_entry *entry = object;

	wire_string(wire, &entry->path);
	wire_u32(wire, &entry->type);
	wire_u64(wire, &entry->inode);
	wire_u64(wire, &entry->stamp);
	wire_bool(wire, &entry->is_linked);
	wire_bool(wire, &entry->is_opaque);
	wire_bool(wire, &entry->is_top);
}

struct file_state file_state_of(const struct stat *st)
{
	return (struct file_state){ st->st_mode, st->st_uid, st->st_gid,
				    S_ISREG(st->st_mode) ? (uint64_t)st->st_size : 0 };
}

uint64_t image_stamp(const struct fingerprint_key *key, const struct file_state *state)
{
	const uint32_t fields[] = { htole32(state->mode), htole32(state->uid),
				    htole32(state->gid) };

	return fingerprint_bytes(key, state->size, fields, sizeof(fields));
}

uint64_t index_tag(const struct fingerprint_key *key, const char *path, uint64_t inode)
{
	return htole64(fingerprint_bytes(key, inode, path, strlen(path)));
}

uint64_t change_tag(const struct fingerprint_key *key, const struct change *change)
{
	return htole64(
		fingerprint_bytes(key, change->state.size, change->path, strlen(change->path)));
}

int compare_tags(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(uint64_t));
}

void content_request_charge(struct content_request *request, const struct content *content)
{
	const uint64_t size = content->bytes.size;

	request->max_total -= size < request->max_total ? size : request->max_total;
}
