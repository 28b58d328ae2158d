#include "init/container/container_main.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"
#include "fs/path.h"
#include "init/container/detect.h"
#include "init/container/mount_check.h"
#include "init/pod/image_settings.h"
#include "init/pod/isolation_check.h"
#include "init/pod/probe_listener.h"
#include "init/pod/stdio_handoff.h"
#include "init/restore_ownership.h"
#include "init/seccomp/filter.h"
#include "proto/request.h"

#define DRAIN_MS 3000
#define ACKNOWLEDGE_MS 10000

/* Off the standard descriptors, which children keep. */
static int open_tunnel(struct tunnel *tunnel, struct greeting *greeting, uint64_t deadline)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct frame frame;

	TRY(tunnel->in = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3));
	TRY(tunnel->out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		TRY(dup2(null, fd));
	TRY(set_nonblocking(tunnel->in));
	TRY(set_nonblocking(tunnel->out));
	TRY(inbox_wait(&tunnel->inbox, tunnel->in, deadline, &frame));
	return frame.type == FRAME_LAUNCH ? frame_decode(&frame, greeting_codec, greeting) : -1;
}

static int check_machine(const struct lodging *lodging, struct vitro_error *err)
{
	char boot_id[64];

	if (!lodging->boot_id)
		return 0;
	read_text(AT_FDCWD, "/proc/sys/kernel/random/boot_id", boot_id, sizeof(boot_id));
	if (boot_id[0] && strncmp(boot_id, lodging->boot_id, strcspn(boot_id, "\n")) == 0)
		return 0;
	return with_hint(
		error_set(err, VITRO_E_REFUSED,
			  "the engine runs another kernel, so it lacks this machine's files"),
		err, "name an image with --image, and use --copy in place of -v");
}

static int fit_mounts(const struct lodging *lodging, struct vitro_error *err)
{
	for (size_t i = 0; i < lodging->fitting_count; i++) {
		const struct fitting *fitting = &lodging->fittings[i];

		if (chown(fitting->path, fitting->uid, fitting->gid) < 0 ||
		    chmod(fitting->path, fitting->mode) < 0)
			return error_from_errno(err, "cannot set the owner and the mode of %s",
						fitting->path);
	}
	return 0;
}

static int move_in(struct greeting *greeting, struct premises *premises, struct vitro_error *err)
{
	if (getpid() != 1)
		return error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
				 "the engine did not make the supervisor PID 1 of its container");
	TRY(check_machine(&greeting->lodging, err));
	/* Whatever the engine does, a stopped sandbox still gives its files. */
	if (!greeting->settings.is_for_files)
		TRY(check_mounts(&greeting->lodging, premises->porter != 0, err));
	if (!greeting->settings.has_run)
		TRY(check_devices(err));
	if (!premises->porter)
		TRY(replace_name_files(&greeting->lodging,
				       greeting->settings.network == NETWORK_OUTBOUND, err));
	TRY(fit_mounts(&greeting->lodging, err));
	/* An image of one file has none. */
	if (mkdir("/tmp", 01777) == 0)
		chmod("/tmp", 01777);
	premises->is_confining = true;
	premises->load_filter = filter_load;
	premises->has_fixed_usr = strlist_has(&greeting->lodging.foreign, "/usr") &&
				  !strlist_has(&greeting->lodging.writable_shares, "/usr");
	premises->tmpfs_room = greeting->lodging.tmpfs_room;
	find_enforcers(&premises->box, greeting->settings.limits);
	return find_files(&greeting->lodging, &premises->files, err);
}

static int move_into_pod(struct greeting *greeting, struct premises *premises,
			 struct vitro_error *err)
{
	TRY(fence_check(&greeting->lodging.listener, err));
	TRY(inherit_from_image(&greeting->settings, greeting->lodging.takes_workdir, err));
	return move_in(greeting, premises, err);
}

static void drop_by(struct greeting *greeting, struct premises *premises)
{
	if (greeting->lodging.own_file && unlink(greeting->lodging.own_file) == 0)
		free(take_pointer(&greeting->lodging.own_file));
	greeting->settings.long_lived = true;
	find_limits(&premises->box, greeting->settings.limits);
}

