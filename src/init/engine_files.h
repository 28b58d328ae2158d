/* The files that an engine makes for each container, and mounts into it from its own disk. */
#pragma once

struct engine_file {
	const char *path;
	const char *source; /* how its path outside ends */
};

/* Ends with one whose `path` is NULL. No engine has them all. */
extern const struct engine_file engine_files[];
