/* Asks the program itself for its help and its version. */
#include "workflow/probe/cli/explorer.h"

/* The best answer so far. */
struct choice {
	struct buffer text;
	char *version;
	int rating;
};

static void choice_release(struct choice *choice)
{
	buffer_release(&choice->text);
	free(choice->version);
}

static int choose(struct choice *choice, int rating, const struct answer *answer,
		  const char *version, struct vitro_error *err)
{
	if (rating <= choice->rating)
		return 0;
	choice_release(choice);
	*choice = (struct choice){ .rating = rating, .version = version ? strdup(version) : NULL };
	if ((version && !choice->version) ||
	    buffer_append(&choice->text, buffer_text(&answer->text), answer->text.size) < 0)
		return error_no_memory(err);
	return 0;
}

/* Python and Node start successfully, and only then fail to import a missing module. */
static bool lacks_module(const struct answer *answer)
{
	const char *text = buffer_text(&answer->text);

	return answer->status == 1 &&
	       (strstr(text, "\nModuleNotFoundError: ") || strstr(text, "MODULE_NOT_FOUND'"));
}

static bool has_started(const struct answer *answer)
{
	const bool lacks_library = answer->status == 127 &&
				   strcasestr(buffer_text(&answer->text), "loading shared librar");

	return answer->outcome != VITRO_NOT_FOUND && answer->outcome != VITRO_NOT_EXECUTABLE &&
	       !lacks_library;
}

/* A script such as cli.js may call itself something else. */
static int learn_name(struct cli_explorer *explorer, const struct help *help)
{
	const char *name = help->program ? basename(help->program) : "";

	if (!name[0] || help_name_length(name) != strlen(name) ||
	    help_is_placeholder(slice_of(name)))
		return 0;
	free(explorer->program);
	explorer->program = strdup(name);
	return explorer->program ? 0 : -1;
}

static int read_answer(struct cli_explorer *explorer, const struct request *request,
		       const struct answer *answer, void *context, struct vitro_error *err)
{
	const bool is_bare = !request->words[0];
	struct node *root = request->node;
	AUTO_HELP struct help help = { 0 };
	bool is_help;

	if (request->tag == 0)
		explorer->session->runs = has_started(answer);
	explorer->has_loaded |= !lacks_module(answer);
	TRY(parse_answer(explorer, request, answer, &help, err));
	is_help = help_is_help(&help) && (!is_bare || help.has_usage || help.commands.count > 1);
	if (is_help || !is_bare)
		TRY(choose(context,
			   1 + (answer->text.size > 0) +
				   2 * (answer->text.size > 0 && !answer->status) + 4 * is_help +
				   8 * (is_help && !help.is_manual),
			   answer,
			   is_help ? help_version_in_help(&answer->lines, explorer->program) : NULL,
			   err));
	if (!is_help || (root->source != SOURCE_NONE && help.digest == root->help.digest))
		return 0;
	if (root->source != SOURCE_OWN) {
		root->source = help.is_manual ? SOURCE_MANUAL : SOURCE_OWN;
		root->help.digest = help.digest;
		if (learn_name(explorer, &help) < 0)
			return error_no_memory(err);
	}
	return read_help(explorer, root, &help, err);
}

static int read_version(struct cli_explorer *explorer, const struct request *request,
			const struct answer *answer, void *context, struct vitro_error *err)
{
	/* -v and -V mean other things too. */
	const bool is_sure = answer->status == 0 && strstr(request->words, "version");
	const struct help_subject subject = node_subject(explorer, request->node);
	AUTO_HELP struct help help = { 0 };
	const char *version;

	if (help_parse(&answer->lines, &subject, &help) < 0)
		return error_no_memory(err);
	version = help.has_usage
			  ? NULL
			  : help_version_in_answer(&answer->lines, explorer->program, is_sure);
	return choose(context, version ? 2 + (answer->status == 0) : 1, answer, version, err);
}

static int ask(struct cli_explorer *explorer, const char *purpose, const char *const *calls,
	       int tag, struct choice *best, struct vitro_error *err)
{
	AUTO_REQUESTS struct requests requests = { 0 };

	for (; *calls; calls++)
		TRY(requests_add(&requests, explorer->nodes[0], purpose, tag, *calls, "", err));
	return requests_run(explorer, &requests,
			    strcmp(purpose, "version") == 0 ? read_version : read_answer, best,
			    err);
}

static int ask_for_help(struct cli_explorer *explorer, struct choice *best, struct vitro_error *err)
{
	struct probe_session *session = explorer->session;

	session->runs = true;
	TRY(ask(explorer, "help", WORDS("--help"), 0, best, err));
	if (!session->runs)
		return 0;
	TRY(ask(explorer, "help", WORDS("-h", "help"), 1, best, err));
	TRY(ask(explorer, "no_arguments", WORDS(""), 1, best, err));
	if (explorer->nodes[0]->source == SOURCE_NONE && explorer->has_loaded)
		TRY(ask(explorer, "help", WORDS("-help", "-?"), 1, best, err));
	if (best->rating > 0 && !explorer->has_loaded)
		TRY(probe_session_note(session, err, "it imports a module that the image lacks"));
	session->runs = explorer->has_loaded;
	return 0;
}

int explore_program(struct cli_explorer *explorer, struct vitro_error *err)
{
	struct probe_session *session = explorer->session;
	AUTO(choice_release) struct choice help = { 0 };
	AUTO(choice_release) struct choice version = { 0 };

	TRY(ask_for_help(explorer, &help, err));
	session->help = help.text;
	help.text = (struct buffer){ 0 };
	TRY(directory_write(&session->directory, "cli/help.txt", &session->help, err));
	if (session->runs)
		TRY(ask(explorer, "version", WORDS("--version", "version", "-V", "-v"), 0, &version,
			err));
	if (session->runs && !version.version)
		TRY(ask(explorer, "version", WORDS("-version"), 0, &version, err));
	if (version.version || help.version)
		TRY(probe_session_set_field(
			session, "version",
			probe_session_masked_text(session,
						  version.version ? version.version : help.version),
			err));
	return directory_write(&session->directory, "cli/version.txt", &version.text, err);
}