/* The last words may be lost if this end closes first, so the host's closing is waited for. */
static void take_leave(struct tunnel *tunnel, uint32_t type, wire_codec *codec, const void *body)
{
	const uint64_t deadline = clock_after_ms(ACKNOWLEDGE_MS);

	tunnel->on_request = NULL;
	tunnel_drain(tunnel, clock_after_ms(DRAIN_MS));
	if (tunnel_post(tunnel, type, codec, body) < 0)
		return;
	do
		tunnel_drain(tunnel, deadline);
	while (tunnel->in >= 0 && wait_for_fd(tunnel->in, POLLIN, deadline) == 0);
}

/* The caller has no id in here, but the shared directory's owner is as near as can be had. */
static void give_back(const struct strlist *shares, const struct stat *owners,
		      struct timespec since)
{
	for (size_t i = 0; i < shares->count; i++)
		reclaim_tree(
			shares->items[i],
			&(struct claim){ since, true, false, owners[i].st_uid, owners[i].st_gid });
}

static int announce(struct tunnel *tunnel, const struct settings *settings)
{
	struct launched launched = { 0 };

	memcpy(launched.limits, settings->limits, sizeof(launched.limits));
	snprintf(launched.workdir, sizeof(launched.workdir), "%s", settings->workdir);
	return tunnel_post(tunnel, FRAME_DONE, readiness_codec, &launched);
}

/* `porter` is 0 outside a pod. */
static int supervise(bool is_visitor, pid_t porter)
{
	struct greeting greeting = { 0 };
	const struct strlist *shares = &greeting.lodging.writable_shares;
	struct tunnel tunnel = { 0 };
	struct premises premises = {
		.owner = -1, .door = -1, .tunnel = &tunnel, .settings = &greeting.settings
	};
	AUTO_FREE struct stat *owners = NULL;
	struct supervisor *sup = NULL;
	struct farewell farewell;
	struct vitro_error err;
	struct timespec began;
	int status = 0;

	if (open_tunnel(&tunnel, &greeting, porter ? NEVER : clock_after_ms(TUNNEL_SILENCE_MS)) <
		    0 ||
	    !(owners = calloc(shares->count + 1, sizeof(*owners))))
		return EXIT_FAILURE;
	clock_gettime(CLOCK_REALTIME_COARSE, &began);
	for (size_t i = 0; i < shares->count && status == 0; i++)
		if (stat(shares->items[i], &owners[i]) < 0)
			status = error_from_errno(&err, "cannot see the mount at %s",
						  shares->items[i]);
	premises.porter = porter;
	if (is_visitor)
		drop_by(&greeting, &premises);
	else if (status == 0)
		status = (porter ? move_into_pod : move_in)(&greeting, &premises, &err);
	if (status == 0)
		status = supervisor_create(&premises, &sup, &err);
	if (status < 0) {
		take_leave(&tunnel, FRAME_ERROR, error_codec, &err);
		return EXIT_SUCCESS;
	}
	if (announce(&tunnel, &greeting.settings) < 0)
		return EXIT_FAILURE;
	if (!is_visitor)
		tunnel_keep_pulse(&tunnel);
	status = supervisor_run(sup, &farewell);
	if (is_visitor)
		supervisor_withdraw(sup);
	else
		supervisor_clear(sup);
	give_back(shares, owners, began);
	if (status == 0)
		take_leave(&tunnel, FRAME_FAREWELL, farewell_codec, &farewell);
	/* A failure has the bridge run the plan's other command, which removes the file as root. */
	return is_visitor && greeting.lodging.own_file ? EXIT_FAILURE : EXIT_SUCCESS;
}

int lodger_main(void)
{
	return supervise(false, 0);
}

int visitor_main(void)
{
	return supervise(true, 0);
}

int pod_main(void)
{
	const pid_t porter = porter_await();

	return porter > 0 ? supervise(false, porter) : EXIT_FAILURE;
}

int listener_main(void)
{
	struct greeting greeting = { 0 };
	struct tunnel tunnel = { 0 };

	if (porter_await() <= 0 || open_tunnel(&tunnel, &greeting, NEVER) < 0)
		return EXIT_FAILURE;
	return beacon_serve(&tunnel, &greeting.lodging.listener);
}
