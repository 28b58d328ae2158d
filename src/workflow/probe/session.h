/*
 * The state of one run of a probe. A failure of the target is recorded as an observation. These
 * functions fail only when vitro cannot continue, as when the results cannot be written.
 */
#pragma once

#include "sandbox/files/change_set.h"
#include "sandbox/spec/command.h"
#include "workflow/probe/output_directory.h"
#include "workflow/probe/probe.h"
#include "json/text.h"

#define OUTPUT_PATH "/output"

#define MOST_CALLS 2000
#define MOST_RESTARTS 5
#define LEAST_TOTAL_MS (UINT64_C(10) * 60 * 1000)
#define TIMEOUTS_IN_TOTAL 20

struct inquiry {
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

	uint64_t deadline;
	uint64_t next_progress;
	size_t calls;
	unsigned restarts;
	bool is_cancelled;
	bool is_over; /* a limit was reached */

	/* The findings. */
	json_t *fields; /* members of the report that are set once */
	json_t *observations;
	json_t *endpoints;
	struct strlist notes;
	struct strlist subcommands;
	struct strlist variables;
	struct strlist config_files;
	struct strlist exports;
	struct strlist external_links;
	struct buffer help;
	bool runs;
	bool is_cut; /* something was left unexplored */
};

/* ---- session.c: limits, progress and the journal ---- */

/* Reports progress, and returns false if the caller has cancelled. `detail` may be NULL. */
bool inquiry_tick(struct inquiry *inquiry, const char *stage, const char *detail);
/* Returns 1 if automatic exploration may take another step, and otherwise 0. */
int inquiry_may_go_on(struct inquiry *inquiry, struct vitro_error *err);
/* The timeout of the next step. */
uint64_t inquiry_patience_ms(const struct inquiry *inquiry);

/*
 * Appends an observation. Takes ownership of `details`, an object; NULL means that memory ran out.
 */
PRINTF(5)
int inquiry_record(struct inquiry *inquiry, const char *kind, json_t *details,
		   struct vitro_error *err, const char *format, ...);
/* Records an observation that the report also lists under its notes. Duplicates are dropped. */
PRINTF(3)
int inquiry_note(struct inquiry *inquiry, struct vitro_error *err, const char *format, ...);
/* Adds a note, and marks the exploration as incomplete. */
#define inquiry_cut(inquiry, err, ...) \
	((inquiry)->is_cut = true, inquiry_note(inquiry, err, __VA_ARGS__))
/* Records a crash, and appends `log`, which may be NULL, to the crash log. */
PRINTF(4)
int inquiry_crash(struct inquiry *inquiry, const struct buffer *log, struct vitro_error *err,
		  const char *format, ...);
/* Counts a restart. Returns 0, and ends the exploring, if there have been too many; otherwise 1. */
int inquiry_may_restart(struct inquiry *inquiry, struct vitro_error *err);
/* Sets a member of the report, and takes ownership of `value`. */
int inquiry_state(struct inquiry *inquiry, const char *key, json_t *value, struct vitro_error *err);
/* The number that the next observation will have. */
size_t inquiry_next_number(const struct inquiry *inquiry);
/* Returns `text` as a JSON string with the secrets masked, or NULL. */
json_t *inquiry_text(const struct inquiry *inquiry, const char *text);

/* ---- session_sandbox.c ---- */

int inquiry_launch(struct inquiry *inquiry, struct vitro_error *err);
/* Checks that /output is writable, records the start, and takes the baseline for file changes. */
int inquiry_verify(struct inquiry *inquiry, struct vitro_error *err);
/* Saves /output if it can, and replaces the sandbox. Returns whether there is a new one. */
int inquiry_restart(struct inquiry *inquiry, struct vitro_error *err);
/* Leaves the sandbox running. If `port` is set, the target becomes its main program. */
int inquiry_keep(struct inquiry *inquiry, uint16_t port, struct vitro_error *err);
void inquiry_end_sandbox(struct inquiry *inquiry);
int inquiry_door(const struct inquiry *inquiry);
const char *inquiry_workdir(const struct inquiry *inquiry);
/* The image's Entrypoint and Cmd. */
int inquiry_image_command(const struct inquiry *inquiry, struct strlist *argv,
			  struct vitro_error *err);

/* ---- copy_out.c ---- */

int harvest_output(struct inquiry *inquiry, struct vitro_error *err);
int harvest_glob(struct inquiry *inquiry, const char *glob, struct vitro_error *err);

/* ---- Each kind of target ---- */

int explore_cli(struct inquiry *inquiry, struct vitro_error *err);
int explore_library(struct inquiry *inquiry, struct vitro_error *err);
/*
 * Stores the port, or 0 if the target never listened. With `is_guess`, that is not recorded as a
 * failure.
 */
int explore_web(struct inquiry *inquiry, bool is_guess, uint16_t *port, struct vitro_error *err);

/* ---- markdown.c ---- */

/* `report` is a vitro.probe/1 report. */
int markdown_render(const json_t *report, const struct buffer *help, struct buffer *text);
