#include "support/temp_dir.h"

#include "fs/transfer/extractor.h"
#include "fs/transfer/overlay.h"

#define FILE_AT(name)                                                        \
	{                                                                    \
		.type = RECORD_FILE, .path = (name), .mode = 0644, .size = 3 \
	}
#define DIRECTORY_AT(name)                                             \
	{                                                              \
		.type = RECORD_DIRECTORY, .path = (name), .mode = 0755 \
	}
#define SYMLINK_AT(name, to)                                           \
	{                                                              \
		.type = RECORD_SYMLINK, .path = (name), .target = (to) \
	}
#define HARD_LINK_AT(name, to)                                           \
	{                                                                \
		.type = RECORD_HARD_LINK, .path = (name), .target = (to) \
	}
#define WHITEOUT_AT(name)                               \
	{                                               \
		.type = RECORD_WHITEOUT, .path = (name) \
	}

/* Extracts records into the directory "top". Each file holds "new". */
#define EXTRACT(options, ...) extract(options, (const struct record[]){ __VA_ARGS__, { 0 } })
#define WITH(chosen) ((struct extractor_options){ .policy = (chosen) })

static int extract(struct extractor_options options, const struct record *records)
{
	AUTO_CLOSE int root = open_directory(".");
	AUTO_SINK struct sink *sink = NULL;

	options.dir = options.root = root;
	options.name = "top";
	options.label = "/top";
	options.uid = geteuid();
	options.gid = getegid();
	TRY(extractor_new(&options, &sink, NULL));
	for (; records->type; records++) {
		TRY(sink->add(sink, records, NULL));
		if (records->type == RECORD_FILE) {
			TRY(sink->write(sink, 0, "new", 3, NULL));
			TRY(sink->end_file(sink, 3, NULL));
		}
	}
	return sink->finish(sink, NULL);
}

static void paths_that_could_lead_out_are_refused(void **state)
{
	static const char *const paths[] = { "..", "../x", "a/../../x", "/x", "a//b", "a/", "./a" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		assert_int_equal(EXTRACT(WITH(EXTRACT_ON_HOST), FILE_AT(paths[i])),
				 VITRO_E_BAD_INPUT);
		assert_int_equal(EXTRACT(WITH(EXTRACT_LAYER), HARD_LINK_AT("link", paths[i])),
				 VITRO_E_BAD_INPUT);
	}
	assert_prints("find . ! -type d", "");
}

static void host_follows_no_link(void **state)
{
	(void)state;
	shell("mkdir outside top; echo old >outside/file;"
	      "ln -s ../outside top/directory; ln -s ../outside/file top/file");
	assert_int_equal(
		EXTRACT(WITH(EXTRACT_ON_HOST), SYMLINK_AT("a", "../outside"), FILE_AT("a/x")),
		VITRO_E_BAD_INPUT);
	assert_int_equal(EXTRACT(WITH(EXTRACT_ON_HOST), DIRECTORY_AT("directory"),
				 FILE_AT("directory/file"), FILE_AT("file")),
			 0);
	assert_prints("cat outside/* top/file top/directory/file", "old\nnewnew");
}

static void top_that_is_a_link_leads_nowhere(void **state)
{
	(void)state;
	shell("mkdir outside");
	assert_int_equal(EXTRACT(WITH(EXTRACT_ON_HOST), SYMLINK_AT("", "outside"), FILE_AT("x")),
			 VITRO_E_BAD_INPUT);
	assert_prints("ls outside", "");
}

static void host_writes_through_no_hard_link_and_links_only_to_its_own(void **state)
{
	(void)state;
	shell("mkdir top; echo old >outside; ln outside top/file; echo mine >top/mine");
	assert_int_equal(EXTRACT(WITH(EXTRACT_ON_HOST), HARD_LINK_AT("link", "mine")),
			 VITRO_E_BAD_INPUT);
	assert_int_equal(EXTRACT(WITH(EXTRACT_ON_HOST),
				 { .type = RECORD_FILE,
				   .path = "file",
				   .mode = 0644,
				   .size = 3,
				   .linked = true },
				 HARD_LINK_AT("link", "file"), HARD_LINK_AT("file", "file")),
			 0);
	assert_prints("cat outside top/link; stat -c %h top/file", "old\nnew2\n");
}

