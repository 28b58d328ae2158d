/* A command line: its help and version, every subcommand's help, and then some wrong calls. */
#include <string.h>

#include "workflow/probe/call.h"
#include "workflow/probe/explore/help_text.h"

#define MOST_DEPTH 3
#define MOST_SUBCOMMANDS 500
/* A program that ignores its arguments and never ends would use up all the time. */
#define MOST_TIMEOUTS_IN_A_ROW 3
#define WRONG_FLAG "--no-such-flag"

static const char bad_input[] = "\377\376\000{\"not\": [json, <nor xml\n\200\n";

/* Each is put after a subcommand, but for the word, which goes before it. */
static const char *const help_spellings[] = { "--help", "-h", "help" };
static const char *const version_spellings[] = { "--version", "-V", "-v", "version" };

/* The program itself, whose path is "", or a subcommand. */
struct node {
	const char *path;
	size_t parent;
	unsigned depth;
	struct strlist children;
};

struct tour {
	struct inquiry *inquiry;
	struct node *nodes;
	size_t count;
	size_t spelling; /* of help, as it last worked for a subcommand */
	unsigned timeouts;
	bool has_loaded; /* some call has got past its imports */
};

/* What a call printed. It is empty if the call was not made. */
struct answer {
	struct buffer text;
	struct strlist lines;
	enum vitro_outcome outcome;
	int status;
	bool exists;
};

static void answer_release(struct answer *answer)
{
	buffer_release(&answer->text);
	strlist_release(&answer->lines);
	*answer = (struct answer){ 0 };
}

#define AUTO_ANSWER AUTO(answer_release)

static int may_go_on(struct tour *tour, struct vitro_error *err)
{
	if (tour->timeouts < MOST_TIMEOUTS_IN_A_ROW)
		return inquiry_may_go_on(tour->inquiry, err);
	return inquiry_cut(tour->inquiry, err, "exploring stopped after %d timeouts in a row",
			   MOST_TIMEOUTS_IN_A_ROW);
}

static int make_arguments(const char *path, const char *word, struct strlist *arguments)
{
	const bool goes_first = word && strcmp(word, "help") == 0;

	if (goes_first)
		TRY(strlist_add(arguments, word));
	while (*(path += strspn(path, " "))) {
		TRY(strlist_take(arguments, strndup(path, strcspn(path, " "))));
		path += strcspn(path, " ");
	}
	return word && !goes_first ? strlist_add(arguments, word) : 0;
}

/* Python and Node start well enough, and only then find that the program cannot. */
static bool lacks_module(const struct answer *answer)
{
	const char *text = buffer_text(&answer->text);

	return answer->status == 1 &&
	       (strstr(text, "\nModuleNotFoundError: ") || strstr(text, "MODULE_NOT_FOUND'"));
}

/* `word` may be NULL. */
static int ask(struct tour *tour, const char *purpose, const char *path, const char *word,
	       struct answer *answer, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist arguments = { 0 };
	AUTO_RESULT struct vitro_result *result = NULL;
	struct call call = { .purpose = purpose, .arguments = &arguments };
	int may;

	answer_release(answer);
	TRY(may = may_go_on(tour, err));
	/* A subcommand reads its configuration when it sets to work, if it does at all. */
	call.is_unwatched = path[0] && strcmp(purpose, "no_arguments") != 0;
	if (strcmp(purpose, "bad_stdin") == 0) {
		call.input = bad_input;
		call.input_size = sizeof(bad_input) - 1;
	}
	if (make_arguments(path, word, &arguments) < 0)
		return error_no_memory(err);
	if (may)
		TRY(call_run(tour->inquiry, &call, &result, err));
	if (!result)
		return 0;
	answer->exists = true;
	answer->outcome = vitro_result_outcome(result);
	answer->status = vitro_result_status(result);
	tour->timeouts = answer->outcome == VITRO_TIMEOUT ? tour->timeouts + 1 : 0;
	if (call_append_output(result, &answer->text) < 0 ||
	    help_split(buffer_text(&answer->text), answer->text.size, &answer->lines) < 0)
		return error_no_memory(err);
	tour->has_loaded |= !lacks_module(answer);
	return 0;
}

