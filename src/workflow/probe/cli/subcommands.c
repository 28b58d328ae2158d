/*
 * Asks subcommands for their help. Calls can be slow, so a few commands try every spelling first,
 * and the others begin with the one that worked.
 */
#include "workflow/probe/cli/explorer.h"

#define SAMPLE_SIZE 2
#define MADE_UP_COMMAND "no-such-command"
#define SHARED_START 4
/* A program is slow if a call for each node would take more CPU time than this. */
#define BUDGET_MS 30000
#define MIN_NODES 64

static bool names_command(const struct help *help, const char *name)
{
	const size_t length = strlen(name);

	for (size_t i = 0; i < help->forms.count; i++) {
		const char *form = help->forms.items[i];

		for (const char *at = form; form[0] != '_' && (at = strstr(at, name)); at++)
			if ((at == form || is_one_of(at[-1], " -|({[")) &&
			    !is_one_of(at[length], ALPHANUMERIC "-"))
				return true;
	}
	return false;
}

/* Returns whether a sibling has the same help, and has got the node's name as an alias. */
static int join_sibling(const struct cli_explorer *explorer, struct node *node,
			const struct help *help)
{
	for (size_t i = 1; i < explorer->count; i++) {
		const struct node *other = explorer->nodes[i];

		if (other->parent != node->parent || other->source != SOURCE_OWN ||
		    other->help.digest != help->digest)
			continue;
		if (!names_command(help, help_last_word(other->path)) &&
		    strncmp(help_last_word(other->path), help_last_word(node->path),
			    SHARED_START) != 0)
			continue;
		node->is_alias = true;
		TRY(help_entry_add_name(node_entry(other), slice_of(help_last_word(node->path))));
		return 1;
	}
	return 0;
}

static int read_answer(struct cli_explorer *explorer, const struct request *request,
		       const struct answer *answer, void *context, struct vitro_error *err)
{
	struct node *node = request->node;
	const enum help_evidence evidence = node_entry(node)->evidence;
	const char *name = help_last_word(node->path);
	AUTO_HELP struct help help = { 0 };
	int is_alias;

	(void)context;
	if (request->tag != SPELLING_BEFORE && help_rejects(&answer->lines, name)) {
		node->is_rejected = true;
		return 0;
	}
	node->is_accepted |= node->depth == 1 && explorer->rejecting & 1U << request->tag;
	TRY(parse_answer(explorer, request, answer, &help, err));
	if (!help_is_help(&help) || (request->tag >= SPELLING_AFTER && !help.has_usage))
		return 0;
	if (repeats_an_ancestor(node, &help) ||
	    (help.is_manual && node->depth > 1 && node->parent->has_manual)) {
		node->source = node->source ? node->source : SOURCE_ANCESTOR;
		return 0;
	}
	if (evidence != HELP_LISTED && !names_command(&help, name)) {
		if ((is_alias = join_sibling(explorer, node, &help)) < 0)
			return error_no_memory(err);
		if (is_alias || (evidence < HELP_IMPLIED && !node->is_accepted))
			return 0;
	}
	if (help.is_manual && node->source == SOURCE_MANUAL)
		return 0;
	node->source = help.is_manual ? SOURCE_MANUAL : SOURCE_OWN;
	node->is_rejected = false;
	node->help.digest = help.digest;
	explorer->successes[request->tag] += !help.is_manual;
	/* A page is read last, so that it only adds to what the help says. */
	return help.is_manual && explorer->manuals.count > 0
		       ? 0
		       : read_help(explorer, node, &help, err);
}

static bool is_worth_trying(const struct cli_explorer *explorer, const struct node *node,
			    enum spelling spelling)
{
	if (node->tried == 0)
		return true;
	if (node->tried & 1U << spelling ||
	    (node_entry(node)->evidence < HELP_IMPLIED && !node->is_accepted))
		return false;
	if (node->source == SOURCE_NONE || explorer->tries[node->depth][spelling] < SAMPLE_SIZE)
		return true;
	/* If it has got the help of its parent in the way that gave that, it has none of its own.
	 */
	return explorer->successes[spelling] > 0 &&
	       (node->depth == 1 || node->source == SOURCE_MANUAL);
}

/* Returns SPELLING_COUNT if the node is not to be asked again. */
static enum spelling next_spelling(const struct cli_explorer *explorer, const struct node *node)
{
	enum spelling best = SPELLING_COUNT;

	if (node->source == SOURCE_OWN || node->is_skipped || node->is_unasked ||
	    (node->is_rejected && !node_is_command(node)) || node->is_alias ||
	    node->has_timed_out || (node->tried && strcmp(help_last_word(node->path), "help") == 0))
		return best;
	for (enum spelling spelling = 0; spelling < SPELLING_COUNT; spelling++)
		if (is_worth_trying(explorer, node, spelling) &&
		    (best == SPELLING_COUNT ||
		     (spelling != SPELLING_ARGUMENTS &&
		      explorer->successes[spelling] > explorer->successes[best])))
			best = spelling;
	return best;
}

