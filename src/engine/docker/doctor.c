#include "engine/docker/doctor.h"

#include <fcntl.h>
#include <string.h>

#include "engine/docker/client.h"

static void check_disk(const struct client *client, char *info, struct checkup *checkup)
{
	const char *directory = info ? strsep(&info, "\n") : "";
	AUTO_CLOSE int dir = -1;

	if (client_is_remote(client, NULL) != 0) {
		checkup_add(checkup, "free disk", CHECK_SKIPPED, NULL, "the daemon is remote");
		return;
	}
	if (info && strstr(info, "io.containerd.snapshotter")) {
		checkup_add(
			checkup, "free disk", CHECK_SKIPPED, NULL,
			"containerd holds the containers' files, and the daemon does not say where");
		return;
	}
	dir = open(directory, O_PATH | O_CLOEXEC);
	checkup_add_free_disk(checkup, dir, directory);
}

static void check_daemon(const struct client *client, struct checkup *checkup)
{
	AUTO_CALL struct call call = { .words = WORDS("info", "--format",
						      client->dialect->info_format) };
	struct vitro_error err;
	char *rest;

	/* With a format, some versions of Docker's `info` succeed whatever happens. */
	if (client_do(client, WORDS("ps", "--quiet", "--last=1"), &err) < 0 ||
	    client_call(client, &call, &err) < 0) {
		const bool is_denied = err.complaint == COMPLAINT_NO_PERMISSION;

		checkup_add(checkup, is_denied ? "permissions" : "daemon", CHECK_FAILED,
			    err.hint[0] ? err.hint : client->dialect->start_remedy, "%s",
			    err.message);
		return;
	}
	rest = call.output.data;
	strsep(&rest, " ");
	checkup_add(checkup, "daemon", CHECK_OK, NULL, "version %s answers",
		    buffer_text(&call.output));
	checkup_add(checkup, "permissions", CHECK_OK, NULL, "user %u may use it", geteuid());
	check_disk(client, rest, checkup);
}

void container_examine(const struct engine *engine, struct checkup *checkup)
{
	AUTO_CLIENT struct client client = { .is_hurried = true };
	struct vitro_error err;

	if (client_open(&client, engine->name, &err) < 0) {
		checkup_add_failure(checkup, "program", &err);
		return;
	}
	checkup_add(checkup, "program", CHECK_OK, NULL, "%s", client.path);
	check_daemon(&client, checkup);
}
