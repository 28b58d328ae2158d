/*
 * The error object. It has a fixed size, so that reporting a failure cannot fail.
 *
 * A function that takes `err` returns a negative enum vitro_code. One that does not is a thin
 * layer over system calls, and returns -1 with errno set.
 */
#pragma once

#include <errno.h>
#include <vitro.h>

/* What a failure means to one who has more to run. Every new error starts as FAULT_PLAIN. */
enum fault {
	FAULT_PLAIN,
	FAULT_BUSY,   /* there is no room for a sandbox now, but there may be later */
	FAULT_LOST,   /* the sandbox was taken away, through no doing of its workload */
	FAULT_SHARED, /* any other command would fail in the same way */
	FAULT_OOM,    /* the whole sandbox was killed for its memory, the supervisor included */
};

/*
 * What another process said was wrong, for code that retries or repairs. It is settled where that
 * is read: a message may quote any name or path, so nothing is decided by its text.
 */
enum complaint {
	COMPLAINT_OTHER,
	COMPLAINT_NO_PERMISSION, /* to reach the daemon */
	COMPLAINT_NO_DAEMON,
	COMPLAINT_REGISTRY_FAULT, /* one that may pass */
	COMPLAINT_NO_IMAGE,
	COMPLAINT_NO_OBJECT, /* a container or a volume */
	COMPLAINT_BAD_IMAGE,
	COMPLAINT_IN_USE,
	COMPLAINT_DISK_FULL,
	COMPLAINT_REMOTE_CLIENT, /* it does not know a flag for the engine's own machine */
	COMPLAINT_NO_CPU_QUOTA, /* as for a user to whom systemd does not delegate the controller */
	COMPLAINT_NO_SUPERVISOR, /* the runtime could not start vitro-init */
	COMPLAINT_NO_WORKDIR,	 /* the supervisor could not make the working directory */
	COMPLAINT_NO_POD_EXEC,	 /* the caller's role lacks it */
	COMPLAINT_FORBIDDEN,	 /* the cluster's server itself refused the request */
};

struct vitro_error {
	enum vitro_code code;
	int cause; /* the errno behind it, or 0 */
	enum fault fault;
	enum complaint complaint;
	char message[1024];
	char hint[768];
};

#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* `err` may be NULL everywhere. */
PRINTF(4)
void error_describe(struct vitro_error *err, int code, int cause, const char *format, ...);
PRINTF(2) void error_hint(struct vitro_error *err, const char *format, ...);
void error_describe_no_memory(struct vitro_error *err);
void error_copy(struct vitro_error *err, const struct vitro_error *from);

/* Macros, so that analysers see that the value is the negative code. */
#define error_set(err, code, ...) (error_describe(err, code, 0, __VA_ARGS__), (int)(code))
/* These two end the message with the text of errno. */
#define error_with_errno(err, code, ...) \
	(error_describe(err, code, errno, __VA_ARGS__), (int)(code))
#define error_from_errno(err, ...) error_with_errno(err, VITRO_E_IO, __VA_ARGS__)
#define error_no_memory(err) (error_describe_no_memory(err), (int)VITRO_E_IO)

/* For a path that a user gave: no_such_path if errno says that it is missing, otherwise io. */
#define error_from_path(err, ...)                                           \
	(errno == ENOENT || errno == ENOTDIR                                \
		 ? error_with_errno(err, VITRO_E_NO_SUCH_PATH, __VA_ARGS__) \
		 : error_from_errno(err, __VA_ARGS__))

/* Gives a fault to the failure whose code is `code`, and returns that. */
static inline int error_blame(int code, enum fault fault, struct vitro_error *err)
{
	if (err)
		err->fault = fault;
	return code;
}

/* Likewise, gives it a complaint. */
static inline int error_classify(int code, enum complaint complaint, struct vitro_error *err)
{
	if (err)
		err->complaint = complaint;
	return code;
}

/* Adds a hint to the failure that `call` reports, and has its value. */
#define with_hint(call, err, ...)             \
	({                                    \
		int code_ = (call);           \
		error_hint(err, __VA_ARGS__); \
		code_;                        \
	})
