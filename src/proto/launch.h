/*
 * What the library tells vitro-init, which it starts from the copy that it carries. Both are of
 * one build, so unlike the rest of the protocol this may change freely.
 *
 * The two talk over the tether. The library sends FRAME_LAUNCH and gets an answer. A sandbox ends
 * when its tether closes, unless FRAME_COMMIT came first.
 */
#pragma once

#include <limits.h>

#include "proto/messages.h"

#define INIT_NAME "vitro-init"
/* Where a container has that program, given the id of its sandbox. */
#define SUPERVISOR_DIRECTORY_FORMAT "/dev/.vitro-%.16s"
#define CGROUP_PREFIX "vitro-"
#define DEFAULT_WORKDIR "/sandbox"
#define HOSTNAME "vitro"
#define HOSTS_TEXT "127.0.0.1\tlocalhost " HOSTNAME "\n::1\tlocalhost ip6-localhost ip6-loopback\n"

/* The descriptors that a keeper starts with. Those that do not apply are /dev/null. */
enum {
	FD_TETHER = 3,
	FD_DOOR,  /* the supervisor's end of one, or a listener if the sandbox is long-lived */
	FD_STATE, /* the sandbox's own directory */
	FD_LEASE,
	FD_SCRATCH, /* the directory in which those of one-shot sandboxes are */
	FD_LOG_STDOUT,
	FD_LOG_STDERR,
	FD_FIRST_PORT,
};

/*
 * Files that the keeper writes in a sandbox's directory, so their formats are stable: a struct
 * farewell, and the log of proto/log_segments.h. The lease holds the struct cgroup_place to
 * clean up.
 */
/* A FIFO. A byte in it has the keeper end the sandbox without the supervisor's help. */
#define BELL_FILE "bell"
#define FAREWELL_FILE "farewell"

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

/* Something in the skeleton, a small layer in memory on top of the image. */
struct plan_node {
	char *path;
	uint32_t mode; /* with the type: a directory, a file or a link */
	struct buffer content;
	bool is_copy; /* its content is that of the same path on the host */
};

/* A writable throwaway overlay. Its part of the skeleton is its top layer. */
struct plan_overlay {
	char *target;
	struct strlist lowers; /* topmost first */
	bool optional;	       /* a read-only mount will do where an overlay cannot be had */
	uint32_t number;       /* in the names of its upper and work directories */
	bool is_public;	       /* only what every user of the machine may read can be read */
	struct strlist hidden; /* mounts in its first lower directory that must not come in */
	/* It stands for a mount in another's lower directory. With no `lowers`, that has gone. */
	bool is_nested;
	uint32_t mode; /* of a nested one's top, like the two ids */
	uint32_t uid;
	uint32_t gid;
};

enum mount_kind {
	MOUNT_SYSTEM, /* a read-only part of the image */
	MOUNT_SHARED, /* the user's -v */
	MOUNT_TMPFS,
	/* These lie over something of the image's, read-only, if the sandbox still has that. */
	MOUNT_FILE,
	MOUNT_TEXT,  /* a file whose content is `source` */
	MOUNT_EMPTY, /* a directory */
};

struct plan_mount {
	uint32_t kind;
	char *source; /* for a tmpfs, its options */
	char *target;
	uint64_t attributes; /* MOUNT_ATTR_ flags */
	bool maps_ids;	     /* a MOUNT_FILE has its owner's id inside, like an overlay's files */
};

static inline bool is_cover(const struct plan_mount *mount)
{
	return mount->kind == MOUNT_FILE || mount->kind == MOUNT_TEXT || mount->kind == MOUNT_EMPTY;
}

enum controller { CG_MEMORY, CG_CPU, CG_CPUACCT, CG_PIDS, CG_CPUSET, CONTROLLER_COUNT };

struct cgroup_place {
	uint32_t version; /* 0 if there is none */
	/* The cgroup to make, by controller; NULL for one that cannot be had. */
	char *paths[CONTROLLER_COUNT];
	bool is_scope;	 /* systemd makes it, and removes it */
	bool is_pending; /* there is none yet, but systemd is to be asked */
};

