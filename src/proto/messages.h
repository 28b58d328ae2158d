/*
 * The bodies of requests and answers. A change to a codec needs a new PROTOCOL_VERSION. The
 * settings, the container's mounts and the exit reason are also stored, so see wire_decode_stored()
 * for those.
 */
#pragma once

#include "base/wire.h"
#include "net/allow_list.h"

#define LIMIT_COUNT 4 /* the number of values in enum vitro_limit */
#define USAGE_COUNT 4 /* the values of enum vitro_usage before VITRO_OTHER_OOM_KILLS */
#define MILLICPUS 1000

/* After a deadline or a cancel, SIGKILL follows SIGTERM by this much. */
#define KILL_GRACE_MS 500

enum enforcer {
	BY_NONE,
	BY_CGROUP1,
	BY_CGROUP2,
	BY_ENGINE,
	BY_RLIMIT,
	BY_WATCHDOG,
};

struct limit {
	uint64_t value; /* bytes, thousandths of a CPU, or processes */
	bool asked;	/* set explicitly rather than by default */
	uint32_t enforcer;
};

enum network {
	NETWORK_NONE,
	NETWORK_ALLOW_LIST,
	NETWORK_OUTBOUND,
	NETWORK_UNKNOWN, /* for a container that vitro did not create */
};

/*
 * The proxy's port on the sandbox's loopback. Few servers use it, and it is never an ephemeral
 * port.
 */
#define PROXY_PORT 63128
/* The supervisor's name server. A workload's own server can still have 127.0.0.1. */
#define NAME_SERVER_ADDRESS "127.0.0.11"
#define RESOLV_CONF_TEXT "nameserver " NAME_SERVER_ADDRESS "\n"

/* What the supervisor passes to the proxy. The refusals are only to be recorded. */
enum arrival_kind {
	ARRIVAL_PROXY_CLIENT, /* it names its target in an HTTP request */
	ARRIVAL_CONNECTION,
	ARRIVAL_REFUSED_CONNECTION,
	ARRIVAL_REFUSED_LOOKUP,
};

struct arrival {
	uint32_t kind;
	struct endpoint target;
};

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* The settings that a supervisor receives once, at start-up. */
struct settings {
	struct limit limits[LIMIT_COUNT];
	struct strlist env;
	struct strlist secrets; /* the secret values, without names */
	char *workdir;
	char *user;
	bool read_only;
	bool persistent;
	bool tied;	     /* remove everything when it ends, even if it is persistent */
	bool writes_to_host; /* it has a writable mount */
	uint64_t ttl_ms;
	bool has_run; /* a workload may have damaged the working directory or the users */
	uint32_t network;
	bool files_only;      /* started only to access a stopped sandbox's files */
	bool expects_no_aslr; /* prepare the spare process for a first command without ASLR */
	bool is_login;	      /* programs get USER, LOGNAME and SHELL */
	char *project;	      /* where the project is, or NULL */
	/* The supervisor answers DNS, and redirects connect() to the proxy, as `allowed` says. */
	bool redirects;
	struct allow_list allowed;
	bool is_in_container; /* not sent: the supervisor sets it */
};

static inline bool has_proxy(const struct settings *settings)
{
	return settings->network == NETWORK_ALLOW_LIST || settings->redirects;
}

/* Returns whether the sandbox's files are kept after it stops. */
static inline bool is_kept(const struct settings *settings)
{
	return settings->persistent && !settings->tied;
}

/* The owner and mode to set on a mount's root, which not every engine or runtime can do itself. */
struct mount_fixup {
	char *path;
	uint32_t mode;
	uint32_t uid;
	uint32_t gid;
};

/* Describes a container that the supervisor did not create. All paths are inside the container. */
struct container_mounts {
	struct strlist
		foreign; /* mounts that are not the sandbox's files, besides /proc, /sys and /dev */
	struct strlist tmpfs;
	struct strlist volumes;		/* disk-backed mounts that hold the sandbox's own files */
	struct strlist writable_shares; /* mounts whose changes reach their owner outside */
	uint64_t tmpfs_capacity; /* the size given to a tmpfs that only the memory limit should
				    bound */
	char *boot_id;		 /* if set, the supervisor refuses to run on any other machine */
	char *own_binary;	 /* if set, the supervisor unlinks this copy of its binary */
	struct mount_fixup *fixups;
	size_t fixup_count;
	bool uses_image_workdir;   /* for a pod with no working directory set: use the image's */
	struct strlist listener;   /* the probe listener's addresses, which must be unreachable */
	struct strlist host_files; /* those of `foreign` that make up the image "host" */
	bool has_name_server;	   /* resolv.conf names the supervisor, in a stopped sandbox too */
};

