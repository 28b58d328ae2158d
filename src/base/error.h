/*
 * The error object. It has a fixed size, so that reporting a failure cannot fail.
 *
 * A function that takes `err` returns a negative enum vitro_code. One that does not is a thin
 * layer over system calls, and returns -1 with errno set.
 */
#pragma once

#include <errno.h>
#include <vitro.h>

/* Tells a caller with more commands to run how to react. A new error is FAULT_PLAIN. */
enum fault {
	FAULT_PLAIN,
	FAULT_BUSY,   /* there is no capacity for a sandbox now, but there may be later */
	FAULT_LOST,   /* the sandbox disappeared, and its workload was not the cause */
	FAULT_SHARED, /* any other command would fail in the same way */
	FAULT_OOM,    /* the OOM killer took the whole sandbox, including the supervisor */
};

/*
 * The class of an error that another process reported, for code that retries or recovers. It is set
 * where that process's output is read. Never decide anything from an error's message, which may
 * quote any name or path.
 */
enum client_error {
	CLIENT_ERROR_OTHER,
	CLIENT_ERROR_NO_PERMISSION, /* the user may not connect to the daemon */
	CLIENT_ERROR_NO_DAEMON,
	CLIENT_ERROR_REGISTRY_FAULT, /* a registry error that may be transient */
	CLIENT_ERROR_NO_IMAGE,
	CLIENT_ERROR_NO_OBJECT, /* no such container or volume */
	CLIENT_ERROR_BAD_IMAGE,
	CLIENT_ERROR_IN_USE,
	CLIENT_ERROR_DISK_FULL,
	CLIENT_ERROR_REMOTE_CLIENT, /* a remote client rejected a flag that only works locally */
	CLIENT_ERROR_NO_CPU_QUOTA,  /* for example, systemd does not delegate the cpu controller */
	CLIENT_ERROR_NO_SUPERVISOR, /* the runtime could not start vitro-init */
	CLIENT_ERROR_NO_WORKDIR,    /* the supervisor could not make the working directory */
	CLIENT_ERROR_NO_POD_EXEC,   /* the caller's role does not allow pods/exec */
	CLIENT_ERROR_FORBIDDEN,	    /* the API server itself refused the request */
};

struct vitro_error {
	enum vitro_code code;
	int cause; /* the errno behind it, or 0 */
	enum fault fault;
	enum client_error client_error;
	char message[1024];
	char hint[768];
};

#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* `err` may be NULL everywhere. */
PRINTF(4)
void error_describe(struct vitro_error *err, int code, int cause, const char *format, ...);
PRINTF(2) void error_hint(struct vitro_error *err, const char *format, ...);
void error_describe_no_memory(struct vitro_error *err);
/* Returns the code of `from`. */
int error_copy(struct vitro_error *err, const struct vitro_error *from);

/* These are macros so that static analysers can see that the result is the negative code. */
#define error_set(err, code, ...) (error_describe(err, code, 0, __VA_ARGS__), (int)(code))
/* These two append the description of errno to the message. */
#define error_with_errno(err, code, ...) \
	(error_describe(err, code, errno, __VA_ARGS__), (int)(code))
#define error_from_errno(err, ...) error_with_errno(err, VITRO_E_IO, __VA_ARGS__)
#define error_no_memory(err) (error_describe_no_memory(err), (int)VITRO_E_IO)

/* Reports a failure on a user's path: no_such_path if errno says it is missing, otherwise io. */
#define error_from_path(err, ...)                                           \
	(errno == ENOENT || errno == ENOTDIR                                \
		 ? error_with_errno(err, VITRO_E_NO_SUCH_PATH, __VA_ARGS__) \
		 : error_from_errno(err, __VA_ARGS__))

/* Sets the fault of `err` and returns `code`. */
static inline int error_set_fault(int code, enum fault fault, struct vitro_error *err)
{
	if (err)
		err->fault = fault;
	return code;
}

/* Sets the client error of `err` and returns `code`. */
static inline int error_classify(int code, enum client_error client_error, struct vitro_error *err)
{
	if (err)
		err->client_error = client_error;
	return code;
}

/* Adds a hint to the error that `call` reports, and evaluates to the result of `call`. */
#define with_hint(call, err, ...)             \
	({                                    \
		int code_ = (call);           \
		error_hint(err, __VA_ARGS__); \
		code_;                        \
	})
