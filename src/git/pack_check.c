/* The format is in gitformat-pack(5). */
#include "git/pack_check.h"

#include <endian.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/call_scope.h"
#include "base/cleanup.h"
#include "base/dlopen.h"
#include "base/text/quantity.h"

#define HEADER_SIZE 12
#define HASH_SIZE 20
#define OFFSET_DELTA 6
#define REF_DELTA 7
/* Real histories expand far less than this. The first GiB is free, for a small pack's sake. */
#define MAX_EXPANSION 1000
#define FREE_EXPANSION (UINT64_C(1) << 30)

#define ZLIB_FUNCTIONS(X) X(inflateInit_) X(inflate) X(inflateReset) X(inflateEnd)

struct reader {
	struct {
		ZLIB_FUNCTIONS(DYNAMIC_POINTER)
	} zlib;
	z_stream stream;
	const unsigned char *at;
	const unsigned char *end;
};

/* The first byte has `first_bits` of the number. Returns UINT64_MAX if it does not end in time. */
static uint64_t read_size(const unsigned char **at, const unsigned char *end, unsigned first_bits)
{
	uint64_t size = 0;

	for (unsigned shift = 0, bits = first_bits; *at < end && shift < 57;
	     shift += bits, bits = 7) {
		size |= (uint64_t)(**at & ((1U << bits) - 1)) << shift;
		if (!(*(*at)++ & 0x80))
			return size;
	}
	return UINT64_MAX;
}

/* Inflates one entry, and keeps its first bytes. Returns false unless it has just `size`. */
static bool inflate_entry(struct reader *reader, uint64_t size, unsigned char start[static 32])
{
	z_stream *stream = &reader->stream;
	unsigned char rest[32 << 10];
	int status = reader->zlib.inflateReset(stream);

	stream->next_in = reader->at;
	stream->avail_in =
		reader->end - reader->at < INT32_MAX ? (uInt)(reader->end - reader->at) : INT32_MAX;
	stream->next_out = start;
	stream->avail_out = 32;
	while (status == Z_OK && stream->total_out <= size) {
		status = reader->zlib.inflate(stream, Z_NO_FLUSH);
		stream->next_out = rest;
		stream->avail_out = sizeof(rest);
	}
	stream->next_out = NULL;
	reader->at = stream->next_in;
	return status == Z_STREAM_END && stream->total_out == size;
}

/* Returns the size of the object, or of its delta if that is larger, or UINT64_MAX. */
static uint64_t read_entry(struct reader *reader)
{
	const unsigned type = (*reader->at >> 4) & 7;
	const uint64_t size = read_size(&reader->at, reader->end, 4);
	unsigned char start[32] = { 0 };
	const unsigned char *delta = start;
	uint64_t result;

	if (size > MAX_OBJECT_SIZE)
		return size;
	if (type == OFFSET_DELTA && read_size(&reader->at, reader->end, 7) == UINT64_MAX)
		return UINT64_MAX;
	reader->at += type == REF_DELTA ? HASH_SIZE : 0;
	if (reader->at >= reader->end || !inflate_entry(reader, size, start))
		return UINT64_MAX;
	if (type < OFFSET_DELTA)
		return size;
	/* A delta starts with the sizes of its base and of its result. */
	if (read_size(&delta, start + sizeof(start), 7) == UINT64_MAX)
		return UINT64_MAX;
	result = read_size(&delta, start + sizeof(start), 7);
	return result > size ? result : size;
}

static int read_entries(struct reader *reader, uint32_t count, struct vitro_error *err)
{
	uint64_t room = FREE_EXPANSION + MAX_EXPANSION * (uint64_t)(reader->end - reader->at);

	for (; count > 0; count--) {
		const uint64_t size = reader->at < reader->end ? read_entry(reader) : UINT64_MAX;

		if (size == UINT64_MAX)
			return error_set(err, VITRO_E_BAD_INPUT, "a pack is damaged");
		if (size > MAX_OBJECT_SIZE)
			return error_set(err, VITRO_E_TOO_LARGE,
					 "an object is over the limit of %s",
					 describe_size(MAX_OBJECT_SIZE).text);
		if (size > room)
			return error_set(err, VITRO_E_TOO_LARGE,
					 "a pack expands to over %d times its size", MAX_EXPANSION);
		room -= size;
		TRY(call_check_cancel(err));
	}
	return 0;
}

int pack_check(const unsigned char *pack, size_t size, struct vitro_error *err)
{
	struct reader reader = { 0 };
	uint32_t count;
	int status;

	if (size < HEADER_SIZE + HASH_SIZE)
		return error_set(err, VITRO_E_BAD_INPUT, "a pack is damaged");
	memcpy(&count, pack + HEADER_SIZE - sizeof(count), sizeof(count));
	if (be32toh(count) > MAX_OBJECT_COUNT)
		return error_set(err, VITRO_E_TOO_LARGE, "a pack has over %u objects",
				 MAX_OBJECT_COUNT);
	TRY(dynamic_load("libz.so.1", ZLIB_FUNCTIONS(DYNAMIC_NAME), &reader.zlib, err));
	if (reader.zlib.inflateInit_(&reader.stream, ZLIB_VERSION, sizeof(z_stream)) != Z_OK)
		return error_no_memory(err);
	reader.at = pack + HEADER_SIZE;
	reader.end = pack + size - HASH_SIZE;
	status = read_entries(&reader, be32toh(count), err);
	reader.zlib.inflateEnd(&reader.stream);
	return status;
}
