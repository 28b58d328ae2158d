/* Writes a recipe as a Dockerfile. Every name that comes from the target goes in a JSON string. */
#include <string.h>

#include "engine/sandbox_config.h"
#include "fs/path.h"
#include "workflow/build/recipe.h"
#include "json/io.h"
#include "json/text.h"

static int write_list(struct buffer *text, const char *instruction, const struct strlist *words)
{
	AUTO_JSON json_t *list = json_masked_list(words, NULL);
	AUTO_FREE char *line = json_write(list, JSON_ENSURE_ASCII);

	return line ? buffer_printf(text, "%s %s\n", instruction, line) : -1;
}

/* Even in JSON form, COPY expands variables and quotes, and then treats its source as a pattern. */
static int add_path(struct strlist *paths, const char *directory, const char *name, bool is_source)
{
	AUTO_BUFFER struct buffer word = { 0 };

	TRY(buffer_printf(&word, "%s", directory));
	for (; *name; name++) {
		if (is_source && *name == '\\')
			TRY(buffer_printf(&word, "[\\\\\\\\]"));
		else if (is_source && strchr("*?[", *name))
			TRY(buffer_printf(&word, "[\\\\%c]", *name));
		else
			TRY(buffer_printf(&word, strchr("\\$'\"", *name) ? "\\%c" : "%c", *name));
	}
	return strlist_take(paths, take_pointer(&word.data));
}

static int write_copy(const struct target *target, struct buffer *text)
{
	AUTO_STRLIST struct strlist paths = { 0 };

	if (!target->file)
		return buffer_printf(text, "COPY . .\n");
	TRY(add_path(&paths, "./", path_last_name(target->path), true));
	TRY(add_path(&paths, "./", target->file, false));
	return write_list(text, "COPY", &paths);
}

static int write_base(const struct build_recipe *recipe, const struct target *target,
		      struct buffer *text)
{
	if (strcmp(recipe->base, HOST_IMAGE) != 0)
		return buffer_printf(text, "FROM %s\n", recipe->base);
	return buffer_printf(
		text,
		"# vitro built this on the machine's own programs, which Docker cannot do.\n"
		"ARG BASE=%s\nFROM $BASE\n",
		default_base_image(target->type.runtime));
}

static int write_all_parts(const struct build_recipe *recipe, const struct target *target,
			   struct buffer *text)
{
	TRY(buffer_printf(text, "# Written by vitro for a target of the type %s.\n",
			  target_type_name(target->type)));
	/* The build cache hashes this text, so new wording would repeat every stored build. */
	TRY(buffer_printf(text, "# The context is the folder that %s the target.\n",
			  target->file ? "holds" : "is"));
	TRY(write_base(recipe, target, text));
	TRY(buffer_printf(text, "USER " RECIPE_USER "\nWORKDIR " TARGET_HOME "\n"));
	TRY(write_copy(target, text));
	for (size_t i = 0; i < recipe->step_count; i++)
		TRY(write_list(text, "RUN", &recipe->steps[i]));
	if (recipe->programs)
		TRY(buffer_printf(text, "ENV PATH=%s:$PATH\n", recipe->programs));
	for (size_t i = 0; i < recipe->env.count; i++)
		TRY(buffer_printf(text, "ENV %s\n", recipe->env.items[i]));
	return write_list(text, "ENTRYPOINT", &target->command);
}

int dockerfile_write(const struct build_recipe *recipe, const struct target *target,
		     struct buffer *text, struct vitro_error *err)
{
	buffer_release(text);
	return write_all_parts(recipe, target, text) < 0 ? error_no_memory(err) : 0;
}
