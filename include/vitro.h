/*
 * libvitro: run code that you do not trust, and learn exactly what it did.
 *
 * A spec describes a sandbox, and a command describes a program to run in it. vitro_run() takes
 * both and returns a result. Use sandbox and process handles for work that takes several steps.
 *
 * Errors. A function that can fail returns 0 on success. On failure it returns a negative enum
 * vitro_code and describes the error in `err`, which may be NULL. After a failure there is nothing
 * to free, and after a success the contents of `err` are unspecified. A program that fails in the
 * sandbox is not an error: the result says how it ended.
 *
 * Ownership. Unless a comment says otherwise, the library copies its arguments and none may be
 * NULL. The caller owns whatever is returned through an output argument, and every returned pointer
 * that is not const. Such a pointer is NULL if memory or file descriptors ran out. Release an
 * object with its _free function, which accepts NULL, and a string with free(). A returned const
 * pointer is borrowed, and is valid as long as the object that it came from. The caller still owns
 * any file descriptor that it passes in.
 *
 * Threads. Any number of threads may use the library at once. Several threads may share an object
 * as long as they call only functions that take it as const. Any other call needs exclusive access
 * to the object, unless its comment says otherwise.
 *
 * Process state. The library never prints, exits, installs a signal handler or raises SIGPIPE, and
 * its file descriptors are close-on-exec. It reads the environment and the working directory, and
 * changes neither.
 *
 * Compatibility. Functions are only ever added, and every structure is opaque. An enumeration may
 * gain values, so give each switch a default case. Reports are single-line JSON, described by the
 * schemas that are installed with the library, and may gain fields.
 */
#ifndef VITRO_H
#define VITRO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Returns the version of the loaded library, as MAJOR.MINOR.PATCH. */
const char *vitro_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

/* A report's "kind" is the name in lower case. */
enum vitro_code {
	VITRO_OK = 0,
	VITRO_E_USAGE = -1,   /* an invalid name or value */
	VITRO_E_REFUSED = -2, /* forbidden by policy, or a limit cannot be enforced */
	VITRO_E_ENGINE_UNAVAILABLE = -3,
	VITRO_E_NO_SUCH_IMAGE = -4,
	VITRO_E_NO_SUCH_SANDBOX = -5,
	VITRO_E_NOT_RUNNING = -6,
	VITRO_E_STALE_IDENTITY = -7, /* the sandbox was restarted or replaced */
	VITRO_E_NAME_TAKEN = -8,
	VITRO_E_PORT_IN_USE = -9,
	VITRO_E_NO_SUCH_PATH = -10,
	VITRO_E_BAD_INPUT = -11, /* a malformed file or stream */
	VITRO_E_TOO_LARGE = -12,
	VITRO_E_TRANSPORT = -13, /* the connection broke, so the outcome is unknown */
	VITRO_E_IO = -14,	 /* any other system error, such as out of memory */
	VITRO_E_CANCELLED = -15, /* by a token or a callback. A cancelled program has a result. */
	VITRO_E_NO_SUCH_COMMAND = -16, /* a detached one; for a signal or input, a running one */
};

struct vitro_error;

struct vitro_error *vitro_error_new(void);
void vitro_error_free(struct vitro_error *err);
/*
 * Records an error of the caller's own and returns `code`. `hint` may be NULL. Long text is
 * truncated.
 */
int vitro_error_set(struct vitro_error *err, enum vitro_code code, const char *message,
		    const char *hint);
enum vitro_code vitro_error_code(const struct vitro_error *err);
/* Both may quote bytes from a user or a workload: escape them before they reach a terminal. */
const char *vitro_error_message(const struct vitro_error *err);
const char *vitro_error_hint(const struct vitro_error *err); /* "" if there is none */
/*
 * Returns whether the same call may succeed later with nothing changed: a registry was overloaded
 * or unreachable, a cluster had no room, or the sandbox was lost through no fault of its workload.
 * In the last case the command may have run in part. Wait before a retry, and limit their number.
 */
bool vitro_error_is_retryable(const struct vitro_error *err);
/* Returns a vitro.error/1 report. */
char *vitro_error_to_json(const struct vitro_error *err);

/* ---- Quantities as people write them --------------------------------------------------------- */

/* 512m, 512M, 512MB, 512MiB and 0.5g are the same. A bare number is bytes. */
int vitro_size_parse(const char *text, uint64_t *bytes, struct vitro_error *err);
/* 500ms, 1.5s, 5m, 2h or 1d. A bare number is seconds. */
int vitro_duration_parse(const char *text, uint64_t *ms, struct vitro_error *err);

/* ---- Spec: what a sandbox is made of --------------------------------------------------------- */

enum vitro_limit {
	VITRO_MEMORY = 0, /* bytes, with no swap on top */
	VITRO_CPUS = 1,	  /* may be a fraction; capped at what the machine has */
	VITRO_PIDS = 2,	  /* processes and threads */
	VITRO_DISK = 3,	  /* bytes written outside mounts and tmpfs */
};

/*
 * Reports the progress of a long operation, about ten times a second, in the thread that started
 * it. `total` is 0 while it is unknown. However the operation ends, the last call has a NULL
 * `activity`. Return false to stop: a pull or an import then fails with VITRO_E_CANCELLED.
 */
typedef bool vitro_progress(void *context, const char *activity, uint64_t done, uint64_t total);

struct vitro_spec;

/* The defaults are VITRO_ENGINE or auto, VITRO_IMAGE or host, 2g, 2 CPUs, 256 pids, 4g of disk. */
struct vitro_spec *vitro_spec_new(void);

/* Either spec can then be changed or freed alone. They share only a context and a cancel token. */
struct vitro_spec *vitro_spec_copy(const struct vitro_spec *spec);
void vitro_spec_free(struct vitro_spec *spec);

/*
 * `engine` is "native", "docker", "podman", "kubernetes", "local", or "auto", which picks one of
 * the first three.
 */
int vitro_spec_set_engine(struct vitro_spec *spec, const char *engine, struct vitro_error *err);
/*
 * The image "host" is this machine's system programs. An image and a root directory exclude each
 * other. The directory is never changed.
 */
int vitro_spec_set_image(struct vitro_spec *spec, const char *image, struct vitro_error *err);
int vitro_spec_set_rootfs(struct vitro_spec *spec, const char *dir, struct vitro_error *err);
/* Sets when the image is pulled: "missing" (the default), "always" or "never". */
int vitro_spec_set_pull(struct vitro_spec *spec, const char *policy, struct vitro_error *err);
/* Reports the progress of that pull. `progress` may be NULL, and `context` is borrowed. */
void vitro_spec_set_progress(struct vitro_spec *spec, vitro_progress *progress, void *context);
/* Sets the OCI runtime for Docker or Podman, such as "runsc", or a Kubernetes RuntimeClass. */
int vitro_spec_set_runtime(struct vitro_spec *spec, const char *runtime, struct vitro_error *err);

/* If nothing can enforce a limit that was set, the sandbox is refused. */
int vitro_spec_set_memory(struct vitro_spec *spec, uint64_t bytes, struct vitro_error *err);
int vitro_spec_set_cpus(struct vitro_spec *spec, double cpus, struct vitro_error *err);
int vitro_spec_set_pids_limit(struct vitro_spec *spec, uint64_t pids, struct vitro_error *err);
int vitro_spec_set_disk(struct vitro_spec *spec, uint64_t bytes, struct vitro_error *err);
/*
 * Sets the value that applies unless the limit is set explicitly. If nothing can enforce a default,
 * the sandbox still runs and the result says so.
 */
int vitro_spec_set_default_limit(struct vitro_spec *spec, enum vitro_limit limit, double value,
				 struct vitro_error *err);

/*
 * `mode` is "outbound" or "none" (the default), which allows only loopback and the allowed hosts.
 */
int vitro_spec_set_network(struct vitro_spec *spec, const char *mode, struct vitro_error *err);
/*
 * Allows TCP to HOST[:PORT], *.DOMAIN, *, or the hosts of @npm, @pip or @apt. The default ports are
 * 80 and 443. The result's report lists every attempt. This cannot be combined with "outbound".
 */
