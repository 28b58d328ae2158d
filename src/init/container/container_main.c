#include "init/container/container_main.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/boot_id.h"
#include "base/clock.h"
#include "base/io.h"
#include "init/container/detect.h"
#include "init/container/mount_check.h"
#include "init/pod/image_settings.h"
#include "init/pod/isolation_check.h"
#include "init/pod/probe_listener.h"
#include "init/pod/stdio_handoff.h"
#include "init/restore_ownership.h"
#include "proto/request.h"

#define DRAIN_MS 3000
#define ACKNOWLEDGE_MS 10000

/* Moves the stream off the standard descriptors, which children inherit. */
static int open_tunnel(struct tunnel *tunnel, struct tunnel_hello *hello, uint64_t deadline)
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
	if (frame.type != FRAME_HELLO || frame_decode(&frame, tunnel_hello_codec, hello) < 0)
		return -1;
	return hello->protocol == PROTOCOL_VERSION ? 0 : -1;
}

static int check_machine(const struct container_mounts *mounts, struct vitro_error *err)
{
	if (!mounts->boot_id || strcmp(read_boot_id().text, mounts->boot_id) == 0)
		return 0;
	return with_hint(
		error_set(err, VITRO_E_REFUSED,
			  "the engine runs another kernel, so it lacks this machine's files"),
		err, "name an image with --image, and use --copy in place of -v");
}

static int set_mount_owners(const struct container_mounts *mounts, struct vitro_error *err)
{
	for (size_t i = 0; i < mounts->fixup_count; i++) {
		const struct mount_fixup *fixup = &mounts->fixups[i];

		if (chown(fixup->path, fixup->uid, fixup->gid) < 0 ||
		    chmod(fixup->path, fixup->mode) < 0)
			return error_from_errno(err, "cannot set the owner and the mode of %s",
						fixup->path);
	}
	return 0;
}

static int set_up_container(struct tunnel_hello *hello, struct supervisor_options *options,
			    struct vitro_error *err)
{
	if (getpid() != 1)
		return error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
				 "the engine did not make the supervisor PID 1 of its container");
	TRY(check_machine(&hello->mounts, err));
	/* A stopped sandbox's files stay accessible, whatever the engine has mounted. */
	if (!hello->settings.files_only)
		TRY(check_mounts(&hello->mounts, options->handoff_pid != 0, err));
	if (!hello->settings.has_run)
		TRY(check_devices(err));
	if (!options->handoff_pid)
		TRY(replace_name_files(&hello->mounts, err));
	TRY(set_mount_owners(&hello->mounts, err));
	/* A single-file image has no /tmp. */
	if (mkdir("/tmp", 01777) == 0)
		chmod("/tmp", 01777);
	hello->settings.is_in_container = true;
	options->is_confining = true;
	options->has_read_only_usr = strlist_has(&hello->mounts.foreign, "/usr") &&
				     !strlist_has(&hello->mounts.writable_shares, "/usr");
	options->tmpfs_capacity = hello->mounts.tmpfs_capacity;
	detect_enforcers(&options->sandbox_cgroup, hello->settings.limits);
	return detect_files(&hello->mounts, &options->files, err);
}

static int set_up_pod(struct tunnel_hello *hello, struct supervisor_options *options,
		      struct vitro_error *err)
{
	TRY(isolation_check(&hello->mounts.listener, err));
	TRY(image_settings_inherit(&hello->settings, hello->mounts.uses_image_workdir, err));
	return set_up_container(hello, options, err);
}

static void set_up_attached(struct tunnel_hello *hello, struct supervisor_options *options)
{
	if (hello->mounts.own_binary && unlink(hello->mounts.own_binary) == 0)
		free(take_pointer(&hello->mounts.own_binary));
	hello->settings.persistent = true;
	detect_limits(&options->sandbox_cgroup, hello->settings.limits);
}

/* Its sender sees end of file, and then finds the exit reason. */
static void drop_request(void *context, int fds[MAX_PASSED_FDS])
{
	(void)context;
	close_fds(fds, MAX_PASSED_FDS);
}

