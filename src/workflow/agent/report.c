/* Ends an agent's run, and reports what it did. */
#include <stdio.h>

#include "net/endpoint.h"
#include "sandbox/accessors/sandbox.h"
#include "json/members.h"
#include "json/text.h"

#define STOP_GRACE_MS 2000

static json_t *parse(const char *json)
{
	json_error_t problem;

	return json ? json_loads(json, JSON_ALLOW_NUL, &problem) : NULL;
}

/* Each is written as --allow-host takes it, once, in the order of the first attempts. */
static json_t *refused_hosts(const json_t *result)
{
	AUTO_JSON json_t *seen = json_object();
	json_t *hosts = json_array();

	FOR_EACH (connection, member(result, "connections")) {
		const json_int_t port = integer_at(connection, "port");
		const char *host = string_at(connection, "host");
		struct endpoint endpoint = { .port = port == 80 || port == 443 ? 0
									       : (uint16_t)port };
		AUTO_JSON json_t *name = NULL;

		if (is_true_at(connection, "allowed"))
			continue;
		snprintf(endpoint.host, sizeof(endpoint.host), "%s",
			 host ? host : text_at(connection, "address"));
		name = json_text(endpoint_format(&endpoint).text);
		if (name && json_object_get(seen, json_string_value(name)))
			continue;
		seen = json_with(seen, json_string_value(name), json_true());
		hosts = json_with_item(hosts, json_incref(name));
	}
	return hosts;
}

static int describe(const struct vitro_sandbox *sandbox, const struct vitro_result *result,
		    const struct vitro_changes *changes, char **json, struct vitro_error *err)
{
	AUTO_FREE char *result_text = vitro_result_to_json(result);
	AUTO_JSON json_t *outcome = parse(result_text);
	AUTO_FREE char *changes_text = NULL;
	AUTO_JSON json_t *list = NULL;

	TRY(vitro_changes_list(changes, &changes_text, err));
	list = parse(changes_text);
	return json_report(json_pack("{ss ss ss sO sO sO so}", "schema", "vitro.agent/1", "id",
				     vitro_sandbox_id(sandbox), "name", vitro_sandbox_name(sandbox),
				     "result", outcome, "files", member(list, "files"), "ignored",
				     member(list, "ignored"), "refused_hosts",
				     refused_hosts(outcome)),
			   json, err);
}

int vitro_agent_finish(const struct vitro_sandbox *sandbox, const struct vitro_result *result,
		       struct vitro_changes **changes, char **json, struct vitro_error *err)
{
	struct vitro_changes *found = NULL;
	int status = vitro_sandbox_changes(sandbox, NULL, &found, err);
	int stopped = 0;

	/* What the agent left running could go on spending its key. */
	if (sandbox_engine(sandbox)->keeps_files)
		stopped = vitro_sandbox_stop(sandbox, STOP_GRACE_MS, status < 0 ? NULL : err);
	if (status == 0)
		status = stopped < 0 ? stopped : describe(sandbox, result, found, json, err);
	if (status < 0)
		vitro_changes_free(found);
	else
		*changes = found;
	return status;
}