int vitro_spec_allow_host(struct vitro_spec *spec, const char *host, struct vitro_error *err);
/*
 * Sets the variable `name` to a placeholder, which vitro replaces with `value` in the headers of
 * HTTPS requests to `hosts`, and of plain HTTP requests to a loopback host. The value never enters
 * the sandbox. `hosts` is HOST[:PORT][,...], and allows those hosts. A NULL `value` is that of the
 * caller's variable, which is also where a restart gets it.
 */
int vitro_spec_bind_secret(struct vitro_spec *spec, const char *name, const char *value,
			   const char *hosts, struct vitro_error *err);
/* `user` is USER[:GROUP], each a name in the image or a number. */
int vitro_spec_set_user(struct vitro_spec *spec, const char *user, struct vitro_error *err);
/* /tmp, home and the working directory stay writable. */
void vitro_spec_set_read_only(struct vitro_spec *spec, bool read_only);

/*
 * Gives each sandbox a private, writable view of `dir` as it is when that sandbox starts, without
 * its credentials. `destination` is absolute, or NULL for the directory's own path, and is the
 * default working directory. A sandbox never writes to `dir`.
 */
int vitro_spec_set_project(struct vitro_spec *spec, const char *dir, const char *destination,
			   struct vitro_error *err);
/*
 * Both take a pattern as in .gitignore, and need a project. The second lets in what the first
 * names, or what would be left out as a credential.
 */
int vitro_spec_add_exclude(struct vitro_spec *spec, const char *pattern, struct vitro_error *err);
int vitro_spec_add_include(struct vitro_spec *spec, const char *pattern, struct vitro_error *err);
/*
 * Passes on a sentence that the user should see although the start succeeds, such as what was left
 * out of a project. It is called in the thread that starts the sandbox. `notice` may be NULL.
 */
typedef void vitro_notice(void *context, const char *text);
void vitro_spec_set_notice(struct vitro_spec *spec, vitro_notice *notice, void *context);

/*
 * Copies a file, or a directory's contents, into the sandbox before anything runs. `destination` is
 * relative to the working directory, and is the working directory itself if it is NULL.
 */
int vitro_spec_add_copy(struct vitro_spec *spec, const char *source, const char *destination,
			struct vitro_error *err);
/*
 * `source` is resolved now, like that of a copy, and is refused if it later resolves to something
 * else. It must be inside the current directory or an allowed path when the sandbox is made.
 */
int vitro_spec_add_mount(struct vitro_spec *spec, const char *source, const char *destination,
			 bool writable, struct vitro_error *err);
int vitro_spec_allow_path(struct vitro_spec *spec, const char *dir, struct vitro_error *err);
/*
 * Mounts the installation of `program`, a name on the caller's PATH or a path, and that of its
 * interpreter, read-only and without their credentials, and puts it on the sandbox's PATH. It is
 * looked up now, and nothing is run to do so.
 */
int vitro_spec_add_tool(struct vitro_spec *spec, const char *program, struct vitro_error *err);
/* `options` is NULL, or a comma-separated list such as "size=64m,mode=1777,noexec". */
int vitro_spec_add_tmpfs(struct vitro_spec *spec, const char *path, const char *options,
			 struct vitro_error *err);

/* Relays 127.0.0.1:host_port to a port on the sandbox's loopback. Host port 0 picks a free one. */
int vitro_spec_add_port(struct vitro_spec *spec, uint16_t host_port, uint16_t sandbox_port,
			struct vitro_error *err);

/* ---- Spec: for Kubernetes alone -------------------------------------------------------------- */

/*
 * The defaults are VITRO_KUBE_CONTEXT and VITRO_KUBE_NAMESPACE, or else kubectl's. Sandboxes of one
 * spec share the pod that their network isolation is checked against, and vitro_spec_free() waits
 * until that pod is deleted.
 */
int vitro_spec_set_kube_context(struct vitro_spec *spec, const char *context,
				struct vitro_error *err);
int vitro_spec_set_kube_namespace(struct vitro_spec *spec, const char *name,
				  struct vitro_error *err);
/* `selector` is one or more LABEL=VALUE pairs, separated by commas. */
int vitro_spec_add_node_selector(struct vitro_spec *spec, const char *selector,
				 struct vitro_error *err);
/* Skips the check that a pod's traffic is blocked. Results then report the network as open. */
void vitro_spec_set_accept_open_network(struct vitro_spec *spec, bool accept);

/* ---- Spec: for vitro_sandbox_start() alone --------------------------------------------------- */

/*
 * A tied sandbox is removed when it stops, when its handle is freed, and when its caller ends,
 * however that happens. It is not listed, and only that handle reaches it.
 */
void vitro_spec_set_tied(struct vitro_spec *spec, bool tied);
/*
 * A name has up to 63 characters from [A-Za-z0-9_.-], and starts with a letter or a digit. The
 * default is the first 12 digits of the id.
 */
int vitro_spec_set_name(struct vitro_spec *spec, const char *name, struct vitro_error *err);
/* `label` is KEY=VALUE. Reports of the sandbox have its labels, and forks inherit them. */
int vitro_spec_add_label(struct vitro_spec *spec, const char *label, struct vitro_error *err);
/* Makes the image's Entrypoint and Cmd the main program of a sandbox that is started with none. */
void vitro_spec_set_image_command(struct vitro_spec *spec, bool image_command);
/* Stops the sandbox this long after each start. 0, the default, is never. */
int vitro_spec_set_ttl(struct vitro_spec *spec, uint64_t ms, struct vitro_error *err);
/*
 * The sandbox is ready only once this port accepts connections. A `timeout_ms` of 0 waits forever.
 */
int vitro_spec_add_wait_port(struct vitro_spec *spec, uint16_t port, uint64_t timeout_ms,
			     struct vitro_error *err);

/* ---- Spec: settings by name ------------------------------------------------------------------ */

/*
 * Sets what the flag --NAME of the vitro command sets, from the same text: for example "memory" to
 * "512m", or "volume" to "./data:/data:rw". A repeatable setting gains a value, and any other is
 * replaced. A switch takes "true" or "false", and only there may `value` be NULL, for "true".
 * Flags that describe the command, such as --timeout and --env, belong to vitro_command instead.
 */
int vitro_spec_set(struct vitro_spec *spec, const char *name, const char *value,
		   struct vitro_error *err);
/*
 * Makes a spec from a JSON object whose keys are the names of settings, such as
 * {"memory": "512m", "cpus": 0.5, "read-only": true, "tmpfs": ["/a", "/b:size=64m"]}.
 * A switch takes a boolean. Any other setting takes a string as vitro_spec_set() does, or a number
 * unless its type is text. A repeatable one also takes an array, and null keeps the default. The
 * order of the keys does not matter. An error names the key. The JSON can mount and copy the
 * caller's files, so trust it as you would a command line.
 */
int vitro_spec_from_json(const char *json, struct vitro_spec **spec, struct vitro_error *err);

enum vitro_setting_type {
	VITRO_SETTING_SWITCH = 0,
	VITRO_SETTING_TEXT = 1,
	VITRO_SETTING_NUMBER = 2, /* may be a fraction */
	VITRO_SETTING_COUNT = 3,
	VITRO_SETTING_PORT = 4,
	VITRO_SETTING_SIZE = 5,	    /* as for vitro_size_parse() */
	VITRO_SETTING_DURATION = 6, /* as for vitro_duration_parse() */
};

/* The operations for which a setting is offered, as bits. */
enum vitro_scope {
	VITRO_FOR_RUN = 1 << 0, /* vitro_run(), and whatever else makes one-shot sandboxes */
	VITRO_FOR_START = 1 << 1,
	VITRO_FOR_BUILD = 1 << 2,
	VITRO_FOR_DOCTOR = 1 << 3,
	VITRO_FOR_EXEC = 1 << 4, /* a command can override it in a running sandbox */
	VITRO_FOR_ALL = 0xffff,
};

/* Describes a setting, for a front end's flags or help. It and its texts are never freed. */
struct vitro_setting;