/* The first frame that the supervisor receives through a tunnel. */
struct tunnel_hello {
	uint32_t protocol; /* the supervisor exits unless this is its own PROTOCOL_VERSION */
	struct settings settings;
	struct container_mounts mounts;
};

struct spawn {
	struct strlist argv;
	struct strlist env;
	char *workdir; /* NULL selects the sandbox's default; likewise for `user` */
	char *user;
	uint64_t timeout_ms;
	bool terminal;
	uint32_t window;	/* encoded as in FRAME_RESIZE */
	bool main;		/* it outlives the request, and the sandbox ends with it */
	struct strlist secrets; /* values to add to the sandbox's own secrets */
	uint32_t observe;	/* enum observe, or 0 */
	struct strlist decoys;
	bool no_aslr;
	struct strlist unset;  /* names of variables to leave out, whoever has set them */
	bool obeys_modes;      /* even root cannot change another user's files */
	bool no_input;	       /* stdin is /dev/null, unless it is a terminal */
	bool merges_output;    /* stderr is the pipe of stdout */
	uint32_t trace;	       /* enum trace; only with `no_aslr`, in a one-shot sandbox */
	uint64_t program_size; /* if not 0, stdin starts with the program to execute */
	char *name;	       /* of a detached command, or NULL */
};

/* How a command ended, and what it used. */
struct termination {
	uint32_t outcome;
	int32_t exit_code;
	int32_t signal;
	int64_t usage[USAGE_COUNT];
	int32_t reached[LIMIT_COUNT];
	/* The total bytes written to each pipe, so that the reader can detect truncation. */
	uint64_t stdout_bytes;
	uint64_t stderr_bytes;
	char message[640];
	bool was_observed; /* observed, and no event was lost */
	bool had_no_aslr;
	bool knows_other_oom_kills; /* otherwise the command's own count may include them */
	int64_t other_oom_kills;    /* OOM kills of the sandbox's other processes while it ran */
	bool was_traced;
	bool has_fault; /* FRAME_FAULT has it */
};

enum exit_cause {
	ENDED_LOST,
	ENDED_EXITED,
	ENDED_SIGNALED,
	ENDED_OOM,
	ENDED_STOPPED,
	ENDED_TTL,
	ENDED_DISK,
};

enum stop_purpose {
	STOP_ONLY,
	STOP_TO_RESTART,
	STOP_TO_REMOVE,
	STOP_TO_ROLL_BACK,
};

struct stop_request {
	uint32_t grace_ms;
	uint32_t purpose;
};

/* Why a persistent sandbox ended. The keeper stores it. */
struct exit_reason {
	uint32_t reason;
	int32_t exit_code; /* of the main program, or -1 */
	int32_t signal;
	int64_t at;	       /* Unix time */
	uint64_t output_bytes; /* bytes that the main program wrote, to detect a truncated log */
	uint32_t purpose;      /* with ENDED_STOPPED */
	uint64_t ttl_ms;
};

struct state_change {
	/* A pause keeps up a freeze that the requester has open. */
	enum { STATE_KEEP, STATE_PAUSE, STATE_RESUME, STATE_SET_TTL } what;
	uint64_t ttl_ms; /* from now; 0 is never */
};

struct run_state {
	bool is_paused;
	bool expires;
	uint64_t ms_left;
};

struct process_row {
	int32_t pid;
	uint32_t state;
	struct strlist argv;
};

struct process_table {
	struct process_row *rows;
	size_t count;
};

/* A field is -1 if it cannot be measured. */
struct stats {
	int64_t cpu_ns;
	int64_t memory_bytes;
	int64_t pids;
	int64_t disk_bytes;
	int64_t oom_kills;
};

wire_codec limits_codec; /* for an array of LIMIT_COUNT limits */
wire_codec allow_list_codec;
wire_codec arrival_codec;
wire_codec settings_codec;
wire_codec container_mounts_codec;
wire_codec tunnel_hello_codec;
wire_codec spawn_codec;
wire_codec termination_codec;
wire_codec stop_request_codec;
wire_codec exit_reason_codec;
wire_codec state_change_codec;
wire_codec run_state_codec;
wire_codec process_table_codec;
wire_codec stats_codec;

const char *limit_name(enum vitro_limit limit);
const char *network_name(uint32_t network);
const char *enforcer_name(uint32_t enforcer);
