/* Detects what kind of program a file or a directory is, without running any of it. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* The directory of the target's files in its image, which is also the working directory. */
#define TARGET_HOME "/app"
#define TARGET_VENV TARGET_HOME "/.venv"
/* The port on which a web application is told to listen. */
#define TARGET_PORT "8080"

enum target_runtime { RUNTIME_UNKNOWN, RUNTIME_NODE, RUNTIME_PYTHON, RUNTIME_BINARY };
enum target_role { ROLE_UNKNOWN, ROLE_CLI, ROLE_LIBRARY, ROLE_WEB };

/* In a type that the user chose, an unknown part is left to detection. */
struct target_type {
	enum target_runtime runtime;
	enum target_role role;
};

struct target {
	struct target_type type;
	char *path;		/* absolute, with symbolic links resolved */
	char *file;		/* its name in TARGET_HOME, or NULL for a directory */
	char *evidence;		/* tells the user why this type was detected */
	struct strlist notes;	/* tell the user of alternatives and caveats */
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
	bool needs_chmod;	   /* it must be made executable */
	struct strlist requirements; /* packages that it uses but does not declare */
	char *loader;		     /* of a dynamic binary */
	struct strlist libraries;    /* that a dynamic binary names */
	struct strlist exports;	     /* of a shared object, which has no command and no module */
};

/* Returns a name such as "node-cli", "python-web" or "binary", or NULL if a part is unknown. */
const char *target_type_name(struct target_type type);
/* Accepts those names, and also "node", "python", "cli", "library" and "web". */
int target_type_parse(const char *text, struct target_type *type, struct vitro_error *err);

/* `target` must be zeroed. Fails with bad_input or too_large if it exists but cannot be built. */
int target_detect(const char *given, struct target_type chosen, struct target *target,
		  struct vitro_error *err);
void target_clear(struct target *target);

/* Replaces the command with `words`, which end with NULL. */
int target_set_command(struct target *target, const char *const *words, struct vitro_error *err);
/* Sets the role to `role`, unless the user has chosen one, and records the reason. */
PRINTF(5)
int target_set_role(struct target *target, enum target_role chosen, enum target_role role,
		    struct vitro_error *err, const char *format, ...);
PRINTF(3) int target_note(struct target *target, struct vitro_error *err, const char *format, ...);
