/* What passes between the library and a sandbox. */
#include <stdio.h>
#include <string.h>

#include "base/frame.h"
#include "base/io.h"
#include "fs/tar/tar_reader.h"
#include "fs/transfer/stream.h"
#include "fs/transfer/stream_format.h"
#include "proto/detached.h"
#include "proto/event.h"
#include "proto/files.h"
#include "proto/launch.h"
#include "proto/request.h"
#include "proto/stage.h"
#include "sandbox/observe/event_reader.h"
#include "target.h"

#define SECRET "s3cr3t"

static const struct {
	wire_codec *codec;
	size_t size;
} messages[] = {
#define MESSAGE(name)                             \
	{                                         \
		name##_codec, sizeof(struct name) \
	}
	MESSAGE(spawn),
	MESSAGE(termination),
	MESSAGE(tunnel_hello),
	MESSAGE(exit_reason),
	MESSAGE(process_table),
	MESSAGE(stats),
	MESSAGE(event),
	MESSAGE(put_request),
	MESSAGE(get_request),
	MESSAGE(diff_request),
	MESSAGE(change),
	MESSAGE(content),
	MESSAGE(stage_request),
	MESSAGE(staged),
	MESSAGE(plan),
	MESSAGE(launched),
	MESSAGE(helper_task),
	MESSAGE(record),
	MESSAGE(detached_table),
	MESSAGE(detached_output),
	MESSAGE(run_state),
	MESSAGE(strlist),
	{ error_codec, sizeof(struct vitro_error) },
};

/* Whatever decodes, encodes to bytes that decode to the same again. */
static void codecs(const struct input *in)
{
	for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
		wire_codec *codec = messages[i].codec;
		AUTO_FREE void *first = calloc(1, messages[i].size);
		AUTO_FREE void *second = calloc(1, messages[i].size);
		AUTO_BUFFER struct buffer once = { 0 };
		AUTO_BUFFER struct buffer twice = { 0 };

		if (wire_decode_stored(codec, first, in->bytes, in->size) < 0) {
			REQUIRE(errno == EPROTO);
			continue;
		}
		REQUIRE(wire_encode(codec, first, &once) == 0);
		REQUIRE(wire_decode(codec, second, once.data, once.size) == 0);
		REQUIRE(wire_encode(codec, second, &twice) == 0);
		REQUIRE(holds(&twice, once.data, once.size));
		wire_free(codec, first);
		wire_free(codec, second);
	}
}

static char *words[] = { "sh", "--key=" SECRET, NULL };

static void seed_spawn(struct buffer *out)
{
	const struct spawn spawn = { .argv = { words, .count = 2 },
				     .workdir = "/work",
				     .timeout_ms = 9 };

	REQUIRE(wire_encode(spawn_codec, &spawn, out) == 0);
}

/* Frames account for every byte, in order, up to one that is cut or too large. */
static void frames(const struct input *in)
{
	AUTO_CLOSE int fd = file_of(in->bytes, in->size);
	AUTO_INBOX struct inbox inbox = { 0 };
	struct frame frame;
	size_t at = 0;

	while (inbox_wait(&inbox, fd, UINT64_MAX, &frame) == 0) {
		at += FRAME_HEADER;
		REQUIRE(at + frame.size <= in->size);
		REQUIRE(memcmp(frame.body, in->bytes + at, frame.size) == 0);
		at += frame.size;
	}
	REQUIRE(errno == EPIPE || errno == EPROTO);
}

static void seed_events(struct buffer *out)
{
	for (uint32_t topic = 0; topic < TOPIC_COUNT; topic++) {
		const struct event event = { topic, .text = "/bin/" SECRET,
					     .argv = { words, .count = 2 } };

		REQUIRE(frame_encode(FRAME_EVENT, event_codec, &event, out) == 0);
	}
}

static void require_seen(const struct observations *seen, struct actor by, const char *text)
{
	REQUIRE(by.command == NO_COMMAND || (size_t)by.command < seen->command_count);
	REQUIRE(text && !strstr(text, SECRET));
}

#define REQUIRE_EACH(seen, list, count, text)      \
	for (size_t i = 0; i < (seen)->count; i++) \
	require_seen(seen, (seen)->list[i].by, (seen)->list[i].text)

/* The same bytes are also the workload's stderr, in which shell errors are looked for. */
static void events(const struct input *in)
{
	const struct strlist secrets = { (char *[]){ SECRET, NULL }, .count = 1 };
	AUTO_FREE char *said = mask_text(&secrets, in->text);
	const struct output outputs[3] = { [2].bytes = { said, .size = strlen(said) } };
	struct event_reader *event_reader = event_reader_new(OBSERVE_PATHS, &secrets);
	const struct observations *seen = &event_reader->events.seen;
	AUTO_INBOX struct inbox inbox = { 0 };
	struct frame frame;

	REQUIRE(buffer_append(&inbox.bytes, in->bytes, in->size) == 0);
	while (inbox_next(&inbox, &frame) > 0)
		REQUIRE(event_reader_feed(event_reader, &frame) == 0 || errno == EPROTO);
	REQUIRE(event_reader_finish(event_reader, &(struct termination){ .was_observed = true },
				    outputs) == 0);
	REQUIRE_EACH(seen, commands, command_count, path);
	REQUIRE_EACH(seen, missing, missing_count, name);
	REQUIRE_EACH(seen, contacts, contact_count, address);
	REQUIRE_EACH(seen, listeners, listener_count, address);
	REQUIRE_EACH(seen, escapes, escape_count, detail);
	REQUIRE_EACH(seen, decoys, decoy_count, path);
	REQUIRE_EACH(seen, paths, path_count, path);
	REQUIRE_EACH(seen, writes, write_count, path);
	for (size_t i = 0; i < seen->gap_count; i++)
		REQUIRE(seen->gaps[i].topic < TOPIC_COUNT && !strstr(seen->gaps[i].reason, SECRET));
	event_reader_free(event_reader);
}

