/*
 * The proxy runs outside the sandbox, and does not know which process sent a request. But the
 * supervisor saw which commands connected to the proxy, and that often leaves only one.
 */
#include "net/endpoint.h"
#include "proto/messages.h"
#include "workflow/audit/observations.h"

/* With more, the search would take long and settle nothing. */
#define MAX_CLIENTS 64
#define MAX_HOSTS 256

struct clients {
	int32_t commands[MAX_CLIENTS];
	size_t count;
};

static bool find_clients(const struct observations *seen, struct clients *clients)
{
	for (size_t i = 0; i < seen->contact_count; i++) {
		const struct seen_contact *contact = &seen->contacts[i];

		if (!contact->is_local || contact->port != PROXY_PORT)
			continue;
		if (contact->by.command == NO_COMMAND || clients->count == MAX_CLIENTS)
			return false;
		clients->commands[clients->count++] = contact->by.command;
	}
	return true;
}

static int names_host(const struct audit_observations *observed, int32_t index, const char *host)
{
	const struct seen_command *command = &observed->seen->commands[index];
	AUTO_FREE char *path = script_of_command(observed, command);
	const char *text;

	if (!path)
		return -1;
	for (size_t i = 1; i < command->argv.count; i++)
		if (strcasestr(command->argv.items[i], host))
			return 1;
	text = json_string_value(json_object_get(observed->script_texts, path));
	return text && strcasestr(text, host);
}

/* Returns the one client that names the host, JSON null if there is no such one, or NULL. */
static json_t *find_sender(const struct audit_observations *observed, const struct clients *clients,
			   const char *host)
{
	int32_t sender = NO_COMMAND;

	for (size_t i = 0; i < clients->count; i++) {
		const int is_named = names_host(observed, clients->commands[i], host);

		if (is_named < 0)
			return NULL;
		if (is_named && sender != NO_COMMAND)
			return json_null();
		if (is_named)
			sender = clients->commands[i];
	}
	return json_integer_or_null(sender);
}

int attribute_proxy_requests(struct audit_observations *observed)
{
	AUTO_JSON json_t *senders = json_object();
	struct clients clients = { 0 };
	size_t index;
	json_t *row;

	if (!find_clients(observed->seen, &clients) || clients.count == 0)
		return 0;
	json_array_foreach (member(observed->lists, "connections"), index, row) {
		const char *host = text_at(row, "host");
		json_t *sender = json_object_get(senders, host);

		if (!*host || json_is_integer(member(row, "command")))
			continue;
		/* One that was allowed may also have been redirected, with no such connection. */
		if (clients.count == 1 && !is_true_at(row, "allowed")) {
			TRY(json_object_set_new(row, "command", json_integer(clients.commands[0])));
			continue;
		}
		if (!sender && json_object_size(senders) < MAX_HOSTS) {
			sender = find_sender(observed, &clients, host);
			TRY(json_object_set_new_nocheck(senders, host, sender));
		}
		if (json_is_integer(sender))
			TRY(json_object_set(row, "command", sender));
	}
	return 0;
}
