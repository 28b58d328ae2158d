/* Converts the events that the supervisor and the proxy recorded into the lists of a report. */
#include <string.h>

#include "sandbox/process/result.h"
#include "workflow/audit/observations.h"

static json_t *count_of(uint64_t times)
{
	return json_integer((json_int_t)(times & INT64_MAX));
}

static int list_commands(struct facts *facts)
{
	json_t *rows = facts_new_list(facts, "commands");

	if (!rows)
		return -1;
	for (size_t i = 0; i < facts->seen->command_count; i++) {
		const struct seen_command *command = &facts->seen->commands[i];

		TRY(json_array_append_new(
			rows, json_pack("{so so si so so so*}", "argv",
					json_masked_list(&command->argv, NULL), "path",
					json_text(command->path), "pid", command->by.pid, "parent",
					json_figure(command->by.command), "at_ms",
					json_milliseconds((int64_t)command->by.at_ns),
					"argv_truncated", command->is_cut ? json_true() : NULL)));
	}
	return 0;
}

static int list_missing_programs(struct facts *facts)
{
	json_t *rows = facts_new_list(facts, "missing_programs");

	if (!rows)
		return -1;
	for (size_t i = 0; i < facts->seen->missing_count; i++) {
		const struct seen_missing *missing = &facts->seen->missing[i];
		const char *file =
			declarations_find_program(&facts->target.declarations, missing->name);

		TRY(json_array_append_new(
			rows, json_pack("{so so so}", "name", json_text(missing->name), "command",
					json_figure(missing->by.command), "declared_by",
					file ? facts_text(facts, file) : json_null())));
	}
	return 0;
}

static const char *protocol_name(enum contact_kind kind)
{
	if (kind == CONTACT_TCP || kind == CONTACT_UDP)
		return kind == CONTACT_TCP ? "tcp" : "udp";
	return kind == CONTACT_UNIX ? "unix" : "ip";
}

/*
 * Whether the sandbox's network permits the connection. This does not mean that the peer answered.
 */
static bool is_allowed(const struct vitro_result *result, const struct seen_contact *contact)
{
	struct address address;

	if (contact->kind == CONTACT_UNIX)
		return contact->exists || contact->address[0] == '@';
	if (contact->kind == CONTACT_LOOKUP)
		return result->network == NETWORK_OUTBOUND;
	if (contact->is_local || result->network != NETWORK_OUTBOUND)
		return contact->is_local;
	/*
	 * A sandbox that may reach only public addresses still gets a name server with a private
	 * one.
	 */
	return !result->engine->fences_outbound || contact->port == DNS_PORT ||
	       !address_parse(contact->address, &address) ||
	       address_scope(&address) == SCOPE_PUBLIC;
}

static json_t *contact_to_json(const struct vitro_result *result,
			       const struct seen_contact *contact)
{
	if (contact->kind == CONTACT_LOOKUP)
		return json_pack("{so sb so so}", "name", json_text(contact->address), "allowed",
				 is_allowed(result, contact), "count", count_of(contact->times),
				 "command", json_figure(contact->by.command));
	return json_pack("{ss sn so si sb so so}", "protocol", protocol_name(contact->kind), "host",
			 "address", json_text(contact->address), "port", contact->port, "allowed",
			 is_allowed(result, contact), "count", count_of(contact->times), "command",
			 json_figure(contact->by.command));
}

static int list_contacts(struct facts *facts)
{
	const struct vitro_result *result = facts->result;
	AUTO_JSON json_t *proxied = connections_to_json(&result->connections);
	json_t *connections = facts_new_list(facts, "connections");
	json_t *lookups = facts_new_list(facts, "lookups");

	if (!proxied || !connections || !lookups)
		return -1;
	for (size_t i = 0; i < facts->seen->contact_count; i++) {
		const struct seen_contact *contact = &facts->seen->contacts[i];

		/* The C library tries this whenever it looks up a user or a host. */
		if (contact->kind == CONTACT_UNIX && !contact->exists &&
		    strstr(contact->address, "/run/nscd/socket"))
			continue;
		/* The proxy's own log has the real destinations of these connections. */
		if (result->network == NETWORK_ALLOW_LIST && contact->is_local &&
		    contact->port == PROXY_PORT)
			continue;
		TRY(json_array_append_new(contact->kind == CONTACT_LOOKUP ? lookups : connections,
					  contact_to_json(result, contact)));
	}
	TRY(json_array_extend(connections, proxied));
	if (result->connections.omitted > 0)
		TRY(facts_add_gap(facts, TOPIC_CONTACTS, false,
				  "the proxy kept only its last %zu attempts",
				  result->connections.count));
	return facts_note_omitted(facts, "connections", result->connections.omitted);
}