static int add_request(struct requests *requests, struct node *node, const char *path,
		       enum spelling spelling, struct vitro_error *err)
{
	static const char *const words[SPELLING_COUNT] = { "--help", "-h", "help", "help", "" };
	const bool goes_first = spelling == SPELLING_BEFORE;

	return requests_add(requests, node,
			    spelling == SPELLING_ARGUMENTS ? "no_arguments" : "help", (int)spelling,
			    goes_first ? words[spelling] : path,
			    goes_first ? path : words[spelling], err);
}

static int read_control(struct cli_explorer *explorer, const struct request *request,
			const struct answer *answer, void *context, struct vitro_error *err)
{
	(void)context, (void)err;
	if (help_rejects(&answer->lines, MADE_UP_COMMAND))
		explorer->rejecting |= 1U << request->tag;
	return 0;
}

/* If a program refuses a made-up command, a guess that it does not refuse is right. */
static int run_control(struct cli_explorer *explorer, enum spelling spelling,
		       struct vitro_error *err)
{
	AUTO_REQUESTS struct requests requests = { 0 };

	if (spelling == SPELLING_BEFORE || explorer->tested & 1U << spelling)
		return 0;
	explorer->tested |= 1U << spelling;
	TRY(add_request(&requests, explorer->nodes[0], MADE_UP_COMMAND, spelling, err));
	return requests_run(explorer, &requests, read_control, NULL, err);
}

/* In a slow program, a nested command waits for its first sibling, and may then go unasked. */
static bool defers_to_sibling(const struct cli_explorer *explorer, struct node *node,
			      const struct requests *requests)
{
	const struct node *first = node;

	if (node->depth < 2 || node->tried || explorer->count <= MIN_NODES ||
	    explorer->count <= requests_affordable(explorer, BUDGET_MS))
		return false;
	for (size_t i = 1; i < explorer->count && first == node; i++) {
		if (explorer->nodes[i] == node)
			return false;
		if (explorer->nodes[i]->parent == node->parent)
			first = explorer->nodes[i];
	}
	for (size_t i = 0; i < requests->count; i++)
		if (requests->items[i].node == first)
			return true;
	if (first->source == SOURCE_ANCESTOR) {
		node->source = SOURCE_ANCESTOR;
		node->is_unasked = true;
	}
	return node->is_unasked;
}

static int request_help(struct cli_explorer *explorer, struct node *node, struct requests *requests,
			struct vitro_error *err)
{
	const enum spelling spelling = next_spelling(explorer, node);

	if (spelling == SPELLING_COUNT || defers_to_sibling(explorer, node, requests))
		return 0;
	if (node->depth == 1 && node_entry(node)->evidence < HELP_IMPLIED)
		TRY(run_control(explorer, spelling, err));
	node->tried |= 1U << spelling;
	explorer->tries[node->depth][spelling]++;
	return add_request(requests, node, node->path, spelling, err);
}

/* What the usage lines above it say is all that there is for a command without help. */
static int read_inherited_forms(struct cli_explorer *explorer, struct node *node,
				struct vitro_error *err)
{
	const struct help_subject subject = node_subject(explorer, node);
	const struct node *above = node->parent;
	AUTO_HELP struct help help = { 0 };

	while (above->parent && above->help.forms.count == 0)
		above = above->parent;
	if (help_parse_forms(&above->help.forms, &subject, &help) < 0)
		return error_no_memory(err);
	return read_help(explorer, node, &help, err);
}

static int explore_range(struct cli_explorer *explorer, size_t start, size_t end,
			 struct vitro_error *err)
{
	for (size_t asked = 1; asked > 0;) {
		AUTO_REQUESTS struct requests requests = { 0 };

		for (size_t i = start; i < end; i++)
			TRY(request_help(explorer, explorer->nodes[i], &requests, err));
		TRY(requests_run(explorer, &requests, read_answer, NULL, err));
		asked = requests.count;
	}
	for (size_t i = start; i < end; i++) {
		struct node *node = explorer->nodes[i];

		node->is_settled = true;
		if (!node_is_command(node))
			continue;
		if (node->source != SOURCE_OWN)
			TRY(read_inherited_forms(explorer, node, err));
		TRY(read_manual(explorer, node, err));
	}
	return 0;
}

int explore_subcommands(struct cli_explorer *explorer, struct vitro_error *err)
{
	size_t start = 0, sample;

	while (start < explorer->count && explorer->nodes[start]->is_settled)
		start++;
	sample = explorer->count - start < SAMPLE_SIZE ? explorer->count : start + SAMPLE_SIZE;
	TRY(explore_range(explorer, start, sample, err));
	TRY(explore_range(explorer, sample, explorer->count, err));
	/* A list of commands need not have `help`, which has just been seen to work. */
	if (explorer->successes[SPELLING_BEFORE] > 0 &&
	    help_list_add_name(&explorer->nodes[0]->help.commands, slice_of("help"), HELP_LISTED) <
		    0)
		return error_no_memory(err);
	return 0;
}
