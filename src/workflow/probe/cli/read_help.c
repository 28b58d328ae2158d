/* Adds what a text says to the tree, and makes the further calls that it recommends. */
#include "workflow/probe/cli/explorer.h"

#define MAX_POINTERS 500
#define MAX_OTHERS 5

int parse_answer(struct cli_explorer *explorer, const struct request *request,
		 const struct answer *answer, struct help *help, struct vitro_error *err)
{
	struct help_subject subject = node_subject(explorer, request->node);

	subject.lists_commands = request->node->depth == 0 && answer->status == 0 &&
				 help_has_word(request->words, "list commands");
	if (help_parse(&answer->lines, &subject, help) < 0)
		return error_no_memory(err);
	if (!help_is_help(help))
		return 0;
	if (!help->is_manual && help_variables(&answer->lines, &explorer->session->variables) < 0)
		return error_no_memory(err);
	return answer->is_partial ? explorer_unexplored(explorer, request->words, err,
							"its output was cut short")
				  : 0;
}

/* Many programs answer what they do not understand with their main help. */
bool repeats_an_ancestor(const struct node *node, const struct help *help)
{
	for (const struct node *above = node->parent; above; above = above->parent)
		if (above->source >= SOURCE_MANUAL && above->help.digest == help->digest)
			return true;
	return false;
}

static int queue_pointer(struct cli_explorer *explorer, struct node *node, const char *words,
			 bool lists_flags, struct vitro_error *err)
{
	struct pointer *pointer;

	if (!lists_flags && json_object_get(explorer->calls_made, words))
		return 0;
	if (explorer->pointer_count == MAX_POINTERS)
		return explorer_unexplored(
			explorer, "", err,
			"only %d of the calls that its help recommends were made", MAX_POINTERS);
	if (!(pointer = ARRAY_ADD(explorer->pointers, explorer->pointer_count)))
		return error_no_memory(err);
	*pointer = (struct pointer){ node, strdup(words), lists_flags };
	return pointer->words ? 0 : error_no_memory(err);
}

static int read_pointers(struct cli_explorer *explorer, struct node *node, const struct help *help,
			 struct vitro_error *err)
{
	const struct help_subject subject = node_subject(explorer, node);
	AUTO_HELP_POINTERS struct help_pointers pointers = { 0 };

	if (help_find_pointers(help, &subject, &pointers) < 0)
		return error_no_memory(err);
	node->names_manual |= pointers.names_manual;
	if (!node->partial)
		node->partial = take_pointer(&pointers.partial);
	for (size_t i = 0; i < pointers.calls.count; i++) {
		const char *words = pointers.calls.items[i];

		TRY(queue_pointer(explorer, node, words,
				  node->depth > 0 && !starts_with(node->path, words) &&
					  strstr(words, "help ") &&
					  strlist_has(&pointers.flag_calls, words),
				  err));
	}
	for (size_t i = 0; i < pointers.others.count && i < MAX_OTHERS; i++)
		TRY(explorer_unexplored(explorer, node->path, err,
					"its help points to more: %.200s",
					pointers.others.items[i]));
	return 0;
}

/* A manual page has many lists, so it can only add to commands that are known to exist. */
static int add_commands(struct node *node, const struct help *help)
{
	const bool is_only_source =
		help->is_manual && node->help.takes_command && !node_has_commands(node);
	struct help_list *commands = &node->help.commands;

	if (help->is_manual && node->source == SOURCE_OWN && !node->help.takes_command &&
	    !node_has_commands(node))
		return 0;
	TRY(help_list_extend(commands, &help->commands));
	for (size_t i = 0; i < commands->count && is_only_source; i++)
		if (commands->entries[i].evidence == HELP_UNLIKELY)
			commands->entries[i].evidence = HELP_GUESSED;
	return 0;
}

static int merge_help(struct node *node, const struct help *help)
{
	struct help *all = &node->help;

	TRY(add_commands(node, help));
	TRY(help_list_extend(&all->flags, &help->flags));
	TRY(help_list_extend(&all->mentions, &help->mentions));
	TRY(help_list_extend(&all->calls, &help->calls));
	TRY(strlist_extend(&all->unclear, &help->unclear));
	TRY(strlist_extend(&all->forms, &help->forms));
	all->takes_command |= help->takes_command && !help->is_manual;
	all->may_take_command |= help->may_take_command;
	all->takes_flags |= help->takes_flags;
	node->has_manual |= help->is_manual;
	if (node->parent) {
		AUTO_HELP_ENTRY struct help_entry self = { 0 };

		TRY(help_entry_add_name(&self, slice_of(help_last_word(node->path))));
		TRY(strlist_extend(&self.names, &help->self.names));
		TRY(help_entry_describe(&self, buffer_text(&help->self.description)));
		TRY(help_list_add(&node->parent->help.commands, &self));
	}
	return 0;
}

int read_help(struct cli_explorer *explorer, struct node *node, const struct help *help,
	      struct vitro_error *err)
{
	return merge_help(node, help) < 0 ? error_no_memory(err)
					  : read_pointers(explorer, node, help, err);
}

/* ---- Pointers ---- */

/* Returns the arguments without the flags and the word "help", or NULL. */
static char *subject_of(const char *words)
{
	AUTO_BUFFER struct buffer subject = { 0 };

	for (struct slice rest = slice_of(words); rest.size > 0;) {
		const struct slice word = slice_split(&rest, ' ');

		if (slice_starts(word, "-") && subject.size > 0)
			break;
		if (!slice_starts(word, "-") && !help_word_in(word, "help all") &&
		    buffer_printf(&subject, "%s%.*s", subject.size ? " " : "", (int)word.size,
				  word.at) < 0)
			return NULL;
	}
	return strdup(buffer_text(&subject));
}

