#include "workflow/repro/parse/parser.h"

#include "base/buffer.h"
#include "base/text/ansi_escape.h"
#include "data/repro/sanitizer_failures.list.h"

/* A longer line is cut. No sanitizer writes one. */
#define MAX_LINE_LENGTH (64U << 10)

struct parser {
	struct parsed_log *parsed;
	struct report *report; /* the one that is open, or NULL */
	struct stack *stack;   /* where frames go, or NULL to skip them */
	int64_t last_number;   /* the last frame number in that stack, or -1 */
	bool has_placeholder;  /* the crash stack is only UBSan's location, until a real one follows
				*/
};

static const struct {
	const char *name;
	enum tool tool;
} tools[] = {
	{ "AddressSanitizer: ", TOOL_ASAN },   { "UndefinedBehaviorSanitizer: ", TOOL_UBSAN },
	{ "MemorySanitizer: ", TOOL_MSAN },    { "ThreadSanitizer: ", TOOL_TSAN },
	{ "LeakSanitizer: ", TOOL_LSAN },      { "libFuzzer: ", TOOL_LIBFUZZER },
	{ "HWAddressSanitizer: ", TOOL_ASAN },
};

static const char *const failures[] = { DATA_SANITIZER_FAILURES };

/* Captions that give the role of the stack below them. */
static const struct {
	const char *words;
	enum stack_role role;
} captions[] = {
	{ "freed by thread ", STACK_FREE },
	{ "allocated by thread ", STACK_ALLOCATION },
	{ "allocated by main thread", STACK_ALLOCATION },
	{ "Uninitialized value was created by a heap deallocation", STACK_FREE },
	{ "Uninitialized value was created by", STACK_ALLOCATION },
	{ "  Previous ", STACK_OTHER_ACCESS },
	{ "irect leak of ", STACK_CRASH },
};

void parsed_log_release(struct parsed_log *parsed)
{
	report_release(&parsed->first);
	report_release(&parsed->last);
	stack_release(&parsed->loose);
	free(parsed->failure);
	runtime_reports_release(&parsed->runtime);
}

/* Only the first stack of each role counts. */
static void select_stack(struct parser *parser, struct stack *stack)
{
	parser->stack = stack && stack->count == 0 ? stack : NULL;
	parser->last_number = -1;
}

static struct report *open_report(struct parser *parser, enum tool tool, struct bug_class class)
{
	struct report *report;

	parser->parsed->count++;
	report = parser->report = parsed_log_latest(parser->parsed);
	report_release(report);
	report->tool = tool;
	report->class = class;
	parser->has_placeholder = false;
	select_stack(parser, &report->stacks[STACK_CRASH]);
	return report;
}

static enum tool skip_tool(struct slice *line, const char *label)
{
	struct slice rest = *line;

	if (!slice_skip_past(&rest, label))
		return TOOL_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
		if (slice_skip(&rest, tools[i].name)) {
			*line = rest;
			return tools[i].tool;
		}
	return TOOL_NONE;
}

/* TSan and MSan call their findings warnings. Other warnings are just that. */
static enum tool skip_warning(struct slice *line)
{
	const enum tool tool = skip_tool(line, "WARNING: ");

	if (tool == TOOL_MSAN && slice_starts(*line, "use-of-uninitialized-value"))
		return tool;
	return tool == TOOL_TSAN && slice_find(*line, "(pid=") ? tool : TOOL_NONE;
}

static int read_frame(struct parser *parser, struct slice description, int64_t number)
{
	if (number <= parser->last_number)
		parser->stack = NULL;
	parser->last_number = number;
	if (!parser->stack)
		return 0;
	if (parser->has_placeholder && parser->stack == &parser->report->stacks[STACK_CRASH]) {
		stack_release(parser->stack);
		parser->has_placeholder = false;
	}
	return stack_add(parser->stack, description);
}

/* If a path has spaces, only its last word can be distinguished from the line's prefix. */
static struct slice last_word(struct slice text)
{
	const char *space = text.size ? memrchr(text.at, ' ', text.size) : NULL;

