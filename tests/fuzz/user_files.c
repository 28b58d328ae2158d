/* Files that people write, and the results file that a run resumes from. */
#include <string.h>

#include "base/io.h"
#include "base/text/text_file.h"
#include "fs/path.h"
#include "sandbox/spec/env_file.h"
#include "target.h"
#include "workflow/batch/job_line.h"
#include "workflow/build/dockerignore.h"
#include "workflow/scheduler/results_file.h"

static void saved_texts(const struct input *in)
{
	AUTO_BUFFER struct buffer text = { 0 };

	REQUIRE(buffer_append(&text, in->bytes, in->size) == 0);
	if (text_file_normalise(&text) >= 0)
		REQUIRE(text.size <= in->size * 2 && !memchr(buffer_text(&text), '\r', text.size));
}

static int read_env(const char *bytes, size_t size, struct strlist *env)
{
	AUTO_CLOSE int fd = file_of(bytes, size);

	return env_file_read(path_of_fd(fd).text, env, NULL);
}

/* What was read, written with quotes, reads as the same. */
static void env_files(const struct input *in)
{
	AUTO_STRLIST struct strlist env = { 0 };
	AUTO_STRLIST struct strlist again = { 0 };
	AUTO_BUFFER struct buffer file = { 0 };

	if (read_env(in->bytes, in->size, &env) < 0)
		return;
	for (size_t i = 0; i < env.count; i++) {
		const char *entry = env.items[i], *value = strchr(entry, '=');

		REQUIRE(value && value > entry);
		REQUIRE(buffer_printf(&file, "%.*s=\"", (int)(value - entry), entry) == 0);
		while (*++value)
			REQUIRE(buffer_printf(&file, strchr("\"\\\r", *value) ? "\\%c" : "%c",
					      *value == '\r' ? 'r' : *value) == 0);
		REQUIRE(buffer_printf(&file, "\"\n") == 0);
	}
	REQUIRE(read_env(buffer_text(&file), file.size, &again) == 0 && again.count == env.count);
	for (size_t i = 0; i < env.count; i++)
		REQUIRE(strcmp(env.items[i], again.items[i]) == 0);
}

static void check_job(const struct line *line)
{
	struct vitro_command *command = vitro_command_new();
	struct vitro_error err = { 0 };
	AUTO_JSON json_t *job = NULL;

	if (job_line_parse(line, &job, &err) < 0 || job_line_apply(job, command, &err) < 0) {
		AUTO_FREE char *report = vitro_error_to_json(&err);

		/* Any other code would be taken for vitro's own failure. */
		REQUIRE(err.code == VITRO_E_BAD_INPUT || err.code == VITRO_E_TOO_LARGE ||
			err.code == VITRO_E_USAGE);
		require_report(report);
	}
	vitro_command_free(command);
}

static void job_lines(const struct input *in)
{
	AUTO_CLOSE int fd = file_of(in->bytes, in->size);
	AUTO_LINE_READER struct line_reader reader = { fd, -1, .longest = 256,
						       .most_skipped = 4096 };
	uint64_t last = 0;
	struct line line;

	for (; line_reader_next(&reader, &line) > 0; last = line.number) {
		REQUIRE(line.number > last && line.number <= in->size);
		REQUIRE(line.is_too_long || (line.size > 0 && !line.text[line.size] &&
					     !memchr(line.text, '\n', line.size)));
		check_job(&line);
	}
}

static int count_record(void *count, const json_t *record, const char *line,
			struct vitro_error *err)
{
	(void)record;
	(void)line;
	(void)err;
	++*(long *)count;
	return 0;
}

/* Returns how many records the file had, or -1. Then appends `line`, unless it is NULL. */
static long resume(int fd, const char *line)
{
	AUTO(results_file_close) struct results_file results = RESULTS_FILE_INIT;
	const struct fd_path path = path_of_fd(fd);
	long count = 0;

	REQUIRE(results_file_open(&results, path.text, true, NULL) == 0);
	if (results_file_load(&results, "vitro.result/1", count_record, &count, NULL) < 0)
		return -1;
	REQUIRE(!line || results_file_append(&results, line, NULL) == 0);
	return count;
}

#define RECORD(number)                                                \
	"{\"schema\":\"vitro.result/1\",\"job\":{\"number\":" #number \
	",\"digest\":\"0123456789abcdef\"}}"

/* A file that is resumed loses no record, and the next one that is added is whole. */
static void results_files(const struct input *in)
{
	AUTO_CLOSE int fd = file_of(in->bytes, in->size);
	const long count = resume(fd, RECORD(8070605040302010));

	REQUIRE(count < 0 || resume(fd, NULL) == count + 1);
}

/* Patterns, and a path. */
static void ignore_files(const struct input *in)
{
	AUTO_STRLIST struct strlist patterns = { 0 };
	AUTO_FREE char *path = path_clean("/", in->fields[1]);
	AUTO_FREE char *below = format_text("%s/file", path + 1);

	if (ignore_parse(in->fields[0], &patterns, NULL) < 0 || !path[1])
		return;
	/* A directory is skipped unread on the strength of these two. */
	if (is_ignored(&patterns, path + 1) && !may_hold_exception(&patterns, path + 1))
		REQUIRE(is_ignored(&patterns, below));
}

static void seed_utf16(struct buffer *out)
{
	static const char text[] = "\xff\xfe"
				   "A\0=\0\x3d\xd8\0\xde\r\0\n\0{\0}\0";

	REQUIRE(buffer_append(out, text, sizeof(text) - 1) == 0);
}

const struct fuzz_target user_file_targets[] = {
	{ "saved-texts", saved_texts,
	  SEEDS("\xef\xbb\xbf"
		"a\r\nb\rc\n"),
	  seed_utf16 },
	{ "env-files", env_files,
	  SEEDS("# note\nexport A = b # c\r\nB=\"x\\n\\\"\ny\"\nC='$d'\nUNSET\nD="), seed_utf16 },
	{ "job-lines", job_lines,
	  SEEDS("{\"id\":1,\"argv\":[\"a\",\"\\u00e9\"],\"env\":{\"A\":\"b\"},\"timeout\":1.5e3}\r\n\n"
		"{\"id\":\"x\",\"stdin_base64\":\"YQ==\",\"timeout\":\"2s\"}\r{\"stdin\":\"\\u0000\"}"),
	  seed_utf16 },
	{ "results-files", results_files,
	  .seeds = SEEDS(RECORD(2) "\n" RECORD(1) "\r\n{\"schema\":\"vit", "\xef\xbb\xbf" RECORD(1),
			 "\n", "\xff\xfe") },
	{ "ignore-files", ignore_files,
	  .seeds = SEEDS("# note\n**/a*\n!b/**/file\n/c/../[d-f]?\n" AND "b/ab/c",
			 "*\n!*/f*" AND "x") },
	{ 0 },
};
