/*
 * Asks a program's shell completions for its commands and flags. A script for bash is code, so it
 * runs in the sandbox. Those for fish and zsh are read as declarations.
 */
#include "data/probe/complete.bash.h"
#include "sandbox/accessors/result.h"
#include "workflow/probe/call.h"
#include "workflow/probe/cli/explorer.h"

#define MAX_ASKED 300
/* A script may call the program for each answer. */
#define BUDGET_MS 8000
#define MIN_ASKED 16
#define MAX_OUTPUT (4U << 20)

static bool is_flag_of_subcommand(const struct cli_explorer *explorer,
				  const struct help_entry *flag)
{
	for (size_t i = 1; i < explorer->count; i++)
		if (help_list_find(&explorer->nodes[i]->help.flags, slice_of(flag->names.items[0])))
			return true;
	return false;
}

/* Completions also offer the flags of other commands, and values where there are no commands. */
static int add_offers(const struct cli_explorer *explorer, struct node *node,
		      const struct help *offers)
{
	if (node->depth > 0)
		TRY(node_add_own_flags(node, &offers->flags));
	for (size_t i = 0; i < offers->flags.count && node->depth == 0; i++)
		if (!is_flag_of_subcommand(explorer, &offers->flags.entries[i]))
			TRY(help_list_add(&node->help.flags, &offers->flags.entries[i]));
	if (node->depth > 0 ||
	    (!node_has_commands(node) && !node->help.takes_command && node->source != SOURCE_NONE))
		return 0;
	return help_list_extend(&node->help.commands, &offers->commands);
}

static bool is_asked(const struct node *node)
{
	return node->depth == 0 || (node->depth == 1 && !node->is_skipped && node_is_command(node));
}

/* ---- bash ---- */

/* Each line of the output is a word that was offered, or "@" and the command that was asked. */
static int read_bash_output(const struct cli_explorer *explorer, const struct strlist *lines)
{
	bool has_answered = false;

	for (size_t i = 0; i < lines->count;) {
		const char *title = lines->items[i++];
		struct node *node = title[0] == '@' ? explorer_find(explorer, title + 1) : NULL;
		AUTO_HELP struct help offers = { 0 };

		for (; i < lines->count && lines->items[i][0] != '@'; i++)
			TRY(help_parse_offer(lines->items[i], &offers));
		has_answered |= node && offers.flags.count + offers.commands.count > 0;
		if (node)
			TRY(add_offers(explorer, node, &offers));
	}
	return has_answered;
}

static size_t count_asked(const struct cli_explorer *explorer)
{
	size_t count = 0;

	for (size_t i = 0; i < explorer->count; i++)
		count += is_asked(explorer->nodes[i]);
	return count;
}

/* If not all can be asked about, only those without help are. Returns whether any is left out. */
static int make_bash_arguments(const struct cli_explorer *explorer, struct strlist *arguments)
{
	const size_t wanted = count_asked(explorer);
	const bool asks_all =
		wanted <= MIN_ASKED ||
		(wanted <= MAX_ASKED && wanted <= requests_affordable(explorer, BUDGET_MS));
	size_t asked = 0;

	TRY(strlist_add_all(arguments, WORDS("-c", DATA_COMPLETE, explorer->program)));
	for (size_t i = 0; i < explorer->count && asked < MAX_ASKED; i++) {
		const struct node *node = explorer->nodes[i];

		if (is_asked(node) && (asks_all || i == 0 || node->source != SOURCE_OWN)) {
			TRY(strlist_add(arguments, node->path));
			asked++;
		}
	}
	TRY(strlist_add(arguments, "--"));
	TRY(strlist_extend(arguments, &explorer->session->target.command));
	return asked < wanted;
}

