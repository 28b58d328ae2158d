#include "workflow/repro/programs.h"

#include <elf.h>
#include <fcntl.h>

#include "base/fnv.h"
#include "base/io.h"
#include "base/text/affix.h"
#include "fs/path.h"
#include "fs/walk.h"
#include "sandbox/images.h"
#include "sandbox/spec/start_settings.h"
#include "workflow/scheduler/tree_digest.h"

struct census {
	const struct vitro_command *command;
	const char *fixed_program; /* may be NULL */
	uint64_t sum;		   /* since directories are read in no order */
};

static uint64_t digest_of_text(const char *text)
{
	return digest_add(DIGEST_START, text, strlen(text) + 1);
}

static bool is_program(const struct census *census, const char *name)
{
	const struct strlist *argv = &census->command->spawn.argv;

	return (argv->count > 0 && strcmp(path_last_name(argv->items[0]), name) == 0) ||
	       (census->fixed_program && strcmp(path_last_name(census->fixed_program), name) == 0);
}

static bool is_argument(const struct census *census, const char *name)
{
	const struct strlist *argv = &census->command->spawn.argv;

	for (size_t i = 1; i < argv->count; i++)
		if (strcmp(path_last_name(argv->items[i]), name) == 0)
			return true;
	return false;
}

/* The mode does not settle it: some file systems call every file executable. */
static bool is_code(int dir, const char *name, mode_t mode)
{
	char start[SELFMAG + 1];

	return ((mode & 0111) || ends_with(name, ".so") || strstr(name, ".so.")) &&
	       read_text(dir, name, start, sizeof(start)) > 0 &&
	       (starts_with(start, ELFMAG) || starts_with(start, "#!"));
}

/* What the caller may not read, no sandbox gets either. */
static int add_file(struct census *census, int dir, const char *name, const char *label)
{
	uint64_t digest = digest_of_text(label);
	const int status = file_digest_add(dir, name, census->command->cancel, &digest);

	if (status == 0)
		census->sum += digest;
	return status < 0 ? -1 : 0;
}

/* Where the program can write, what it makes must not pass for a new build. */
static int add_directory(struct census *census, const char *path, bool is_writable)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	TRY(walk_start(&walk, AT_FDCWD, path));
	while ((found = walk_next(&walk, &entry)) > 0 && !cancel_has_fired(census->command->cancel))
		if (entry.event == WALK_ENTRY && S_ISREG(entry.st.st_mode) &&
		    (is_program(census, entry.name) ||
		     (!is_writable && (is_argument(census, entry.name) ||
				       is_code(entry.dir, entry.name, entry.st.st_mode)))))
			TRY(add_file(census, entry.dir, entry.name, entry.path));
	return found < 0 ? -1 : 0;
}

/* A file that is brought in by itself counts, whatever it holds. */
static int add_source(struct census *census, const char *given, bool is_writable,
		      struct vitro_error *err)
{
	AUTO_FREE char *path = realpath(given, NULL);
	struct stat st;

	if (!path || stat(path, &st) < 0 ||
	    (S_ISDIR(st.st_mode) && add_directory(census, path, is_writable) < 0) ||
	    (S_ISREG(st.st_mode) && (!is_writable || is_program(census, path_last_name(path))) &&
	     add_file(census, AT_FDCWD, path, "") < 0))
		return error_from_path(err, "cannot read %s", given);
	return 0;
}

static int add_host_program(struct census *census, const char *program, struct vitro_error *err)
{
	static const char *const directories[] = { "/usr/local/bin", "/usr/bin", "/bin" };

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		AUTO_FREE char *path = path_clean(directories[i], program);

		if (!path)
			return error_no_memory(err);
		if ((program[0] == '/' || !strchr(program, '/')) && access(path, X_OK) == 0)
			return add_source(census, path, false, err);
	}
	return 0;
}

/* A cluster does not say what a name stands for, and an engine that was not chosen is skipped. */
static int add_image(struct census *census, const char *engine_name, const char *image,
		     struct vitro_error *err)
{
	const struct strlist name = { .items = (char *[]){ (char *)image, NULL }, .count = 1 };
	const struct engine *chosen, *engine;

	TRY(engine_find(engine_name, &chosen, err));
	for (size_t i = 0; (engine = engine_at(i)); i++) {
		struct image_facts facts = { 0 };
		int status;

		if ((chosen && engine != chosen) || engine->is_cluster || !engine->is_isolated)
			continue;
		status = images_describe(engine->name, &name, &facts, err);
		strlist_release(&facts.command);
		if (status == 0)
			census->sum += digest_of_text(facts.id.hex);
		if (status == 0 || chosen)
			return status;
	}
	return 0;
}

int programs_digest(const struct vitro_repro *repro, const struct vitro_spec *spec,
		    const struct vitro_command *command, uint64_t *digest, struct vitro_error *err)
{
	AUTO_RECIPE struct recipe recipe = { 0 };
	const struct blueprint *blueprint = &recipe.blueprint;
	struct census census = { command, repro->fixed_program, 0 };

	TRY(recipe_make(&recipe, spec, command, false, err));
	for (size_t i = 0; i < spec->copy_count; i++)
		if (!spec->copies[i].is_stored)
			TRY(add_source(&census, spec->copies[i].resolved, false, err));
		else if (add_file(&census, AT_FDCWD, spec->copies[i].resolved, "") < 0)
			return error_from_errno(err, "cannot read %s", spec->copies[i].from);
	for (size_t i = 0; i < blueprint->share_count; i++)
		TRY(add_source(&census, blueprint->shares[i].source, blueprint->shares[i].writable,
			       err));
	if (blueprint->rootfs)
		TRY(add_source(&census, blueprint->rootfs, false, err));
	else if (!is_host_image(blueprint))
		TRY(add_image(&census, blueprint->engine, blueprint->image, err));
	else if (command->spawn.argv.count > 0)
		TRY(add_host_program(&census, command->spawn.argv.items[0], err));
	if (repro->fixed_image && strcmp(repro->fixed_image, HOST_IMAGE) != 0)
		TRY(add_image(&census, blueprint->engine, repro->fixed_image, err));
	*digest = census.sum;
	return 0;
}
