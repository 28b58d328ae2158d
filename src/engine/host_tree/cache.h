/*
 * Keeps the files of the image "host" outside /usr as a prepared layer, in VITRO_HOME/host:
 *
 *	OWNER-KEY/root      the layer
 *	OWNER-KEY/manifest  what a start needs to know about it
 *
 * OWNER is the id of the layer's root user, or 0 if that is the caller. KEY is a hash of the rules
 * and of the state of the files that the layer is made from. A layer never changes, and is kept
 * while it is the newest or a sandbox's directory has a link to its name.
 */
#pragma once

#include "proto/launch.h"

struct host_tree {
	char *root;		 /* a path without symbolic links */
	uint64_t digest;	 /* of its content */
	struct strlist programs; /* those in /usr/bin that can be run but not read */
	struct strlist mounts;	 /* the machine's directories to mount in it, besides /usr */
	/* The directories that are not root's, and their parents. Only root can chown them. */
	struct plan_node *owned;
	size_t owned_count;
};

#define AUTO_HOST_TREE AUTO(host_tree_release)

/* Prepares the layer if it is missing or out of date, and pins it for the sandbox in `dir`. */
int host_tree_acquire(uid_t owner, int dir, struct host_tree *tree, struct vitro_error *err);
void host_tree_release(struct host_tree *tree);
