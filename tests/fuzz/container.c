/* What the kernel says of a container, in which an image has chosen the paths. */
#include <string.h>

#include "fs/mount_table.h"
#include "target.h"

static void require_path_back(const char *path)
{
	AUTO(mount_table_release) struct mount_table table = { 0 };

	REQUIRE(buffer_printf(&table.text, "7 1 0:1 / /") == 0);
	for (const char *at = path; *at; at++)
		REQUIRE(buffer_printf(&table.text, strchr(" \t\n\\", *at) ? "\\%03o" : "%c", *at) ==
			0);
	REQUIRE(buffer_printf(&table.text, " ro shared:1 - tmpfs none rw\n") == 0);
	REQUIRE(mount_table_parse(&table) == 0 && table.count == 1);
	REQUIRE(strcmp(table.mounts->point + 1, path) == 0 && table.mounts->is_read_only);
	REQUIRE(strcmp(table.mounts->type, "tmpfs") == 0);
}

static void mount_tables(const struct input *in)
{
	AUTO(mount_table_release) struct mount_table table = { 0 };

	REQUIRE(buffer_printf(&table.text, "%s", in->text) == 0);
	if (mount_table_parse(&table) == 0)
		mount_table_root(&table);
	require_path_back(in->text);
}

const struct fuzz_target container_targets[] = {
	{ "mount-tables", mount_tables,
	  .seeds = SEEDS(
		  "1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 0:5 /a\\040b /c ro x:1 - tmpfs - rw\n",
		  "a - b\\134\n") },
	{ 0 },
};
