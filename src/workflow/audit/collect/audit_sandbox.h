/* Starts, commits and removes the sandbox in which an audit runs. */
#pragma once

#include "sandbox/files/change_set.h"
#include "workflow/audit/audit.h"

/* Must be zero-initialized. The paths are normalized, and refer to the sandbox's file system. */
struct audit_sandbox {
	struct vitro_sandbox *handle;
	int control_fd; /* borrowed from `handle` */
	bool is_kept;
	struct sandbox_config config;
	struct strlist image_argv; /* the image's Entrypoint and Cmd */
	struct strlist secrets;	   /* the values, without their names */
	const char *workdir;
	char *home;
	char *target; /* the file or the directory itself; NULL if there is none */
	bool target_is_file;
};

#define AUTO_AUDIT_SANDBOX AUTO(audit_sandbox_release)

/* Removes the sandbox, unless `is_kept` is set. */
void audit_sandbox_release(struct audit_sandbox *sandbox);

/* Starts an idle sandbox with the command's environment, and copies the target in. */
int audit_sandbox_open(struct audit_sandbox *sandbox, const struct vitro_audit *audit,
		       const struct vitro_spec *spec, const struct vitro_command *command,
		       struct vitro_error *err);
/* Returns the path in the sandbox of one of the target's files, or NULL if memory runs out. */
char *audit_sandbox_target_path(const struct audit_sandbox *sandbox, const char *file);
/* Whether `path` is inside a bind mount from the host. */
bool audit_sandbox_is_mounted(const struct audit_sandbox *sandbox, const char *path);
/* Commits the sandbox as `image`. Fails if the command has written a secret into a file. */
int audit_sandbox_commit(const struct audit_sandbox *sandbox, const struct change_set *changes,
			 const char *image, struct vitro_error *err);
