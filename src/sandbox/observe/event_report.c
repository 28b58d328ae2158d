#include "sandbox/observe/event_report.h"

#include <string.h>

#include "net/address.h"
#include "net/dns.h"
#include "sandbox/observe/event_reader.h"
#include "sandbox/process/process.h"

const struct connections *result_connections(const struct vitro_result *result)
{
	return &result->connections;
}

static json_t *count_of(uint64_t times)
{
	return json_integer((json_int_t)(times & INT64_MAX));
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
		return contact->is_local || result->network == NETWORK_OUTBOUND;
	if (contact->is_local || result->network != NETWORK_OUTBOUND)
		return contact->is_local;
	if (result->engine->relays_outbound && contact->kind != CONTACT_TCP)
		return false;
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

static json_t *list_commands(const struct observations *seen)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < seen->command_count; i++) {
		const struct seen_command *command = &seen->commands[i];
		json_t *row = json_pack(
			"{so so si so so so* ss*}", "argv", json_masked_list(&command->argv, NULL),
			"path", json_text(command->path), "pid", command->by.pid, "parent",
			json_integer_or_null(command->by.command), "at_ms",
			json_milliseconds((int64_t)command->by.at_ns), "argv_truncated",
			command->is_cut ? json_true() : NULL, "phase", command->phase);

		row = json_with(row, "cwd", json_text_or_null(command->cwd));
		if (command->is_step)
			row = json_with(row, "is_step", json_true());
		rows = json_with_item(rows, row);
	}
	return rows;
}

static json_t *list_missing_programs(const struct observations *seen)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < seen->missing_count; i++) {
		const struct seen_missing *missing = &seen->missing[i];
		json_t *row = json_pack("{so so so}", "name", json_text(missing->name), "count",
					count_of(missing->times), "command",
					json_integer_or_null(missing->by.command));

		rows = json_with_item(rows, row);
	}
	return rows;
}

static json_t *list_files(const struct observations *seen)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < seen->path_count; i++) {
		const struct seen_path *path = &seen->paths[i];
		json_t *row =
			json_pack("{so sb sb sb so so}", "path", json_text(path->path), "existed",
				  path->existed, "opened", path->was_opened, "for_writing",
				  path->for_writing, "count", count_of(path->times), "command",
				  json_integer_or_null(path->by.command));

		rows = json_with_item(rows, row);
	}
	return rows;
}

static json_t *list_listeners(const struct observations *seen)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < seen->listener_count; i++) {
		const struct seen_contact *listener = &seen->listeners[i];
		json_t *row =
			json_pack("{ss so si so}", "protocol", protocol_name(listener->kind),
				  "address", json_text(listener->address), "port", listener->port,
				  "command", json_integer_or_null(listener->by.command));

		rows = json_with_item(rows, row);
	}
	return rows;
}

static json_t *list_escapes(const struct observations *seen)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < seen->escape_count; i++) {
		const struct seen_escape *escape = &seen->escapes[i];
		json_t *row = json_pack("{so so so so}", "call", json_text(escape->call), "detail",
					json_text(escape->detail), "count", count_of(escape->times),
					"command", json_integer_or_null(escape->by.command));

		rows = json_with_item(rows, row);
	}
	return rows;
}

static json_t *list_leftovers(const struct observations *seen)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < seen->leftover_count; i++) {
		const struct seen_leftover *leftover = &seen->leftovers[i];
		json_t *row = json_pack("{si so}", "pid", leftover->by.pid, "argv",
					json_masked_list(&leftover->argv, NULL));

		rows = json_with_item(rows, row);
	}
	return rows;
}

static bool is_incidental(const struct vitro_result *result, const struct seen_contact *contact)
{
	/* The C library tries this whenever it looks up a user or a host. */
	if (contact->kind == CONTACT_UNIX && !contact->exists &&
	    strstr(contact->address, "/run/nscd/socket"))
		return true;
	/* The proxy's own log, and the list of look-ups, say what these connections were for. */
	return result->network != NETWORK_NONE && contact->is_local &&
	       (contact->port == PROXY_PORT || strcmp(contact->address, NAME_SERVER_ADDRESS) == 0);
}

/* The supervisor's own refusals are usually observed too, and then with their command. */
static bool is_observed(const struct observations *seen, const json_t *attempt)
{
	const char *protocol = json_string_value(json_object_get(attempt, "protocol"));
	const char *host = json_string_value(json_object_get(attempt, "host"));
	const bool is_lookup = protocol && strcmp(protocol, "dns") == 0;

	if (!host || !protocol || (!is_lookup && strcmp(protocol, "tcp") != 0))
		return false;
	for (size_t i = 0; i < seen->contact_count; i++) {
		const struct seen_contact *contact = &seen->contacts[i];

		if (contact->kind == (is_lookup ? CONTACT_LOOKUP : CONTACT_TCP) &&
		    !contact->is_local &&
		    contact->port == json_integer_value(json_object_get(attempt, "port")) &&
		    strcasecmp(contact->address, host) == 0)
			return true;
	}
	return false;
}

