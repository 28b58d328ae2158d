/* Lists a library's exported names, using its interpreter or a shared object's symbol table. */
#include <string.h>

#include "data/probe/node_exports.js.h"
#include "data/probe/python_exports.py.h"
#include "workflow/probe/call.h"

#define MAX_EXPORTS 100000
#define MAX_LISTING (8U << 20)
/* The scripts start each line of the listing with this, since a module may print anything. */
#define TAG "export: "

static int read_listing(const char *text, struct strlist *names)
{
	while ((text = strstr(text, "\n" TAG)) && names->count < MAX_EXPORTS) {
		text += strlen("\n" TAG);
		TRY(strlist_take(names, strndup(text, strcspn(text, "\n"))));
	}
	return 0;
}

static int list_module_exports(struct probe_session *session, struct vitro_error *err)
{
	const bool is_node = session->target.type.runtime == RUNTIME_NODE;
	AUTO_STRLIST struct strlist arguments = { 0 };
	AUTO_RESULT struct vitro_result *result = NULL;
	const struct probe_call call = {
		.purpose = "exports",
		.arguments = &arguments,
		.label = "listing the exports",
		.max_output = MAX_LISTING,
	};
	const char *listing;
	size_t size;

	if (strlist_add_all(&arguments, WORDS(is_node ? "-e" : "-c",
					      is_node ? DATA_NODE_EXPORTS : DATA_PYTHON_EXPORTS,
					      session->target.module)) < 0)
		return error_no_memory(err);
	TRY(call_run(session, &call, &result, err));
	session->runs = result && vitro_result_status(result) == 0;
	if (!session->runs)
		return probe_session_note_incomplete(session, "the exported names", err,
						     "the library could not be loaded");
	listing = vitro_result_output(result, VITRO_STDOUT, &size);
	for (const char *at = listing; at < listing + size; at += strlen(at) + 1)
		if (read_listing(at, &session->exports) < 0)
			return error_no_memory(err);
	if (session->exports.count == MAX_EXPORTS ||
	    vitro_result_output_truncated(result, VITRO_STDOUT))
		return probe_session_note_incomplete(session, "the exported names", err,
						     "not all exported names are listed");
	return 0;
}

int explore_library(struct probe_session *session, struct vitro_error *err)
{
	struct target *target = &session->target;
	AUTO_BUFFER struct buffer text = { 0 };

	if (target->module) {
		/* The caller's own runs then go to the interpreter too. */
		strlist_release(&target->command);
		if (strlist_add(&target->command,
				target->type.runtime == RUNTIME_NODE ? "node" : "python3") < 0)
			return error_no_memory(err);
		TRY(list_module_exports(session, err));
	} else if (strlist_extend(&session->exports, &target->exports) < 0) {
		return error_no_memory(err);
	}
	for (size_t i = 0; i < session->exports.count; i++)
		if (buffer_printf(&text, "%s\n", session->exports.items[i]) < 0)
			return error_no_memory(err);
	TRY(directory_write(&session->directory, "library/exports.txt", &text, err));
	return probe_session_record(session, "exports",
				    json_pack("{ss}", "file", "library/exports.txt"), err,
				    "%zu exported names", session->exports.count);
}