/* Returns whether the script offered anything. */
static int run_bash_script(struct cli_explorer *explorer, const struct buffer *script,
			   struct vitro_error *err)
{
	AUTO_STRLIST struct strlist bash = { 0 };
	AUTO_STRLIST struct strlist arguments = { 0 };
	AUTO_STRLIST struct strlist lines = { 0 };
	AUTO_RESULT struct vitro_result *result = NULL;
	const struct probe_call call = {
		.purpose = "completion",
		.program = &bash,
		.arguments = &arguments,
		.input = script->data,
		.input_size = script->size,
		.label = "bash completion",
		.is_unwatched = true,
		.max_output = MAX_OUTPUT,
	};
	AUTO_FREE char *path = NULL;
	const char *output;
	int has_answered, is_partial;
	size_t size;

	TRY(probe_session_find_program(explorer->session, "bash", &path, err));
	if (!path)
		return 0;
	if (strlist_add(&bash, path) < 0 ||
	    (is_partial = make_bash_arguments(explorer, &arguments)) < 0)
		return error_no_memory(err);
	if (is_partial)
		TRY(explorer_unexplored(explorer, "", err,
					"its completions were not asked about every subcommand"));
	TRY(call_run(explorer->session, &call, &result, err));
	if (!result)
		return 0;
	output = vitro_result_output(result, VITRO_STDOUT, &size);
	if (help_split(output, size, &lines) < 0 ||
	    (has_answered = read_bash_output(explorer, &lines)) < 0)
		return error_no_memory(err);
	return has_answered && vitro_result_outcome(result) == VITRO_EXITED;
}

static int keep_script(struct cli_explorer *explorer, const struct request *request,
		       const struct answer *answer, void *context, struct vitro_error *err)
{
	const char *text = buffer_text(&answer->text);
	struct buffer *script = context;

	(void)explorer, (void)request;
	if (script->size > 0 || answer->status != 0 || !strstr(text, "complete -") ||
	    (!strstr(text, "COMPREPLY") && !strstr(text, " -C ") && !strstr(text, " -W ")))
		return 0;
	return buffer_append(script, text, answer->text.size) < 0 ? error_no_memory(err) : 0;
}

/* Returns the name of the command or flag that prints a completion script, or NULL. */
static const char *find_generator(const struct help_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		for (size_t at = 0; at < list->entries[i].names.count; at++) {
			const char *name = list->entries[i].names.items[at];

			if (strstr(name, "completion") && !strstr(name, "install"))
				return name;
		}
	return NULL;
}

static int generate_script(struct cli_explorer *explorer, struct buffer *script,
			   struct vitro_error *err)
{
	static const char *const shells[] = { "bash", "--bash", "--shell bash", "-s bash" };
	struct node *root = explorer->nodes[0];
	const char *generator = find_generator(&root->help.commands);

	if (!generator)
		generator = find_generator(&root->help.flags);
	for (size_t i = 0; generator && script->size == 0 && i < ARRAY_SIZE(shells); i++) {
		AUTO_REQUESTS struct requests requests = { 0 };

		TRY(requests_add(&requests, root, "completion", 0, generator, shells[i], err));
		TRY(requests_run(explorer, &requests, keep_script, script, err));
	}
	return 0;
}

/* ---- Others ---- */

/* Programs that are built on cobra answer a hidden command, and end with a line such as ":4". */
static int read_cobra_answer(struct cli_explorer *explorer, const struct request *request,
			     const struct answer *answer, void *context, struct vitro_error *err)
{
	AUTO_HELP struct help offers = { 0 };

	for (size_t i = 0; i < answer->lines.count && answer->status == 0; i++) {
		const char *line = answer->lines.items[i];

		if (line[0] == ':' && is_one_of(line[1], DIGITS)) {
			*(int *)context = 1;
			return add_offers(explorer, request->node, &offers) < 0
				       ? error_no_memory(err)
				       : 0;
		}
		if (help_parse_offer(line, &offers) < 0)
			return error_no_memory(err);
	}
	return 0;
}

