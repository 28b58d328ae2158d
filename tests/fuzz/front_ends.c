/* What the command and the MCP server read, and how they show it. */
#include <string.h>

#include "base/text/utf8.h"
#include "frontend/cli/args/values.h"
#include "frontend/cli/args/words.h"
#include "frontend/cli/output/text.h"
#include "frontend/mcp/rpc/lenient_json.h"
#include "target.h"
#include "json/text.h"

static char *written(void (*write_text)(FILE *, const char *), const char *text)
{
	char *bytes = NULL;
	size_t size;
	FILE *out = open_memstream(&bytes, &size);

	REQUIRE(out);
	write_text(out, text);
	REQUIRE(fclose(out) == 0);
	return bytes;
}

static void require_harmless(const char *text)
{
	REQUIRE(utf8_is_valid(text, strlen(text)) && !strstr(text, "\xc2\x9b"));
	for (; *text; text++)
		REQUIRE((unsigned char)*text >= ' ' && *text != 0x7f);
}

static void terminal_text(const struct input *in)
{
	AUTO_FREE char *shown = written(text_write, in->text);
	AUTO_FREE char *quoted = written(text_write_quoted, in->text);
	AUTO_FREE char **words = NULL;

	require_harmless(shown);
	require_harmless(quoted);
	if (words_split(in->text, &words, NULL) == 0)
		free(take_pointer(&words));
	/* The splitter does not know $'...'. */
	if (*quoted != '$')
		REQUIRE(words_split(quoted, &words, NULL) == 0 && strcmp(words[0], in->text) == 0 &&
			!words[1]);
}

static void flag_values(const struct input *in)
{
	uint16_t host_port, sandbox_port;
	struct pair paths = { 0 };
	bool writable;
	uint64_t count;

	if (value_parse_count(in->text, &count, NULL) == 0)
		REQUIRE(!strchr(in->text, '-') && count == strtoull(in->text, NULL, 10));
	if (value_parse_publish(in->text, &host_port, &sandbox_port, NULL) == 0)
		REQUIRE(sandbox_port == strtoull(strrchr(in->text, ':') + 1, NULL, 10));
	if (value_parse_volume(in->text, &paths, &writable, NULL) == 0) {
		REQUIRE(strncmp(in->text, paths.first, strlen(paths.first)) == 0 && paths.second);
		REQUIRE(!writable || strcmp(strrchr(in->text, ':'), ":ro") != 0);
	}
	free(paths.first);
}

/* Lenient parsing leaves valid JSON unchanged, and its result can be serialized again. */
static void mcp_messages(const struct input *in)
{
	AUTO_JSON json_t *strict =
		json_loadb(in->bytes, in->size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
	json_error_t problem;
	AUTO_JSON json_t *lenient = lenient_json_load(in->bytes, in->size, &problem);
	AUTO_FREE char *sent = lenient ? json_dumps(lenient, JSON_ENCODE_ANY) : NULL;

	REQUIRE(!strict || json_equal(strict, lenient));
	REQUIRE(!lenient || sent);
}

const struct fuzz_target front_end_targets[] = {
	{ "terminal-text", terminal_text,
	  .seeds = SEEDS("it's \"a\\\" b\" c\\ d", "\x1b[2J\xc2\x9b\xe2\x80\x8e\xc3\xa9\xff") },
	{ "flag-values", flag_values,
	  .seeds = SEEDS("127.0.0.1:80:65535/tcp", "./a:b:/c/../d:ro", "18446744073709551615") },
	{ "mcp-messages", mcp_messages,
	  .seeds = SEEDS(
		  "{\"id\":99999999999999999999,\"a\":[\"\\ud83d\\ude00\\ud800\\\\\",-1e999]}") },
	{ 0 },
};
