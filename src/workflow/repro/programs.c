#include "workflow/repro/programs.h"

#include <elf.h>
#include <fcntl.h>

#include "base/fnv.h"
#include "base/io.h"
#include "base/text/affix.h"
#include "fs/path.h"
#include "fs/walk.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/spec.h"
#include "sandbox/images.h"
#include "workflow/scheduler/tree_digest.h"

struct build_hash {
	const struct vitro_command *command;
	const char *fixed_program; /* may be NULL */
	uint64_t sum;		   /* a sum, because directory order is unspecified */
};

static uint64_t digest_of_text(const char *text)
{
	return digest_add(DIGEST_START, text, strlen(text) + 1);
}

static bool is_program(const struct build_hash *hash, const char *name)
{
	const struct strlist *argv = command_argv(hash->command);

	return (argv->count > 0 && strcmp(path_last_name(argv->items[0]), name) == 0) ||
	       (hash->fixed_program && strcmp(path_last_name(hash->fixed_program), name) == 0);
}

static bool is_argument(const struct build_hash *hash, const char *name)
{
	const struct strlist *argv = command_argv(hash->command);

	for (size_t i = 1; i < argv->count; i++)
		if (strcmp(path_last_name(argv->items[i]), name) == 0)
			return true;
	return false;
}

/* The mode alone is not enough, because some file systems mark every file executable. */
static bool is_code(int dir, const char *name, mode_t mode)
{
	char start[SELFMAG + 1];

	return ((mode & 0111) || ends_with(name, ".so") || strstr(name, ".so.")) &&
	       read_text(dir, name, start, sizeof(start)) > 0 &&
	       (starts_with(start, ELFMAG) || starts_with(start, "#!"));
}

/* An unreadable file is skipped, because the sandbox does not get it either. */
static int add_file(struct build_hash *hash, int dir, const char *name, const char *label)
{
	uint64_t digest = digest_of_text(label);
	const int status = file_digest_add(dir, name, command_cancel(hash->command), &digest);

	if (status == 0)
		hash->sum += digest;
	return status < 0 ? -1 : 0;
}

/* In a writable mount, files that the program creates must not look like a new build. */
static int add_directory(struct build_hash *hash, const char *path, bool is_writable)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	TRY(walk_start(&walk, AT_FDCWD, path));
	while ((found = walk_next(&walk, &entry)) > 0 &&
	       !cancel_has_fired(command_cancel(hash->command)))
		if (entry.event == WALK_ENTRY && S_ISREG(entry.st.st_mode) &&
		    (is_program(hash, entry.name) ||
		     (!is_writable && (is_argument(hash, entry.name) ||
				       is_code(entry.dir, entry.name, entry.st.st_mode)))))
			TRY(add_file(hash, entry.dir, entry.name, entry.path));
	return found < 0 ? -1 : 0;
}

/* A file that is copied or mounted by itself counts, whatever it contains. */
static int add_source(struct build_hash *hash, const char *given, bool is_writable,
		      struct vitro_error *err)
{
	AUTO_FREE char *path = realpath(given, NULL);
	struct stat st;

	if (!path || stat(path, &st) < 0 ||
	    (S_ISDIR(st.st_mode) && add_directory(hash, path, is_writable) < 0) ||
	    (S_ISREG(st.st_mode) && (!is_writable || is_program(hash, path_last_name(path))) &&
	     add_file(hash, AT_FDCWD, path, "") < 0))
		return error_from_path(err, "cannot read %s", given);
	return 0;
}

static int add_host_program(struct build_hash *hash, const char *program, struct vitro_error *err)
{
	static const char *const directories[] = { "/usr/local/bin", "/usr/bin", "/bin" };

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		AUTO_FREE char *path = path_clean(directories[i], program);

		if (!path)
			return error_no_memory(err);
		if ((program[0] == '/' || !strchr(program, '/')) && access(path, X_OK) == 0)
			return add_source(hash, path, false, err);
	}
	return 0;
}

/*
 * A cluster cannot resolve an image name to an id. Engines other than the chosen one are skipped.
 */
static int add_image(struct build_hash *hash, const char *engine_name, const char *image,
		     struct vitro_error *err)
{
	const struct engine *chosen, *engine;

	TRY(engine_find(engine_name, &chosen, err));
	for (size_t i = 0; (engine = engine_at(i)); i++) {
		struct digest id;
		int status;

		if ((chosen && engine != chosen) || !engine->stores_images)
			continue;
		status = images_find_id(engine->name, image, &id, err);
		if (status == 0)
			hash->sum += digest_of_text(id.hex);
		if (status == 0 || chosen)
			return status;
	}
	return 0;
}

int programs_digest(const struct vitro_repro *repro, const struct vitro_spec *spec,
		    const struct vitro_command *command, uint64_t *digest, struct vitro_error *err)
{
	AUTO_SANDBOX_CONFIG struct sandbox_config resolved = { 0 };
	const struct sandbox_config *config = &resolved;
	const struct copy *copy;
	struct build_hash hash = { command, repro->fixed_program, 0 };

	TRY(spec_resolve_config(spec, command, &resolved, err));
	for (size_t i = 0; (copy = spec_copy_at(spec, i)); i++)
		if (!copy->is_stored)
			TRY(add_source(&hash, copy->resolved, false, err));
		else if (add_file(&hash, AT_FDCWD, copy->resolved, "") < 0)
			return error_from_errno(err, "cannot read %s", copy->from);
	for (size_t i = 0; i < config->share_count; i++)
		TRY(add_source(&hash, config->shares[i].source, config->shares[i].writable, err));
	if (config->rootfs)
		TRY(add_source(&hash, config->rootfs, false, err));
	else if (!is_host_image(config))
		TRY(add_image(&hash, config->engine, config->image, err));
	else if (command_argv(command)->count > 0)
		TRY(add_host_program(&hash, command_argv(command)->items[0], err));
	if (repro->fixed_image && strcmp(repro->fixed_image, HOST_IMAGE) != 0)
		TRY(add_image(&hash, config->engine, repro->fixed_image, err));
	*digest = hash.sum;
	return 0;
}