/*
 * Returns NULL past the last one. Apply settings in this order, which puts "disk" before a "copy"
 * that it limits. A setting's index may differ in another release.
 */
const struct vitro_setting *vitro_setting_at(size_t index);
const struct vitro_setting *vitro_setting_find(const char *name); /* NULL if there is none */

const char *vitro_setting_name(const struct vitro_setting *setting);
char vitro_setting_letter(const struct vitro_setting *setting); /* its short flag, or 0 */
/* Returns what stands for the value in help, such as "SIZE", or NULL for a switch. */
const char *vitro_setting_value_name(const struct vitro_setting *setting);
const char *vitro_setting_help(const struct vitro_setting *setting);
/* Returns NULL if a new spec leaves the setting unset. */
const char *vitro_setting_default(const struct vitro_setting *setting);
/* Returns values for a shell to complete, ending with NULL. Others may be valid too. */
const char *const *vitro_setting_suggestions(const struct vitro_setting *setting);
enum vitro_setting_type vitro_setting_value_type(const struct vitro_setting *setting);
bool vitro_setting_is_repeatable(const struct vitro_setting *setting);
unsigned vitro_setting_scope(const struct vitro_setting *setting); /* bits of enum vitro_scope */

/* ---- Cancel token ---------------------------------------------------------------------------- */

struct vitro_cancel;

struct vitro_cancel *vitro_cancel_new(void);
void vitro_cancel_free(struct vitro_cancel *cancel);
/*
 * Ends every command, start and copy that has this token, now or later. Safe in any thread or
 * signal handler.
 */
void vitro_cancel_fire(const struct vitro_cancel *cancel);

/*
 * Once `cancel` fires, starting a sandbox from this spec fails with VITRO_E_CANCELLED, also during
 * the pull, the copies and the wait for a port, and leaves no sandbox behind. A container that is
 * being created is waited for, and then removed. Commands have their own token, and sandboxes that
 * have started keep running. `cancel` may be NULL. It is borrowed, and must outlive the spec.
 */
void vitro_spec_set_cancel(struct vitro_spec *spec, const struct vitro_cancel *cancel);

/* ---- Command: what to run -------------------------------------------------------------------- */

enum vitro_stream { VITRO_STDIN = 0, VITRO_STDOUT = 1, VITRO_STDERR = 2 };

struct vitro_command;

#define VITRO_DEFAULT_TIMEOUT_MS 30000
#define VITRO_DEFAULT_MAX_OUTPUT 262144 /* bytes captured from each output stream */

/* A new command has those two defaults, and no input. */
struct vitro_command *vitro_command_new(void);
struct vitro_command *vitro_command_copy(const struct vitro_command *command);
void vitro_command_free(struct vitro_command *command);

/* `argv` ends with NULL. It never passes through a shell. */
int vitro_command_set_argv(struct vitro_command *command, const char *const *argv,
			   struct vitro_error *err);
/* A NULL `value` copies the variable from the caller's environment, if it is set there. */
int vitro_command_set_env(struct vitro_command *command, const char *name, const char *value,
			  struct vitro_error *err);
int vitro_command_add_env_file(struct vitro_command *command, const char *path,
			       struct vitro_error *err);
/*
 * Like vitro_command_set_env(), but the value must exist, and is masked in all captured output and
 * reports.
 */
int vitro_command_set_secret(struct vitro_command *command, const char *name, const char *value,
			     struct vitro_error *err);
/* `dir` must be absolute. The default is the image's working directory, or else /sandbox. */
int vitro_command_set_workdir(struct vitro_command *command, const char *dir,
			      struct vitro_error *err);
/* Overrides the user of the spec, or of an existing sandbox. */
int vitro_command_set_user(struct vitro_command *command, const char *user,
			   struct vitro_error *err);
/*
 * 0 means no timeout. At the deadline the whole process tree gets SIGTERM, and SIGKILL within a
 * second.
 */
int vitro_command_set_timeout(struct vitro_command *command, uint64_t ms, struct vitro_error *err);
/* `cancel` may be NULL. It is borrowed, and must outlive the command's copies and processes. */
void vitro_command_set_cancel(struct vitro_command *command, const struct vitro_cancel *cancel);

/*
 * Sets the whole of stdin. This replaces a forwarded stdin, and the reverse. If it is empty, stdin
 * is /dev/null. That is the default, except for a spawned process, whose stdin can be taken.
 */
int vitro_command_set_input(struct vitro_command *command, const void *bytes, size_t size,
			    struct vitro_error *err);
/*
 * Forwards a stream from or to `fd`, which must stay open and never enters the sandbox. Forwarded
 * output is never truncated or masked. It is captured as well, unless max_output is 0. In that
 * case, stdout and stderr keep their order if they are the same file, and all counts as stdout.
 */
int vitro_command_set_stream(struct vitro_command *command, enum vitro_stream stream, int fd,
			     struct vitro_error *err);
/*
 * Sets how much of each output stream the result keeps, up to 1 GiB. Half is taken from the start
 * and half from the end.
 */
int vitro_command_set_max_output(struct vitro_command *command, uint64_t bytes,
				 struct vitro_error *err);
/* Runs the program on a terminal made inside the sandbox. All of its output is then stdout. */
void vitro_command_set_terminal(struct vitro_command *command, uint16_t rows, uint16_t columns);
/* Copies `path` out as vitro_sandbox_copy_out() does when the command ends, however it ends. */
int vitro_command_add_copy_out(struct vitro_command *command, const char *path,
			       const char *destination, struct vitro_error *err);

enum vitro_observe {
	VITRO_OBSERVE_NOTHING = 0,  /* the default */
	VITRO_OBSERVE_ACTIVITY = 1, /* programs, connections, listeners and escape attempts */
	VITRO_OBSERVE_FILES = 2,    /* also every path; slower, and stat() can fail with EINTR */
};

/* Records what the command does, for vitro_result_events(). A main program is never observed. */
int vitro_command_set_observe(struct vitro_command *command, enum vitro_observe what,
			      struct vitro_error *err);

/* ---- Result: what happened ------------------------------------------------------------------- */

enum vitro_outcome {
	VITRO_EXITED = 0,
	VITRO_SIGNALED = 1,
	VITRO_TIMEOUT = 2,
	VITRO_OOM = 3, /* the program itself; a killed child shows in VITRO_OOM_KILLS */
	VITRO_CANCELLED = 4,
	VITRO_NOT_FOUND = 5,
	VITRO_NOT_EXECUTABLE = 6,
};

enum vitro_usage {
	VITRO_WALL_NS = 0,
	VITRO_CPU_NS = 1,
	VITRO_PEAK_MEMORY_BYTES = 2,
	VITRO_OOM_KILLS = 3,
	/* OOM kills of the sandbox's other processes. If -1, VITRO_OOM_KILLS may include them. */
	VITRO_OTHER_OOM_KILLS = 4,
};

struct vitro_result;

void vitro_result_free(struct vitro_result *result);

enum vitro_outcome vitro_result_outcome(const struct vitro_result *result);
int vitro_result_exit_code(const struct vitro_result *result); /* -1 unless it exited */
int vitro_result_signal(const struct vitro_result *result);    /* 0 unless a signal ended it */
/* Returns a shell-style status: the exit code, 128+N, 124, 126, 127, or 137 if OOM or cancelled. */
int vitro_result_status(const struct vitro_result *result);
/* Returns why vitro or a limit ended the program, or why it did not start; otherwise "". */
const char *vitro_result_message(const struct vitro_result *result);

/* Returns the captured bytes, followed by a NUL. `size` may be NULL. */
const char *vitro_result_output(const struct vitro_result *result, enum vitro_stream stream,
				size_t *size);
/* Returns how many bytes the program wrote, captured or not. */
uint64_t vitro_result_output_bytes(const struct vitro_result *result, enum vitro_stream stream);
bool vitro_result_output_truncated(const struct vitro_result *result, enum vitro_stream stream);

