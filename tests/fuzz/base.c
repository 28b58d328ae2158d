/* Encodings, paths, quantities and the masking of secrets. */
#include <inttypes.h>
#include <string.h>

#include "base/secrets/mask.h"
#include "base/text/base64.h"
#include "base/text/utf8.h"
#include "fs/passwd.h"
#include "fs/path.h"
#include "sandbox/process/capture.h"
#include "target.h"
#include "json/text.h"

static void base64(const struct input *in)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };

	REQUIRE(base64_encode(in->bytes, in->size, &text) == 0);
	REQUIRE(text.size == (in->size + 2) / 3 * 4);
	REQUIRE(base64_decode(buffer_text(&text), text.size, &bytes) == 0);
	REQUIRE(holds(&bytes, in->bytes, in->size));
	buffer_release(&bytes);
	if (base64_decode(in->bytes, in->size, &bytes) == 0)
		REQUIRE(bytes.size <= in->size * 3 / 4);
}

static void utf8(const struct input *in)
{
	AUTO_JSON json_t *checked = json_stringn(in->bytes, in->size);
	AUTO_JSON json_t *repaired = json_bytes(in->bytes, in->size);
	AUTO_FREE char *line = json_line(json_pack("[O]", repaired));

	REQUIRE(utf8_is_valid(in->bytes, in->size) == (checked != NULL));
	REQUIRE(line && (!checked || json_equal(checked, repaired)));
	require_report(line);
}

static void feed_in_pieces(const struct strlist *secrets, const char *text, size_t piece,
			   struct buffer *out)
{
	AUTO(mask_release) struct mask mask = { .secrets = secrets };

	for (size_t size; (size = strnlen(text, piece)) > 0; text += size)
		REQUIRE(mask_feed(&mask, text, size, false, out) == 0);
	REQUIRE(mask_feed(&mask, "", 0, true, out) == 0);
}

/* Two secrets, and a text. */
static void masking(const struct input *in)
{
	AUTO_STRLIST struct strlist secrets = { 0 };
	AUTO(capture_release) struct capture capture = { .limit = 2 + in->size % 40 };
	const char *text = in->fields[2];
	AUTO_FREE char *whole = NULL;
	struct output kept = { 0 };

	/* One with a star in it could be spelt by the mask itself. */
	for (int i = 0; i < 2; i++)
		if (*in->fields[i] && !strchr(in->fields[i], '*'))
			REQUIRE(strlist_add(&secrets, in->fields[i]) == 0);
	whole = mask_text(&secrets, text);
	for (size_t i = 0; i < secrets.count; i++)
		REQUIRE(!strstr(whole, secrets.items[i]));
	for (size_t piece = 1; piece < 8; piece += 3) {
		AUTO_BUFFER struct buffer pieced = { 0 };

		feed_in_pieces(&secrets, text, piece, &pieced);
		REQUIRE(holds(&pieced, whole, strlen(whole)));
	}
	capture.mask.secrets = &secrets;
	for (size_t size; (size = strnlen(text, 5)) > 0; text += size)
		capture_feed(&capture, text, size);
	REQUIRE(capture_finish(&capture, &kept) == 0 && kept.bytes.size <= capture.limit);
	REQUIRE(kept.is_truncated || holds(&kept.bytes, whole, strlen(whole)));
	REQUIRE(!kept.is_truncated || strncmp(buffer_text(&kept.bytes), whole, kept.cut_at) == 0);
	buffer_release(&kept.bytes);
}

static void paths(const struct input *in)
{
	AUTO_FREE char *clean = path_clean("/work/in", in->text);
	AUTO_FREE char *again = path_clean("/elsewhere", clean);
	AUTO_FREE char *closed = format_text("%s/", clean);

	REQUIRE(clean[0] == '/' && strcmp(clean, again) == 0);
	REQUIRE(!strstr(closed, "/../") && !strstr(closed, "/./") && !strstr(clean, "//"));
	REQUIRE(path_is_within(clean, "/") && path_is_within(clean, clean));
	REQUIRE(in->text[0] == '/' || strstr(in->text, "..") || path_is_within(clean, "/work/in"));
}

static void quantity(int (*parse)(const char *, uint64_t *, struct vitro_error *),
		     const char *least_unit, const char *text)
{
	struct vitro_error err = { 0 };
	AUTO_FREE char *plain = NULL;
	uint64_t amount, again;

	if (parse(text, &amount, &err) < 0) {
		REQUIRE(err.code == VITRO_E_USAGE && err.message[0] && err.hint[0]);
		return;
	}
	/* 0 may mean "no limit", so nothing else may turn into it. */
	REQUIRE(amount <= UINT64_C(1) << 60 &&
		(amount > 0) == (strpbrk(text, "123456789") != NULL));
	plain = format_text("%" PRIu64 "%s", amount, least_unit);
	REQUIRE(parse(plain, &again, NULL) == 0 && again == amount);
}

static void quantities(const struct input *in)
{
	quantity(vitro_size_parse, "b", in->text);
	quantity(vitro_duration_parse, "ms", in->text);
}

/* A user, and an image's passwd and group files. */
static void accounts(const struct input *in)
{
	struct account account;

	if (account_find(in->fields[0], in->fields[1], in->fields[2], &account, NULL) < 0)
		return;
	/* To the kernel, -1 means "stay who you are". */
	REQUIRE(account.uid != (uid_t)-1 && account.gid != (gid_t)-1);
	REQUIRE(account.group_count <= ACCOUNT_MAX_GROUPS);
	REQUIRE(strnlen(account.home, sizeof(account.home)) < sizeof(account.home));
}

#define ACCOUNT_FILES                                                             \
	AND "root:x:0:0::/root:/bin/sh\napp:x:4294967294:50:A:/app:/bin/sh\n" AND \
	    "root:x:0:\nstaff:x:50:root,app\nlog:x:4:app\n"

const struct fuzz_target base_targets[] = {
	{ "base64", base64, .seeds = SEEDS("aGVsbG8=", "aGVs\nbG8h", "YQ") },
	{ "utf8", utf8,
	  .seeds = SEEDS("a\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80", "\xed\xa0\x80\x1b[") },
	{ "masking", masking,
	  .seeds = SEEDS("abab" AND "bc" AND "xabababc abab aba bcbc and so on, for a while",
			 "aa" AND "aaab" AND "aaaaab aab",
			 "a\"'b\nline" AND "{\"key\":\"c&/d\"}" AND
			 "a\\\"'b\\nline c%26\\/d c&amp;/d a\"'\\''b \\ud83d\\ude00") },
	{ "paths", paths, .seeds = SEEDS("a/./b//../c/", "/../..", "...") },
	{ "quantities", quantities,
	  .seeds = SEEDS("512MiB", "0.5g", "1048576 t", "1.5s", "0.0001ms", "2d", "0") },
	{ "accounts", accounts,
	  .seeds = SEEDS("app:staff" ACCOUNT_FILES, "app" ACCOUNT_FILES,
			 "4294967294:7" ACCOUNT_FILES) },
	{ 0 },
};
