/* Reads what this machine's packages shipped in /etc from the database of dpkg or rpm. */
#pragma once

#include "base/strlist.h"
#include "engine/host_tree/files.h"

#define DPKG_INFO "/var/lib/dpkg/info"
#define DPKG_STATUS "/var/lib/dpkg/status"

struct packages {
	json_t *names;	      /* a set */
	json_t *digests;      /* the MD5 or SHA-256 of each path. Empty if there is no database */
	struct strlist paths; /* what the packages own in /etc and /var, with repeats */
	struct buffer dpkg_status;
};

#define AUTO_PACKAGES AUTO(packages_release)

/* With dpkg, `paths` comes from the lists of files, which the caller reads and passes in. */
int packages_load(struct packages *packages);
int packages_add_dpkg_list(struct packages *packages, struct slice list);
void packages_release(struct packages *packages);
/*
 * Reads the content that a package shipped at `path`, if the machine still has it: as the file
 * itself, as the start of the file, or in a copy. Returns 0 if it does not.
 */
int packages_read_shipped(const struct packages *packages, const char *path,
			  struct buffer *content);