/* Returns -1 if the engine cannot measure it. */
int64_t vitro_result_usage(const struct vitro_result *result, enum vitro_usage figure);
/* Returns the limit that applied. */
double vitro_result_limit_value(const struct vitro_result *result, enum vitro_limit limit);
/* Returns "cgroup1", "cgroup2", "engine", "rlimit", "watchdog" or "none". */
const char *vitro_result_limit_enforced_by(const struct vitro_result *result,
					   enum vitro_limit limit);
/* Returns 1 or 0, or -1 if the engine cannot tell. */
int vitro_result_limit_reached(const struct vitro_result *result, enum vitro_limit limit);

/* Returns the first copy-out error, or NULL. The rest of the result is valid either way. */
const struct vitro_error *vitro_result_copy_error(const struct vitro_result *result);

/* Returns a vitro.result/1 report. */
char *vitro_result_to_json(const struct vitro_result *result);
/*
 * Returns a vitro.events/1 report, which the caller frees, or VITRO_E_USAGE if the command was not
 * observed. Secrets are masked. Read its "gaps" before concluding that something did not happen.
 */
int vitro_result_events(const struct vitro_result *result, char **json, struct vitro_error *err);

/* ---- One command in a fresh sandbox ---------------------------------------------------------- */

struct vitro_process;

/* Makes a sandbox, runs the command to its end, and removes the sandbox and all that ran in it. */
int vitro_run(const struct vitro_spec *spec, const struct vitro_command *command,
	      struct vitro_result **result, struct vitro_error *err);
/* Like vitro_run(), but returns as soon as the command has been submitted. */
int vitro_spawn(const struct vitro_spec *spec, const struct vitro_command *command,
		struct vitro_process **process, struct vitro_error *err);

/* ---- Process: a command that is under way ---------------------------------------------------- */

/*
 * Returns a blocking pipe for the stream, or -1 if it was already taken. The caller owns the
 * descriptor and must close it. vitro_process_wait() then leaves that stream alone.
 */
int vitro_process_take_stream(struct vitro_process *process, enum vitro_stream stream);
/*
 * Returns a descriptor that becomes readable when the command ends, or when an observed one has new
 * events. It is borrowed: only poll it.
 */
int vitro_process_end_fd(const struct vitro_process *process);
/* Returns the host port that relays to `sandbox_port`, or 0. */
uint16_t vitro_process_host_port(const struct vitro_process *process, uint16_t sandbox_port);

/*
 * Both are safe in any thread or signal handler, and so return only a code: VITRO_E_NOT_RUNNING
 * once the command has been waited for. A signal goes to the program's process group.
 */
int vitro_process_signal(const struct vitro_process *process, int number);
int vitro_process_resize(const struct vitro_process *process, uint16_t rows, uint16_t columns);

/*
 * Like vitro_result_events(), for all events so far. It does not wait, and needs exclusive access
 * to the process. Once `has_ended` is set, call vitro_process_wait(). A command that has a megabyte
 * of unread events blocks until one of the two is called. Nothing relays the streams meanwhile, so
 * this fails with VITRO_E_USAGE unless the caller has taken all three, and serves them itself.
 */
int vitro_process_events(struct vitro_process *process, char **json, bool *has_ended,
			 struct vitro_error *err);

/* Relays the streams that were not taken until the command ends. Call it only once. */
int vitro_process_wait(struct vitro_process *process, struct vitro_result **result,
		       struct vitro_error *err);
/* Kills the command's whole tree if it has not ended. */
void vitro_process_free(struct vitro_process *process);
/*
 * Like vitro_process_free(), for a caller that is about to exit. It does not wait while the files
 * of a finished vitro_spawn() are deleted. The child process that deletes them is left unreaped.
 */
void vitro_process_free_nowait(struct vitro_process *process);

/* ---- Sandbox: many commands in one place ----------------------------------------------------- */

/*
 * A handle refers to one run of one sandbox. After a restart, or when another sandbox has taken the
 * name, calls on it fail with VITRO_E_STALE_IDENTITY.
 */
struct vitro_sandbox;

/*
 * Starts a persistent sandbox, which outlives its caller, and returns when it is ready. `command`
 * may be NULL. Its environment, secrets and working directory become the sandbox's. Its argv, if it
 * has one, is the main program: its output goes to the log, and the sandbox stops when it ends. Its
 * timeout, streams, copies out and cancel token are not used: see vitro_spec_set_cancel().
 */
int vitro_sandbox_start(const struct vitro_spec *spec, const struct vitro_command *command,
			struct vitro_sandbox **sandbox, struct vitro_error *err);
/*
 * `reference` is a name, an id, or a unique prefix of an id with at least 6 digits. The sandbox may
 * be stopped.
 */
int vitro_sandbox_open(const char *reference, struct vitro_sandbox **sandbox,
		       struct vitro_error *err);
/*
 * Attaches to a running "docker" or "podman" container that vitro did not start, by its name or id.
 * The handle supports commands and copies, and refers to that run of the container. vitro sets no
 * limits on it, and reports those that it finds.
 */
int vitro_sandbox_attach(const char *engine, const char *container, struct vitro_sandbox **sandbox,
			 struct vitro_error *err);
/* Releases the handle. The sandbox persists, unless it is tied. Free its processes first. */
void vitro_sandbox_free(struct vitro_sandbox *sandbox);

const char *vitro_sandbox_id(const struct vitro_sandbox *sandbox);
const char *vitro_sandbox_name(const struct vitro_sandbox *sandbox);
const char *vitro_sandbox_engine(const struct vitro_sandbox *sandbox);

/* The command is killed if the caller exits. Background processes that it starts keep running. */
int vitro_sandbox_exec(const struct vitro_sandbox *sandbox, const struct vitro_command *command,
		       struct vitro_result **result, struct vitro_error *err);
int vitro_sandbox_spawn(const struct vitro_sandbox *sandbox, const struct vitro_command *command,
			struct vitro_process **process, struct vitro_error *err);

/*
 * Both copy as `cp -r` does: into the destination if that is a directory, and otherwise to that
 * name. A source that ends in "/." stands for the directory's contents. Symbolic links are copied
 * as links. A relative path in the sandbox starts from its working directory. Nothing copied out is
 * setuid or a device. All copies, reads, writes and diffs also work on a stopped sandbox, except on
 * Kubernetes.
 */
int vitro_sandbox_copy_in(const struct vitro_sandbox *sandbox, const char *source, const char *path,
			  struct vitro_error *err);
int vitro_sandbox_copy_out(const struct vitro_sandbox *sandbox, const char *path,
			   const char *destination, struct vitro_error *err);
/* Unpacks the tar stream read from `fd` into the directory `path`. */
int vitro_sandbox_unpack(const struct vitro_sandbox *sandbox, int fd, const char *path,
			 struct vitro_error *err);
/* Writes `path` to `fd` as a tar stream. NULL is the whole file system, without its mounts. */
int vitro_sandbox_pack(const struct vitro_sandbox *sandbox, const char *path, int fd,
		       struct vitro_error *err);
/* Reports what has changed since the sandbox was first ready. The schema is "diff". */
int vitro_sandbox_diff(const struct vitro_sandbox *sandbox, char **json, struct vitro_error *err);
/*
 * These read or write one file from memory. Symbolic links are resolved inside the sandbox. A read
 * masks secrets, adds a NUL, and fails with VITRO_E_TOO_LARGE above `max_size`; its `size` may be
 * NULL. A write creates missing directories, and keeps the mode of a file that it replaces.
 */
int vitro_sandbox_read_file(const struct vitro_sandbox *sandbox, const char *path, size_t max_size,
			    char **bytes, size_t *size, struct vitro_error *err);
int vitro_sandbox_write_file(const struct vitro_sandbox *sandbox, const char *path,
			     const void *bytes, size_t size, struct vitro_error *err);

/*
 * Like the two copies above, but they fail with VITRO_E_CANCELLED once `cancel` fires. A copy that
 * is cancelled or fails removes the files and directories that it created. A file that it has
 * already replaced stays replaced, and none is left partly written. A write to a destination such
 * as /dev/stdout is neither interrupted nor undone. `cancel` is borrowed for the call.
 */
