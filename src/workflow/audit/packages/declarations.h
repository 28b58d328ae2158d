/* The packages and programs that a target says it needs, or is. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "workflow/audit/packages/package_records.h"

/* Zeroed at first. Each object leads from a name to the first file that has it. */
struct declarations {
	json_t *packages[MANAGER_COUNT];
	json_t *words; /* of prose, which does not say whose package it means */
	json_t *last_file;
	bool is_cut;
};

void declarations_release(struct declarations *declarations);

/*
 * Takes in a file of the target, if its name is that of a manifest or of documentation. Returns 1
 * if it is a package.json that does not parse.
 */
int declarations_read(struct declarations *declarations, const char *file, const char *text);
int declarations_add(struct declarations *declarations, enum package_manager manager,
		     const char *name, size_t size, const char *file);

/* Each gives the file that declares it, or NULL. `program` may be a path. */
const char *declarations_find_package(const struct declarations *declarations,
				      enum package_manager manager, const char *name);
const char *declarations_find_program(const struct declarations *declarations, const char *program);
