#include "engine/docker/doctor.h"

#include <fcntl.h>
#include <string.h>

#include "engine/docker/client.h"

static void check_disk(const struct client *client, char *info, struct doctor_report *report)
{
	const char *directory = info ? strsep(&info, "\n") : "";
	AUTO_CLOSE int dir = -1;

	if (client_is_remote(client, NULL) != 0) {
		doctor_report_add(report, "free disk", CHECK_SKIPPED, NULL, "the daemon is remote");
		return;
	}
	if (info && strstr(info, "io.containerd.snapshotter")) {
		doctor_report_add(
			report, "free disk", CHECK_SKIPPED, NULL,
			"containerd holds the containers' files, and the daemon does not say where");
		return;
	}
	dir = open(directory, O_PATH | O_CLOEXEC);
	doctor_report_add_free_disk(report, dir, directory);
}

static void check_daemon(const struct client *client, struct doctor_report *report)
{
	AUTO_CALL struct client_call call = { .words = WORDS("info", "--format",
							     client->dialect->info_format) };
	struct vitro_error err;
	char *rest;

	/* With a format, some versions of Docker's `info` succeed whatever happens. */
	if (client_do(client, WORDS("ps", "--quiet", "--last=1"), &err) < 0 ||
	    client_call(client, &call, &err) < 0) {
		const bool is_denied = err.client_error == CLIENT_ERROR_NO_PERMISSION;

		doctor_report_add(report, is_denied ? "permissions" : "daemon", CHECK_FAILED,
				  err.hint[0] ? err.hint : client->dialect->start_remedy, "%s",
				  err.message);
		return;
	}
	rest = call.output.data;
	strsep(&rest, " ");
	doctor_report_add(report, "daemon", CHECK_OK, NULL, "version %s answers",
			  buffer_text(&call.output));
	doctor_report_add(report, "permissions", CHECK_OK, NULL, "user %u may use it", geteuid());
	check_disk(client, rest, report);
}

void container_check_host(const struct engine *engine, struct doctor_report *report)
{
	AUTO_CLIENT struct client client = { .fail_fast = true };
	struct vitro_error err;

	if (client_open(&client, engine->name, &err) < 0) {
		doctor_report_add_failure(report, "program", &err);
		return;
	}
	doctor_report_add(report, "program", CHECK_OK, NULL, "%s", client.path);
	check_daemon(&client, report);
}