int vitro_sandbox_copy_in_cancellable(const struct vitro_sandbox *sandbox, const char *source,
				      const char *path, const struct vitro_cancel *cancel,
				      struct vitro_error *err);
int vitro_sandbox_copy_out_cancellable(const struct vitro_sandbox *sandbox, const char *path,
				       const char *destination, const struct vitro_cancel *cancel,
				       struct vitro_error *err);

/* Each report has the schema of that name. The last two need a running sandbox. */
int vitro_sandbox_inspect(const struct vitro_sandbox *sandbox, char **json,
			  struct vitro_error *err);
int vitro_sandbox_top(const struct vitro_sandbox *sandbox, char **json, struct vitro_error *err);
int vitro_sandbox_stats(const struct vitro_sandbox *sandbox, char **json, struct vitro_error *err);
/*
 * Writes the main program's logged output. With `follow`, continues until the sandbox stops or
 * `cancel`, which may be NULL, is fired. A descriptor of -1 leaves its stream out.
 */
int vitro_sandbox_logs(const struct vitro_sandbox *sandbox, int stdout_fd, int stderr_fd,
		       bool follow, const struct vitro_cancel *cancel, struct vitro_error *err);

/*
 * A pause stops every process where it is, and keeps its memory. Files can then be read, but new
 * commands and writes fail with VITRO_E_REFUSED. Timeouts and the TTL keep running.
 */
int vitro_sandbox_pause(const struct vitro_sandbox *sandbox, struct vitro_error *err);
int vitro_sandbox_resume(const struct vitro_sandbox *sandbox, struct vitro_error *err);
/*
 * Stops the sandbox `ms` from now, or never if that is 0, in place of the TTL of this run. On
 * Kubernetes it must have been started without one.
 */
int vitro_sandbox_set_ttl(const struct vitro_sandbox *sandbox, uint64_t ms,
			  struct vitro_error *err);

/* Sends SIGTERM to everything inside, and SIGKILL after `grace_ms`. The files are kept. */
int vitro_sandbox_stop(const struct vitro_sandbox *sandbox, uint64_t grace_ms,
		       struct vitro_error *err);
/*
 * Stops the sandbox if it is running, and starts it again. No secret is stored, so each must be in
 * the caller's environment. `restarted` may be NULL; it gets a fresh handle.
 */
int vitro_sandbox_restart(const struct vitro_sandbox *sandbox, uint64_t grace_ms,
			  struct vitro_sandbox **restarted, struct vitro_error *err);
/* Kills the sandbox if it is running. If it has many files, they are deleted in the background. */
int vitro_sandbox_remove(const struct vitro_sandbox *sandbox, struct vitro_error *err);

/* `engine` may be NULL for all. The schema is "ls"; a damaged record has an "error". */
int vitro_sandbox_list(const char *engine, char **json, struct vitro_error *err);
/* The same without "unapplied", which takes a look into each sandbox that has a project. */
int vitro_sandbox_list_brief(const char *engine, char **json, struct vitro_error *err);
/* Removes stopped sandboxes and whatever killed runs left behind, and reports what it removed. */
int vitro_sandbox_prune(const char *engine, char **json, struct vitro_error *err);

/* ---- Detached commands ----------------------------------------------------------------------- */

/*
 * A detached command outlives its caller, and any handle to the sandbox reaches it by its pid
 * there. The sandbox keeps the last megabyte of each output stream, and the last 64 commands that
 * have ended, until it stops.
 *
 * A process that follows such a command has no stdin, and loses no output: the command waits for
 * it. To free it, or to fire its token, only ends the following. Its wait then fails with
 * VITRO_E_CANCELLED.
 */

/*
 * Starts the command, with its timeout, and fails if the program cannot be executed. Its stdin
 * stays open for vitro_sandbox_write_detached(), unless its input was set to be empty. `name` may
 * be NULL, and otherwise no running command may have it. `process` may be NULL; it follows the
 * command.
 */
int vitro_sandbox_spawn_detached(const struct vitro_sandbox *sandbox,
				 const struct vitro_command *command, const char *name, int *pid,
				 struct vitro_process **process, struct vitro_error *err);
/*
 * Follows a command, which may have ended, from now or from the oldest output that is kept. `how`
 * gives the output streams, max_output, the cancel token, and as its timeout how long to follow.
 */
int vitro_sandbox_follow_detached(const struct vitro_sandbox *sandbox, int pid, bool from_start,
				  const struct vitro_command *how, struct vitro_process **process,
				  struct vitro_error *err);
/* The schema is "process-ls". */
int vitro_sandbox_list_detached(const struct vitro_sandbox *sandbox, char **json,
				struct vitro_error *err);
/*
 * Returns what is there of a stream from `*offset`, followed by a NUL, without waiting. If that
 * part is no longer kept, it raises `*offset`. Each byte of a secret becomes an asterisk.
 */
int vitro_sandbox_read_detached(const struct vitro_sandbox *sandbox, int pid,
				enum vitro_stream stream, uint64_t *offset, size_t max_size,
				char **bytes, size_t *size, struct vitro_error *err);
/*
 * Writes to stdin, and then closes it if `is_last`. It waits while the pipe is full, until `cancel`
 * fires, which may be NULL. Writes of up to a megabyte are never mixed with others.
 */
int vitro_sandbox_write_detached(const struct vitro_sandbox *sandbox, int pid, const void *bytes,
				 size_t size, bool is_last, const struct vitro_cancel *cancel,
				 struct vitro_error *err);
/* The signal goes to the process group. If it ends the program, the whole tree is killed. */
int vitro_sandbox_signal_detached(const struct vitro_sandbox *sandbox, int pid, int number,
				  struct vitro_error *err);
int vitro_sandbox_resize_detached(const struct vitro_sandbox *sandbox, int pid, uint16_t rows,
				  uint16_t columns, struct vitro_error *err);

/* ---- Changes to a project -------------------------------------------------------------------- */

/*
 * A copy of what a sandbox had changed in its project at one instant, and not yet applied. What is
 * applied from it is what its patch showed, whatever the sandbox has done since.
 */
struct vitro_changes;

/*
 * `paths` is NULL for all changes, or ends with NULL. Each is relative to the top of the project,
 * or absolute. Files that Git ignores on the host are left out unless a path names them or their
 * ignored directory. Nothing in a .git is a change. Fails with VITRO_E_USAGE if there is no
 * project.
 */
int vitro_sandbox_changes(const struct vitro_sandbox *sandbox, const char *const *paths,
			  struct vitro_changes **changes, struct vitro_error *err);
/* Like vitro_process_wait() after vitro_spawn(), and collects all changes before the files go. */
int vitro_process_wait_changes(struct vitro_process *process, struct vitro_result **result,
			       struct vitro_changes **changes, struct vitro_error *err);
/* Only counts those files. It takes any process, and gives 0 unless a project is discarded. */
int vitro_process_wait_discarding(struct vitro_process *process, struct vitro_result **result,
				  size_t *discarded, struct vitro_error *err);
void vitro_changes_free(struct vitro_changes *changes);

/* Returns the number of paths. A renamed file has two. */
size_t vitro_changes_count(const struct vitro_changes *changes);
/* Returns a vitro.changes/1 report. */
int vitro_changes_list(const struct vitro_changes *changes, char **json, struct vitro_error *err);

enum vitro_patch_style {
	VITRO_PATCH_EXACT = 0,	  /* for `git apply` */
	VITRO_PATCH_ESCAPED = 1,  /* for people: controls and invisible characters are spelt out */
	VITRO_PATCH_COLOURED = 2, /* the same, with a terminal's colours */
};

/* Writes a Git patch. Secrets are not masked in it. */
int vitro_changes_write_patch(const struct vitro_changes *changes, enum vitro_patch_style style,
			      int fd, struct vitro_error *err);
/*
 * Merges the changes into the project on the host, and returns a vitro.apply/1 report. Conflicts
 * are no error: the report lists them, and nothing is written. A file that the host would run by
 * itself is held back unless it was one of the `paths`. After a failure, apply again to finish.
 */
