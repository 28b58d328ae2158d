/* Reads the scripts and modules that commands ran, so that a rule can see what they evaluate. */
#include "base/text/affix.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "sandbox/files/contents.h"
#include "workflow/audit/observations.h"

#define MAX_SCRIPTS 5000U
#define MAX_SCRIPT_SIZE (1U << 20)
#define MAX_TOTAL_SIZE (24U << 20)

struct reading {
	json_t *texts;
	const struct strlist *paths;
};

static int take_text(void *context, const struct content *content)
{
	const struct reading *reading = context;

	if (content->is_link || content->is_binary)
		return 0;
	return json_object_set_new_nocheck(reading->texts, reading->paths->items[content->index],
					   json_text(buffer_text(&content->bytes)));
}

char *script_of_command(const struct audit_observations *observed,
			const struct seen_command *command)
{
	const struct package_script *owner = command_owner(observed, command);

	if (!owner || !owner->script || &observed->seen->commands[owner->command] != command)
		return command_file(command);
	if (command->cwd && strcmp(owner->manager, "pip") == 0)
		return path_clean(command->cwd, "setup.py");
	/* dpkg runs a preinst before it has moved it to its place. */
	if (starts_with(command->path, "/var/lib/dpkg/tmp.ci/"))
		return format_text("/var/lib/dpkg/info/%s.%s", owner->name, owner->script);
	return command_file(command);
}

char *module_of_read(const struct audit_observations *observed, const struct seen_path *read)
{
	static const char *const sources[] = { "*.js", "*.[cm]js", "*.py" };
	const struct seen_command *reader =
		read->by.command < 0 ? NULL : &observed->seen->commands[read->by.command];
	const char *cache = strstr(read->path, "/__pycache__/");
	const char *name = path_last_name(read->path);

	/* Any other program may read source code without running it, as a linter does. */
	if (!reader || !reader->phase || strcmp(reader->phase, "import") != 0 ||
	    !is_interpreter(path_last_name(reader->path)))
		return strdup("");
	if (cache)
		return format_text("%.*s/%.*s.py", (int)(cache - read->path), read->path,
				   (int)strcspn(name, "."), name);
	return strdup(MATCHES_ANY(name, sources) ? read->path : "");
}

static bool is_from_image(const struct audit_observations *observed, const char *path)
{
	static const char *const of_system[] = { "/usr/*", "/bin/*", "/sbin/*", "/lib/*" };

	return MATCHES_ANY(path, of_system) && !path_changed_by(observed, path) &&
	       !(observed->sandbox->target && path_is_within(path, observed->sandbox->target));
}

static int choose(const struct audit_observations *observed, const char *path,
		  struct strlist *paths)
{
	if (!path)
		return -1;
	if (path[0] != '/' || paths->count == MAX_SCRIPTS ||
	    json_object_get(observed->script_texts, path) || is_from_image(observed, path))
		return 0;
	TRY(json_object_set_nocheck(observed->script_texts, path, json_null()));
	return strlist_add(paths, path);
}

static int choose_scripts(const struct audit_observations *observed, struct strlist *paths)
{
	const struct observations *seen = observed->seen;

	for (size_t i = 0; i < seen->command_count; i++) {
		const struct seen_command *command = &seen->commands[i];
		AUTO_FREE char *path = script_of_command(observed, command);

		/* The first hook sees the script before that can have rewritten itself. */
		if (path && command->setup_script && ends_with(path, "/setup.py") &&
		    !json_object_get(observed->script_texts, path))
			TRY(json_object_set_new_nocheck(observed->script_texts, path,
							json_text(command->setup_script)));
		else if (!command_manager(command))
			TRY(choose(observed, path, paths));
	}
	for (size_t i = 0; i < seen->path_count; i++) {
		AUTO_FREE char *path = module_of_read(observed, &seen->paths[i]);

		TRY(choose(observed, path, paths));
	}
	return 0;
}

int observe_script_texts(struct audit_observations *observed)
{
	AUTO_STRLIST struct strlist paths = { 0 };
	struct reading reading = { observed->script_texts = json_object(), &paths };
	struct contents_query query = { .take = take_text, .context = &reading };
	struct vitro_error problem;

	TRY(reading.texts ? choose_scripts(observed, &paths) : -1);
	query.request = (struct content_request){ .paths = paths,
						  .max_each = MAX_SCRIPT_SIZE,
						  .max_total = MAX_TOTAL_SIZE };
	if (paths.count == 0 || contents_read(observed->sandbox->control_fd, &query, &problem) == 0)
		return 0;
	if (problem.cause == ENOMEM)
		return -1;
	return observations_add_gap(observed, TOPIC_COMMANDS, false,
				    "the scripts that ran could not be read: %s", problem.message);
}
