#include "support/temp_dir.h"

#include "base/cleanup.h"
#include "fs/transfer/tree_copy.h"

static void copy_tree(const char *from, const char *to)
{
	AUTO_CLOSE int from_dir = open_directory(from);
	AUTO_CLOSE int to_dir = open_directory(to);
	struct vitro_error err;

	assert_ok(tree_copy(from_dir, to_dir, &err), &err);
}

static void copy_is_exact(void **state)
{
	(void)state;
	shell("mkdir -p from/tmp to; cd from; seq 90000 >su; ln su tmp/same; mkfifo -m 666 fifo;"
	      "ln -s su link; if [ $(id -u) = 0 ]; then chown -h 12:34 su link fifo tmp; fi;"
	      "chmod 6755 su; chmod 1777 tmp; chmod 750 .");
	copy_tree("from", "to");
	shell("cmp from/su to/su; list() { find $1 -printf '%P %M %U %G %n %T@ %l\\n' | sort; };"
	      "test \"$(list from)\" = \"$(list to)\"");
}

static void layer_merges_as_an_overlay_would(void **state)
{
	(void)state;
	shell("mkdir -p to/merged to/fresh/old to/gone/deep to/now-file/deep;"
	      "touch to/merged/old to/now-directory; ln -s merged to/was-link;"
	      "mkdir -p from/merged from/fresh from/now-directory from/was-link; mknod from/gone c 0 0;"
	      "touch from/merged/new from/fresh/new from/now-file from/was-link/own");
	make_opaque("from/fresh");
	copy_tree("from", "to");
	assert_prints("find to -mindepth 1 -printf '%P %y\\n' | sort | paste -sd,",
		      "fresh d,fresh/new f,merged d,merged/new f,merged/old f,now-directory d,"
		      "now-file f,was-link d,was-link/own f\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEMP_DIR_TEST(copy_is_exact),
		TEMP_DIR_TEST(layer_merges_as_an_overlay_would),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