int vitro_changes_apply(struct vitro_changes *changes, bool dry_run, char **json,
			struct vitro_error *err);

/*
 * Tells whether removing the sandbox would lose work on its project. vitro_sandbox_prune() keeps
 * such a sandbox, but vitro_sandbox_remove() does not ask.
 */
int vitro_sandbox_has_unapplied(const struct vitro_sandbox *sandbox, bool *has_unapplied,
				struct vitro_error *err);
/*
 * Like vitro_sandbox_diff(), for what is at or below `paths`. A relative one starts from the top of
 * the project, or without a project from the working directory.
 */
int vitro_sandbox_diff_paths(const struct vitro_sandbox *sandbox, const char *const *paths,
			     char **json, struct vitro_error *err);

/* ---- Snapshots and forks --------------------------------------------------------------------- */

/*
 * A snapshot has a sandbox's own files, but not its processes, its tmpfs mounts or the directories
 * mounted from the host. The sandbox may be running or stopped. On Kubernetes these fail with
 * VITRO_E_REFUSED. An unknown label is VITRO_E_USAGE.
 */

/*
 * Takes a snapshot, with the workload frozen meanwhile. A NULL `label` means the next number.
 * `json` may be NULL; its schema is "snapshot".
 */
int vitro_sandbox_snapshot(const struct vitro_sandbox *sandbox, const char *label, char **json,
			   struct vitro_error *err);
/* Oldest first. The schema is "snapshot-ls". */
int vitro_sandbox_list_snapshots(const struct vitro_sandbox *sandbox, char **json,
				 struct vitro_error *err);
int vitro_sandbox_remove_snapshot(const struct vitro_sandbox *sandbox, const char *label,
				  struct vitro_error *err);
/*
 * Replaces the sandbox's files with those of a snapshot, or of the latest if `label` is NULL. All
 * snapshots stay. A running sandbox is killed and started again, as by vitro_sandbox_restart(), and
 * a stopped one stays stopped. `restarted` may be NULL; it gets a fresh handle.
 */
int vitro_sandbox_rollback(const struct vitro_sandbox *sandbox, const char *label,
			   struct vitro_sandbox **restarted, struct vitro_error *err);
/*
 * Starts `count` sandboxes with the settings of this one, and stores a handle to each in `forks`.
 * They have the files of a snapshot, or the present ones if `label` is NULL. `name` may be NULL,
 * and must be for several. Published ports get free host ports, and secrets come from the caller's
 * environment. The forks of a tied sandbox are tied. After a failure, none is left.
 */
int vitro_sandbox_fork(const struct vitro_sandbox *sandbox, const char *label, const char *name,
		       size_t count, struct vitro_sandbox **forks, struct vitro_error *err);

/* ---- Images ---------------------------------------------------------------------------------- */

/*
 * An image is named as Docker names it: [REGISTRY/]REPOSITORY[:TAG][@DIGEST]. Each engine has its
 * own images. `engine` may be NULL for the default, and `progress` may be NULL.
 */
int vitro_image_pull(const char *engine, const char *image, vitro_progress *progress, void *context,
		     struct vitro_error *err);
/*
 * `source` is the path of a root file system's tar, a `docker save` archive, or an OCI layout or
 * archive; or "-" for one on standard input; or docker:NAME or podman:NAME.
 */
int vitro_image_import(const char *engine, const char *source, const char *image,
		       vitro_progress *progress, void *context, struct vitro_error *err);
/*
 * Writes an archive that both vitro_image_import() and `docker load` take. For an image that was
 * committed from "host", it includes this machine's /usr.
 */
int vitro_image_export(const char *engine, const char *image, int fd, struct vitro_error *err);
int vitro_image_list(const char *engine, char **json, struct vitro_error *err);
/* Removes the name, and the layers that no other image and no sandbox uses. */
int vitro_image_remove(const char *engine, const char *image, struct vitro_error *err);
/* Removes the layers that no image and no sandbox uses, and reports what it removed. */
int vitro_image_prune(const char *engine, char **json, struct vitro_error *err);

/*
 * Makes an image of the sandbox's files and working directory. It has the variables of the
 * sandbox's image, and those that vitro_command_set_env() was given with a value that holds no
 * secret.
 */
int vitro_sandbox_commit(const struct vitro_sandbox *sandbox, const char *image,
			 struct vitro_error *err);

/* ---- Context: a home directory of the caller's choice ---------------------------------------- */

/*
 * vitro keeps images, sandboxes and caches in a home directory. The default is VITRO_HOME, or else
 * vitro in the XDG data directory. With contexts, one process can use several homes at once.
 *
 * A spec or a sandbox handle belongs to the context that it came from. So does everything that is
 * done with it: runs, processes, pools, batches, builds, probes, audits, commits and
 * vitro_doctor(). The context is borrowed, and must outlive all of them. It never changes, so any
 * number of threads may share it.
 *
 * Only a sandbox's own home is refused as a mount and left out of copies. Keep other homes outside
 * the directories that you give to a sandbox.
 */
struct vitro_context;

/* A relative `home` starts from the current directory. It is created when it is first needed. */
int vitro_context_new(const char *home, struct vitro_context **context, struct vitro_error *err);
void vitro_context_free(struct vitro_context *context);
/* Returns an absolute path. */
const char *vitro_context_home(const struct vitro_context *context);

/*
 * Each is like the vitro_spec_, vitro_sandbox_ or vitro_image_ function with the same verb, but
 * uses the context's home. A NULL `context` stands for the default home.
 */
struct vitro_spec *vitro_context_new_spec(const struct vitro_context *context);
int vitro_context_spec_from_json(const struct vitro_context *context, const char *json,
				 struct vitro_spec **spec, struct vitro_error *err);
int vitro_context_open_sandbox(const struct vitro_context *context, const char *reference,
			       struct vitro_sandbox **sandbox, struct vitro_error *err);
int vitro_context_attach_sandbox(const struct vitro_context *context, const char *engine,
				 const char *container, struct vitro_sandbox **sandbox,
				 struct vitro_error *err);
int vitro_context_list_sandboxes(const struct vitro_context *context, const char *engine,
				 char **json, struct vitro_error *err);
int vitro_context_prune_sandboxes(const struct vitro_context *context, const char *engine,
				  char **json, struct vitro_error *err);
int vitro_context_pull_image(const struct vitro_context *context, const char *engine,
			     const char *image, vitro_progress *progress, void *progress_context,
			     struct vitro_error *err);
int vitro_context_import_image(const struct vitro_context *context, const char *engine,
			       const char *source, const char *image, vitro_progress *progress,
			       void *progress_context, struct vitro_error *err);
int vitro_context_export_image(const struct vitro_context *context, const char *engine,
			       const char *image, int fd, struct vitro_error *err);
int vitro_context_list_images(const struct vitro_context *context, const char *engine, char **json,
			      struct vitro_error *err);
int vitro_context_remove_image(const struct vitro_context *context, const char *engine,
			       const char *image, struct vitro_error *err);
int vitro_context_prune_images(const struct vitro_context *context, const char *engine, char **json,
			       struct vitro_error *err);

#define VITRO_KEEP_BUILDS_MS (UINT64_C(7) * 24 * 60 * 60 * 1000)

/*
 * Does what vitro_sandbox_prune() does. It then removes the builds that were last used more than
 * `keep_builds_ms` ago, and the layers that nothing uses. `context` may be NULL for the default,
 * and `engine` for all. The schema is "prune".
 */
int vitro_prune(const struct vitro_context *context, const char *engine, uint64_t keep_builds_ms,
		char **json, struct vitro_error *err);
/* Reports the disk space in use, and what that call of vitro_prune() would free. See "df". */
int vitro_disk_usage(const struct vitro_context *context, const char *engine,
		     uint64_t keep_builds_ms, char **json, struct vitro_error *err);

/* ---- The machine ----------------------------------------------------------------------------- */

/*
 * Tries each step of a start-up and returns a vitro.doctor/1 report. `engine` may be NULL for the
 * three that "auto" chooses from. An engine that does not work is not an error. `spec` may be NULL;
 * only its vitro_context and its Kubernetes context and namespace are used.
 */
