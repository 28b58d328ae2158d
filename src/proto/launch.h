/*
 * The launch protocol between the library and its embedded vitro-init. Both come from the same
 * build, so this may change without a new PROTOCOL_VERSION.
 *
 * They talk over the keeper connection. The library sends FRAME_LAUNCH and gets an answer. A
 * sandbox ends when its keeper connection closes, unless FRAME_COMMIT was sent first.
 */
#pragma once

#include <limits.h>

#include "proto/messages.h"

#define INIT_NAME "vitro-init"
/* The directory of vitro-init inside a container. The argument is the sandbox's id. */
#define SUPERVISOR_DIRECTORY_FORMAT "/dev/.vitro-%.16s"
/* Existing containers have this word in their command line, so it cannot change. */
#define CONTAINER_MAIN_ROLE "lodger"
#define CGROUP_PREFIX "vitro-"
#define DEFAULT_WORKDIR "/sandbox"
#define HOSTNAME "vitro"
#define HOSTS_TEXT \
	"127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n127.0.0.1\t" HOSTNAME "\n"

/* The descriptors that a keeper starts with. Those that do not apply are /dev/null. */
enum {
	FD_KEEPER_CONN = 3,
	FD_CONTROL, /* a control socket, or a listener for them if the sandbox is persistent */
	FD_STATE,   /* the sandbox's own directory */
	FD_LEASE,
	FD_SCRATCH, /* the parent of the one-shot sandboxes' directories */
	FD_LOG_STDOUT,
	FD_LOG_STDERR,
	FD_SECRET_PROXY, /* the library's socket for it, which the keeper never reads */
	FD_SECRET_PROXY_PROGRAM,
	FD_FIRST_PORT,
};

/*
 * Files in a sandbox's directory. Stored sandboxes have them, and an older keeper may still be
 * using them, so neither their names nor their formats can change. That also holds for the lease
 * file, which has the struct cgroup_location to clean up.
 */
#define CONTROL_SOCKET_FILE "door"
/* Writing a byte to this FIFO makes the keeper kill the sandbox without the supervisor's help. */
#define KILL_FIFO_FILE "bell"
#define EXIT_REASON_FILE "farewell" /* a struct exit_reason */

struct id_range {
	uint32_t inside;
	uint32_t outside;
	uint32_t count;
};

struct id_map {
	struct id_range *ranges;
	size_t count;
	char *program; /* newuidmap or newgidmap, if one is needed */
};

struct id_maps {
	struct id_map users;
	struct id_map groups;
	bool privileged; /* the caller is the machine's root */
};

/* An entry in the skeleton, a small in-memory layer of mount points on top of the image. */
struct plan_node {
	char *path;
	uint32_t mode; /* includes the type: directory or regular file */
	struct buffer content;
	uint32_t uid; /* the owner of a directory, if the sandbox has that id */
	uint32_t gid;
};

/* A writable throwaway overlay. Its part of the skeleton is its top layer. */
struct plan_overlay {
	char *target;
	struct strlist lowers; /* topmost first */
	bool optional;	       /* fall back to a read-only mount if an overlay is impossible */
	uint32_t number;       /* used in the names of its upper and work directories */
	bool is_public;	       /* expose only files that every user of the host may read */
	bool has_mapped_base;  /* the last lower directory already belongs to the sandbox's ids */
	struct strlist hidden; /* mounts in the first lower directory that must stay hidden */
	/*
	 * It replaces a mount inside another overlay's lower directory. If `lowers` is empty, that
	 * mount no longer exists.
	 */
	bool is_nested;
	uint32_t mode; /* mode, uid and gid of a nested overlay's root */
	uint32_t uid;
	uint32_t gid;
	/*
	 * It is the last overlay, and is mounted among the user's mounts. Its lower directories
	 * already belong to the sandbox's user, and the first gives its root a mode and a time.
	 */
	bool is_project;
	/*
	 * This many of the first lower directories hold what a sandbox wrote. As its upper
	 * directory did, they go above the skeleton, and `is_public` does not apply to them.
	 */
	uint32_t written_count;
};

/* Stored sandboxes have this in the names of the project's upper and work directories. */
#define PROJECT_OVERLAY_NUMBER 1000000

enum mount_kind {
	MOUNT_SYSTEM, /* a read-only part of the image */
	MOUNT_SHARED, /* the user's -v */
	MOUNT_TMPFS,
	/* These are mounted read-only over a path of the image, if that path still exists. */
	MOUNT_FILE,
	MOUNT_TEXT,  /* a file whose content is `source` */
	MOUNT_EMPTY, /* a directory */
};

struct plan_mount {
	uint32_t kind;
	char *source; /* for a tmpfs, its options */
	char *target;
	uint64_t attributes; /* MOUNT_ATTR_ flags */
	bool maps_ids;	     /* id-map a MOUNT_FILE, like the files of an overlay */
};

static inline bool is_overmount(const struct plan_mount *mount)
{
	return mount->kind == MOUNT_FILE || mount->kind == MOUNT_TEXT || mount->kind == MOUNT_EMPTY;
}

enum controller { CG_MEMORY, CG_CPU, CG_CPUACCT, CG_PIDS, CG_CPUSET, CONTROLLER_COUNT };

struct cgroup_location {
	uint32_t version; /* 0 if there is none */
	/* The cgroup to create for each controller, or NULL if the controller is unavailable. */
	char *paths[CONTROLLER_COUNT];
	bool is_scope;	 /* systemd creates and removes it */
	bool is_pending; /* the scope has not been requested from systemd yet */
};