static int ask_cobra(struct cli_explorer *explorer, struct vitro_error *err)
{
	static const char *const starts[] = { "''", "-" };
	struct node *root = explorer->nodes[0];
	int has_answered = 0;

	for (size_t i = 0; node_has_commands(root) && i < (has_answered ? ARRAY_SIZE(starts) : 1);
	     i++) {
		AUTO_REQUESTS struct requests requests = { 0 };

		TRY(requests_add(&requests, root, "completion", 0, "__complete", starts[i], err));
		TRY(requests_run(explorer, &requests, read_cobra_answer, &has_answered, err));
	}
	return has_answered;
}

/* Returns whether it declares anything. */
static int read_fish_script(const struct cli_explorer *explorer, const struct strlist *lines)
{
	bool has_answered = false;

	for (size_t i = 0; i < explorer->count && i < MAX_ASKED; i++) {
		struct node *node = explorer->nodes[i];
		AUTO_HELP struct help offers = { 0 };

		if (!is_asked(node))
			continue;
		TRY(help_parse_fish(lines, node->path, &offers));
		TRY(add_offers(explorer, node, &offers));
		has_answered |= offers.flags.count + offers.commands.count > 0;
	}
	return has_answered;
}

static bool is_known_command(const struct cli_explorer *explorer, const char *name)
{
	for (size_t i = 0; i < explorer->count; i++)
		if (help_list_find(&explorer->nodes[i]->help.commands, slice_of(name)))
			return true;
	return false;
}

/* Only running it would show which command a flag in a script for zsh belongs to. */
static int read_zsh_script(const struct cli_explorer *explorer, const struct strlist *lines)
{
	struct node *root = explorer->nodes[0];
	const bool has_commands = node_has_commands(root);
	AUTO_HELP struct help offers = { 0 };

	TRY(help_parse_zsh(lines, &offers));
	TRY(help_list_extend(has_commands ? &root->help.mentions : &root->help.flags,
			     &offers.flags));
	for (size_t i = 0; i < offers.commands.count && has_commands; i++)
		if (!is_known_command(explorer, offers.commands.entries[i].names.items[0]))
			TRY(help_list_add(&root->help.commands, &offers.commands.entries[i]));
	return offers.flags.count + offers.commands.count > 0;
}

struct completions {
	bool exist;
	bool have_answered;
};

static int read_declarations(struct cli_explorer *explorer, const char *const *patterns,
			     int (*read)(const struct cli_explorer *, const struct strlist *),
			     struct completions *completions, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer script = { 0 };
	AUTO_STRLIST struct strlist lines = { 0 };
	int status = read_installed_file(explorer, patterns, &script, err);

	if (status <= 0)
		return status;
	if (help_split(buffer_text(&script), script.size, &lines) < 0 ||
	    (status = read(explorer, &lines)) < 0)
		return error_no_memory(err);
	completions->exist = true;
	completions->have_answered |= status > 0;
	return 0;
}

int explore_completions(struct cli_explorer *explorer, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer script = { 0 };
	struct completions completions;
	int status = 0;

	TRY(read_installed_file(explorer,
				WORDS("share/bash-completion/completions/*",
				      "share/bash-completion/completions/*.bash",
				      "etc/bash_completion.d/*"),
				&script, err));
	if (script.size == 0)
		TRY(generate_script(explorer, &script, err));
	if (script.size > 0)
		TRY(status = run_bash_script(explorer, &script, err));
	if (status == 0)
		TRY(status = ask_cobra(explorer, err));
	completions = (struct completions){ .exist = script.size > 0, .have_answered = status > 0 };
	TRY(read_declarations(explorer, WORDS("share/fish/vendor_completions.d/*.fish"),
			      read_fish_script, &completions, err));
	if (!completions.have_answered || !node_has_commands(explorer->nodes[0]))
		TRY(read_declarations(
			explorer,
			WORDS("share/zsh/vendor-completions/_*", "share/zsh/site-functions/_*"),
			read_zsh_script, &completions, err));
	return completions.exist && !completions.have_answered
		       ? explorer_unexplored(
				 explorer, "", err,
				 "its shell completions offered nothing, or need a bash that "
				 "the image lacks")
		       : 0;
}