/* The last frame may be lost if this end closes first, so this waits for the host to close. */
static void send_last_frame(struct tunnel *tunnel, uint32_t type, wire_codec *codec,
			    const void *body)
{
	const uint64_t deadline = clock_after_ms(ACKNOWLEDGE_MS);

	tunnel->on_request = drop_request;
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
		restore_ownership(shares->items[i],
				  &(struct ownership){ since, true, false, owners[i].st_uid,
						       owners[i].st_gid });
}

static int send_ready(struct tunnel *tunnel, const struct settings *settings)
{
	const struct launched launched = launched_from(settings);

	return tunnel_post(tunnel, FRAME_DONE, readiness_codec, &launched);
}

/* `handoff_pid` is 0 outside a pod. */
static int supervise(bool is_attached, pid_t handoff_pid)
{
	struct tunnel_hello hello = { 0 };
	const struct strlist *shares = &hello.mounts.writable_shares;
	struct tunnel tunnel = { 0 };
	struct supervisor_options options = {
		.owner = -1, .control_fd = -1, .tunnel = &tunnel, .settings = &hello.settings
	};
	AUTO_FREE struct stat *owners = NULL;
	struct supervisor *sup = NULL;
	struct exit_reason exit_reason;
	struct vitro_error err;
	struct timespec began;
	int status = 0;

	if (open_tunnel(&tunnel, &hello, handoff_pid ? NEVER : clock_after_ms(TUNNEL_SILENCE_MS)) <
		    0 ||
	    !(owners = calloc(shares->count + 1, sizeof(*owners))))
		return EXIT_FAILURE;
	clock_gettime(CLOCK_REALTIME_COARSE, &began);
	if (!is_attached && !handoff_pid && !hello.settings.files_only)
		status = check_labels(&hello.mounts, &err);
	for (size_t i = 0; i < shares->count && status == 0; i++)
		if (stat(shares->items[i], &owners[i]) < 0)
			status = error_from_errno(&err, "cannot access the mount at %s",
						  shares->items[i]);
	options.handoff_pid = handoff_pid;
	if (is_attached)
		set_up_attached(&hello, &options);
	else if (status == 0)
		status = (handoff_pid ? set_up_pod : set_up_container)(&hello, &options, &err);
	if (status == 0)
		status = supervisor_create(&options, &sup, &err);
	if (status < 0) {
		send_last_frame(&tunnel, FRAME_ERROR, error_codec, &err);
		return EXIT_SUCCESS;
	}
	if (send_ready(&tunnel, &hello.settings) < 0)
		return EXIT_FAILURE;
	if (!is_attached)
		tunnel_start_keepalive(&tunnel);
	status = supervisor_run(sup, &exit_reason);
	if (is_attached)
		supervisor_detach(sup);
	else
		supervisor_kill_all(sup);
	restore_share_owners(shares, owners, began);
	if (status == 0)
		send_last_frame(&tunnel, FRAME_EXIT_REASON, exit_reason_codec, &exit_reason);
	/*
	 * A failure status makes the bridge run the plan's kill command, which removes the file as
	 * root.
	 */
	return is_attached && hello.mounts.own_binary ? EXIT_FAILURE : EXIT_SUCCESS;
}

int container_main(void)
{
	return supervise(false, 0);
}

int attached_main(void)
{
	return supervise(true, 0);
}

int pod_main(void)
{
	const pid_t handoff_pid = stdio_handoff_await();

	return handoff_pid > 0 ? supervise(false, handoff_pid) : EXIT_FAILURE;
}

int listener_main(void)
{
	struct tunnel_hello hello = { 0 };
	struct tunnel tunnel = { 0 };

	if (stdio_handoff_await() <= 0 || open_tunnel(&tunnel, &hello, NEVER) < 0)
		return EXIT_FAILURE;
	return probe_listener_serve(&tunnel, &hello.mounts.listener);
}
