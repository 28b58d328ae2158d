/*
 * The state of one run of a probe. A failure of the target is recorded as an observation. These
 * functions fail only when vitro cannot continue, as when the results cannot be written.
 */
#pragma once

#include "sandbox/accessors/sandbox.h"
#include "sandbox/files/change_set.h"
#include "workflow/probe/output_directory.h"
#include "workflow/probe/probe.h"
#include "json/text.h"

#define OUTPUT_PATH "/output"

#define MAX_CALLS 2000
#define MAX_RESTARTS 5
#define MIN_TOTAL_MS (UINT64_C(10) * 60 * 1000)
#define TIMEOUTS_IN_TOTAL 20

struct probe_session {
	const struct vitro_probe *probe;
	const struct vitro_spec *spec;
	const struct vitro_command *model;
	struct strlist secrets;
	struct directory directory;
	int journal;
	int crash_log;

	const char *status;
	struct target target;
	const char *image;  /* the image that was built, or NULL */
	const char *engine; /* the engine that holds that image */
	char name[24];
	struct vitro_sandbox *sandbox; /* NULL while there is none */
	struct change_set files;
	struct call_pool *pool; /* the sandboxes of independent calls, or NULL */
	uint64_t copied_bytes;	/* what those calls have had copied out */
	size_t copied_entries;
	struct strlist matched_globs;

	uint64_t deadline;
	uint64_t next_progress;
	size_t calls;
	unsigned restarts;
	bool is_cancelled;
	bool reached_limit; /* a limit was reached */

	/* The findings. */
	json_t *fields; /* members of the report that are set once */
	json_t *observations;
	json_t *commands;
	json_t *flags;
	json_t *endpoints;
	json_t *unexplored; /* the probe is complete only if this is empty */
	struct strlist notes;
	struct strlist subcommands;
	struct strlist variables;
	struct strlist config_files;
	struct strlist exports;
	struct strlist external_links;
	struct buffer help;
	bool runs;
};

/* ---- session.c: limits, progress and the journal ---- */

/* Reports progress, and returns false if the caller has cancelled. `detail` may be NULL. */
bool probe_session_progress(struct probe_session *session, const char *stage, const char *detail);
/* Returns 1 if automatic exploration may take another step, and otherwise 0. */
int probe_session_may_continue(struct probe_session *session, struct vitro_error *err);
/* Whether a subcommand or a URL path matches a glob of --skip. */
bool probe_session_skips(const struct probe_session *session, const char *text);
/* The timeout of the next step. */
uint64_t probe_session_timeout_ms(const struct probe_session *session);

/*
 * Appends an observation. Takes ownership of `details`, an object; NULL means that memory ran out.
 */
PRINTF(5)
int probe_session_record(struct probe_session *session, const char *kind, json_t *details,
			 struct vitro_error *err, const char *format, ...);
/* Records an observation that the report also lists under its notes. Duplicates are dropped. */
PRINTF(3)
int probe_session_note(struct probe_session *session, struct vitro_error *err, const char *format,
		       ...);
/* Records a crash, and appends `log`, which may be NULL, to the crash log. */
PRINTF(4)
int probe_session_crash(struct probe_session *session, const struct buffer *log,
			struct vitro_error *err, const char *format, ...);
/* Counts a restart. Returns 0, and ends the exploring, if there have been too many; otherwise 1. */
int probe_session_may_restart(struct probe_session *session, struct vitro_error *err);
/* Sets a member of the report, and takes ownership of `value`. */
int probe_session_set_field(struct probe_session *session, const char *key, json_t *value,
			    struct vitro_error *err);
/* The number that the next observation will have. */
size_t probe_session_next_number(const struct probe_session *session);
/* Returns `text` as a JSON string with the secrets masked, or NULL. */
json_t *probe_session_masked_text(const struct probe_session *session, const char *text);

/* ---- unexplored.c ---- */

/*
 * Records that `what`, such as "git help -a" or "POST /login", was not explored. `format` says why.
 * Secrets are masked and duplicates are dropped.
 */
PRINTF(4)
int probe_session_unexplored(struct probe_session *session, const char *what,
			     struct vitro_error *err, const char *format, ...);
/* Does the same for a cause that ends or bounds the whole probe, which is also a note. */
PRINTF(4)
int probe_session_note_incomplete(struct probe_session *session, const char *what,
				  struct vitro_error *err, const char *format, ...);

/* ---- session_sandbox.c ---- */

int probe_session_launch(struct probe_session *session, struct vitro_error *err);
/* Checks that /output is writable, records the start, and takes the baseline for file changes. */
int probe_session_verify(struct probe_session *session, struct vitro_error *err);
/* Saves /output if it can, and replaces the sandbox. Returns whether there is a new one. */
int probe_session_restart(struct probe_session *session, struct vitro_error *err);
/* Leaves the sandbox running. If `port` is set, the target becomes its main program. */
int probe_session_keep(struct probe_session *session, uint16_t port, struct vitro_error *err);
void probe_session_end_sandbox(struct probe_session *session);
bool probe_session_has_writable_mount(const struct probe_session *session);
/* Stores a command that has the caller's environment and no program. The caller frees it. */
int probe_session_idle_command(const struct probe_session *session, struct vitro_command **command,
			       struct vitro_error *err);
/* Returns a spec for more sandboxes like the session's, but tied and with no published port. */
int probe_session_scratch_spec(const struct probe_session *session, struct vitro_spec **spec,
			       struct vitro_error *err);

/* ---- call_pool.c ---- */

void call_pool_free(struct call_pool *pool);

/* ---- find_program.c ---- */

/* Whether a file that is not a directory is at `path` in the sandbox. */
bool probe_session_has_file(const struct probe_session *session, const char *path);
/* Stores the absolute path of what `name` would run, or NULL. */
int probe_session_find_program(const struct probe_session *session, const char *name, char **path,
			       struct vitro_error *err);

/* ---- copy_out.c ---- */

/* Stores the paths that match, and copies nothing. */
int copy_out_list(const struct probe_session *session, const char *glob, struct strlist *paths,
		  struct vitro_error *err);
int copy_out_output_directory(struct probe_session *session, struct vitro_error *err);
int copy_out_glob(struct probe_session *session, const char *glob, struct vitro_error *err);
/* Returns whether any of the `changes` is in /output or matches a glob. Any thread may call it. */
bool copy_out_wants(const struct probe_session *session, const struct vitro_sandbox *sandbox,
		    const struct change_set *changes);
/* Copies those from the sandbox of an independent call. */
int copy_out_changes(struct probe_session *session, const struct vitro_sandbox *sandbox,
		     const struct change_set *changes, struct vitro_error *err);

/* ---- Each kind of target ---- */

int explore_cli(struct probe_session *session, struct vitro_error *err);
int explore_library(struct probe_session *session, struct vitro_error *err);
/*
 * Stores the port, or 0 if the target never listened. With `is_guess`, that is not recorded as a
 * failure.
 */
int explore_web(struct probe_session *session, bool is_guess, uint16_t *port,
		struct vitro_error *err);

/* ---- markdown.c ---- */

/* `report` is a vitro.probe/1 report. */
int markdown_render(const json_t *report, const struct buffer *help, struct buffer *text);
