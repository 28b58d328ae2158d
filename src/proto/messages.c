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
	wire_strlist(wire, &list->own_mirrors);
	wire_bool(wire, &list->is_outbound);
}

void arrival_codec(struct wire *wire, void *object)
{
	struct arrival *arrival = object;
	uint32_t port = arrival->target.port;

	wire_u32(wire, &arrival->kind);
	wire_text(wire, arrival->target.host, sizeof(arrival->target.host));
	wire_u32(wire, &port);
	arrival->target.port = (uint16_t)port;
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
	wire_bool(wire, &settings->persistent);
	wire_bool(wire, &settings->writes_to_host);
	wire_u64(wire, &settings->ttl_ms);
	wire_bool(wire, &settings->has_run);
	wire_u32(wire, &settings->network);
	wire_bool(wire, &settings->files_only);
	wire_bool(wire, &settings->tied);
	wire_bool(wire, &settings->expects_no_aslr);
	wire_bool(wire, &settings->is_login);
	wire_string(wire, &settings->project);
	wire_bool(wire, &settings->redirects);
	wire_nested(wire, allow_list_codec, &settings->allowed);
}

static void mount_fixup_codec(struct wire *wire, void *object)
{
	struct mount_fixup *fixup = object;

	wire_string(wire, &fixup->path);
	wire_u32(wire, &fixup->mode);
	wire_u32(wire, &fixup->uid);
	wire_u32(wire, &fixup->gid);
}

void container_mounts_codec(struct wire *wire, void *object)
{
	struct container_mounts *mounts = object;

	wire_strlist(wire, &mounts->foreign);
	wire_strlist(wire, &mounts->tmpfs);
	wire_strlist(wire, &mounts->volumes);
	wire_strlist(wire, &mounts->writable_shares);
	wire_u64(wire, &mounts->tmpfs_capacity);
	wire_string(wire, &mounts->boot_id);
	wire_string(wire, &mounts->own_binary);
	WIRE_ARRAY(wire, mount_fixup_codec, mounts->fixups, mounts->fixup_count);
	wire_bool(wire, &mounts->uses_image_workdir);
	wire_strlist(wire, &mounts->listener);
	wire_strlist(wire, &mounts->host_files);
	wire_bool(wire, &mounts->has_name_server);
}

void tunnel_hello_codec(struct wire *wire, void *object)
{
	struct tunnel_hello *hello = object;

	wire_u32(wire, &hello->protocol);
	wire_nested(wire, settings_codec, &hello->settings);
	wire_nested(wire, container_mounts_codec, &hello->mounts);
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
	wire_bool(wire, &spawn->no_input);
	wire_bool(wire, &spawn->merges_output);
	wire_u32(wire, &spawn->trace);
	wire_u64(wire, &spawn->program_size);
	wire_string(wire, &spawn->name);
}

void termination_codec(struct wire *wire, void *object)
{
	struct termination *termination = object;

	wire_u32(wire, &termination->outcome);
	wire_i32(wire, &termination->exit_code);
	wire_i32(wire, &termination->signal);
	for (size_t i = 0; i < USAGE_COUNT; i++)
		wire_i64(wire, &termination->usage[i]);
	for (size_t i = 0; i < LIMIT_COUNT; i++)
		wire_i32(wire, &termination->reached[i]);
	wire_u64(wire, &termination->stdout_bytes);
	wire_u64(wire, &termination->stderr_bytes);
	wire_text(wire, termination->message, sizeof(termination->message));
	wire_bool(wire, &termination->was_observed);
	wire_bool(wire, &termination->had_no_aslr);
	wire_bool(wire, &termination->knows_other_oom_kills);
	wire_i64(wire, &termination->other_oom_kills);
	wire_bool(wire, &termination->was_traced);
	wire_bool(wire, &termination->has_fault);
}

void stop_request_codec(struct wire *wire, void *object)
{
	struct stop_request *request = object;

	wire_u32(wire, &request->grace_ms);
	wire_u32(wire, &request->purpose);
}

void exit_reason_codec(struct wire *wire, void *object)
{
	struct exit_reason *exit_reason = object;

	wire_u32(wire, &exit_reason->reason);
	wire_i32(wire, &exit_reason->exit_code);
	wire_i32(wire, &exit_reason->signal);
	wire_i64(wire, &exit_reason->at);
	wire_u64(wire, &exit_reason->output_bytes);
	wire_u32(wire, &exit_reason->purpose);
	wire_u64(wire, &exit_reason->ttl_ms);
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

void state_change_codec(struct wire *wire, void *object)
{
	struct state_change *change = object;

	wire_u32(wire, (uint32_t *)&change->what);
	wire_u64(wire, &change->ttl_ms);
}

void run_state_codec(struct wire *wire, void *object)
{
	struct run_state *state = object;

	wire_bool(wire, &state->is_paused);
	wire_bool(wire, &state->expires);
	wire_u64(wire, &state->ms_left);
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
