#include "workflow/repro/sanitizer_options.h"

/*
 * One program may hold several sanitizers, and the options that they share are taken from whichever
 * variable is read last. So every variable gets all of them. The format adds each frame's module.
 */
#define SHARED                                                                             \
	"halt_on_error=1:abort_on_error=1:print_stacktrace=1:print_summary=1:"             \
	"report_error_type=1:handle_abort=1:handle_sigill=1:handle_sigtrap=1:color=never:" \
	"symbolize=1:allow_addr2line=1:stack_trace_format='    #%n %p in %f %S (%m+%o)'"

static const struct {
	const char *name;
	enum tool tool;
	const char *more;
} variables[] = {
	{ "ASAN_OPTIONS", TOOL_ASAN, ":detect_stack_use_after_return=1" },
	{ "UBSAN_OPTIONS", TOOL_UBSAN, "" },
	{ "MSAN_OPTIONS", TOOL_MSAN, "" },
	{ "TSAN_OPTIONS", TOOL_TSAN, ":history_size=4" },
	{ "LSAN_OPTIONS", TOOL_LSAN, "" },
	{ "HWASAN_OPTIONS", TOOL_ASAN, "" },
};

static int add_path(struct buffer *options, const char *name, const char *path,
		    struct vitro_error *err)
{
	const char quote = strchr(path, '"') ? '\'' : '"';

	if (strchr(path, quote))
		return error_set(
			err, VITRO_E_REFUSED,
			"no sanitizer can be given %s, which has both kinds of quotation mark",
			path);
	if (buffer_printf(options, ":%s=%c%s%c", name, quote, path, quote) < 0)
		return error_no_memory(err);
	return 0;
}

int sanitizer_options_apply(const struct vitro_repro *repro, const struct stage *stage,
			    struct spawn *spawn, struct vitro_error *err)
{
	const bool leaks = repro->detects_leaks || repro->sanitizer == TOOL_LSAN;
	AUTO_FREE char *log = format_text("%s/report", stage->logs);
	AUTO_BUFFER struct buffer paths = { 0 };

	if (!log)
		return error_no_memory(err);
	/* Debian's clang tries only the one path that it was built with. */
	if (stage->symbolizer)
		TRY(add_path(&paths, "external_symbolizer_path", stage->symbolizer, err));
	TRY(add_path(&paths, "log_path", log, err));
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const bool is_chosen =
			repro->sanitizer == TOOL_NONE || repro->sanitizer == variables[i].tool;

		if (strlist_take(&spawn->env,
				 format_text("%s=%s%s:detect_leaks=%d%s", variables[i].name, SHARED,
					     is_chosen ? variables[i].more : "", leaks,
					     paths.data)) < 0)
			return error_no_memory(err);
	}
	return strlist_add(&spawn->unset, "LD_PRELOAD") < 0 ? error_no_memory(err) : 0;
}
