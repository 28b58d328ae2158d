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

/* Moves the stream off the standard descriptors, which children inherit. */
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

static int set_mount_owners(const struct lodging *lodging, struct vitro_error *err)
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

static int set_up_container(struct greeting *greeting, struct premises *premises, struct vitro_error *err)
{
	if (getpid() != 1)
		return error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
				 "the engine did not make the supervisor PID 1 of its container");
	TRY(check_machine(&greeting->lodging, err));
	/* A stopped sandbox's files stay accessible, whatever the engine has mounted. */
	if (!greeting->settings.is_for_files)
		TRY(check_mounts(&greeting->lodging, premises->porter != 0, err));
	if (!greeting->settings.has_run)
		TRY(check_devices(err));
	if (!premises->porter)
		TRY(replace_name_files(&greeting->lodging,
				       greeting->settings.network == NETWORK_OUTBOUND, err));
	TRY(set_mount_owners(&greeting->lodging, err));
	/* A single-file image has no /tmp. */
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

static int set_up_pod(struct greeting *greeting, struct premises *premises,
			 struct vitro_error *err)
{
	TRY(fence_check(&greeting->lodging.listener, err));
	TRY(inherit_from_image(&greeting->settings, greeting->lodging.takes_workdir, err));
	return set_up_container(greeting, premises, err);
}

static void set_up_attached(struct greeting *greeting, struct premises *premises)
{
	if (greeting->lodging.own_file && unlink(greeting->lodging.own_file) == 0)
		free(take_pointer(&greeting->lodging.own_file));
	greeting->settings.long_lived = true;
	find_limits(&premises->box, greeting->settings.limits);
}

/* The last frame may be lost if this end closes first, so this waits for the host to close. */
static void send_last_frame(struct tunnel *tunnel, uint32_t type, wire_codec *codec, const void *body)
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

/* The caller's UID is not known in here. The shared directory's owner is the best approximation. */
static void restore_share_owners(const struct strlist *shares, const struct stat *owners,
		      struct timespec since)
{
	for (size_t i = 0; i < shares->count; i++)
		reclaim_tree(
			shares->items[i],
			&(struct claim){ since, true, false, owners[i].st_uid, owners[i].st_gid });
}

static int send_ready(struct tunnel *tunnel, const struct settings *settings)
{
	struct launched launched = { 0 };

	memcpy(launched.limits, settings->limits, sizeof(launched.limits));
	snprintf(launched.workdir, sizeof(launched.workdir), "%s", settings->workdir);
	return tunnel_post(tunnel, FRAME_DONE, readiness_codec, &launched);
}

/* `handoff_pid` is 0 outside a pod. */
static int supervise(bool is_attached, pid_t porter)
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
			status = error_from_errno(&err, "cannot access the mount at %s",
						  shares->items[i]);
	premises.porter = porter;
	if (is_attached)
		set_up_attached(&greeting, &premises);
	else if (status == 0)
		status = (porter ? set_up_pod : set_up_container)(&greeting, &premises, &err);
	if (status == 0)
		status = supervisor_create(&premises, &sup, &err);
	if (status < 0) {
		send_last_frame(&tunnel, FRAME_ERROR, error_codec, &err);
		return EXIT_SUCCESS;
	}
	if (send_ready(&tunnel, &greeting.settings) < 0)
		return EXIT_FAILURE;
	if (!is_attached)
		tunnel_keep_pulse(&tunnel);
	status = supervisor_run(sup, &farewell);
	if (is_attached)
		supervisor_withdraw(sup);
	else
		supervisor_clear(sup);
	restore_share_owners(shares, owners, began);
	if (status == 0)
		send_last_frame(&tunnel, FRAME_FAREWELL, farewell_codec, &farewell);
	/*
	 * A failure status makes the bridge run the plan's kill command, which removes the file as
	 * root.
	 */
	return is_attached && greeting.lodging.own_file ? EXIT_FAILURE : EXIT_SUCCESS;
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
