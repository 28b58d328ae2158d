/*
 * A target gives any bytes to a parser, and checks what must hold whatever they are. libfuzzer.c
 * and test_properties.c drive the same targets.
 */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

/* Separates the fields of an input that has several. */
#define AND "\x1f"
#define MOST_FIELDS 3

/* Each is an allocation of its exact size, so that ASan sees a read past its end. */
struct input {
	char *bytes; /* with no NUL after them */
	size_t size;
	char *text;		   /* up to the first NUL */
	char *fields[MOST_FIELDS]; /* of `text`; "" if it has fewer */
};

struct fuzz_target {
	const char *name;
	void (*check)(const struct input *input);
	const char *const *seeds;	       /* ends with NULL; may be NULL */
	void (*make_seed)(struct buffer *out); /* for one that is no text; may be NULL */
};

#define SEEDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Each ends with a target that has no name. */
extern const struct fuzz_target audit_targets[], base_targets[], container_targets[],
	front_end_targets[], network_targets[], protocol_targets[], secret_proxy_targets[],
	user_file_targets[], web_targets[], workflow_targets[], image_targets[];

/* These two give NULL, or false, after the last. */
const struct fuzz_target *target_at(size_t index);
bool target_seed(const struct fuzz_target *target, size_t index, struct buffer *out);
void target_check(const struct fuzz_target *target, const void *bytes, size_t size);

/* The driver's own. It does not return. */
_Noreturn void property_broken(const char *file, int line, const char *property);
#define REQUIRE(property) ((property) ? (void)0 : property_broken(__FILE__, __LINE__, #property))

/* A file in memory, at its start. */
int file_of(const void *bytes, size_t size);
bool holds(const struct buffer *buffer, const void *bytes, size_t size);
/* `json` is one line of ASCII that parses. */
void require_report(const char *json);
