/* The differences between the command lines of Docker and Podman. */
#pragma once

#include <stdbool.h>

struct dialect {
	const char *name;
	const char *program_variable;
	const char *address_variable;
	/* These lists end with NULL. */
	const char *const *run_flags; /* turn off what the engine would add by itself */
	const char *const
		*attach_flags; /* stop the client from looking for detach keys in the stream */
	const char *const *force_flags; /* make `rm` kill at once */
	/* These are like run_flags, but a remote client rejects them. */
	const char *const *local_run_flags;
	const char *const *local_start_flags;

	const char *platform_flag;    /* overrides the caller's default platform; may be NULL */
	const char *tmpfs_options;    /* make a tmpfs start empty */
	const char *ping_flag;	      /* lets every group ping; NULL if that is the default */
	const char *ipv6_flag;	      /* enables ::1 on loopback; NULL if that is the default */
	const char *const *dns_flags; /* put the supervisor in a resolv.conf that it cannot write */
	bool leaves_spool;	      /* `cp -` leaves a copy of its input in TMPDIR */
	bool copies_hosts;	      /* a container's /etc/hosts may be based on the host's */
	/* Configuration that clears the lists which no flag can clear. NULL if there are none. */
	const char *override;
	/* Whether --mount accepts volume-label. If not, --volume has to be used. */
	bool has_volume_options;
	/*
	 * The arguments that print the daemon's address, which may come from the client's
	 * configuration. May be NULL.
	 */
	const char *const *address_query;
	/*
	 * The format for `info`. It prints the version, a space and the data directory, and may
	 * name the image store on a second line.
	 */
	const char *info_format;
	const char *start_remedy;
	const char *permission_remedy;
};

/* `name` must be "docker" or "podman". */
const struct dialect *dialect_of(const char *name);
