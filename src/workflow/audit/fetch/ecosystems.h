/* Describes how the packages of npm, PyPI and Debian are named, fetched, installed and imported. */
#pragma once

#include "workflow/audit/packages/package_records.h"

/* In the sandbox that fetches, and in no other. */
#define SOURCE_DIR "/tmp/vitro-source"
#define FETCH_SCRIPT SOURCE_DIR "/fetch"
/* What a fetch passes on. It has this path in every sandbox. */
#define FETCHED_DIR "/tmp/vitro-packages"
#define IMPORT_SCRIPT FETCHED_DIR "/import"
/* In a command below, this stands for the directory that the package is installed in. */
#define INSTALL_DIR "{directory}"

/* Each list ends with NULL. */
struct ecosystem {
	const char *prefix; /* of a package spec */
	enum package_manager manager;
	const char *example;
	const char *image; /* one that has the package manager */
	const char *rule;  /* for --allow-host */

	const char *name_letters;
	const char *separator; /* between a name and a version */
	const char *version_letters;
	const char *const *file_suffixes;
	const char *file_name; /* of a local file in the sandbox, or NULL to keep its own */

	const char *fetch_script;
	const char *const *fetch;
	const char *const *query; /* runs package code to learn what else to fetch; may be NULL */

	const char *const *occupied; /* with one of these, a directory cannot be installed in */
	const char *const *set_up;   /* runs no package code; may be NULL */
	const char *const *install;
	const char *const *install_env;
	const char *offline_flag; /* for an install without a network; may be NULL */

	const char *import_script; /* NULL if there is no such phase */
	const char *const *import;
};

/* Returns the ecosystem whose prefix `spec` starts with, or NULL. */
const struct ecosystem *ecosystem_of(const char *spec);
