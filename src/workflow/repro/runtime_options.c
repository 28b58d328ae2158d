#include "workflow/repro/runtime_options.h"

#include <string.h>

#include "data/repro/hooks/node_hook.cjs.h"
#include "data/repro/hooks/sitecustomize.py.h"

#define NODE_HOOK "node_hook.cjs"

const struct stage_extras runtime_stage_extras = {
	.hooks = WORDS("sitecustomize.py", DATA_SITECUSTOMIZE, NODE_HOOK, DATA_NODE_HOOK),
	.variables = WORDS("PYTHONPATH", "NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "RUST_BACKTRACE",
			   "RUST_LIB_BACKTRACE"),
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

/* Compiled code leaves out the stack of an exception that it throws often, unless told not to. */
static int set_jvm(const struct stage *stage, bool is_control, struct spawn *spawn)
{
	AUTO_FREE char *options =
		format_text("-XX:ErrorFile=\"%s/jvm.%%p\" -XX:-OmitStackTraceInFastThrow%s",
			    stage->logs, is_control ? " -XX:-StackTraceInThrowable" : "");

	return options ? set(spawn, "JAVA_TOOL_OPTIONS",
			     own_value(stage, spawn, "JAVA_TOOL_OPTIONS"), " ", options)
		       : -1;
}

int runtime_options_apply(const struct stage *stage, bool is_control, struct spawn *spawn,
			  struct vitro_error *err)
{
	/* Only the local engine's directory is the user's choice. */
	if (strpbrk(stage->hooks, "\"\\"))
		return error_set(
			err, VITRO_E_REFUSED,
			"Node and the JVM cannot be given %s, which has a quotation mark or a backslash",
			stage->hooks);
	if (set_python(stage, spawn) < 0 || set_node(stage, spawn) < 0 ||
	    set_rust(stage, is_control, spawn) < 0 || set_jvm(stage, is_control, spawn) < 0 ||
	    strlist_add(&spawn->env, is_control ? "GOTRACEBACK=none" : "GOTRACEBACK=crash") < 0)
		return error_no_memory(err);
	return 0;
}