static json_t *list_contacts(const struct vitro_result *result, const struct observations *seen,
			     bool lists_lookups)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < seen->contact_count; i++) {
		const struct seen_contact *contact = &seen->contacts[i];

		if ((contact->kind == CONTACT_LOOKUP) == lists_lookups &&
		    !is_incidental(result, contact))
			rows = json_with_item(rows, contact_to_json(result, contact));
	}
	return rows;
}

json_t *event_lists_to_json(const struct vitro_result *result, const struct observations *seen)
{
	AUTO_JSON json_t *connections = list_contacts(result, seen, false);
	AUTO_JSON json_t *proxied = connections_to_json(&result->connections);

	if (!proxied)
		return NULL;
	for (size_t i = 0; i < json_array_size(proxied); i++)
		if (!is_observed(seen, json_array_get(proxied, i)) &&
		    json_array_append(connections, json_array_get(proxied, i)) < 0)
			return NULL;
	return json_pack("{so sO so so so so}", "commands", list_commands(seen), "connections",
			 connections, "lookups", list_contacts(result, seen, true), "listeners",
			 list_listeners(seen), "escapes", list_escapes(seen), "leftover_processes",
			 list_leftovers(seen));
}

/* Topics that the events report has no list for are skipped. */
static int add_gap(json_t *gaps, enum topic topic, bool is_total, const char *reason)
{
	static const char *const lists[TOPIC_COUNT] = {
		[TOPIC_COMMANDS] = "commands",
		[TOPIC_MISSING] = "missing_programs",
		[TOPIC_CONTACTS] = "connections",
		[TOPIC_LISTENERS] = "listeners",
		[TOPIC_ESCAPES] = "escapes",
		[TOPIC_PATHS] = "files",
		[TOPIC_LEFTOVERS] = "leftover_processes",
	};

	if (!lists[topic])
		return 0;
	return json_array_append_new(gaps, json_pack("{ss sb so}", "list", lists[topic], "entirely",
						     is_total, "reason", json_text(reason)));
}

static int add_gaps(json_t *gaps, const struct vitro_result *result, bool is_final)
{
	const struct observations *seen = result_observations(result);
	char reason[96];

	for (size_t i = 0; i < seen->gap_count; i++)
		TRY(add_gap(gaps, seen->gaps[i].topic, seen->gaps[i].is_total,
			    seen->gaps[i].reason));
	if (result->event_reader->what < OBSERVE_PATHS)
		TRY(add_gap(gaps, TOPIC_PATHS, true, "the command was not set to observe files"));
	if (result->connections.omitted > 0) {
		snprintf(reason, sizeof(reason), PROXY_GAP_FORMAT, result->connections.count);
		TRY(add_gap(gaps, TOPIC_CONTACTS, false, reason));
	}
	if (is_final)
		return 0;
	/* The event reader adds its own gaps only at the end. */
	for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
		if (seen->omitted[topic] > 0)
			TRY(add_gap(gaps, topic, false, "the list is full"));
	if (result->network == NETWORK_ALLOW_LIST)
		TRY(add_gap(gaps, TOPIC_CONTACTS, false,
			    "requests to the proxy are listed only in the final report"));
	return add_gap(gaps, TOPIC_MISSING, false,
		       "most missing programs are listed only in the final report");
}

static int report_events(const struct vitro_result *result, bool is_final, char **json,
			 struct vitro_error *err)
{
	const struct observations *seen = result_observations(result);
	AUTO_JSON json_t *gaps = json_array();
	AUTO_JSON json_t *report = json_pack(
		"{ss sb sO so so}", "schema", "vitro.events/1", "final", is_final, "gaps", gaps,
		"missing_programs", list_missing_programs(seen), "files", list_files(seen));

	if (add_gaps(gaps, result, is_final) < 0 ||
	    json_object_update_new(report, event_lists_to_json(result, seen)) < 0)
		return error_no_memory(err);
	return json_report(take_pointer(&report), json, err);
}

int vitro_result_events(const struct vitro_result *result, char **json, struct vitro_error *err)
{
	if (!result_observations(result))
		return with_hint(error_set(err, VITRO_E_USAGE, "the command was not observed"), err,
				 "call vitro_command_set_observe() before it runs");
	return report_events(result, true, json, err);
}

int vitro_process_events(struct vitro_process *process, char **json, bool *has_ended,
			 struct vitro_error *err)
{
	const struct observations *seen;

	/* Only vitro_process_wait() relays streams, so the command would block on them. */
	for (int stream = VITRO_STDIN; stream <= VITRO_STDERR; stream++)
		if (!process->is_taken[stream])
			return with_hint(
				error_set(
					err, VITRO_E_USAGE,
					"events cannot be read while nothing serves the command's streams"),
				err,
				"call vitro_process_take_stream() for all three streams first");
	TRY(process_observations(process, &seen, has_ended, err));
	return report_events(process->result, false, json, err);
}
