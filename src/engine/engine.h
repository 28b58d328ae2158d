/*
 * The interface of an engine. An engine finds an image and plans a sandbox for the keeper to
 * create. The supervisor inside does everything after that, so all engines give the same results.
 */
#pragma once

#include <sys/types.h>

#include "engine/doctor_report.h"
#include "engine/sandbox_config.h"
#include "host/scratch.h"
#include "image/image.h"
#include "proto/launch.h"

struct engine_sessions;

/* How a missing image is to be fetched. */
struct fetch_options {
	enum pull_policy policy;
	vitro_progress *progress;
	void *context;
	bool fail_fast; /* do not wait for a daemon, because other engines can be tried */
	struct engine_sessions *sessions; /* borrowed from the spec; needed for a first start */
	vitro_notice *notice;
	void *notice_context;
	const struct scratch *project_pin; /* has the project to use in place of a new scan */
};

/* Identifies one run of a container that vitro did not create. */
struct attached_container {
	char id[ID_DIGITS + 1];
	char started[64];
	char image[256];
};

/* A start in progress, whose keeper is waiting for its plan. */
struct launch {
	const struct sandbox_config *config;
	const struct fetch_options *fetch;
	const struct scratch *state;
	struct plan *plan;
	struct request *keeper_conn;
	struct launched *launched;
};

/*
 * Code outside src/engine reads a capability or calls an operation, and never compares names. An
 * operation that is marked optional is NULL on an engine that has nothing to do there.
 */
struct engine {
	const char *name;
	const char *role; /* the role that its keeper is started with */
	const char *network_enforcer;
	const char *builder; /* the program that builds a Dockerfile into its store, or NULL */

	/* Capabilities. */

	bool is_automatic;	  /* it is tried when no engine is named */
	bool is_isolated;	  /* a sandbox has its own files, processes and network */
	bool keeps_files;	  /* a sandbox's files outlast a stop */
	bool has_fixed_mounts;	  /* a restart cannot change a sandbox's mounts */
	bool stores_images;	  /* it has the image store operations below */
	bool has_host_image;	  /* it offers the image "host" */
	bool overlays_host_files; /* the files of "host" are part of a sandbox's own overlay */
	bool has_opaque_images;	  /* an image's ID and defaults cannot be read before a start */
	bool may_be_remote;	  /* sandboxes may run on another machine */
	bool has_own_cpus;	  /* this machine's CPUs are no bound on the CPU limit */
	bool accepts_placement;	  /* it takes a context, a namespace and node selectors */
	bool limits_pids;	  /* it can have the kernel limit the number of processes */
	bool oom_kills_sandbox;	  /* the memory limit may kill the supervisor too */
	bool filters_outbound;	  /* it blocks private addresses on an outbound network */
	bool relays_outbound;	  /* that network is the proxy, so it has only TCP */
	bool redirects;		  /* programs can reach the proxy without knowing of it */

	/* Checks the prerequisites for `vitro doctor`, without starting a sandbox. */
	void (*check_host)(const struct engine *engine, struct doctor_report *report);

	/* Starting a sandbox, in the order of the calls. */

	/* Describes the configured image. The answer never changes for the sandbox in `dir`. */
	int (*find_image)(const struct sandbox_config *config, const struct fetch_options *fetch,
			  int dir, struct image *image, struct vitro_error *err);
	/*
	 * Optional: an engine that has it mounts a project's layers, and the others get a copy.
	 * Sets the host ids that the layers must belong to, unless those are the caller's.
	 */
	int (*find_project_owner)(const struct sandbox_config *config, const struct image *image,
				  uint32_t *uid, uint32_t *gid, struct vitro_error *err);
	/* Optional. Replaces the next four operations, and returns when the supervisor is ready. */
	int (*launch)(const struct launch *launch, struct vitro_error *err);
	/* Fills in the engine's part of the plan. The keeper is waiting for it. */
	int (*plan)(const struct sandbox_config *config, const struct image *image, int dir,
		    pid_t keeper, struct plan *plan, struct vitro_error *err);
	/* Optional. Serves the keeper's requests to the library after the plan has been sent. */
	int (*serve_keeper)(const struct plan *plan, struct request *keeper_conn,
			    struct vitro_error *err);
	/* Optional. Verifies the cached answer that find_image() used, during a first start. */
	int (*confirm_image)(const struct engine *engine, int dir, struct vitro_error *err);
	/* Optional. Returns the supervisor's host PID, or 0 if it runs on another machine. */
	pid_t (*supervisor_pid)(const struct engine *engine, const char *id);
	/*
	 * Optional. Called after a failed launch, when no program has run yet. Undoes a first
	 * start, fixes what it can, and returns whether to retry. It may improve `failure`.
	 */
	bool (*recover)(const struct engine *engine, const struct fetch_options *fetch,
			const struct scratch *state, bool is_first, struct vitro_error *failure);

	/* The sandbox in `dir` or `state`, once it has started. All of these are optional. */

