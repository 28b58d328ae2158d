/* Builds the command lines with which the keeper creates, restarts and kills a container. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/boot_id.h"
#include "base/io.h"
#include "engine/container_caps.h"
#include "engine/docker/helper_images.h"
#include "engine/docker/inspect.h"
#include "engine/docker/launch.h"
#include "engine/docker/mounts.h"
#include "engine/docker/supervisor_volume.h"
#include "host/id_map.h"
#include "proto/request.h"

#define OVERRIDE_VARIABLE "CONTAINERS_CONF_OVERRIDE"
#define CPU_PERIOD_US 100000
#define PIDS_MAX_LIMIT (UINT64_C(1) << 22)
/* Docker's minimum. The supervisor's watchdog enforces lower limits. */
#define MIN_MEMORY (UINT64_C(6) << 20)

static const char *const security_flags[] = {
	"--user=0:0",
	"--cap-drop=ALL",
	CONTAINER_CAPS("--cap-add="),
	"--security-opt=no-new-privileges",
	"--network=none",
	"--ipc=private",
	"--cgroupns=private",
	NULL,
};

/* Nothing may run beside the supervisor, or store or touch its stream. */
static const char *const minimal_flags[] = {
	"--pull=never",
	"--init=false",
	"--no-healthcheck",
	"--log-driver=none",
	"--workdir=/",
	"--hostname=" HOSTNAME,
	"--add-host=" HOSTNAME ":127.0.0.1",
	"--sig-proxy=false",
	NULL,
};

/* A quota rather than --cpus, which a daemon with fewer CPUs than this machine would refuse. */
static int add_cpu_quota(struct strlist *line, uint64_t millicpus)
{
	TRY(strlist_take(line, format_text("--cpu-period=%d", CPU_PERIOD_US)));
	return strlist_take(
		line, format_text("--cpu-quota=%" PRIu64, millicpus * CPU_PERIOD_US / MILLICPUS));
}

static int add_limits(struct strlist *line, const struct engine_cache *cache,
		      const struct limit *limits)
{
	AUTO_BUFFER struct buffer entry = { 0 };
	const uint64_t pids = limits[VITRO_PIDS].value;
	const uint64_t asked = limits[VITRO_MEMORY].value;
	const uint64_t memory = asked > MIN_MEMORY ? asked : MIN_MEMORY;

	TRY(strlist_take(line, format_text("--memory=%" PRIu64, memory)));
	TRY(strlist_take(line, format_text("--memory-swap=%" PRIu64, memory)));
	if (!engine_cache_get(cache, NO_CPU_QUOTA_KEY, &entry))
		TRY(add_cpu_quota(line, limits[VITRO_CPUS].value));
	/* The extra process is the supervisor. */
	return strlist_take(line, format_text("--pids-limit=%" PRIu64,
					      pids < PIDS_MAX_LIMIT ? pids + 1 : pids));
}

/*
 * Configuration can make a client remote, and the only sign of that is that it rejects these flags.
 */
static int add_if_local(struct strlist *line, const char *const *flags, int dir)
{
	return marker_exists(dir, REMOTE_CLIENT_FILE) ? 0 : strlist_add_all(line, flags);
}

/* A rootless engine maps the caller's subgids, and fails on a sysctl that names any other group. */
static bool has_every_group(void)
{
	struct id_maps maps = { 0 };
	struct vitro_error ignored;
	uint64_t count = 0;

	if (id_maps_choose(0, 0, false, &maps, &ignored) == 0)
		for (size_t i = 0; i < maps.groups.count; i++)
			count += maps.groups.ranges[i].count;
	wire_free(id_maps_codec, &maps);
	return count >= SANDBOX_IDS;
}

