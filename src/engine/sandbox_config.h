/*
 * The configuration of a sandbox, in terms that every engine understands. It is stored for
 * restarts.
 */
#pragma once

#include "project/project.h"
#include "proto/messages.h"

#define HOST_IMAGE "host"
#define SHM "/dev/shm"
/* The subdirectory of VITRO_HOME for the links and masks of tools. Each is named for its content.
 */
#define TOOLS_PART "tools"

enum share_origin {
	SHARE_OF_USER,
	SHARE_OF_TOOL,
	/* The sources of these are vitro's own files. */
	SHARE_OF_VITRO, /* it puts a tool on PATH */
	SHARE_OF_MASK,	/* it covers a credential inside a tool */
};

struct share {
	char *source;
	char *target;
	bool writable;
	uint32_t origin;
};

struct tmpfs {
	char *target;
	uint64_t size; /* 0 if only the memory limit applies */
	uint32_t mode;
	uint32_t uid;
	uint32_t gid;
	bool noexec;
	bool read_only;
};

struct port {
	uint32_t host;
	uint32_t sandbox;
};

/* Where in a Kubernetes cluster the sandbox runs. kubectl's defaults apply to NULL fields. */
struct cluster {
	char *context;
	char *namespace;
	struct strlist node_selectors; /* LABEL=VALUE */
	bool accepts_open_network;
};

struct sandbox_config {
	char *engine; /* NULL for the first that works */
	char *image;  /* NULL if there is a root directory */
	char *rootfs;
	char *runtime;
	struct settings settings;
	struct share *shares;
	size_t share_count;
	struct strlist tools; /* the paths of the programs of --tool, and of their interpreters */
	struct strlist tool_path; /* the directories that --tool puts on PATH */
	struct tmpfs *tmpfs;
	size_t tmpfs_count;
	struct port *ports;
	size_t port_count;
	bool asks_for_network; /* the network mode was set explicitly */
	struct allow_list allowed;
	bool is_on_host; /* its image was built on host; set once the image is found */
	struct cluster cluster;
	uint64_t timeout_ms; /* the timeout of a one-shot sandbox's program, or 0 if unknown */
	struct project_settings project; /* `settings` has its place in the sandbox */
	struct strlist labels;		 /* KEY=VALUE or KEY; the last with a key counts */
};

bool is_host_image(const struct sandbox_config *config);
/* Whether the sandbox has this machine's system directories. */
bool has_host_files(const struct sandbox_config *config);