	/* Returns whether `image` still names the sandbox's image. */
	bool (*has_same_image)(const struct engine *engine, const char *image, int dir);
	/* Returns whether the sandbox started without proof that its network is isolated. */
	bool (*is_network_open)(int dir);
	/* Returns whether an earlier vitro made its container, which then has no relay. */
	bool (*predates_relay)(const struct engine *engine, int dir);
	/* Directs a commit of the sandbox away from vitro's own store, or refuses it. */
	int (*prepare_commit)(const struct engine *engine, int dir, struct image_loader *loader,
			      struct vitro_error *err);
	/* Removes what the sandbox has on this engine outside VITRO_HOME, if anything. */
	int (*discard)(const struct engine *engine, const struct scratch *state,
		       struct vitro_error *err);
	/*
	 * Removes the objects that this VITRO_HOME created and no longer uses, and returns their
	 * number. An engine that was never used is skipped, and one that does not respond fails
	 * only if `is_named`.
	 */
	int (*prune)(const struct engine *engine, bool is_named, struct vitro_error *err);
	/*
	 * Describes the space that this VITRO_HOME takes in the engine's own storage, for the
	 * schema "df". It leaves `usage` alone if the engine was never used.
	 */
	int (*disk_usage)(const struct engine *engine, json_t **usage, struct vitro_error *err);

	/* Snapshots and forks. An engine has the first two of these or neither. */

	/* Lets the new sandbox in `dir` start from the image that its parent has. */
	int (*prepare_fork)(const struct engine *engine, int parent_dir, int dir,
			    struct vitro_error *err);
	/* Discards a stopped sandbox's own files. If it is interrupted, it is called again. */
	int (*reset_files)(const struct engine *engine, const struct scratch *state,
			   struct vitro_error *err);
	/*
	 * Optional: an engine that has it mounts a snapshot's layers, and the others are sent them.
	 * Finds the id maps that the layers must be written with.
	 */
	int (*find_snapshot_ids)(const struct sandbox_config *config, int dir, struct id_maps *ids,
				 struct vitro_error *err);

	/* Containers that vitro did not start. An engine has both of these or neither. */

	/* Places a supervisor in a running container, and fills in the plan that runs it. */
	int (*plan_attach)(const struct engine *engine, const char *container,
			   struct attached_container *attached, struct plan *plan,
			   struct vitro_error *err);
	/* Fails if the container has stopped or restarted since vitro attached to it. */
	int (*check_attached)(const struct engine *engine,
			      const struct attached_container *attached, struct vitro_error *err);

	/* The image store. See vitro_image_pull() and related functions in vitro.h. */

	/* Optional with `stores_images`. Fails, with the reason, unless the rest may be called. */
	int (*check_image_store)(const struct engine *engine, struct vitro_error *err);
	int (*pull_image)(const struct engine *engine, const char *image, vitro_progress *progress,
			  void *context, struct vitro_error *err);
	int (*import_image)(const struct engine *engine, const char *source, const char *image,
			    vitro_progress *progress, void *context, struct vitro_error *err);
	int (*export_image)(const struct engine *engine, const char *image, int fd,
			    struct vitro_error *err);
	int (*list_images)(const struct engine *engine, char **json, struct vitro_error *err);
	int (*remove_image)(const struct engine *engine, const char *image,
			    struct vitro_error *err);
	int (*prune_images)(const struct engine *engine, char **json, struct vitro_error *err);
	/* Fills one zeroed entry of `info` for each name. */
	int (*describe_images)(const struct engine *engine, const struct strlist *names,
			       struct image_info *info, struct vitro_error *err);

	/* State that the sandboxes of one spec share. An engine has all of these or none. */

	/* Contacts nothing. Returns NULL if memory ran out. */
	void *(*new_session)(void);
	void (*reset_session)(void *session);
	void (*free_session)(void *session);
};

/* Returns the engines in order of preference, and NULL after the last. */
const struct engine *engine_at(size_t index);
/* Calls every engine's discard(), so that no record of the sandbox's engine is needed. */
int engines_discard(const struct scratch *state, struct vitro_error *err);
/* A NULL `name` means VITRO_ENGINE. Sets `engine` to NULL for "auto". */
int engine_find(const char *name, const struct engine **engine, struct vitro_error *err);

/* Creates a session for each engine that has them. Returns NULL if memory ran out. */
struct engine_sessions *engine_sessions_new(void);
/* Call this when the spec's context or namespace changes. */
void engine_sessions_reset(struct engine_sessions *sessions);
void engine_sessions_free(struct engine_sessions *sessions);
void *engine_session(const struct engine_sessions *sessions, const struct engine *engine);

/*
 * A marker is an empty file in a sandbox's directory, which one start leaves for the next. Creating
 * it fails if it exists.
 */
int marker_create(int dir, const char *name);
bool marker_exists(int dir, const char *name);
/* Links the file `name`, if the parent has it. It must be one that is only ever replaced whole. */
int share_with_fork(int parent_dir, int dir, const char *name, struct vitro_error *err);
