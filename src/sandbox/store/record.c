#include "sandbox/store/record.h"

#include <string.h>
#include <time.h>

#include "base/io.h"
#include "engine/snapshot_store.h"
#include "fs/pending_file.h"
#include "sandbox/process/result.h"
#include "json/io.h"
#include "json/members.h"

/*
 * This version number covers the whole state directory. A sandbox has the second format only if it
 * has a project or snapshots, whose files a reader of the first would not show.
 */
#define FIRST_FORMAT 1
#define RECORD_FORMAT 2

static bool read_limits(struct sandbox_record *record, const json_t *limits)
{
	for (enum vitro_limit i = 0; i < LIMIT_COUNT; i++) {
		const char *enforcer;
		double value;

		if (json_unpack(json_object_get(limits, limit_name(i)), "{sF ss}", "value", &value,
				"enforced_by", &enforcer) < 0 ||
		    !(value >= 0 && value < 1e18))
			return false;
		record->limits[i].value =
			(uint64_t)(value * (i == VITRO_CPUS ? MILLICPUS : 1) + 0.5);
		for (uint32_t by = BY_NONE; by <= BY_WATCHDOG; by++)
			if (strcmp(enforcer, enforcer_name(by)) == 0)
				record->limits[i].enforcer = by;
	}
	return true;
}

static bool read_ports(struct sandbox_record *record, const json_t *ports)
{
	for (size_t i = 0; i < json_array_size(ports); i++) {
		struct port *port = ARRAY_ADD(record->ports, record->port_count);
		int sandbox;
		int host;

		if (!port || json_unpack(json_array_get(ports, i), "{si si}", "host_port", &host,
					 "sandbox_port", &sandbox) < 0)
			return false;
		*port = (struct port){ (uint32_t)host, (uint32_t)sandbox };
	}
	return json_is_array(ports);
}

static bool read_fields(struct sandbox_record *record)
{
	const char *engine;
	const char *network;
	const char *other;
	int has_secrets;
	json_t *limits;
	json_t *ports;

	if (json_unpack(record->document, "{ss ss ss sI sb so so ss ss ss s[] ss}", "name",
			&record->name, "image", &record->image, "engine", &engine, "start",
			&record->start, "has_secrets", &has_secrets, "limits", &limits, "ports",
			&ports, "created", &other, "started", &other, "workdir", &other, "argv",
			"network", &network) < 0)
		return false;
	record->has_secrets = has_secrets;
	record->protocol = integer_at(record->document, "protocol");
	while (record->network < NETWORK_UNKNOWN &&
	       strcmp(network, network_name(record->network)) != 0)
		record->network++;
	return engine_find(engine, &record->engine, NULL) == 0 && record->engine &&
	       check_name(record->name, NULL) == 0 && read_limits(record, limits) &&
	       read_ports(record, ports);
}

int sandbox_record_load(struct sandbox_record *record, int dir, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	json_int_t format;

	if (read_file(dir, RECORD_FILE, 64U << 20, &text) < 0)
		return errno == ENOMEM || errno == EMFILE || errno == ENFILE
			       ? error_from_errno(err, "cannot read its record")
			       : error_with_errno(err, VITRO_E_BAD_INPUT, "its record is damaged");
	record->document = json_read(buffer_text(&text), text.size, 0, NULL);
	format = integer_at(record->document, "format");
	if (format >= FIRST_FORMAT && format <= RECORD_FORMAT && read_fields(record))
		return 0;
	sandbox_record_release(record);
	/* Jansson also allocates when it unpacks. */
	if (errno == ENOMEM)
		return error_no_memory(err);
	if (format > RECORD_FORMAT)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "its record has format %lld, from a newer vitro",
				 (long long)format);
	return error_set(err, VITRO_E_BAD_INPUT, "its record is damaged");
}

static json_t *ports_to_json(const struct instance *instance)
{
	json_t *ports = json_array();

	for (size_t i = 0; i < instance->port_count; i++)
		ports = json_with_item(
			ports, json_pack("{si si}", "host_port", (int)instance->ports[i].host,
					 "sandbox_port", (int)instance->ports[i].sandbox));
	return ports;
}

static json_t *labels_to_json(const struct strlist *labels)
{
	json_t *object = json_object();

	for (size_t i = 0; i < labels->count; i++) {
		const char *value = strchrnul(labels->items[i], '=');
		AUTO_FREE char *key = strndup(labels->items[i], (size_t)(value - labels->items[i]));

		object =
			json_with(object, key ? key : "", key ? json_text(value + !!*value) : NULL);
	}
	return object;
}

/* Takes ownership of `document`, which may be NULL. */
static int write_record(int dir, json_t *document, struct vitro_error *err)
{
	AUTO_FREE char *text = NULL;

	TRY(json_report(document, &text, err));
	if (replace_file(dir, RECORD_FILE, text, strlen(text)) < 0)
		return error_from_errno(err, "cannot store the sandbox's record");
	return 0;
}

int sandbox_record_store(int dir, const char *id, const char *name,
			 const struct sandbox_record *previous,
			 const struct start_settings *startup, const struct instance *instance,
			 struct vitro_error *err)
{
	AUTO_STRLIST struct strlist secrets = { 0 };
	const bool has_layers = startup->config.project.source || snapshot_store_is_used(dir);
	AUTO_JSON json_t *now = json_time(time(NULL));

	if (collect_env_values(&secrets, &startup->secret_env) < 0)
		return error_no_memory(err);
	return write_record(
		dir,
		json_pack("{si si ss ss ss so sO sO sI si so so sb so so ss so}", "format",
			  has_layers ? RECORD_FORMAT : FIRST_FORMAT, "protocol", PROTOCOL_VERSION,
			  "id", id, "name", name, "engine", instance->engine->name, "image",
			  json_text(start_settings_image_name(startup)), "created",
			  previous ? json_object_get(previous->document, "created") : now,
			  "started", now, "start", previous ? previous->start + 1 : 1, "pid",
			  instance->launched.pid, "workdir",
			  json_text(startup->config.settings.workdir), "argv",
			  json_masked_list(&startup->argv, &secrets), "has_secrets",
			  secrets.count > 0, "limits",
			  limits_to_json(instance->launched.limits, NULL), "ports",
			  ports_to_json(instance), "network",
			  network_name(startup->config.settings.network), "labels",
			  labels_to_json(&startup->config.labels)),
		err);
}

int sandbox_record_raise_format(int dir, const struct sandbox_record *record,
				struct vitro_error *err)
{
	if (integer_at(record->document, "format") == RECORD_FORMAT)
		return 0;
	return write_record(
		dir,
		json_with(json_deep_copy(record->document), "format", json_integer(RECORD_FORMAT)),
		err);
}

void sandbox_record_release(struct sandbox_record *record)
{
	json_decref(record->document);
	free(record->ports);
	*record = (struct sandbox_record){ 0 };
}

struct exit_reason sandbox_record_exit_reason(int dir)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct exit_reason exit_reason = { 0 };

	if (read_file(dir, EXIT_REASON_FILE, 4096, &bytes) < 0 || bytes.size == 0 ||
	    wire_decode_stored(exit_reason_codec, &exit_reason, bytes.data, bytes.size) < 0)
		return (struct exit_reason){ .reason = ENDED_LOST, .exit_code = -1 };
	return exit_reason;
}

const char *exit_cause_name(const struct exit_reason *exit_reason)
{
	static const char *const names[] = { "lost",	"exited", "signaled", "oom",
					     "stopped", "ttl",	  "disk" };

	return names[exit_reason->reason < ARRAY_SIZE(names) ? exit_reason->reason : ENDED_LOST];
}