static int begin_run(const struct client *client, const struct engine_cache *cache,
		     const struct sandbox_config *config, int dir, struct plan *plan)
{
	struct strlist *line = &plan->container.attach;

	TRY(client_line(client,
			WORDS("run", "--interactive", "--name", container_name(plan->id).text,
			      "--label", cache->label),
			line));
	if (!is_kept(&plan->settings))
		TRY(strlist_add(line, "--rm"));
	if (config->runtime)
		TRY(strlist_take(line, format_text("--runtime=%s", config->runtime)));
	if (client->dialect->ipv6_flag && access("/proc/sys/net/ipv6", F_OK) == 0)
		TRY(strlist_add(line, client->dialect->ipv6_flag));
	if (client->dialect->ping_flag && has_every_group())
		TRY(strlist_add(line, client->dialect->ping_flag));
	TRY(strlist_add_all(line, WORDS(client->dialect->platform_flag)));
	TRY(strlist_add_all(line, security_flags));
	if (config->settings.network != NETWORK_NONE)
		TRY(strlist_add_all(line, client->dialect->dns_flags));
	TRY(strlist_add_all(line, minimal_flags));
	TRY(strlist_add_all(line, client->dialect->run_flags));
	TRY(add_if_local(line, client->dialect->local_run_flags, dir));
	TRY(strlist_add_all(line, client->dialect->attach_flags));
	return add_limits(line, cache, plan->settings.limits);
}

static int end_run(const struct client *client, const struct engine_cache *cache,
		   const char *image_id, struct plan *plan)
{
	struct strlist *line = &plan->container.attach;
	const struct supervisor_directory directory = supervisor_directory(plan->id);

	TRY(supervisor_volume_mount(client->dialect, cache, directory.text, false, line));
	TRY(strlist_take(line, format_text("--entrypoint=%s/" INIT_NAME, directory.text)));
	return strlist_add_all(line, WORDS(image_id, CONTAINER_MAIN_ROLE));
}

/*
 * If the client cannot be asked whether it is remote, the boot ID also guards bind mounts. Another
 * runtime, such as gVisor, may report a boot ID of its own.
 */
static int require_same_boot(const struct dialect *dialect, const struct sandbox_config *config,
			     struct container_mounts *mounts, struct vitro_error *err)
{
	const bool has_unchecked_mounts = config->share_count > 0 && !dialect->address_query;
	struct boot_id id;

	if (!(has_host_files(config) || has_unchecked_mounts) || config->runtime)
		return 0;
	id = read_boot_id();
	if (!id.text[0])
		return error_from_errno(err, "cannot read this machine's boot id");
	mounts->boot_id = strdup(id.text);
	return mounts->boot_id ? 0 : error_no_memory(err);
}

static int plan_first_start(const struct client *client, const struct sandbox_config *config,
			    int dir, struct container_record *record, struct plan *plan,
			    struct vitro_error *err)
{
	json_auto_t *inspect = json_loads(record->inspect, 0, NULL);
	const struct digest image = inspect_id(inspect);
	AUTO_ENGINE_CACHE struct engine_cache cache = ENGINE_CACHE_INIT;
	AUTO_STRLIST struct strlist volumes = { 0 };

	TRY(engine_cache_open(&cache, client->dialect->name, err));
	if (inspect_volumes(inspect, &volumes) < 0 ||
	    begin_run(client, &cache, config, dir, plan) < 0)
		return error_no_memory(err);
	TRY(mounts_plan(client->dialect, &cache, config, dir, &volumes, record,
			&plan->container.attach, err));
	if (client->dialect->copies_hosts && plan->settings.read_only &&
	    !marker_exists(dir, REMOTE_CLIENT_FILE))
		TRY(mounts_add_name_files(client->dialect, config, record, &plan->container.attach,
					  err));
	if (end_run(client, &cache, image.hex, plan) < 0)
		return error_no_memory(err);
	TRY(supervisor_volume_ensure(client, &cache, image.hex, plan->id, err));
	record->has_container = true;
	record->has_only_loopback = true;
	record->protocol = PROTOCOL_VERSION;
	return container_record_save(record, client->dialect, dir, is_kept(&plan->settings), err);
}

static int upgrade_supervisor(const struct client *client, const char *id, int dir,
			      struct container_record *record, struct vitro_error *err)
{
	json_auto_t *inspect = json_loads(record->inspect, 0, NULL);