/* Checks that a source keeps the guarantees of fs/transfer/record.h. */
struct inspector {
	struct sink sink;
	bool is_in_file, is_finished;
	uint64_t size, written_to;
};

static void require_stays_inside(const char *path)
{
	AUTO_FREE char *closed = format_text("/%s/", path);

	REQUIRE(!*path ||
		(!strstr(closed, "/../") && !strstr(closed, "/./") && !strstr(closed, "//")));
}

static int inspect_record(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	struct inspector *inspector = (struct inspector *)sink;

	(void)err;
	REQUIRE(!inspector->is_in_file && record->size <= RECORD_MAX_SIZE);
	require_stays_inside(record->path);
	if (record->type == RECORD_HARD_LINK)
		require_stays_inside(record->target);
	inspector->is_in_file = record->type == RECORD_FILE;
	inspector->size = record->size;
	inspector->written_to = 0;
	return 0;
}

static int inspect_data(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
			struct vitro_error *err)
{
	struct inspector *inspector = (struct inspector *)sink;

	(void)bytes;
	(void)err;
	REQUIRE(inspector->is_in_file && offset >= inspector->written_to);
	REQUIRE(offset <= inspector->size && size <= inspector->size - offset);
	inspector->written_to = offset + size;
	return 0;
}

static int inspect_file_end(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	struct inspector *inspector = (struct inspector *)sink;

	(void)err;
	REQUIRE(inspector->is_in_file && size <= inspector->size);
	inspector->is_in_file = false;
	return 0;
}

static int inspect_end(struct sink *sink, struct vitro_error *err)
{
	struct inspector *inspector = (struct inspector *)sink;

	(void)err;
	REQUIRE(!inspector->is_in_file);
	inspector->is_finished = true;
	return 0;
}

static const struct inspector fresh_inspector = {
	.sink = { inspect_record, inspect_data, .end_file = inspect_file_end,
		  .finish = inspect_end },
};

static void file_stream(const struct input *in)
{
	AUTO_CLOSE int fd = file_of(in->bytes, in->size);
	struct inspector inspector = fresh_inspector;
	const int status = stream_read(fd, -1, &inspector.sink, NULL);

	REQUIRE((status == 0) == inspector.is_finished);
}

static void seed_stream(struct buffer *out)
{
	static const struct record records[] = {
		{ RECORD_DIRECTORY, "a", .mode = 0755 },
		{ RECORD_SYMLINK, "a/link", .target = "../b" },
		{ RECORD_HARD_LINK, "a/twin", .target = "a/link" },
		{ RECORD_FILE, "a/file", .size = 9 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(records); i++)
		REQUIRE(frame_encode(STREAM_RECORD, record_codec, &records[i], out) == 0);
	REQUIRE(frame_encode(STREAM_DATA, span_codec, &(struct span){ 2, 4 }, out) == 0);
	REQUIRE(buffer_append(out, "data", 4) == 0);
	REQUIRE(frame_encode(STREAM_FILE_END, span_codec, &(struct span){ 0, 9 }, out) == 0);
	REQUIRE(frame_encode(STREAM_END, NULL, NULL, out) == 0);
}

static void add_tar_header(char type, const char *name, const char *target, struct buffer *out)
{
	enum { MODE = 100, SIZE = 124, SUM = 148, TYPE = 156, TARGET = 157, MAGIC = 257 };
	char header[512] = "";
	unsigned sum = 0;

	memcpy(header, name, strnlen(name, 100));
	memcpy(header + TARGET, target, strnlen(target, 100));
	strcpy(header + MODE, "644");
	strcpy(header + SIZE, "0");
	memcpy(header + MAGIC, (char[]){ 'u', 's', 't', 'a', 'r', 0, '0', '0' }, 8);
	memset(header + SUM, ' ', 8);
	header[TYPE] = type;
	for (size_t i = 0; i < sizeof(header); i++)
		sum += (unsigned char)header[i];
	snprintf(header + SUM, 8, "%06o", sum);
	REQUIRE(buffer_append(out, header, sizeof(header)) == 0);
}

/* A type, a name and a link's target. The format itself is libarchive's to read. */
static void tar_names(const struct input *in)
{
	const struct tar_read_options options = { "it", .layer = true, .may_lack_end = true };
	AUTO_BUFFER struct buffer archive = { 0 };
	struct inspector inspector = fresh_inspector;
	AUTO_CLOSE int fd = -1;

	add_tar_header((char)('0' + (unsigned char)in->fields[0][0] % 8), in->fields[1],
		       in->fields[2], &archive);
	fd = file_of(archive.data, archive.size);

	const int status = tar_read(fd, &options, &inspector.sink, NULL);

	REQUIRE((status == 0) == inspector.is_finished);
}

const struct fuzz_target protocol_targets[] = {
	{ "codecs", codecs, .make_seed = seed_spawn },
	{ "frames", frames, .make_seed = seed_stream },
	{ "events", events,
	  SEEDS("sh: 1: jq: not found\nbash: line 2: /opt/" SECRET ": command not found\n"),
	  seed_events },
	{ "file-stream", file_stream, .make_seed = seed_stream },
	{ "tar-names", tar_names,
	  .seeds = SEEDS("0" AND "./a/.wh.b", "0" AND "a//.wh..wh..opq",
			 "1" AND "/a/b" AND "./c/../d", "2" AND "a/" AND "../..",
			 "5" AND ".wh.../") },
	{ 0 },
};
