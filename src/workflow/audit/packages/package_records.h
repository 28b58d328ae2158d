/* Parses the files in which dpkg, apk, npm and pip record what is installed. They are untrusted. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

#define NODE_MODULES "/node_modules/"
#define PACKAGES_MAX 20000U
/* Applies to one package's record. A system database may be as large as CONTENT_MAX_SIZE. */
#define RECORD_MAX_SIZE (1U << 20)

enum package_manager { MANAGER_APK, MANAGER_DPKG, MANAGER_NPM, MANAGER_PIP, MANAGER_COUNT };

struct package {
	enum package_manager manager;
	char *name;
	char *version;
	char *path; /* of its record */
	char *slot; /* equal for versions that would replace each other */
	/* These hold names as package_key() returns them, each terminated by a NUL. */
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

/* Does the same for the name of a manager, as a report has it. */
bool is_system_family(const char *name);
const char *manager_name(enum package_manager manager);
/* Appends the form of the name that `manager` uses for comparisons. */
int package_key(enum package_manager manager, const char *name, size_t size, struct buffer *key);
/* Returns the length of the name at the start of a Python requirement. */
size_t requirement_name_size(const char *requirement);

/* Returns the manager that keeps a record at `path`, or -1. */
int package_record_manager(const char *path);
/* Returns the file name of the record if `directory` belongs to one package, or else NULL. */
const char *package_record_in_directory(const char *directory);
/* Adds the packages in a record. Returns 1, or 0 if it is invalid or there are too many. */
int package_record_parse(enum package_manager manager, const char *path, const char *text,
			 struct package_list *list);
