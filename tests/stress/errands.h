/*
 * Whole jobs, done through the public header as a user would do them. Each writes down what it was
 * told. Whatever hardship it meets, it must fail, or be told what it is told without one.
 */
#ifndef ERRANDS_H
#define ERRANDS_H

#include <vitro.h>

struct outing {
	struct vitro_error *err;
	char name[16]; /* of its directory, its sandbox and its image; no other outing has it */
	char answer[64 << 10]; /* lines of JSON or of text */
	size_t size;

	/* What it has made so far. outing_release() frees these. */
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

struct errand {
	const char *name;
	int (*run)(struct outing *outing);
};

#define ERRAND_COUNT 10
extern const struct errand errands[ERRAND_COUNT];

/* The sandbox that errands share. */
#define SHARED_SANDBOX "shared"
/* A stored image of a few files. */
#define SMALL_IMAGE "small"
/* The value of TOKEN. */
#define SECRET "hunter2hunter2"

/*
 * cmocka's group fixture: a VITRO_HOME, a current directory with the errands' files, and that
 * sandbox.
 */
int site_set_up(void **state);
int site_tear_down(void **state);
/* NULL, or what the outings have left in VITRO_HOME. It then tries to remove that. */
const char *site_leftover(void);

struct outing *outing_new(unsigned number);
/* Adds a line to the answer, without an allocation. */
void outing_note(struct outing *outing, const char *line);
/* Also removes the sandbox and the image that it still has. Returns whether that worked. */
bool outing_release(struct outing *outing);
/* The answer without times, ids and measurements. */
char *outing_steady_answer(const struct outing *outing);
void outing_free(struct outing *outing);
/* That of an outing with no hardship, or NULL if even that one fails. */
char *usual_answer(const struct errand *errand);
/* Prints where they part, if they do. */
bool is_same_answer(const char *answer, const char *usual);

#endif
