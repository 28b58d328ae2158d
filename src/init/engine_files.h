/* The files that an engine makes for each container, and mounts into it from its own disk. */
#pragma once

struct engine_file {
	const char *path;
	const char *source; /* the suffix of its path on the host */
};

/* The last entry has a NULL `path`. No engine mounts all of them. */
extern const struct engine_file engine_files[];
