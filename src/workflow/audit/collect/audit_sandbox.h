/* The sandbox of one audit, from its start to what is left of it. */
#pragma once

#include "sandbox/files/change_set.h"
#include "sandbox/spec/start_settings.h"
#include "workflow/audit/audit.h"

/* Zeroed at first. The paths are clean, and in the sandbox. */
struct scene {
	struct vitro_sandbox *sandbox;
	int door; /* the sandbox's */
	bool is_kept;
	struct recipe recipe;
	struct strlist secrets; /* values */
	const char *workdir;
	char *home;
	char *target; /* the file or the directory itself; NULL if there is none */
	bool target_is_file;
};

#define AUTO_SCENE AUTO(scene_release)

/* Removes the sandbox, unless it `is_kept`. */
void scene_release(struct scene *scene);

/* Starts an idle sandbox with the command's environment, and copies the target in. */
int scene_open(struct scene *scene, const struct vitro_audit *audit, const struct vitro_spec *spec,
	       const struct vitro_command *command, struct vitro_error *err);
/* Whether a path lies in a mount of the host's files. */
bool scene_shares(const struct scene *scene, const char *path);
/* Refuses if the command has written a secret into a file. */
int scene_commit(const struct scene *scene, const struct change_set *changes, const char *image,
		 struct vitro_error *err);
