/* All that differs between the command lines of Docker and Podman. */
#pragma once

#include <stdbool.h>

struct dialect {
	const char *name;
	const char *program_variable;
	const char *address_variable;
	/* These lists end with NULL. */
	const char *const *run_flags;	 /* turn off what the engine would add by itself */
	const char *const *attach_flags; /* keep the client from looking for keys in the stream */
	const char *const *force_flags;	 /* make `rm` kill at once */
	/* Like run_flags, but a remote client does not know them. */
	const char *const *local_run_flags;
	const char *const *local_start_flags;

	const char *platform_flag; /* undoes the caller's default, or is NULL */
	const char *tmpfs_options; /* make a tmpfs start empty */
	const char *ipv6_flag;	   /* gives loopback its ::1, or NULL if it has that anyway */
	const char *outbound_flag; /* its usual network, and never the host's */
	bool leaves_spool; /* `cp -` never removes the copy of its input that it makes in TMPDIR */
	bool copies_hosts; /* a container's /etc/hosts may start with the machine's */
	/* Settings that empty the lists which no flag can. NULL if it has no such lists. */
	const char *override;
	/* Its --mount takes volume-label. Otherwise only --volume will do. */
	bool has_volume_options;
	/* Prints the daemon's address, which may be in the client's own settings. May be NULL. */
	const char *const *address_query;
	/* For `info`: the version, a space and the data directory. A second line may name the
	 * store.
	 */
	const char *info_format;
	const char *start_remedy;
	const char *permission_remedy;
};

/* `name` is that of one of the two engines. */
const struct dialect *dialect_of(const char *name);
