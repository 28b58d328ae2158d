#include "workflow/repro/runtime_options.h"

#include <string.h>

#include "data/repro/hooks/node_hook.cjs.h"
#include "data/repro/hooks/sitecustomize.py.h"

#define NODE_HOOK "node_hook.cjs"

#define JVM_ANNOUNCEMENT "Picked up JAVA_TOOL_OPTIONS:"
#define JVM_ERROR_FILE "-XX:ErrorFile=\""
/* Compiled code leaves out the stack of an exception that it throws often, unless told not to. */
#define JVM_AFTER_LOGS "/jvm.%p\" -XX:-OmitStackTraceInFastThrow"
#define JVM_DISPATCH "java.lang.Thread::dispatchUncaughtException"
#define JVM_LAUNCH "sun.launcher.LauncherHelper::checkAndLoadMain"

const struct stage_extras runtime_stage_extras = {
	.hooks = WORDS("sitecustomize.py", DATA_SITECUSTOMIZE, NODE_HOOK, DATA_NODE_HOOK),
	.variables = WORDS("PYTHONPATH", "NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS",
			   "RUST_BACKTRACE", "RUST_LIB_BACKTRACE"),
};

/* Returns the value that the program would have had, or "". */
static const char *own_value(const struct stage *stage, const struct spawn *spawn, const char *name)
{
	const char *value = env_get(&spawn->env, name);

	value = value ? value : env_get(&stage->variables, name);
	return value ? value : "";
}

static int set(struct spawn *spawn, const char *name, const char *first, const char *separator,
	       const char *second)
{
	return strlist_take(&spawn->env,
			    format_text("%s=%s%s%s", name, first,
					first[0] && second[0] ? separator : "", second));
}

static int set_python(const struct stage *stage, struct spawn *spawn)
{
	TRY(set(spawn, "PYTHONPATH", stage->hooks, ":", own_value(stage, spawn, "PYTHONPATH")));
	return strlist_add(&spawn->env, "PYTHONFAULTHANDLER=1");
}

static bool restricts_reading(const char *options)
{
	return strstr(options, "--permission") || strstr(options, "--experimental-permission");
}

/* Under Node's permission model, a hook that cannot be read would stop the program. */
static int set_node(const struct stage *stage, struct spawn *spawn)
{
	const char *own = own_value(stage, spawn, "NODE_OPTIONS");
	AUTO_FREE char *option = format_text("--require \"%s/" NODE_HOOK "\"", stage->hooks);

	for (size_t i = 0; i < spawn->argv.count; i++)
		if (restricts_reading(spawn->argv.items[i]))
			return 0;
	if (restricts_reading(own))
		return 0;
	return option ? set(spawn, "NODE_OPTIONS", option, " ", own) : -1;
}

/* Errors that a program handles take their backtraces from the second variable. */
static int set_rust(const struct stage *stage, bool is_control, struct spawn *spawn)
{
	const char *own = own_value(stage, spawn, "RUST_BACKTRACE");

	if (!own_value(stage, spawn, "RUST_LIB_BACKTRACE")[0])
		TRY(set(spawn, "RUST_LIB_BACKTRACE", own[0] ? own : "0", "", ""));
	return strlist_add(&spawn->env, is_control ? "RUST_BACKTRACE=0" : "RUST_BACKTRACE=full");
}

/*
 * The JVM has no log of uncaught exceptions, but it passes each to one method. With -Xcomp, a
 * method is compiled when it is first called, and that can be logged. The launcher's method is
 * always called, so it shows that the log works.
 */
static int set_handler_log(const struct stage *stage, struct spawn *spawn)
{
	AUTO_FREE char *options =
		format_text("-XX:+IgnoreUnrecognizedVMOptions -Xcomp -XX:CompileCommand=quiet"
			    " -XX:CompileCommand=compileonly," JVM_DISPATCH
			    " -XX:CompileCommand=compileonly," JVM_LAUNCH
			    " -Xlog:jit+compilation=debug:file=\"%s/jit.%%p\":none",
			    stage->logs);

	/* Unlike JAVA_TOOL_OPTIONS, this variable overrides the command line. */
	return options ? set(spawn, "_JAVA_OPTIONS", own_value(stage, spawn, "_JAVA_OPTIONS"), " ",
			     options)
		       : -1;
}

enum handler_call jvm_handler_call(struct slice log)
{
	if (slice_find(log, JVM_DISPATCH))
		return HANDLER_CALLED;
	return slice_find(log, JVM_LAUNCH) ? HANDLER_NOT_CALLED : HANDLER_UNKNOWN;
}

static int set_jvm(const struct stage *stage, enum control control, struct spawn *spawn)
{
	AUTO_BUFFER struct buffer options = { 0 };

	TRY(buffer_printf(&options, JVM_ERROR_FILE "%s%s%s", stage->logs, JVM_AFTER_LOGS,
			  control ? " -XX:-StackTraceInThrowable" : ""));
	if (control == CONTROL_JVM_HANDLER)
		TRY(set_handler_log(stage, spawn));
	return set(spawn, "JAVA_TOOL_OPTIONS", own_value(stage, spawn, "JAVA_TOOL_OPTIONS"), " ",
		   options.data);
}

/* Returns what vitro has caused of a line that starts with the announcement. It may be empty. */
static struct slice find_added(const struct stage *stage, struct slice line)
{
	struct slice own = line;

	if (!slice_cut_end(&own, JVM_AFTER_LOGS "\n") || !slice_cut_end(&own, stage->logs) ||
	    !slice_cut_end(&own, " " JVM_ERROR_FILE))
		return slice_between(line.at, line.at);
	return slice_is(own, JVM_ANNOUNCEMENT) ? line
					       : slice_between(slice_end(own), slice_end(line) - 1);
}

/* A truncated output is left alone, because its head and its tail have fixed sizes. */
void jvm_hide_options(const struct stage *stage, struct output *output)
{
	struct buffer *bytes = &output->bytes;
	struct slice rest = { buffer_text(bytes), bytes->size };
	size_t kept = 0;

	if (output->is_truncated || !stage->logs || !slice_find(rest, JVM_ANNOUNCEMENT))
		return;
	while (rest.size > 0) {
		const char *start = slice_split(&rest, '\n').at;
		const struct slice line = slice_between(start, rest.at);
		const struct slice added = slice_starts(line, JVM_ANNOUNCEMENT)
						   ? find_added(stage, line)
						   : slice_between(start, start);
		const struct slice parts[] = { slice_between(start, added.at),
					       slice_between(slice_end(added), rest.at) };

		for (size_t i = 0; i < ARRAY_SIZE(parts); kept += parts[i++].size)
			memmove(bytes->data + kept, parts[i].at, parts[i].size);
	}
	output->total -= bytes->size - kept;
	bytes->data[bytes->size = kept] = '\0';
}

int runtime_options_apply(const struct stage *stage, enum control control, struct spawn *spawn,
			  struct vitro_error *err)
{
	/* Only the local engine's directory is the user's choice. */
	if (strpbrk(stage->hooks, "\"\\"))
		return error_set(
			err, VITRO_E_REFUSED,
			"Node and the JVM cannot be given %s, which has a quotation mark or a backslash",
			stage->hooks);
	if (set_python(stage, spawn) < 0 || set_node(stage, spawn) < 0 ||
	    set_rust(stage, control, spawn) < 0 || set_jvm(stage, control, spawn) < 0 ||
	    strlist_add(&spawn->env, control ? "GOTRACEBACK=none" : "GOTRACEBACK=crash") < 0)
		return error_no_memory(err);
	return 0;
}
