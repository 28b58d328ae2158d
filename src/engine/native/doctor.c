/* The checks that `vitro doctor` runs on the native engine before it tries to start a sandbox. */
#include <linux/magic.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include "engine/native/native.h"
#include "host/home.h"
#include "host/id_map.h"
#include "host/scratch.h"

static void check_kernel(struct doctor_report *report)
{
	struct utsname machine = { 0 };
	unsigned long major;
	unsigned long minor;
	char *rest;

	uname(&machine);
	major = strtoul(machine.release, &rest, 10);
	minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
	if (major > 5 || (major == 5 && minor >= 12))
		doctor_report_add(report, "kernel", CHECK_OK, NULL, "Linux %s", machine.release);
	else
		doctor_report_add(report, "kernel", CHECK_FAILED, "use a newer kernel",
				  "Linux %s is older than 5.12", machine.release);
}

static void check_home(struct doctor_report *report)
{
	struct vitro_error err;
	AUTO_CLOSE int dir = home_open(SCRATCH_PART, &err);
	AUTO_FREE char *path = NULL;
	struct statfs type;

	if (dir < 0 || home_path(&path, &err) < 0) {
		doctor_report_add_failure(report, "home directory", &err);
		return;
	}
	if (fstatfs(dir, &type) == 0 && type.f_type == TMPFS_MAGIC)
		doctor_report_add(report, "home directory", CHECK_WARNING,
				  "set VITRO_HOME to a directory on a disk",
				  "%s is a tmpfs, so written files count as memory", path);
	else
		doctor_report_add(report, "home directory", CHECK_OK, NULL, "%s", path);
	doctor_report_add_free_disk(report, dir, path);
}

static void check_ids(struct doctor_report *report)
{
	struct id_maps maps = { 0 };
	struct vitro_error err;

	if (id_maps_choose(0, 0, false, &maps, &err) < 0)
		doctor_report_add_failure(report, "ids", &err);
	else if (has_one_id(&maps))
		doctor_report_add(
			report, "ids", CHECK_WARNING,
			"install newuidmap (the package uidmap, or shadow-utils), and get a subuid "
			"range: sudo usermod --add-subuids 200000-265535 --add-subgids 200000-265535 $USER",
			"a sandbox has one id, so chown and most package installs fail");
	else
		doctor_report_add(report, "ids", CHECK_OK, NULL, "%u from %u on the host",
				  maps.users.ranges[maps.users.count - 1].count,
				  maps.users.ranges[maps.users.count - 1].outside);
	wire_free(id_maps_codec, &maps);
}

void native_check_host(const struct engine *engine, struct doctor_report *report)
{
	(void)engine;
	check_kernel(report);
	check_home(report);
	check_ids(report);
}
