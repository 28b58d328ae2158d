/* What a file or a directory is, as far as can be told without running any of it. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* Where a target's files are in its image, and the image's working directory. */
#define TARGET_HOME "/app"
#define TARGET_VENV TARGET_HOME "/.venv"
/* What a web application is told to listen on. */
#define TARGET_PORT "8080"

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum target_runtime { RUNTIME_UNKNOWN, RUNTIME_NODE, RUNTIME_PYTHON, RUNTIME_BINARY };
enum target_role { ROLE_UNKNOWN, ROLE_CLI, ROLE_LIBRARY, ROLE_WEB };

/* In a type that the user chose, what is unknown is left to detection. */
struct target_type {
	enum target_runtime runtime;
	enum target_role role;
};

struct target {
	struct target_type type;
	char *path;		/* absolute, with no link in it */
	char *file;		/* its name in TARGET_HOME, or NULL for a directory */
	char *evidence;		/* why it is taken for this type, for people */
	struct strlist notes;	/* what else it could be, and what else to know, for people */
	struct strlist command; /* in the image; empty for a library */
	char *module; /* of a library: a path for Node's import(), or a name for Python's */

	char *entry;		   /* the binary, or the file that Node starts with, in the image */
	bool has_lock;		   /* package-lock.json */
	bool has_dependencies;	   /* in package.json or requirements.txt */
	bool has_install_scripts;  /* that npm runs */
	bool needs_tools;	   /* its devDependencies, for a script */
	bool needs_build;	   /* its build script has yet to make the entry */
	bool is_package;	   /* that pip can install */
	bool has_source_directory; /* its Python modules are in src */
	bool needs_mode;	   /* it is to be run, and is not executable */
	struct strlist requirements; /* that it is seen to need, and does not declare */
	char *loader;		     /* of a dynamic binary */
	struct strlist libraries;    /* that a dynamic binary names */
	struct strlist exports;	     /* of a shared object, which has no command and no module */
};

/* Such as "node-cli", "python-web", "binary" and "binary-library". NULL if a part is unknown. */
const char *target_type_name(struct target_type type);
/* Takes those, and "node", "python", "cli", "library" and "web". */
int target_type_parse(const char *text, struct target_type *type, struct vitro_error *err);

/* `target` must be zeroed. What is there but cannot be built is bad_input or too_large. */
int target_detect(const char *given, struct target_type chosen, struct target *target,
		  struct vitro_error *err);
void target_clear(struct target *target);

/* Replaces the command with `words`, which end with NULL. */
int target_set_command(struct target *target, const char *const *words, struct vitro_error *err);
/* Gives it `role`, unless the user has chosen one, and says why. */
PRINTF(5)
int target_conclude(struct target *target, enum target_role chosen, enum target_role role,
		    struct vitro_error *err, const char *format, ...);
PRINTF(3) int target_note(struct target *target, struct vitro_error *err, const char *format, ...);