static bool has_started(const struct answer *answer)
{
	const bool lacks_library = answer->status == 127 &&
				   strcasestr(buffer_text(&answer->text), "loading shared librar");

	return answer->outcome != VITRO_NOT_FOUND && answer->outcome != VITRO_NOT_EXECUTABLE &&
	       !lacks_library;
}

static int rate_help(const struct answer *answer)
{
	return answer->exists + (answer->text.size > 0) + 4 * help_is_help(&answer->lines) +
	       2 * (answer->text.size > 0 && answer->status == 0);
}

static int rate_version(const struct answer *answer)
{
	const bool has_number = answer->status == 0 && strpbrk(buffer_text(&answer->text), DIGITS);

	return answer->exists + 2 * has_number + (has_number && !help_is_help(&answer->lines));
}

static void keep_better(struct answer *best, struct answer *other,
			int (*rate)(const struct answer *))
{
	const struct answer old = *best;

	if (rate(other) <= rate(best))
		return;
	*best = *other;
	*other = old;
}

static bool is_same_list(const struct strlist *one, const struct strlist *other)
{
	for (size_t i = 0; i < one->count && one->count == other->count; i++)
		if (strcmp(one->items[i], other->items[i]) != 0)
			return false;
	return one->count == other->count;
}

/* Many programs answer what they do not understand with their main help. */
static bool repeats_an_ancestor(const struct tour *tour, size_t index)
{
	for (size_t at = index; at > 0;) {
		at = tour->nodes[at].parent;
		if (is_same_list(&tour->nodes[at].children, &tour->nodes[index].children))
			return true;
	}
	return false;
}

static int add_children(struct tour *tour, size_t index, struct vitro_error *err)
{
	struct strlist *found = &tour->inquiry->subcommands;
	const struct node node = tour->nodes[index];

	if (node.children.count == 0 || repeats_an_ancestor(tour, index))
		return 0;
	if (node.depth == MOST_DEPTH)
		return inquiry_cut(tour->inquiry, err,
				   "subcommands more than %d levels deep were not explored",
				   MOST_DEPTH);
	for (size_t i = 0; i < node.children.count; i++) {
		struct node *child;

		if (found->count == MOST_SUBCOMMANDS)
			return inquiry_cut(tour->inquiry, err,
					   "only the first %d subcommands are listed",
					   MOST_SUBCOMMANDS);
		if (strlist_take(found, format_text("%s%s%s", node.path, index ? " " : "",
						    node.children.items[i])) < 0 ||
		    !(child = ARRAY_ADD(tour->nodes, tour->count)))
			return error_no_memory(err);
		*child = (struct node){
			found->items[found->count - 1], index, node.depth + 1, { 0 }
		};
	}
	return 0;
}

static int study(struct tour *tour, size_t index, const struct answer *help,
		 struct vitro_error *err)
{
	struct node *node = &tour->nodes[index];

	if (help_variables(&help->lines, &tour->inquiry->variables) < 0 ||
	    help_subcommands(&help->lines, node->path, &node->children) < 0)
		return error_no_memory(err);
	return add_children(tour, index, err);
}