/*
 * systemd takes longer over a scope than the rest of a start does, so a plan goes out without one.
 * The keeper answers with the scope's members as soon as they exist, and works on while the library
 * asks. A second FRAME_LAUNCH has the struct cgroup_place, and gets the usual answer.
 */
struct scope_members {
	int32_t init;
	int32_t keeper; /* 0 unless it must outlive the caller's own cgroup */
};

struct native_plan {
	struct cgroup_place cgroups;
	struct plan_node *nodes;
	size_t node_count;
	struct plan_overlay *overlays; /* parents before children, so the first is the root */
	size_t overlay_count;
	struct plan_mount *mounts; /* parents before children */
	size_t mount_count;
	uint32_t uid; /* of the sandbox's user, who owns what is mounted for it */
	uint32_t gid;
};

/*
 * The library makes a pod once its plan has been acknowledged, and tells the bridge how far it is
 * with FRAME_POD_STAGE. A second FRAME_LAUNCH has the lodging, and gets the usual answer.
 */
enum pod_stage { POD_IN_DOUBT, POD_REFUSED, POD_MADE, POD_RUNNING };

#define LISTENER_PORT 63129
#define CONTAINER_NAME "sandbox"
#define CONTAINER_END \
	"{.status.containerStatuses[?(@.name==\"" CONTAINER_NAME "\")].state.terminated"
#define INQUEST_FORMAT                                                                                 \
	"jsonpath={.metadata.name}|{.metadata.deletionTimestamp}|"                                     \
	"{.status.conditions[?(@.type==\"DisruptionTarget\")].reason}|{.status.reason}|" CONTAINER_END \
	".reason}|" CONTAINER_END ".exitCode}|{.status.message}"

/* A sandbox that another program makes: Docker, Podman or kubectl. */
struct container_plan {
	/* Runs vitro-init in the container, attached to its stdin and stdout. argv[0] is a path. */
	struct strlist attach;
	/* Ends the container if that does not end by itself. May be empty. */
	struct strlist kill;
	struct strlist inquest; /* prints a pod's state in INQUEST_FORMAT */
	struct strlist env;	/* for all three */
	struct lodging lodging;
	bool is_pod; /* `kill` is then always run */
};

/* The caller's own proxy. */
struct upstream {
	char *host; /* NULL if there is none */
	uint32_t port;
	char *login; /* a header line, or "" */
};

struct network_plan {
	struct allow_list allowed;
	char *resolver;
	struct upstream http_proxy;
	struct upstream https_proxy;
	struct strlist no_proxy;
	char *slirp; /* the program that gives a native sandbox its outbound network */
};

struct plan {
	char *id;
	bool takes_commands; /* as opposed to a start that only reaches a stopped sandbox's files */
	bool has_main;
	struct settings settings;
	uint32_t *ports; /* where each listener leads */
	size_t port_count;
	struct id_maps ids;
	struct network_plan network;
	struct native_plan native;
	struct container_plan container;
};

/* The answer to a plan. */
struct launched {
	struct limit limits[LIMIT_COUNT];
	int32_t pid;		/* of the supervisor, as the keeper sees it */
	char workdir[PATH_MAX]; /* what the supervisor of a container has settled on */
};

/* A job on files that only a process with the sandbox's ids can do. */
enum chore_kind {
	CHORE_SWEEP,	      /* descriptors: the scratch directory */
	CHORE_SWEEP_DETACHED, /* the same, but it answers at once */
	CHORE_UNPACK, /* descriptors: an empty directory for a layer, and a pipe of file records */
	CHORE_CHECKSUM, /* descriptors: the root of a layer. Both answer with its checksum */
};

struct chore {
	uint32_t kind;
	struct id_maps ids;
};

static inline bool has_one_id(const struct id_maps *maps)
{
	return !maps->privileged && !maps->users.program;
}

const char *controller_name(enum controller controller);

wire_codec id_maps_codec;
wire_codec cgroup_place_codec;
wire_codec scope_members_codec;
wire_codec plan_codec;
wire_codec launched_codec;
wire_codec readiness_codec; /* the part of that which a supervisor sends */
wire_codec chore_codec;
