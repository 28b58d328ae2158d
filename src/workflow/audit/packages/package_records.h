/*
 * The files in which dpkg, apk, npm and pip note what is installed. Anyone may have written
 * them.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

#define NODE_MODULES "/node_modules/"
#define PACKAGES_MOST 20000U
/* Of one package's record. A system's database may have CONTENT_MAX_SIZE. */
#define RECORD_MAX_SIZE (1U << 20)

enum package_manager { MANAGER_APK, MANAGER_DPKG, MANAGER_NPM, MANAGER_PIP, MANAGER_COUNT };

struct package {
	enum package_manager manager;
	char *name;
	char *version;
	char *path; /* of its record */
	char *slot; /* the same for each version that could take its place */
	/* Names as package_key() gives them, each ended by a NUL. */
	struct buffer needs;
	struct buffer provides; /* its own name first */
};

struct package_list {
	struct package *items;
	size_t count;
};

void package_release(struct package *package);
void package_list_release(struct package_list *list);

static inline bool is_system_manager(int manager)
{
	return manager == MANAGER_APK || manager == MANAGER_DPKG;
}

const char *manager_name(enum package_manager manager);
/* Appends the one spelling of all that `manager` takes for this name. */
int package_key(enum package_manager manager, const char *name, size_t size, struct buffer *key);
/* The length of the name that a Python requirement starts with. */
size_t requirement_name_size(const char *requirement);

/* The manager that keeps a record at `path`, or -1. */
int record_manager(const char *path);
/* The name of the record in `folder` if that is the directory of one package, or NULL. */
const char *record_in_directory(const char *directory);
/* Adds the packages of a manager's record. 0 if it makes no sense or they are too many, else 1. */
int record_parse(enum package_manager manager, const char *path, const char *text,
		 struct package_list *list);