	return space ? slice_between(space + 1, slice_end(text)) : text;
}

static int read_runtime_error(struct parser *parser, struct slice place, struct slice message)
{
	struct report *report;
	const bool is_store = slice_starts(message, "store to ");

	/* Other languages print runtime errors too, but without a source location in front. */
	if (place.size == 0 || !(isdigit(slice_end(place)[-1] & 0x7f) ||
				 slice_is(place, "<unknown>") || slice_find(place, "+0x")))
		return 0;
	report = open_report(parser, TOOL_UBSAN, bug_class_of_runtime_error(message));
	if (is_store || slice_starts(message, "load of "))
		report->access = is_store ? "write" : "read";
	parser->has_placeholder = true;
	report->headline = headline_excerpt(message);
	TRY(stack_add_place(&report->place, place));
	return report->headline ? stack_add_place(&report->stacks[STACK_CRASH], place) : -1;
}

/* What follows the class in a summary is PLACE in FUNCTION, and either may be missing. */
static int read_summary_place(struct report *report, struct slice summary)
{
	struct stack *stack = &report->stacks[STACK_CRASH];
	struct slice place = summary, function = summary;

	if (report->tool == TOOL_LIBFUZZER || report_is_class(report, "memory-leak") ||
	    !(slice_skip(&place, "data race ") || slice_skip_past(&place, " ")))
		return 0;
	place = slice_before(place, " in ");
	if (place.size > 3 && memcmp(slice_end(place) - 3, " in", 3) == 0)
		place.size -= 3;
	stack_release(stack);
	TRY(stack_add_place(stack, place));
	if (!slice_skip_past(&function, " in "))
		return 0;
	stack->frames[0].function = headline_excerpt(function);
	return stack->frames[0].function ? 0 : -1;
}

static int read_summary(struct parser *parser, enum tool tool, struct slice summary)
{
	const struct bug_class class = bug_class_of_headline(summary);
	struct report *report = parser->report;

	if (tool == TOOL_ASAN && strcmp(class.name, "memory-leak") == 0)
		tool = TOOL_LSAN;
	if (!report || report->tool != tool)
		report = open_report(parser, tool, class);
	else if (tool == TOOL_LIBFUZZER ||
		 (tool == TOOL_UBSAN && strcmp(class.name, UNCLASSED_BEHAVIOR) != 0))
		report->class = class;
	parser->report = NULL;
	parser->stack = NULL;
	if (report->stacks[STACK_CRASH].count == 0 || parser->has_placeholder)
		TRY(read_summary_place(report, summary));
	parser->has_placeholder = false;
	return 0;
}

/* As in "WRITE of size 4", "Atomic read of size 4" and "caused by a READ memory access". */
static void read_access(struct report *report, struct slice line)
{
	struct slice rest = line;
	const bool has_size = slice_skip_past(&rest, " of size ");
	const struct slice word =
		last_word(slice_before(line, has_size ? " of size " : " memory access"));

	if (word.size == 4 && strncasecmp(word.at, "read", 4) == 0)
		report->access = "read";
	else if (word.size == 5 && strncasecmp(word.at, "write", 5) == 0)
		report->access = "write";
	if (report->access && has_size)
		slice_skip_number(&rest, &report->access_size);
}

static void read_caption(struct parser *parser, struct slice line)
{
	struct report *report = parser->report;

	for (size_t i = 0; i < ARRAY_SIZE(captions); i++) {
		enum stack_role role = captions[i].role;

		if (!slice_find(line, captions[i].words))
			continue;
		/* TSan reports a free as a write. */
		if (role == STACK_OTHER_ACCESS && report_is_class(report, "heap-use-after-free"))
			role = STACK_FREE;
		select_stack(parser, &report->stacks[role]);
		return;
	}
	if (!report->access && report->stacks[STACK_CRASH].count == 0 &&
	    (slice_find(line, " of size ") || slice_find(line, " memory access")))
		read_access(report, line);
}