static int ask_main_help(struct tour *tour, struct vitro_error *err)
{
	struct inquiry *inquiry = tour->inquiry;
	AUTO_ANSWER struct answer best = { 0 };
	AUTO_ANSWER struct answer answer = { 0 };

	TRY(ask(tour, "help", "", help_spellings[0], &best, err));
	inquiry->runs = !best.exists || has_started(&best);
	for (size_t i = 1; i < ARRAY_SIZE(help_spellings) && inquiry->runs; i++) {
		TRY(ask(tour, "help", "", help_spellings[i], &answer, err));
		keep_better(&best, &answer, rate_help);
	}
	if (inquiry->runs) {
		TRY(ask(tour, "no_arguments", "", NULL, &answer, err));
		if (!help_is_help(&best.lines) && help_is_help(&answer.lines))
			keep_better(&best, &answer, rate_help);
	}
	if (best.exists && !tour->has_loaded)
		TRY(inquiry_note(inquiry, err, "it imports a module that the image lacks"));
	inquiry->runs &= tour->has_loaded;
	TRY(study(tour, 0, &best, err));
	inquiry->help = best.text;
	best.text = (struct buffer){ 0 };
	return directory_write(&inquiry->directory, "cli/help.txt", &inquiry->help, err);
}

static int ask_version(struct tour *tour, struct vitro_error *err)
{
	AUTO_ANSWER struct answer best = { 0 };
	AUTO_ANSWER struct answer answer = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(version_spellings) && tour->inquiry->runs; i++) {
		TRY(ask(tour, "version", "", version_spellings[i], &answer, err));
		keep_better(&best, &answer, rate_version);
	}
	if (best.exists && best.status == 0 && !help_is_help(&best.lines) && best.lines.count > 0 &&
	    strpbrk(best.lines.items[0], DIGITS))
		TRY(inquiry_state(tour->inquiry, "version", json_text(best.lines.items[0]), err));
	return directory_write(&tour->inquiry->directory, "cli/version.txt", &best.text, err);
}

static int ask_help(struct tour *tour, size_t index, struct vitro_error *err)
{
	AUTO_ANSWER struct answer best = { 0 };
	AUTO_ANSWER struct answer answer = { 0 };
	/* `help NAME` is the last resort each time, since it often gives just the main help. */
	const size_t order[] = { tour->spelling, !tour->spelling, 2 };

	for (size_t i = 0; i < ARRAY_SIZE(order) && !help_is_help(&best.lines); i++) {
		TRY(ask(tour, "help", tour->nodes[index].path, help_spellings[order[i]], &answer,
			err));
		if (i < 2 && help_is_help(&answer.lines))
			tour->spelling = order[i];
		keep_better(&best, &answer, rate_help);
		if (tour->timeouts > 0)
			break;
	}
	return study(tour, index, &best, err);
}

static int misuse(struct tour *tour, const char *path, struct vitro_error *err)
{
	AUTO_ANSWER struct answer answer = { 0 };

	TRY(ask(tour, "wrong_flag", path, WRONG_FLAG, &answer, err));
	if (answer.outcome == VITRO_TIMEOUT)
		return 0;
	TRY(path[0] ? ask(tour, "no_arguments", path, NULL, &answer, err)
		    : ask(tour, "empty_stdin", path, "-", &answer, err));
	return answer.outcome == VITRO_TIMEOUT ? 0
					       : ask(tour, "bad_stdin", path, NULL, &answer, err);
}

static void tour_release(struct tour *tour)
{
	for (size_t i = 0; i < tour->count; i++)
		strlist_release(&tour->nodes[i].children);
	free(tour->nodes);
}

/* All help comes before the wrong calls, which change files, and which a bound should cut first. */
int explore_cli(struct inquiry *inquiry, struct vitro_error *err)
{
	AUTO(tour_release) struct tour tour = { .inquiry = inquiry };
	struct node *top = ARRAY_ADD(tour.nodes, tour.count);

	if (!top)
		return error_no_memory(err);
	top->path = "";
	TRY(ask_main_help(&tour, err));
	TRY(ask_version(&tour, err));
	if (!inquiry->runs)
		return inquiry->is_cancelled
			       ? 0
			       : inquiry_cut(inquiry, err, "the program does not start");
	for (size_t i = 1; i < tour.count; i++)
		TRY(ask_help(&tour, i, err));
	for (size_t i = 0; i < tour.count; i++)
		TRY(misuse(&tour, tour.nodes[i].path, err));
	return 0;
}