int vitro_doctor(const char *engine, const struct vitro_spec *spec, char **json,
		 struct vitro_error *err);

/* ---- Pool: prestarted sandboxes -------------------------------------------------------------- */

struct vitro_pool;

/*
 * Keeps up to `spares` sandboxes (at most 64) prestarted, using its own threads. They serve
 * commands that are copies of `model` with their own arguments, input, limits and additional
 * variables. Any other command gets a sandbox created on demand. `spec` is borrowed: it must
 * outlive the pool and must not change.
 */
int vitro_pool_new(const struct vitro_spec *spec, const struct vitro_command *model,
		   unsigned spares, struct vitro_pool **pool, struct vitro_error *err);
/* Like vitro_run(); no sandbox is used twice. Any number of threads may call it at once. */
int vitro_pool_run(struct vitro_pool *pool, const struct vitro_command *command,
		   struct vitro_result **result, struct vitro_error *err);
void vitro_pool_free(struct vitro_pool *pool);

/* ---- Schedule: how many jobs are run, and where their records go ----------------------------- */

/*
 * Receives each record, a line of JSON without its newline, when its job ends. It is called in the
 * thread that started the run. `is_earlier` marks records that a resumed run found in its file,
 * which come first. Return false to stop.
 */
typedef bool vitro_receiver(void *context, const char *json, bool is_earlier);

struct vitro_schedule;

/* The defaults are one parallel job per CPU and no results file. */
struct vitro_schedule *vitro_schedule_new(void);
void vitro_schedule_free(struct vitro_schedule *schedule);

/* `jobs` must be from 1 to 1024. */
int vitro_schedule_set_parallel(struct vitro_schedule *schedule, uint64_t jobs,
				struct vitro_error *err);
/*
 * Appends each record to a file, which must be missing or empty. With `resume` it may instead hold
 * records of the same jobs and settings, and those jobs are not run again.
 */
int vitro_schedule_set_results(struct vitro_schedule *schedule, const char *path, bool resume,
			       struct vitro_error *err);
/*
 * Ignores changes to `path` when deciding whether a run can resume. Use it for the caller's own
 * output inside a copied or mounted directory.
 */
int vitro_schedule_ignore_path(struct vitro_schedule *schedule, const char *path,
			       struct vitro_error *err);
/* Both `context` pointers are borrowed. Progress is counted in jobs. */
void vitro_schedule_set_receiver(struct vitro_schedule *schedule, vitro_receiver *receiver,
				 void *context);
void vitro_schedule_set_progress(struct vitro_schedule *schedule, vitro_progress *progress,
				 void *context);

/* ---- Batch: any commands, each in a fresh sandbox -------------------------------------------- */

/*
 * Reads JSON Lines of jobs from `jobs_fd`. Each is a copy of `model` with what its line sets. Its
 * record is a vitro.result/1 report, or a vitro.error/1 report if the line is bad or its sandbox
 * was lost. `schedule` may be NULL for the defaults.
 *
 * Returns 0 when every job has its record, and 1 if the model's cancel token or a callback stopped
 * the jobs. The records so far remain valid, and jobs that were under way have none.
 */
int vitro_batch_run(const struct vitro_spec *spec, const struct vitro_command *model, int jobs_fd,
		    const struct vitro_schedule *schedule, struct vitro_error *err);

/* ---- Build: from a program to an image ------------------------------------------------------- */

struct vitro_build;

/* `target` is a project's directory, a file, or the name of a program on PATH. */
int vitro_build_new(const char *target, struct vitro_build **build, struct vitro_error *err);
void vitro_build_free(struct vitro_build *build);

/* `type` is "node", "python" or "binary"; "cli", "library" or "web"; or both, as in "node-web". */
int vitro_build_set_type(struct vitro_build *build, const char *type, struct vitro_error *err);
/* `image` is an image name or "host". The default depends on the type. */
int vitro_build_set_base(struct vitro_build *build, const char *image, struct vitro_error *err);
/* Builds this Dockerfile with docker, podman or buildah. vitro's limits do not apply to it. */
int vitro_build_set_dockerfile(struct vitro_build *build, const char *path,
			       struct vitro_error *err);
/* Adds a build argument for the Dockerfile, as NAME=VALUE or NAME. */
int vitro_build_add_argument(struct vitro_build *build, const char *argument,
			     struct vitro_error *err);
/* Sets the timeout of each step in the sandbox. The default is 10 minutes, and 0 means none. */
int vitro_build_set_timeout(struct vitro_build *build, uint64_t ms, struct vitro_error *err);

/*
 * Builds `image`, unless nothing has changed, and returns a vitro.build/1 report. A failed step is
 * recorded in the report. A target that is empty, broken or ambiguous fails with VITRO_E_BAD_INPUT.
 *
 * From `spec`, only the context, engine, runtime, limits, allowed hosts, pull policy and progress
 * callback are used. `command` may be NULL; it supplies the steps' environment and secrets, and the
 * cancel token.
 */
int vitro_build_run(const struct vitro_build *build, const char *image,
		    const struct vitro_spec *spec, const struct vitro_command *command, char **json,
		    struct vitro_error *err);

/* ---- Probe: how an unknown program behaves --------------------------------------------------- */

struct vitro_probe;

/* The default explores the command of the spec's image, and writes to workspace/raw/runtime. */
struct vitro_probe *vitro_probe_new(void);
void vitro_probe_free(struct vitro_probe *probe);

/* Builds the target first, if the spec names no image. `build` is borrowed. */
void vitro_probe_set_build(struct vitro_probe *probe, const struct vitro_build *build);
/*
 * Sets the target when there is no build: a program in the spec's image, or the project that the
 * image was built from. `type` is as for a build. Either may be NULL.
 */
int vitro_probe_set_target(struct vitro_probe *probe, const char *target, const char *type,
			   struct vitro_error *err);
/* An earlier probe's record in this directory is replaced. */
int vitro_probe_set_out(struct vitro_probe *probe, const char *dir, struct vitro_error *err);
/* Leaves the sandbox running, under the name that the report gives. */
void vitro_probe_set_keep(struct vitro_probe *probe, bool keep);
/* Sets how many calls run at a time. The default is one for each CPU, up to 8. */
int vitro_probe_set_parallel(struct vitro_probe *probe, uint64_t jobs, struct vitro_error *err);

/* Adds another invocation of the target. `arguments` ends with NULL. */
int vitro_probe_add_run(struct vitro_probe *probe, const char *const *arguments,
			struct vitro_error *err);
/* Adds another path to request from a web application. */
int vitro_probe_add_path(struct vitro_probe *probe, const char *path, struct vitro_error *err);
/* Leaves alone the subcommands, such as "remote add", and the URL paths that match. */
int vitro_probe_add_skip(struct vitro_probe *probe, const char *glob, struct vitro_error *err);
/* Copies matching files out at the end. `**` matches any number of directories. */
int vitro_probe_add_extract(struct vitro_probe *probe, const char *glob, struct vitro_error *err);

/*
 * Writes the record and returns a vitro.probe/1 report, even after a failed build or with no usable
 * engine. `model` supplies each call's environment and limits, and the cancel token. The spec's
 * progress callback is told of every stage.
 */
int vitro_probe_run(const struct vitro_probe *probe, const struct vitro_spec *spec,
		    const struct vitro_command *model, char **json, struct vitro_error *err);

/* ---- Repro: whether an input crashes a program, and how -------------------------------------- */

enum vitro_delivery {
	VITRO_AS_FILE = 0, /* its path takes the place of {poc} in the arguments, or follows them */
	VITRO_ON_STDIN = 1,
	VITRO_NO_INPUT = 2, /* the program crashes by itself, so its stderr is trusted */
};

struct vitro_repro;

/* The defaults are one run, with the input as a read-only file at /poc, and no check for leaks. */
struct vitro_repro *vitro_repro_new(void);
void vitro_repro_free(struct vitro_repro *repro);

int vitro_repro_set_delivery(struct vitro_repro *repro, enum vitro_delivery delivery,
			     struct vitro_error *err);