static const char *find_failure(struct slice line)
{
	/* Under allocator_may_return_null a failed malloc() is only warned of. */
	if (slice_find(line, "WARNING: ") && slice_find(line, "failed to allocate"))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(failures); i++)
		if (slice_find(line, failures[i]))
			return failures[i];
	return NULL;
}

static int note_failure(struct parsed_log *parsed, struct slice line, const char *words)
{
	if (parsed->failure)
		return 0;
	parsed->failure_words = words;
	parsed->failure = headline_excerpt(slice_trim(line));
	return parsed->failure ? 0 : -1;
}

static int read_line(struct parser *parser, struct slice line)
{
	struct slice rest = line;
	const char *failure;
	enum tool tool;
	int64_t number;

	if (slice_skip_past(&rest, ": runtime error: "))
		return read_runtime_error(parser,
					  last_word(slice_before(line, ": runtime error: ")), rest);
	if (stack_line_read(&rest, &number))
		return read_frame(parser, rest, number);
	if ((failure = find_failure(line)))
		return note_failure(parser->parsed, line, failure);
	if ((tool = skip_tool(&rest, "SUMMARY: ")))
		return read_summary(parser, tool, rest);
	if ((tool = skip_tool(&rest, "ERROR: ")) || (tool = skip_warning(&rest))) {
		open_report(parser, tool, bug_class_of_headline(rest))->headline =
			headline_excerpt(rest);
		return parser->report->headline ? 0 : -1;
	}
	if (parser->report)
		read_caption(parser, line);
	return 0;
}

/* Drops NULs, which a log can hold but a C string cannot, and then colour codes. */
static struct slice clean_line(struct slice line, char *room)
{
	size_t whole = 0, size = 0;

	for (size_t at = 0; at < line.size && whole < MAX_LINE_LENGTH; at++)
		if (line.at[at])
			room[whole++] = line.at[at];
	for (size_t at = 0; at < whole;) {
		const size_t skipped = ansi_escape_length(room + at, whole - at);

		if (skipped)
			at += skipped;
		else
			room[size++] = room[at++];
	}
	while (size > 0 && isspace((unsigned char)room[size - 1]))
		size--;
	room[size] = '\0';
	return (struct slice){ room, size };
}

int parsed_log_parse_output(struct parsed_log *parsed, struct slice output, struct slice input)
{
	struct parser parser = { .parsed = parsed, .stack = &parsed->loose, .last_number = -1 };
	AUTO(runtime_parser_release)
	struct runtime_parser runtimes = { .reports = &parsed->runtime, .input = input };
	AUTO_FREE char *room = malloc(MAX_LINE_LENGTH + 1);
	const char *log = output.at;

	if (!room)
		return -1;
	runtime_parser_begin(&runtimes);
	for (size_t start = 0, end; start < output.size; start = end + 1) {
		struct slice line;
		int is_taken;

		for (end = start; end < output.size && log[end] != '\n' && log[end] != '\r';)
			end++;
		if (end == start)
			continue;
		line = clean_line(slice_between(log + start, log + end), room);
		TRY(is_taken = runtime_parser_read(&runtimes, line));
		if (!is_taken)
			TRY(read_line(&parser, line));
	}
	return runtime_parser_finish(&runtimes);
}

int parsed_log_parse(struct parsed_log *parsed, const char *log, size_t size)
{
	return parsed_log_parse_output(parsed, (struct slice){ log, size }, slice_of(""));
}

int vitro_sanitizer_parse(const void *log, size_t size, char **json, struct vitro_error *err)
{
	AUTO_PARSED_LOG struct parsed_log parsed = { 0 };
	size_t count;

	if (parsed_log_parse(&parsed, log, size) < 0)
		return error_no_memory(err);
	count = parsed.count + parsed.runtime.count;
	return json_report(
		json_pack("{ss sI so so}", "schema", "vitro.repro-parse/1", "reports",
			  (json_int_t)count, "failure", json_text_or_null(parsed.failure),
			  "sanitizer",
			  finding_to_json(parsed.count ? &parsed.first : &parsed.runtime.first,
					  count ? "log" : NULL, NULL, NULL)),
		json, err);
}
