/* Collects the packages and programs that a target declares as its dependencies or as itself. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "workflow/audit/packages/package_records.h"

/* Must be zero-initialized. Each object maps a name to the first file that declares it. */
struct declarations {
	json_t *packages[MANAGER_COUNT];
	json_t *words; /* from documentation, so valid for any package manager */
	json_t *last_file;
	bool is_cut;
};

void declarations_release(struct declarations *declarations);

/*
 * Reads a file of the target, if its name is that of a manifest or of documentation. Returns 1 for
 * a package.json that does not parse.
 */
int declarations_read(struct declarations *declarations, const char *file, const char *text);
int declarations_add(struct declarations *declarations, enum package_manager manager,
		     const char *name, size_t size, const char *file);

/* Both return the file that declares the name, or NULL. `program` may be a path. */
const char *declarations_find_package(const struct declarations *declarations,
				      enum package_manager manager, const char *name);
const char *declarations_find_program(const struct declarations *declarations, const char *program);
