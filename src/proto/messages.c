#include "proto/messages.h"

void limits_codec(struct wire *wire, void *object)
{
	struct limit *limits = object;

	for (size_t i = 0; i < LIMIT_COUNT; i++) {
		wire_u64(wire, &limits[i].value);
		wire_bool(wire, &limits[i].asked);
		wire_u32(wire, &limits[i].enforcer);
	}
}

void allow_list_codec(struct wire *wire, void *object)
{
	struct allow_list *list = object;

	wire_strlist(wire, &list->rules);
	wire_strlist(wire, &list->mirrors);
}

void settings_codec(struct wire *wire, void *object)
{
	struct settings *settings = object;

	wire_nested(wire, limits_codec, settings->limits);
	wire_strlist(wire, &settings->env);
	wire_strlist(wire, &settings->secrets);
	wire_string(wire, &settings->workdir);
	wire_string(wire, &settings->user);
	wire_bool(wire, &settings->read_only);
	wire_bool(wire, &settings->long_lived);
	wire_bool(wire, &settings->writes_to_host);
	wire_u64(wire, &settings->ttl_ms);
	wire_bool(wire, &settings->has_run);
	wire_u32(wire, &settings->network);
	wire_bool(wire, &settings->is_for_files);
	wire_bool(wire, &settings->tied);
	wire_bool(wire, &settings->expects_no_aslr);
}

static void fitting_codec(struct wire *wire, void *object)
{
	struct fitting *fitting = object;

	wire_string(wire, &fitting->path);
	wire_u32(wire, &fitting->mode);
	wire_u32(wire, &fitting->uid);
	wire_u32(wire, &fitting->gid);
}

void lodging_codec(struct wire *wire, void *object)
{
	struct lodging *lodging = object;

	wire_strlist(wire, &lodging->foreign);
	wire_strlist(wire, &lodging->tmpfs);
	wire_strlist(wire, &lodging->volumes);
	wire_strlist(wire, &lodging->writable_shares);
	wire_u64(wire, &lodging->tmpfs_room);
	wire_string(wire, &lodging->boot_id);
	wire_string(wire, &lodging->own_file);
	WIRE_ARRAY(wire, fitting_codec, lodging->fittings, lodging->fitting_count);
	wire_bool(wire, &lodging->takes_workdir);
	wire_strlist(wire, &lodging->listener);
	wire_strlist(wire, &lodging->host_files);
}

void greeting_codec(struct wire *wire, void *object)
{
	struct greeting *greeting = object;

	wire_nested(wire, settings_codec, &greeting->settings);
	wire_nested(wire, lodging_codec, &greeting->lodging);
}

void spawn_codec(struct wire *wire, void *object)
{
	struct spawn *spawn = object;

	wire_strlist(wire, &spawn->argv);
	wire_strlist(wire, &spawn->env);
	wire_string(wire, &spawn->workdir);
	wire_string(wire, &spawn->user);
	wire_u64(wire, &spawn->timeout_ms);
	wire_bool(wire, &spawn->terminal);
	wire_u32(wire, &spawn->window);
	wire_bool(wire, &spawn->main);
	wire_strlist(wire, &spawn->secrets);
	wire_u32(wire, &spawn->observe);
	wire_strlist(wire, &spawn->decoys);
	wire_bool(wire, &spawn->no_aslr);
	wire_strlist(wire, &spawn->unset);
	wire_bool(wire, &spawn->obeys_modes);
}

void ending_codec(struct wire *wire, void *object)
{
	struct ending *ending = object;

	wire_u32(wire, &ending->outcome);
	wire_i32(wire, &ending->exit_code);
	wire_i32(wire, &ending->signal);
	for (size_t i = 0; i < USAGE_COUNT; i++)
		wire_i64(wire, &ending->usage[i]);
	for (size_t i = 0; i < LIMIT_COUNT; i++)
		wire_i32(wire, &ending->reached[i]);
	wire_u64(wire, &ending->stdout_bytes);
	wire_u64(wire, &ending->stderr_bytes);
	wire_text(wire, ending->message, sizeof(ending->message));
	wire_bool(wire, &ending->was_observed);
	wire_bool(wire, &ending->had_no_aslr);
	wire_bool(wire, &ending->knows_other_oom_kills);
	wire_i64(wire, &ending->other_oom_kills);
}

void stop_request_codec(struct wire *wire, void *object)
{
	struct stop_request *request = object;

	wire_u32(wire, &request->grace_ms);
	wire_u32(wire, &request->purpose);
}

void farewell_codec(struct wire *wire, void *object)
{
	struct farewell *farewell = object;

	wire_u32(wire, &farewell->reason);
	wire_i32(wire, &farewell->exit_code);
	wire_i32(wire, &farewell->signal);
	wire_i64(wire, &farewell->at);
	wire_u64(wire, &farewell->output_bytes);
	wire_u32(wire, &farewell->purpose);
	wire_u64(wire, &farewell->ttl_ms);
}

static void process_row_codec(struct wire *wire, void *object)
{
	struct process_row *row = object;

	wire_i32(wire, &row->pid);
	wire_u32(wire, &row->state);
	wire_strlist(wire, &row->argv);
}

void process_table_codec(struct wire *wire, void *object)
{
	struct process_table *table = object;

	WIRE_ARRAY(wire, process_row_codec, table->rows, table->count);
}

void stats_codec(struct wire *wire, void *object)
{
	struct stats *stats = object;

	wire_i64(wire, &stats->cpu_ns);
	wire_i64(wire, &stats->memory_bytes);
	wire_i64(wire, &stats->pids);
	wire_i64(wire, &stats->disk_bytes);
	wire_i64(wire, &stats->oom_kills);
}

const char *limit_name(enum vitro_limit limit)
{
	static const char *const names[LIMIT_COUNT] = { "memory", "cpus", "pids", "disk" };

	return names[limit];
}

const char *network_name(uint32_t network)
{
	static const char *const names[] = { "none", "allow_list", "outbound", "unknown" };

	return names[network < NETWORK_UNKNOWN ? network : NETWORK_UNKNOWN];
}

const char *enforcer_name(uint32_t enforcer)
{
	static const char *const names[] = {
		"none", "cgroup1", "cgroup2", "engine", "rlimit", "watchdog",
	};

	return names[enforcer < ARRAY_SIZE(names) ? enforcer : BY_NONE];
}
