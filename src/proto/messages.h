/* The bodies of requests and answers. Fields are only ever added, at the end of a codec. */
#pragma once

#include "base/wire.h"
#include "net/allow_list.h"

#define LIMIT_COUNT 4 /* of enum vitro_limit */
#define USAGE_COUNT 4 /* of enum vitro_usage, before VITRO_OTHER_OOM_KILLS */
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
	bool asked;	/* as opposed to a default */
	uint32_t enforcer;
};

enum network {
	NETWORK_NONE,
	NETWORK_ALLOW_LIST,
	NETWORK_OUTBOUND,
	NETWORK_UNKNOWN, /* of a container that vitro did not make */
};

/* On the sandbox's loopback. Few servers want it, and no client is given it by chance. */
#define PROXY_PORT 63128

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* What a supervisor is told once, when it starts. */
struct settings {
	struct limit limits[LIMIT_COUNT];
	struct strlist env;
	struct strlist secrets; /* values */
	char *workdir;
	char *user;
	bool read_only;
	bool long_lived;
	bool tied;	     /* even if it is long-lived, nothing of it stays when it ends */
	bool writes_to_host; /* it has a writable mount */
	uint64_t ttl_ms;
	bool has_run; /* so a workload may have spoiled its working directory or its users */
	uint32_t network;
	bool is_for_files;    /* of a stopped sandbox; no program will run */
	bool expects_no_aslr; /* of its first command, for which the spare can then be made */
};

/* Whether its files are kept after it has stopped. */
static inline bool is_kept(const struct settings *settings)
{
	return settings->long_lived && !settings->tied;
}

/* The top of a mount, which not every engine or runtime can make as it should be. */
struct fitting {
	char *path;
	uint32_t mode;
	uint32_t uid;
	uint32_t gid;
};

/* What a supervisor is told about a container that it did not make. All are paths inside. */
struct lodging {
	struct strlist
		foreign; /* mounts that are not its own files, besides /proc, /sys and /dev */
	struct strlist tmpfs;
	struct strlist volumes;		/* mounts on disk that are its own files */
	struct strlist writable_shares; /* what changes in these goes back to their owner */
	uint64_t tmpfs_room; /* the size of those that the memory limit alone is to bind */
	char *boot_id;	     /* if set, it refuses to run on any other machine */
	char *own_file;	     /* if set, it removes this copy of itself */
	struct fitting *fittings;
	size_t fitting_count;
	bool takes_workdir;	   /* of a pod: none was chosen, so the image's counts */
	struct strlist listener;   /* the addresses of a pod that must be out of reach */
	struct strlist host_files; /* those of `foreign` that make up the image "host" */
};

/* The first frame down a tunnel. */
struct greeting {
	struct settings settings;
	struct lodging lodging;
};

struct spawn {
	struct strlist argv;
	struct strlist env;
	char *workdir; /* NULL for the sandbox's, like `user` */
	char *user;
	uint64_t timeout_ms;
	bool terminal;
	uint32_t window;	/* as FRAME_RESIZE has it */
	bool main;		/* it outlives the request, and the sandbox ends with it */
	struct strlist secrets; /* values, for the sandbox to add to its own */
	uint32_t observe;	/* enum observe, or 0 */
	struct strlist decoys;
	bool no_aslr;
	struct strlist unset; /* names of variables to leave out, whoever has set them */
	bool obeys_modes;     /* even root cannot change another user's files */
};

struct ending {
	uint32_t outcome;
	int32_t exit_code;
	int32_t signal;
	int64_t usage[USAGE_COUNT];
	int32_t reached[LIMIT_COUNT];
	/* What the pipes will have carried when they end, so that a cut cannot pass for an end. */
	uint64_t stdout_bytes;
	uint64_t stderr_bytes;
	char message[640];
	bool was_observed; /* and no event was lost */
	bool had_no_aslr;
	bool knows_other_oom_kills; /* otherwise the command's own count may include them */
	int64_t other_oom_kills;    /* of the sandbox's other processes, while it ran */
};

enum farewell_reason {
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
};

struct stop_request {
	uint32_t grace_ms;
	uint32_t purpose;
};

/* Why a long-lived sandbox ended. The keeper stores it. */
struct farewell {
	uint32_t reason;
	int32_t exit_code; /* of the main program, or -1 */
	int32_t signal;
	int64_t at;	       /* Unix time */
	uint64_t output_bytes; /* that the main program wrote, so that a cut log shows */
	uint32_t purpose;      /* with ENDED_STOPPED */
	uint64_t ttl_ms;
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

/* -1 where it cannot be measured. */
struct stats {
	int64_t cpu_ns;
	int64_t memory_bytes;
	int64_t pids;
	int64_t disk_bytes;
	int64_t oom_kills;
};

wire_codec limits_codec; /* of LIMIT_COUNT limits */
wire_codec allow_list_codec;
wire_codec settings_codec;
wire_codec lodging_codec;
wire_codec greeting_codec;
wire_codec spawn_codec;
wire_codec ending_codec;
wire_codec stop_request_codec;
wire_codec farewell_codec;
wire_codec process_table_codec;
wire_codec stats_codec;

const char *limit_name(enum vitro_limit limit);
const char *network_name(uint32_t network);
const char *enforcer_name(uint32_t enforcer);
