/*
 * Whole jobs, done through the public header as a user would do them. Each records its results.
 * Under an injected fault, it must either fail or record the same results as without one.
 */
#ifndef SCENARIOS_H
#define SCENARIOS_H

#include <vitro.h>

struct scenario_run {
	struct vitro_error *err;
	char name[16]; /* of its directory, its sandbox and its image; no other run has it */
	char output[64 << 10]; /* lines of JSON or of text */
	size_t size;

	/* What it has made so far. scenario_run_release() frees these. */
	struct vitro_spec *spec;
	struct vitro_command *command;
	struct vitro_sandbox *sandbox;
	struct vitro_sandbox *restarted;
	struct vitro_pool *pool;
	struct vitro_schedule *schedule;
	struct vitro_repro *repro;
	struct vitro_audit *audit;
	bool has_sandbox;
	bool has_image;
	int fd;
};

struct scenario {
	const char *name;
	int (*run)(struct scenario_run *r);
};

#define SCENARIO_COUNT 10
extern const struct scenario scenarios[SCENARIO_COUNT];

/* The sandbox that scenarios share. */
#define SHARED_SANDBOX "shared"
/* A stored image of a few files. */
#define SMALL_IMAGE "small"
/* The value of TOKEN. */
#define SECRET "hunter2hunter2"

/*
 * cmocka's group fixture: a VITRO_HOME, a current directory with the scenarios' files, and that
 * sandbox.
 */
int fixture_set_up(void **state);
int fixture_tear_down(void **state);
/* Returns what the runs have left in VITRO_HOME, after trying to remove it, or NULL. */
const char *fixture_leftover(void);

struct scenario_run *scenario_run_new(unsigned number);
/* Adds a line to the output, without an allocation. */
void scenario_run_record(struct scenario_run *r, const char *line);
/* Also removes the sandbox and the image that it still has. Returns whether that worked. */
bool scenario_run_release(struct scenario_run *r);
/* The output without times, ids and measurements. */
char *scenario_run_normalized_output(const struct scenario_run *r);
void scenario_run_free(struct scenario_run *r);
/* Returns the output of a run without faults, or NULL if that run fails. */
char *expected_output(const struct scenario *scenario);
/* Prints the first difference, if there is one. */
bool is_same_output(const char *output, const char *expected);

#endif