static int list_listeners(struct facts *facts)
{
	json_t *rows = facts_new_list(facts, "listeners");

	if (!rows)
		return -1;
	for (size_t i = 0; i < facts->seen->listener_count; i++) {
		const struct seen_contact *listener = &facts->seen->listeners[i];

		TRY(json_array_append_new(rows, json_pack("{ss so si so}", "protocol",
							  protocol_name(listener->kind), "address",
							  json_text(listener->address), "port",
							  listener->port, "command",
							  json_figure(listener->by.command))));
	}
	return 0;
}

static int list_escapes(struct facts *facts)
{
	json_t *rows = facts_new_list(facts, "escapes");

	if (!rows)
		return -1;
	for (size_t i = 0; i < facts->seen->escape_count; i++) {
		const struct seen_escape *escape = &facts->seen->escapes[i];

		TRY(json_array_append_new(
			rows, json_pack("{so so so so}", "call", json_text(escape->call), "detail",
					json_text(escape->detail), "count", count_of(escape->times),
					"command", json_figure(escape->by.command))));
	}
	return 0;
}

static int list_decoys(struct facts *facts)
{
	json_t *rows = facts_new_list(facts, "decoys");

	if (!rows)
		return -1;
	for (size_t i = 0; i < facts->decoys.files.count; i++) {
		AUTO_JSON json_t *path = facts_text(facts, facts->decoys.files.items[i]);
		bool was_read = false;

		for (size_t j = 0; path && j < facts->seen->decoy_count; j++)
			was_read |=
				strcmp(facts->seen->decoys[j].path, json_string_value(path)) == 0;
		TRY(json_array_append_new(rows,
					  json_pack("{sO sb}", "path", path, "read", was_read)));
	}
	return 0;
}

static int list_leftovers(struct facts *facts)
{
	json_t *rows = facts_new_list(facts, "leftover_processes");

	if (!rows)
		return -1;
	for (size_t i = 0; i < facts->seen->leftover_count; i++) {
		const struct seen_leftover *leftover = &facts->seen->leftovers[i];

		TRY(json_array_append_new(rows,
					  json_pack("{si so}", "pid", leftover->by.pid, "argv",
						    json_masked_list(&leftover->argv, NULL))));
	}
	return 0;
}

static int list_samples(struct facts *facts)
{
	json_t *rows = facts_new_list(facts, "samples");

	if (!rows)
		return -1;
	for (size_t i = 0; i < facts->seen->sample_count; i++) {
		const struct seen_sample *sample = &facts->seen->samples[i];

		TRY(json_array_append_new(
			rows,
			json_pack("{so so so}", "at_ms", json_milliseconds((int64_t)sample->at_ns),
				  "memory_bytes", json_figure(sample->memory_bytes), "cpu_ms",
				  json_milliseconds(sample->cpu_ns))));
	}
	if (vitro_result_usage(facts->result, VITRO_PEAK_MEMORY_BYTES) >= 0)
		return 0;
	return facts_add_gap(facts, SIGHT_PEAK_MEMORY, false,
			     "memory is known only from samples here, which can miss a short peak");
}

static int list_gaps(struct facts *facts)
{
	const struct observations *seen = facts->seen;

	for (size_t i = 0; i < seen->gap_count; i++) {
		const struct seen_gap *gap = &seen->gaps[i];

		TRY(facts_add_gap(facts, gap->topic, gap->topic == TOPIC_COMMANDS && gap->is_total,
				  "%s", gap->reason));
	}
	for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
		TRY(facts_note_omitted(
			facts, topic == TOPIC_LEFTOVERS ? "leftover_processes" : topic_name(topic),
			seen->omitted[topic]));
	return 0;
}

int observe_activity(struct facts *facts)
{
	static const struct observations nothing;

	facts->seen = result_observations(facts->result);
	if (!facts->seen) {
		facts->seen = &nothing;
		TRY(facts_add_gap(facts, TOPIC_COMMANDS, true, "the command was not watched"));
	}
	TRY(list_commands(facts));
	TRY(list_missing_programs(facts));
	TRY(list_contacts(facts));
	TRY(list_listeners(facts));
	TRY(list_escapes(facts));
	TRY(list_decoys(facts));
	TRY(list_leftovers(facts));
	TRY(list_samples(facts));
	return list_gaps(facts);
}
