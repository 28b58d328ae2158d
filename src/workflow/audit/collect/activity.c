/* Converts the events that the supervisor and the proxy recorded into the lists of a report. */
#include <string.h>

#include "sandbox/process/result.h"
#include "workflow/audit/observations.h"

static json_t *count_of(uint64_t times)
{
	return json_integer((json_int_t)(times & INT64_MAX));
}

static int list_commands(struct audit_observations *observed)
{
	json_t *rows = observations_new_list(observed, "commands");

	if (!rows)
		return -1;
	for (size_t i = 0; i < observed->seen->command_count; i++) {
		const struct seen_command *command = &observed->seen->commands[i];

		TRY(json_array_append_new(
			rows, json_pack("{so so si so so so*}", "argv",
					json_masked_list(&command->argv, NULL), "path",
					json_text(command->path), "pid", command->by.pid, "parent",
					json_integer_or_null(command->by.command), "at_ms",
					json_milliseconds((int64_t)command->by.at_ns),
					"argv_truncated", command->is_cut ? json_true() : NULL)));
	}
	return 0;
}

static int list_missing_programs(struct audit_observations *observed)
{
	json_t *rows = observations_new_list(observed, "missing_programs");

	if (!rows)
		return -1;
	for (size_t i = 0; i < observed->seen->missing_count; i++) {
		const struct seen_missing *missing = &observed->seen->missing[i];
		const char *file =
			declarations_find_program(&observed->target.declarations, missing->name);

		TRY(json_array_append_new(
			rows,
			json_pack("{so so so}", "name", json_text(missing->name), "command",
				  json_integer_or_null(missing->by.command), "declared_by",
				  file ? observations_masked_text(observed, file) : json_null())));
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
	return !result->engine->filters_outbound || contact->port == DNS_PORT ||
	       !address_parse(contact->address, &address) ||
	       address_scope(&address) == SCOPE_PUBLIC;
}

static json_t *contact_to_json(const struct vitro_result *result,
			       const struct seen_contact *contact)
{
	if (contact->kind == CONTACT_LOOKUP)
		return json_pack("{so sb so so}", "name", json_text(contact->address), "allowed",
				 is_allowed(result, contact), "count", count_of(contact->times),
				 "command", json_integer_or_null(contact->by.command));
	return json_pack("{ss sn so si sb so so}", "protocol", protocol_name(contact->kind), "host",
			 "address", json_text(contact->address), "port", contact->port, "allowed",
			 is_allowed(result, contact), "count", count_of(contact->times), "command",
			 json_integer_or_null(contact->by.command));
}

static int list_contacts(struct audit_observations *observed)
{
	const struct vitro_result *result = observed->result;
	AUTO_JSON json_t *proxied = connections_to_json(&result->connections);
	json_t *connections = observations_new_list(observed, "connections");
	json_t *lookups = observations_new_list(observed, "lookups");

	if (!proxied || !connections || !lookups)
		return -1;
	for (size_t i = 0; i < observed->seen->contact_count; i++) {
		const struct seen_contact *contact = &observed->seen->contacts[i];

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
		TRY(observations_add_gap(observed, TOPIC_CONTACTS, false,
					 "the proxy kept only its last %zu attempts",
					 result->connections.count));
	return observations_note_omitted(observed, "connections", result->connections.omitted);
}

static int list_listeners(struct audit_observations *observed)
{
	json_t *rows = observations_new_list(observed, "listeners");

	if (!rows)
		return -1;
	for (size_t i = 0; i < observed->seen->listener_count; i++) {
		const struct seen_contact *listener = &observed->seen->listeners[i];

		TRY(json_array_append_new(
			rows,
			json_pack("{ss so si so}", "protocol", protocol_name(listener->kind),
				  "address", json_text(listener->address), "port", listener->port,
				  "command", json_integer_or_null(listener->by.command))));
	}
	return 0;
}

static int list_escapes(struct audit_observations *observed)
{
	json_t *rows = observations_new_list(observed, "escapes");

	if (!rows)
		return -1;
	for (size_t i = 0; i < observed->seen->escape_count; i++) {
		const struct seen_escape *escape = &observed->seen->escapes[i];

		TRY(json_array_append_new(
			rows, json_pack("{so so so so}", "call", json_text(escape->call), "detail",
					json_text(escape->detail), "count", count_of(escape->times),
					"command", json_integer_or_null(escape->by.command))));
	}
	return 0;
}

static int list_decoys(struct audit_observations *observed)
{
	json_t *rows = observations_new_list(observed, "decoys");

	if (!rows)
		return -1;
	for (size_t i = 0; i < observed->decoys.files.count; i++) {
		AUTO_JSON json_t *path =
			observations_masked_text(observed, observed->decoys.files.items[i]);
		bool was_read = false;

		for (size_t j = 0; path && j < observed->seen->decoy_count; j++)
			was_read |= strcmp(observed->seen->decoys[j].path,
					   json_string_value(path)) == 0;
		TRY(json_array_append_new(rows,
					  json_pack("{sO sb}", "path", path, "read", was_read)));
	}
	return 0;
}

static int list_leftovers(struct audit_observations *observed)
{
	json_t *rows = observations_new_list(observed, "leftover_processes");

	if (!rows)
		return -1;
	for (size_t i = 0; i < observed->seen->leftover_count; i++) {
		const struct seen_leftover *leftover = &observed->seen->leftovers[i];

		TRY(json_array_append_new(rows,
					  json_pack("{si so}", "pid", leftover->by.pid, "argv",
						    json_masked_list(&leftover->argv, NULL))));
	}
	return 0;
}

static int list_samples(struct audit_observations *observed)
{
	json_t *rows = observations_new_list(observed, "samples");

	if (!rows)
		return -1;
	for (size_t i = 0; i < observed->seen->sample_count; i++) {
		const struct seen_sample *sample = &observed->seen->samples[i];

		TRY(json_array_append_new(
			rows,
			json_pack("{so so so}", "at_ms", json_milliseconds((int64_t)sample->at_ns),
				  "memory_bytes", json_integer_or_null(sample->memory_bytes),
				  "cpu_ms", json_milliseconds(sample->cpu_ns))));
	}
	if (vitro_result_usage(observed->result, VITRO_PEAK_MEMORY_BYTES) >= 0)
		return 0;
	return observations_add_gap(
		observed, COVERAGE_PEAK_MEMORY, false,
		"memory is known only from samples here, which can miss a short peak");
}

static int list_gaps(struct audit_observations *observed)
{
	const struct observations *seen = observed->seen;

	for (size_t i = 0; i < seen->gap_count; i++) {
		const struct seen_gap *gap = &seen->gaps[i];

		TRY(observations_add_gap(observed, gap->topic,
					 gap->topic == TOPIC_COMMANDS && gap->is_total, "%s",
					 gap->reason));
	}
	for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
		TRY(observations_note_omitted(observed,
					      topic == TOPIC_LEFTOVERS ? "leftover_processes"
								       : topic_name(topic),
					      seen->omitted[topic]));
	return 0;
}

int observe_activity(struct audit_observations *observed)
{
	static const struct observations nothing;

	observed->seen = result_observations(observed->result);
	if (!observed->seen) {
		observed->seen = &nothing;
		TRY(observations_add_gap(observed, TOPIC_COMMANDS, true,
					 "the command was not watched"));
	}
	TRY(list_commands(observed));
	TRY(list_missing_programs(observed));
	TRY(list_contacts(observed));
	TRY(list_listeners(observed));
	TRY(list_escapes(observed));
	TRY(list_decoys(observed));
	TRY(list_leftovers(observed));
	TRY(list_samples(observed));
	return list_gaps(observed);
}