static bool is_known_command(const struct cli_explorer *explorer, const char *path)
{
	return explorer_find(explorer, path) ||
	       help_list_find(&explorer->nodes[0]->help.commands, slice_of(path));
}

enum { ABOUT_NODE, ABOUT_TOPIC };

static int read_topic(struct cli_explorer *explorer, const struct request *request,
		      struct help *help, struct vitro_error *err)
{
	struct help *all = &request->node->help;

	if (help->is_manual)
		return explorer_unexplored(
			explorer, request->words, err,
			"it is the manual page of a topic, which was saved but not read");
	for (size_t i = 0; i < help->commands.count; i++)
		if (help->commands.entries[i].evidence == HELP_LISTED &&
		    help_list_add(&all->commands, &help->commands.entries[i]) < 0)
			return error_no_memory(err);
	/* A list of commands may give the flags of each. */
	if ((help_list_count(&help->commands, HELP_LISTED) > 0 &&
	     strlist_extend(&all->forms, &help->forms) < 0) ||
	    help_list_extend(&all->flags, &help->flags) < 0 ||
	    help_list_extend(&all->mentions, &help->mentions) < 0 ||
	    help_list_extend(&all->calls, &help->calls) < 0 ||
	    strlist_extend(&all->unclear, &help->unclear) < 0)
		return error_no_memory(err);
	return 0;
}

/* Whether it is `help NAME` for a command whose manual page has been read from its file. */
static bool may_repeat_manual(const struct node *node, const char *words)
{
	return node->has_manual && starts_with(words, "help ") &&
	       strcmp(words + strlen("help "), node->path) == 0;
}

static int read_pointed_answer(struct cli_explorer *explorer, const struct request *request,
			       const struct answer *answer, void *context, struct vitro_error *err)
{
	struct node *node = request->node;
	AUTO_HELP struct help help = { 0 };

	(void)context;
	TRY(parse_answer(explorer, request, answer, &help, err));
	if (may_repeat_manual(node, request->words))
		explorer->help_command_shows = help.is_manual ? SOURCE_MANUAL : SOURCE_OWN;
	if (!help_is_help(&help) && (help.flags.count == 0 || answer->status != 0))
		return explorer_unexplored(
			explorer, request->words, err,
			"the help recommends it, but it lists no command or flag");
	if (help.digest == node->help.digest || repeats_an_ancestor(node, &help))
		return 0;
	TRY(request->tag == ABOUT_TOPIC ? read_topic(explorer, request, &help, err)
					: read_help(explorer, node, &help, err));
	node->has_full_list |=
		help_has_word(request->words, "a all full list commands") &&
		(!node_has_commands(node) || help_list_count(&help.commands, HELP_LISTED) > 0);
	return 0;
}

static int request_pointer(struct cli_explorer *explorer, const struct pointer *pointer,
			   struct requests *requests, struct vitro_error *err)
{
	AUTO_FREE char *subject = subject_of(pointer->words);
	const bool is_for_help = strstr(pointer->words, "help") || ends_with(pointer->words, " -h");
	struct node *node = pointer->node;
	int about = ABOUT_NODE;

	if (!subject)
		return error_no_memory(err);
	if (json_object_get(explorer->calls_made, pointer->words) ||
	    (explorer->help_command_shows == SOURCE_MANUAL &&
	     may_repeat_manual(node, pointer->words)))
		return 0;
	if (explorer_is_skipped(explorer, pointer->words))
		return explorer_unexplored(explorer, pointer->words, err, "it matches --skip");
	if (!subject[0] || strcmp(subject, explorer->program) == 0)
		node = explorer->nodes[0];
	else if (strcmp(subject, node->path) != 0 && is_for_help &&
		 is_known_command(explorer, subject))
		return 0;
	else if (strcmp(subject, node->path) != 0)
		about = ABOUT_TOPIC;
	if (json_object_set_new_nocheck(explorer->calls_made, pointer->words, json_true()) < 0)
		return error_no_memory(err);
	return requests_add(requests, node, "help", about, pointer->words, "", err);
}

int follow_pointers(struct cli_explorer *explorer, struct vitro_error *err)
{
	while (explorer->pointers_followed < explorer->pointer_count) {
		AUTO_REQUESTS struct requests requests = { 0 };

		while (explorer->pointers_followed < explorer->pointer_count) {
			const struct pointer *pointer =
				&explorer->pointers[explorer->pointers_followed++];

			TRY(request_pointer(explorer, pointer, &requests, err));
			/* Its answer shows whether others like it are needed. */
			if (explorer->help_command_shows == SOURCE_NONE &&
			    may_repeat_manual(pointer->node, pointer->words))
				break;
		}
		TRY(requests_run(explorer, &requests, read_pointed_answer, NULL, err));
	}
	return 0;
}

int borrow_flags(struct cli_explorer *explorer, struct vitro_error *err)
{
	for (size_t i = 0; i < explorer->pointer_count; i++) {
		const struct pointer *pointer = &explorer->pointers[i];
		AUTO_FREE char *subject = subject_of(pointer->words);
		const struct node *other = subject ? explorer_find(explorer, subject) : NULL;

		if (!subject ||
		    (pointer->lists_flags && other && other->depth > 0 && other != pointer->node &&
		     pointer->node->help.takes_flags &&
		     help_list_extend(&pointer->node->help.flags, &other->help.flags) < 0))
			return error_no_memory(err);
	}
	return 0;
}
