#include "frontend/mcp/tools/call.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "frontend/mcp/tools/text.h"

const char *call_text(const struct tool_call *call, const char *name)
{
	return json_string_value(json_object_get(call->arguments, name));
}

bool call_answer(struct tool_call *call, json_t *content, json_t *structured, bool is_error)
{
	json_t *shown = call->reply.revision->has_structured_content ? structured : NULL;
	enum call_state open = CALL_OPEN;
	const bool is_wanted = atomic_compare_exchange_strong(&call->state, &open, CALL_ANSWERED);

	if (is_wanted)
		reply_result(&call->reply,
			     json_pack("{sO sO* sb}", "content", content, "structuredContent",
				       shown, "isError", is_error));
	json_decref(content);
	json_decref(structured);
	return is_wanted;
}

static json_t *describe_error(const struct vitro_error *err)
{
	struct page page = { 0 };

	page_wrap(&page, "Error: ", vitro_error_message(err), "");
	if (*vitro_error_hint(err))
		page_wrap(&page, "\nHint: ", vitro_error_hint(err), "");
	return text_finish(&page);
}

void call_fail(struct tool_call *call, const struct vitro_error *err)
{
	call_answer(call, text_content(describe_error(err)),
		    parse_and_free_report(vitro_error_to_json(err)), true);
}

json_t *text_content(json_t *text)
{
	return json_pack("[{ss so}]", "type", "text", "text", text);
}

json_t *parse_and_free_report(char *json)
{
	json_t *report = json ? json_loads(json, JSON_ALLOW_NUL, NULL) : NULL;

	free(json);
	return report;
}