/*
 * Creating a systemd scope takes longer than the rest of a start, so the plan is sent without one.
 * The keeper replies with the scope's members as soon as they exist, and continues while the
 * library talks to systemd. A second FRAME_LAUNCH carries the struct cgroup_location, and gets the
 * usual answer.
 */
struct scope_members {
	int32_t init;
	int32_t keeper; /* 0 unless it must outlive the caller's own cgroup */
};

struct native_plan {
	struct cgroup_location cgroups;
	struct plan_node *nodes;
	size_t node_count;
	struct plan_overlay *overlays; /* parents before children, so the first is the root */
	size_t overlay_count;
	struct plan_mount *mounts; /* parents before children */
	size_t mount_count;
	/* The layers of the snapshot that it starts from, topmost first. Each has all overlays'
	 * parts. */
	struct strlist snapshots;
	uint32_t uid; /* the sandbox's user, who owns what is mounted for it */
	uint32_t gid;
};

/*
 * The library creates a pod once its plan has been acknowledged, and reports progress to the bridge
 * with FRAME_POD_STAGE. A second FRAME_LAUNCH carries the struct container_mounts, and gets the
 * usual answer.
 */
enum pod_stage { POD_UNCONFIRMED, POD_REFUSED, POD_CREATED, POD_RUNNING };

#define LISTENER_PORT 63129
#define CONTAINER_NAME "sandbox"
#define CONTAINER_END \
	"{.status.containerStatuses[?(@.name==\"" CONTAINER_NAME "\")].state.terminated"
#define POD_STATUS_FORMAT                                                                              \
	"jsonpath={.metadata.name}|{.metadata.deletionTimestamp}|"                                     \
	"{.status.conditions[?(@.type==\"DisruptionTarget\")].reason}|{.status.reason}|" CONTAINER_END \
	".reason}|" CONTAINER_END ".exitCode}|{.status.message}"

/* The plan for a sandbox that Docker, Podman or kubectl creates. */
struct container_plan {
	/* Runs vitro-init in the container, attached to its stdin and stdout. argv[0] is a path. */
	struct strlist attach;
	/* Kills the container if it does not exit by itself. May be empty. */
	struct strlist kill;
	struct strlist status_query; /* prints a pod's state in POD_STATUS_FORMAT */
	struct strlist env;	     /* the environment of all three commands */
	struct container_mounts mounts;
	bool is_pod; /* if set, `kill` is always run */
};

/* The caller's own proxy. */
struct upstream {
	char *host; /* NULL if there is none */
	uint32_t port;
	char *login; /* a header line, or "" */
};

struct network_plan {
	struct allow_list allowed;
	struct strlist bound_hosts; /* the secret proxy serves the connections to these */
	char *resolver;
	struct upstream http_proxy;
	struct upstream https_proxy;
	struct strlist no_proxy;
	char *slirp; /* the program that gives a native sandbox its outbound network */
};

struct plan {
	char *id;
	bool takes_commands; /* false if started only to access a stopped sandbox's files */
	bool has_main;
	struct settings settings;
	uint32_t *ports; /* the sandbox port that each listener forwards to */
	size_t port_count;
	struct id_maps ids;
	struct network_plan network;
	struct native_plan native;
	struct container_plan container;
};

/* The answer to a plan. */
struct launched {
	struct limit limits[LIMIT_COUNT];
	int32_t pid;		/* the supervisor's PID in the keeper's namespace */
	char workdir[PATH_MAX]; /* the directory that a container's supervisor chose */
};

/* Helper tasks are file operations that need a process with the sandbox's id maps. */
enum helper_task_kind {
	HELPER_TASK_SWEEP,	    /* descriptors: the scratch directory */
	HELPER_TASK_SWEEP_DETACHED, /* the same, but it answers at once */
	HELPER_TASK_UNPACK,   /* descriptors: an empty directory for a layer, and a pipe of file
				 records */
	HELPER_TASK_CHECKSUM, /* descriptors: a layer's root. This and UNPACK answer with its
				 checksum */
	HELPER_TASK_INHERIT, /* descriptors: an empty directory, and layers' roots, topmost first */
	/*
	 * Descriptors: an empty directory for a snapshot layer, and either a pipe of file records
	 * or the roots of the layers to merge, lowest first. Even for root it runs in a user
	 * namespace.
	 */
	HELPER_TASK_SNAPSHOT,
	HELPER_TASK_MOVE_UPPERS, /* descriptors: a sandbox's directory, and a scratch directory */
	HELPER_TASK_SWEEP_DEFERRING, /* like SWEEP, but it does not wait for large directories */
	HELPER_TASK_MEASURE, /* descriptors: the directory of `paths`. It answers with tree_sizes */
};

struct helper_task {
	uint32_t kind;
	struct id_maps ids;
	struct strlist paths;
};

/* The disk space of one path, without that of any earlier path that is the same or lies in it. */
struct tree_size {
	uint64_t bytes; /* a file with several hard links counts at the first */
	uint64_t freed; /* it counts at the last, and not at all if another is elsewhere */
};

struct tree_sizes {
	struct tree_size *items;
	size_t count;
};

wire_codec tree_sizes_codec;

static inline bool has_one_id(const struct id_maps *maps)
{
	return !maps->privileged && !maps->users.program;
}

/* Returns what a supervisor that is ready reports. */
struct launched launched_from(const struct settings *settings);
const char *controller_name(enum controller controller);

wire_codec id_maps_codec;
wire_codec cgroup_location_codec;
wire_codec scope_members_codec;
wire_codec plan_node_codec;
wire_codec plan_codec;
wire_codec launched_codec;
wire_codec readiness_codec; /* the part of struct launched that a supervisor sends */
wire_codec helper_task_codec;
