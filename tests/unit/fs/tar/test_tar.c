#include "support/temp_dir.h"

#include <fcntl.h>
#include <locale.h>

#include "fs/tar/tar_reader.h"
#include "fs/tar/tar_writer.h"
#include "fs/transfer/extractor.h"
#include "fs/transfer/sender.h"

/* Among the names: not UTF-8, composed, decomposed, and too long for ustar. */
#define AWKWARD_TREE                                                                                   \
	"mkdir -p from/empty; cd from; seq 90000 >large; ln large same; ln -s ../absent link;"         \
	"for name in '\\377\\376' '\\303\\251' 'e\\314\\201' '\\355\\240\\275\\355\\270\\200' %0200d;" \
	"do name=$(printf $name); echo x >$name; ln -s $name to-$name; done; cd ..;"
#define SAME_TREES "diff -r --no-dereference from to; test to/large -ef to/same; rm -r to;"

/* Unpacks "archive" to "to". */
static int unpack(bool layer, struct vitro_error *err)
{
	AUTO_CLOSE int fd = open("archive", O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int dir = open_directory(".");
	const struct extractor_options options = {
		.policy = EXTRACT_LAYER,
		.dir = dir,
		.name = "to",
		.label = "to",
	};
	AUTO_SINK struct sink *extractor = NULL;

	TRY(extractor_new(&options, &extractor, err));
	return tar_read(fd, &(struct tar_read_options){ .label = "archive", .layer = layer },
			extractor, err);
}

static int pack_to(const char *path, struct tar_write_options options, struct vitro_error *err)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	AUTO_SINK struct sink *writer = NULL;

	TRY(tar_writer_new(fd, &options, &writer, err));
	return sender_run(AT_FDCWD, "from",
			  &(struct sender_options){ .label = "from", .layer = true }, writer, err);
}

static void pack(struct tar_write_options options)
{
	struct vitro_error err;

	assert_ok(pack_to("archive", options, &err), &err);
}

static void assert_unpacks(const char *make, const char *check)
{
	struct vitro_error err;

	shell(make);
	assert_ok(unpack(false, &err), &err);
	shell(check);
}

static void plain_and_compressed_archives_give_the_same_tree_in_any_locale(void **state)
{
	static const char *const locales[] = { "C.UTF-8", "C" };

	(void)state;
	shell(AWKWARD_TREE);
	for (size_t i = 0; i < ARRAY_SIZE(locales); i++) {
		assert_non_null(setlocale(LC_ALL, locales[i]));
		assert_unpacks("tar -C from -cf archive --format=gnu .", SAME_TREES);
		assert_unpacks("LC_ALL=C.UTF-8 tar -C from -cf archive --format=pax .", SAME_TREES);
		assert_unpacks("tar -C from -czf archive .", SAME_TREES);
	}
}

static void what_is_written_is_read_by_tar_and_by_vitro(void **state)
{
	(void)state;
	shell(AWKWARD_TREE);
	pack((struct tar_write_options){ .name = "to" });
	shell("tar -xf archive --warning=no-unknown-keyword;" SAME_TREES);
	pack((struct tar_write_options){ 0 });
	assert_unpacks("", SAME_TREES);
}

static void sparse_files_stay_small_both_ways(void **state)
{
	const char *check =
		"diff -r from to; test $(du -skc to archive | tail -1 | cut -f1) -lt 999;"
		"rm -r to";

	(void)state;
	shell("mkdir from; truncate -s 50M from/holes from/mixed; echo x >>from/mixed;"
	      "truncate -s 99M from/mixed; echo x >from/next");
	pack((struct tar_write_options){ 0 });
	shell("mkdir to; tar -C to -xf archive");
	shell(check);
	assert_unpacks("", check);
	assert_unpacks("tar -C from -cSf archive .", check);
}

static void setuid_is_written_only_on_request(void **state)
{
	(void)state;
	shell("mkdir from; : >from/su; chmod 6755 from/su");
	pack((struct tar_write_options){ 0 });
	assert_prints("tar -tvf archive | cut -c1-10", "-rwxr-xr-x\n");
	pack((struct tar_write_options){ .keep_setuid = true });
	assert_prints("tar -tvf archive | cut -c1-10", "-rwsr-sr-x\n");
}

static void whiteouts_make_the_round_trip(void **state)
{
	struct vitro_error err;

	(void)state;
	shell("mkdir -p from/a/fresh; mknod from/a/gone c 0 0");
	make_opaque("from/a/fresh");
	for (int round = 0; round < 2; round++) {
		pack((struct tar_write_options){ 0 });
		assert_prints("tar -tf archive | sort",
			      "a/\na/.wh.gone\na/fresh/\na/fresh/.wh..wh..opq\n");
		assert_ok(unpack(true, &err), &err);
		shell("rm -r from; mv to from");
	}
}

static void absolute_name_is_contained_and_climbing_is_refused(void **state)
{
	(void)state;
	assert_unpacks("echo x >f; tar -cPf archive --xform 's,^,/etc//./,' f", "cmp f to/etc/f");
	shell("tar -cPf archive --xform 's,^,a/../../climbed-,' f");
	assert_int_equal(unpack(false, NULL), VITRO_E_BAD_INPUT);
	shell("tar -cPf archive --xform 's,f,a/.wh...,' f");
	assert_int_equal(unpack(true, NULL), VITRO_E_BAD_INPUT);
	assert_prints("ls . to", ".:\narchive\nf\nto\n\nto:\netc\n");
}

static void cut_or_damaged_archive_is_bad_input(void **state)
{
	static const char *const corruptions[] = {
		": >archive",
		"seq 9999 >archive",
		"head -c 700 whole >archive",
		"head -c 1024 whole >archive",
		"head -c 1100 whole >archive",
		"head -c 9000 whole >archive",
		"gzip <whole | head -c 9000 >archive",
		"cp whole archive; echo spoilt | dd of=archive bs=1 seek=1030 conv=notrunc 2>&1",
	};

	(void)state;
	shell("echo x >a; seq 90000 >b; tar -cf whole --format=ustar a b");
	for (size_t i = 0; i < ARRAY_SIZE(corruptions); i++) {
		shell(corruptions[i]);
		if (unpack(false, NULL) != VITRO_E_BAD_INPUT)
			fail_msg("taken for whole: %s", corruptions[i]);
	}
}

static void full_disk_is_reported(void **state)
{
	struct vitro_error err;

	(void)state;
	shell("mkdir from; echo x >from/file");
	assert_int_equal(pack_to("/dev/full", (struct tar_write_options){ 0 }, &err), VITRO_E_IO);
	assert_int_equal(err.cause, ENOSPC);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEMP_DIR_TEST(plain_and_compressed_archives_give_the_same_tree_in_any_locale),
		TEMP_DIR_TEST(what_is_written_is_read_by_tar_and_by_vitro),
		TEMP_DIR_TEST(sparse_files_stay_small_both_ways),
		TEMP_DIR_TEST(setuid_is_written_only_on_request),
		TEMP_DIR_TEST(whiteouts_make_the_round_trip),
		TEMP_DIR_TEST(absolute_name_is_contained_and_climbing_is_refused),
		TEMP_DIR_TEST(cut_or_damaged_archive_is_bad_input),
		TEMP_DIR_TEST(full_disk_is_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