	TRY(supervisor_volume_upgrade(client, inspect_id(inspect).hex, id, err));
	record->protocol = PROTOCOL_VERSION;
	record->is_upgraded = true;
	return container_record_save(record, client->dialect, dir, true, err);
}

bool container_predates_relay(const struct engine *engine, int dir)
{
	AUTO_CONTAINER_RECORD struct container_record record = { 0 };

	return container_record_load(&record, dialect_of(engine->name), dir, NULL) > 0 &&
	       record.has_container && !record.has_only_loopback;
}

static int plan_restart(const struct client *client, const struct sandbox_config *config, int dir,
			struct container_record *record, struct plan *plan, struct vitro_error *err)
{
	struct strlist *line = &plan->container.attach;

	if (plan->settings.network == NETWORK_OUTBOUND && !record->has_only_loopback)
		return error_set(err, VITRO_E_REFUSED,
				 "the sandbox's container is on %s's own network",
				 client->dialect->name);
	TRY(mounts_check_restart(client->dialect, config, record, err));
	if (record->protocol != PROTOCOL_VERSION)
		TRY(upgrade_supervisor(client, plan->id, dir, record, err));
	if (client_line(client, WORDS("start", "--attach", "--interactive"), line) < 0 ||
	    add_if_local(line, client->dialect->local_start_flags, dir) < 0 ||
	    strlist_add_all(line, client->dialect->attach_flags) < 0 ||
	    strlist_add(line, container_name(plan->id).text) < 0)
		return error_no_memory(err);
	return 0;
}

static int plan_kill(const struct client *client, struct plan *plan)
{
	struct strlist *line = &plan->container.kill;

	if (is_kept(&plan->settings)) {
		TRY(client_line(client, WORDS("kill"), line));
	} else {
		TRY(client_line(client, WORDS("rm", "--volumes"), line));
		TRY(strlist_add_all(line, client->dialect->force_flags));
	}
	return strlist_add(line, container_name(plan->id).text);
}

int container_pass_environment(struct container_plan *plan, struct vitro_error *err)
{
	return environ && strlist_add_all(&plan->env, (const char *const *)environ) < 0
		       ? error_no_memory(err)
		       : 0;
}

/* Podman 4.5 and later honour this variable. If the caller has set it, it is left alone. */
static int override_containers_conf(const struct dialect *dialect, struct strlist *env,
				    struct vitro_error *err)
{
	AUTO_FREE char *path = NULL;

	if (!dialect->override || env_get(env, OVERRIDE_VARIABLE))
		return 0;
	TRY(engine_cache_write_file(dialect->name, "override.conf", dialect->override, &path, err));
	return strlist_take(env, format_text(OVERRIDE_VARIABLE "=%s", path)) < 0
		       ? error_no_memory(err)
		       : 0;
}

int container_plan(const struct sandbox_config *config, const struct image *image, int dir,
		   pid_t keeper, struct plan *plan, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { .fail_fast = true };
	AUTO_CONTAINER_RECORD struct container_record record = { 0 };

	(void)image;
	(void)keeper;
	TRY(client_open(&client, config->engine, err));
	TRY(container_record_load(&record, client.dialect, dir, err));
	TRY(record.has_container ? plan_restart(&client, config, dir, &record, plan, err)
				 : plan_first_start(&client, config, dir, &record, plan, err));
	if (wire_copy(container_mounts_codec, &plan->container.mounts, &record.mounts) < 0 ||
	    plan_kill(&client, plan) < 0)
		return error_no_memory(err);
	plan->container.mounts.has_name_server = config->settings.network != NETWORK_NONE;
	TRY(require_same_boot(client.dialect, config, &plan->container.mounts, err));
	TRY(mounts_add_submounts(config, &plan->container.mounts, err));
	TRY(container_pass_environment(&plan->container, err));
	return override_containers_conf(client.dialect, &plan->container.env, err);
}
