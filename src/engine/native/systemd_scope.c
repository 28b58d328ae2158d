#include "engine/native/systemd_scope.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-bus.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/dlopen.h"

#define MANAGER "org.freedesktop.systemd1.Manager"
#define TIMEOUT_MS 25000

/* clang-format off */
#define FUNCTIONS(X) \
	X(sd_bus_new) X(sd_bus_set_address) X(sd_bus_start) X(sd_bus_close_unref) \
	X(sd_bus_call_method) X(sd_bus_process) X(sd_bus_wait) \
	X(sd_bus_message_is_signal) X(sd_bus_message_read) X(sd_bus_message_unref)
/* clang-format on */

struct systemd {
	FUNCTIONS(DYNAMIC_POINTER)
};

static bool is_own_directory(const char *path)
{
	struct stat st;

	return path && path[0] == '/' && stat(path, &st) == 0 && S_ISDIR(st.st_mode) &&
	       st.st_uid == geteuid();
}

/*
 * The manager's private socket needs no bus daemon, and sends job signals without a subscription.
 */
static bool find_manager(char *address, size_t size)
{
	const char *runtime = getenv("XDG_RUNTIME_DIR");
	const char *prefix = "unix:path=";
	char standard[32];

	/* cron and MCP clients drop the variable, and su keeps the previous user's. */
	snprintf(standard, sizeof(standard), "/run/user/%u", geteuid());
	if (geteuid() == 0)
		runtime = "/run";
	else if (!is_own_directory(runtime))
		runtime = standard;
	return is_own_directory(runtime) && !strpbrk(runtime, ",;%") &&
	       (size_t)snprintf(address, size, "%s%s/systemd/private", prefix, runtime) < size &&
	       access(address + strlen(prefix), W_OK) == 0;
}

bool systemd_scope_is_available(void)
{
	char address[PATH_MAX];

	return find_manager(address, sizeof(address));
}

/* Returns 1 if the job succeeded, 0 if it failed, and -1 for any other message. */
static int read_job_result(const struct systemd *sd, sd_bus_message *message, const char *unit)
{
	const char *result;
	const char *name;
	const char *job;
	uint32_t id;

	if (sd->sd_bus_message_is_signal(message, MANAGER, "JobRemoved") <= 0 ||
	    sd->sd_bus_message_read(message, "uoss", &id, &job, &name, &result) < 0 ||
	    strcmp(name, unit) != 0)
		return -1;
	return strcmp(result, "done") == 0;
}

static bool await_job(const struct systemd *sd, sd_bus *bus, const char *unit)
{
	const uint64_t deadline = clock_after_ms(TIMEOUT_MS);
	int outcome = -1;

	while (outcome < 0 && clock_now() < deadline) {
		sd_bus_message *message = NULL;
		int status = sd->sd_bus_process(bus, &message);

		if (message)
			outcome = read_job_result(sd, message, unit);
		sd->sd_bus_message_unref(message);
		if (status == 0)
			status = sd->sd_bus_wait(bus, 1000000);
		if (status < 0 && status != -EINTR)
			break;
	}
	return outcome > 0;
}

static int start_transient_unit(const struct systemd *sd, sd_bus *bus, const char *unit,
				const struct scope_members *members)
{
	/* systemd keeps the pids as a set, so one may be named twice. */
	const int32_t second = members->keeper ? members->keeper : members->init;

	return sd->sd_bus_call_method(bus, "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
				      MANAGER, "StartTransientUnit", NULL, NULL, "ssa(sv)a(sa(sv))",
				      unit, "fail", 5, "Description", "s", "vitro sandbox",
				      "Delegate", "b", 1, "TasksMax", "t", UINT64_MAX,
				      "CollectMode", "s", "inactive-or-failed", "PIDs", "au", 2,
				      members->init, second, 0);
}

bool systemd_scope_start(const char *unit, const struct scope_members *members)
{
	char address[PATH_MAX];
	sd_bus *bus = NULL;
	struct systemd sd;
	bool started;

	if (!find_manager(address, sizeof(address)) ||
	    dynamic_load("libsystemd.so.0", FUNCTIONS(DYNAMIC_NAME), &sd, NULL) < 0 ||
	    sd.sd_bus_new(&bus) < 0)
		return false;
	started = sd.sd_bus_set_address(bus, address) >= 0 && sd.sd_bus_start(bus) >= 0 &&
		  start_transient_unit(&sd, bus, unit, members) >= 0 && await_job(&sd, bus, unit);
	sd.sd_bus_close_unref(bus);
	return started;
}
