/* The events that a supervisor reports about an observed command, one per FRAME_EVENT. */
#pragma once

#include "base/wire.h"

/* The values of these enums are part of the wire format. */
enum observe {
	/* Commands, missing programs, contacts, listeners, escapes, leftovers and samples. */
	OBSERVE_ACTIVITY = 1,
	/*
	 * Also reports each path that is opened or looked up. This is slower, and stat() can fail
	 * with EINTR.
	 */
	OBSERVE_PATHS = 2,
	/* As OBSERVE_ACTIVITY, and also reports who changes each file and who reads a decoy. */
	OBSERVE_CHANGES = 3,
};

enum topic {
	TOPIC_COMMANDS,
	TOPIC_MISSING,
	TOPIC_CONTACTS,
	TOPIC_LISTENERS,
	TOPIC_ESCAPES,
	TOPIC_DECOYS,
	TOPIC_PATHS,
	TOPIC_LEFTOVERS,
	TOPIC_SAMPLES,
	TOPIC_WRITES,
	TOPIC_COUNT,
};

enum contact_kind {
	CONTACT_TCP,
	CONTACT_UDP,
	CONTACT_UNIX,	/* the address is an absolute path, or @ and an abstract name */
	CONTACT_LOOKUP, /* the address is the name that DNS was asked for */
	CONTACT_OTHER,	/* another protocol over IP */
};

enum escape_kind {
	ESCAPE_MOUNT,	  /* also pivot_root and chroot */
	ESCAPE_NAMESPACE, /* unshare, setns, and clone with such flags */
	ESCAPE_MODULE,	  /* kernel modules and kexec */
	ESCAPE_KERNEL,	  /* bpf, reboot, swap, I/O ports, file handles, vsock */
};

enum write_kind {
	WRITE_CONTENTS, /* a regular file is made, truncated or opened for writing */
	WRITE_MAKE,	/* a symbolic link or a special file */
	WRITE_LINK,
	WRITE_RENAME,
	WRITE_DELETE,
	WRITE_MODE,
};

#define NO_COMMAND (-1)

enum event_flag {
	EVENT_GAP = 1 << 0,   /* `text` says what could not be observed in this topic */
	EVENT_TOTAL = 1 << 1, /* with EVENT_GAP: nothing in the topic could be observed */
	EVENT_CUT = 1 << 2,   /* `argv` was truncated, perhaps in the middle of its last word */
	EVENT_EXISTS = 1 << 3,
	EVENT_LOCAL = 1 << 4,
	EVENT_OPENED = 1 << 5,
	EVENT_WRITING = 1 << 6,
	EVENT_SEARCHED = 1 << 7, /* the path looks like one step in a search of PATH */
	EVENT_AMENDS =
		1 << 8, /* supplies the argv of `command`, which was unreadable at its start */
};

struct event {
	uint32_t topic;
	uint32_t kind; /* enum contact_kind, enum escape_kind or enum write_kind */
	uint32_t flags;
	uint64_t at_ns;
	int32_t pid;
	int32_t parent_pid;
	int32_t command;     /* index among the TOPIC_COMMANDS events, or NO_COMMAND */
	char *text;	     /* a path, an address, a name, or an escape's detail */
	struct strlist argv; /* for an escape, the name of the system call */
	uint32_t port;
	int64_t memory_bytes;
	int64_t cpu_ns;
	char *source; /* the old path of a link or a rename; the resolved path of a program */
	/* Of a command, as in struct seen_command. */
	char *cwd;
	char *input;
	char *output;
	struct strlist env;
	char *setup_script;
};

wire_codec event_codec;