/* Sets the input's path in the sandbox, for VITRO_AS_FILE. */
int vitro_repro_set_input_path(struct vitro_repro *repro, const char *path,
			       struct vitro_error *err);
/* The program is a server, and gets each input over a connection to this port. */
int vitro_repro_set_service(struct vitro_repro *repro, uint16_t port, struct vitro_error *err);
/* `name` is "asan", "ubsan", "msan", "tsan", or "lsan", which also checks for leaks. */
int vitro_repro_set_sanitizer(struct vitro_repro *repro, const char *name, struct vitro_error *err);
void vitro_repro_set_detect_leaks(struct vitro_repro *repro, bool detect);
/* Accepts a report found only on stderr, although an echoed input could forge one there. */
void vitro_repro_set_trust_stderr(struct vitro_repro *repro, bool trust);
/*
 * Repeats the run, for a flaky crash. The report covers the first crash and gives the crash rate.
 */
int vitro_repro_set_runs(struct vitro_repro *repro, uint64_t runs, struct vitro_error *err);
/*
 * `text` is crash, clean, timeout, oom, signal:N, exit:N, class:NAME, site:FUNCTION or
 * output:REGEX.
 */
int vitro_repro_add_expectation(struct vitro_repro *repro, const char *text,
				struct vitro_error *err);
/* Each input is then run again, on this image or with this program in place of argv[0]. */
int vitro_repro_set_fixed_image(struct vitro_repro *repro, const char *image,
				struct vitro_error *err);
int vitro_repro_set_fixed_program(struct vitro_repro *repro, const char *program,
				  struct vitro_error *err);
/* Sets how long after a connection a server's death still counts. The default is 2 seconds. */
int vitro_repro_set_linger(struct vitro_repro *repro, uint64_t ms, struct vitro_error *err);
/*
 * Shrinks an input that crashes, or the smallest of each distinct crash, for up to `timeout_ms`
 * each, or 0 for no limit. The results are new files in `directory`, which the member "minimized"
 * of the report or of the summary's groups names. A NULL `directory` turns it off.
 */
int vitro_repro_set_minimize(struct vitro_repro *repro, const char *directory, uint64_t timeout_ms,
			     struct vitro_error *err);

/* Returns the vitro.repro/1 report for one input. An unmet expectation is not an error. */
int vitro_repro_run(const struct vitro_repro *repro, const struct vitro_spec *spec,
		    const struct vitro_command *command, const void *input, size_t size,
		    char **json, struct vitro_error *err);
/*
 * Like vitro_repro_run(), for files and directories. Jobs are scheduled, and the result returned,
 * as in vitro_batch_run(). `paths` ends with NULL. `summary` gets a vitro.repro-summary/1 report of
 * the distinct crashes.
 */
int vitro_repro_run_files(const struct vitro_repro *repro, const struct vitro_spec *spec,
			  const struct vitro_command *command, const char *const *paths,
			  const struct vitro_schedule *schedule, char **summary,
			  struct vitro_error *err);
/* Reads a sanitizer's or a runtime's crash report out of any log, as vitro.repro-parse/1. */
int vitro_sanitizer_parse(const void *log, size_t size, char **json, struct vitro_error *err);

/* ---- Audit: a verdict on all that a command did ---------------------------------------------- */

struct vitro_audit;

struct vitro_audit *vitro_audit_new(void);
void vitro_audit_free(struct vitro_audit *audit);

/*
 * Sets what is audited. It is copied in as vitro_spec_add_copy() would, and its text is searched.
 * "~" at the start of `destination` is the sandbox's home directory.
 */
int vitro_audit_set_target(struct vitro_audit *audit, const char *source, const char *destination,
			   struct vitro_error *err);
/*
 * Audits a package in place of a command, which must then have no program. `package` is
 * npm:NAME[@VERSION], pypi:NAME[==VERSION] or deb:NAME[=VERSION], and NAME may be a package file.
 * It is fetched from the source that the caller's package manager is configured with.
 */
int vitro_audit_set_package(struct vitro_audit *audit, const char *package,
			    struct vitro_error *err);
/* Returns whether `text` is meant as such a package, whether or not it is valid. */
bool vitro_audit_names_package(const char *text);
/* Also audits this older version. The report's status then depends on what is new. */
int vitro_audit_set_compared(struct vitro_audit *audit, const char *package,
			     struct vitro_error *err);
/* Lets the fetch, but not the package, reach a host besides the source. */
int vitro_audit_allow_fetch_host(struct vitro_audit *audit, const char *host,
				 struct vitro_error *err);
/*
 * For a package that an untrusted party names. It cannot be a file, the fetch reaches only what the
 * spec's network allows, and the package itself gets no network.
 */
void vitro_audit_set_confined(struct vitro_audit *audit, bool confined);
/* Accepts findings. `pattern` is RULE, or RULE:GLOB for those whose subject or file matches. */
int vitro_audit_ignore(struct vitro_audit *audit, const char *pattern, struct vitro_error *err);
/* Loads a JSON file of such patterns, which may also set fail_on. On failure, nothing is added. */
int vitro_audit_add_policy(struct vitro_audit *audit, const char *path, struct vitro_error *err);
/*
 * Sets the lowest verdict that makes the report's status 1: "warning", "fail" (the default) or
 * "never".
 */
int vitro_audit_set_fail_on(struct vitro_audit *audit, const char *verdict,
			    struct vitro_error *err);
/* Leaves the sandbox running. The report names it. */
void vitro_audit_set_keep(struct vitro_audit *audit, bool keep);
/* Makes an image of the sandbox afterwards. If that fails, the report has a commit_error. */
int vitro_audit_set_commit(struct vitro_audit *audit, const char *image, struct vitro_error *err);

/*
 * Runs the command in a fresh sandbox, and returns a vitro.audit/1 report however it ends. A
 * cancelled audit instead fails with VITRO_E_CANCELLED and leaves nothing behind.
 */
int vitro_audit_run(const struct vitro_audit *audit, const struct vitro_spec *spec,
		    const struct vitro_command *command, char **json, struct vitro_error *err);
/*
 * Renders `count` such reports as one text, side by side if there are several. `format` is "html",
 * "md", "json", "sarif", "junit", or a summary: "text", or "ansi" for one with colours. For an
 * image that could not be audited, pass vitro_error_to_json()'s text with an "image" member added:
 * it shows as incomplete.
 */
int vitro_audit_render(const char *const *reports, size_t count, const char *format, char **text,
		       struct vitro_error *err);

/* ---- Agent: a coding agent at work on a project ---------------------------------------------- */

struct vitro_agent;

/*
 * `profile` is "claude", "codex", "shell", or the path of a profile, which has a slash or ends in
 * ".json". A profile can pass on the caller's variables, so trust it as you would a command line.
 */
int vitro_agent_new(const char *profile, struct vitro_agent **agent, struct vitro_error *err);
void vitro_agent_free(struct vitro_agent *agent);

/*
 * Starts a persistent sandbox with the profile's program, hosts and limits, and with its keys from
 * the caller's environment bound to its API. The project defaults to the current directory. If the
 * spec's name is taken, it restarts that sandbox instead, and returns 1. No other agent can use the
 * sandbox until `agent` is freed.
 *
 * `command` supplies variables as for vitro_sandbox_start(), and gets the agent's argv, followed by
 * `arguments`, which ends with NULL. The agent is headless unless the command has a terminal. Run
 * the command with vitro_sandbox_exec() or vitro_sandbox_spawn().
 */
int vitro_agent_start(struct vitro_agent *agent, const struct vitro_spec *spec,
		      const char *const *arguments, struct vitro_command *command,
		      struct vitro_sandbox **sandbox, struct vitro_error *err);
/*
 * Collects the changes to the project, stops the sandbox, and returns a vitro.agent/1 report.
 * `result` is that of the agent's command.
 */
int vitro_agent_finish(const struct vitro_sandbox *sandbox, const struct vitro_result *result,
		       struct vitro_changes **changes, char **json, struct vitro_error *err);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