static void host_gets_no_setuid_fifo_or_whiteout(void **state)
{
	(void)state;
	assert_int_equal(EXTRACT(WITH(EXTRACT_ON_HOST),
				 { .type = RECORD_DIRECTORY, .path = "d", .mode = 02555 },
				 { .type = RECORD_FILE, .path = "d/f", .mode = 06777, .size = 3 },
				 { .type = RECORD_FIFO, .path = "d/fifo" }),
			 0);
	assert_int_equal(EXTRACT(WITH(EXTRACT_ON_HOST), WHITEOUT_AT("d")), VITRO_E_BAD_INPUT);
	assert_prints("stat -c '%n %a' top/d top/d/*", "top/d 555\ntop/d/f 755\n");
}

static void file_and_directory_do_not_replace_each_other_on_the_host(void **state)
{
	(void)state;
	shell("mkdir -p top/directory; echo old | tee top/file >top/directory/kept");
	assert_int_equal(EXTRACT(WITH(EXTRACT_ON_HOST), FILE_AT("directory")), VITRO_E_IO);
	assert_int_equal(EXTRACT(WITH(EXTRACT_ON_HOST), DIRECTORY_AT("file")), VITRO_E_IO);
	assert_prints("find top -type f -exec cat {} +", "old\nold\n");
}

static void sandbox_follows_links_to_directories_inside_its_root(void **state)
{
	(void)state;
	shell("mkdir top; mkdir -m 700 real; ln -s /real top/absolute; ln -s ../../../real top/up");
	assert_int_equal(EXTRACT(WITH(EXTRACT_IN_SANDBOX), DIRECTORY_AT("absolute"),
				 FILE_AT("absolute/a"), FILE_AT("up/made/b")),
			 0);
	assert_prints("cat real/a real/made/b; stat -c %a real", "newnew700\n");
}

static void layer_follows_links_only_inside_itself(void **state)
{
	(void)state;
	shell("mkdir usr");
	assert_int_equal(EXTRACT(WITH(EXTRACT_LAYER), DIRECTORY_AT("usr"),
				 SYMLINK_AT("lib", "../usr"), FILE_AT("lib/file")),
			 0);
	assert_prints("find . -type f", "./top/usr/file\n");
}

static void whiteout_in_a_layer_spares_that_layer(void **state)
{
	char value;

	(void)state;
	assert_int_equal(EXTRACT(WITH(EXTRACT_LAYER), WHITEOUT_AT("gone"), WHITEOUT_AT("a"),
				 DIRECTORY_AT("a"), DIRECTORY_AT("b"), WHITEOUT_AT("b"),
				 FILE_AT("c"), WHITEOUT_AT("c")),
			 0);
	assert_prints("cat top/c; stat -c '%F %t:%T' top/gone", "newcharacter special file 0:0\n");
	assert_int_equal(getxattr("top/a", OPAQUE_ATTRIBUTE, &value, 1), 1);
	assert_int_equal(getxattr("top/b", OPAQUE_ATTRIBUTE, &value, 1), 1);
}

static void limits_are_kept(void **state)
{
	static char path[RECORD_MAX_PATH + 2];

	(void)state;
	for (size_t i = 0; i <= RECORD_MAX_PATH; i++)
		path[i] = i % 2 ? '/' : 'd';
	assert_int_equal(EXTRACT(WITH(EXTRACT_ON_HOST), FILE_AT(path)), VITRO_E_TOO_LARGE);
	assert_int_equal(
		EXTRACT((struct extractor_options){ .max_bytes = 5 }, FILE_AT("a"), FILE_AT("b")),
		VITRO_E_TOO_LARGE);
	assert_int_equal(
		EXTRACT((struct extractor_options){ .max_entries = 1 }, FILE_AT("a"), FILE_AT("b")),
		VITRO_E_TOO_LARGE);
	assert_prints("ls -A top", "a\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEMP_DIR_TEST(paths_that_could_lead_out_are_refused),
		TEMP_DIR_TEST(host_follows_no_link),
		TEMP_DIR_TEST(top_that_is_a_link_leads_nowhere),
		TEMP_DIR_TEST(host_writes_through_no_hard_link_and_links_only_to_its_own),
		TEMP_DIR_TEST(host_gets_no_setuid_fifo_or_whiteout),
		TEMP_DIR_TEST(file_and_directory_do_not_replace_each_other_on_the_host),
		TEMP_DIR_TEST(sandbox_follows_links_to_directories_inside_its_root),
		TEMP_DIR_TEST(layer_follows_links_only_inside_itself),
		TEMP_DIR_TEST(whiteout_in_a_layer_spares_that_layer),
		TEMP_DIR_TEST(limits_are_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
