#include "engine/kubernetes/namespaces.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/io.h"
#include "base/text/affix.h"
#include "engine/docker/launch.h"
#include "engine/kubernetes/pod.h"
#include "engine/kubernetes/supervisor_configmap.h"
#include "fs/pending_file.h"
#include "fs/walk.h"

#define TARGET_PREFIX "place-"

/* Without a `name`, the file is named after a hash of its content. */
static int save_target(int dir, const char *name, const struct kubectl *kubectl,
		       struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	char own[32];

	if (wire_encode(kubectl_target_codec, kubectl, &bytes) < 0)
		return error_no_memory(err);
	snprintf(own, sizeof(own), TARGET_PREFIX "%016" PRIx64,
		 name_hash(0, bytes.data, bytes.size));
	name = name ? name : own;
	/* Another process may be writing the same file. */
	if (faccessat(dir, name, F_OK, 0) == 0 ||
	    replace_file(dir, name, bytes.data, bytes.size) == 0 ||
	    faccessat(dir, name, F_OK, 0) == 0)
		return 0;
	return error_from_errno(err, "cannot record which cluster is used");
}

int namespace_remember(const struct engine_cache *cache, const struct kubectl *kubectl,
		       struct vitro_error *err)
{
	return save_target(cache->dir, NULL, kubectl, err);
}

int namespace_remember_for_sandbox(int dir, const struct kubectl *kubectl, struct vitro_error *err)
{
	return save_target(dir, KUBERNETES, kubectl, err);
}

static int open_target(int dir, const char *name, struct kubectl *kubectl, struct vitro_error *err)
{
	AUTO_KUBECTL struct kubectl saved = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (read_file(dir, name, 1U << 20, &bytes) < 0 ||
	    wire_decode_stored(kubectl_target_codec, &saved, bytes.data, bytes.size) < 0)
		return error_from_errno(err, "cannot read which cluster was used");
	return kubectl_open(kubectl, saved.context, saved.namespace, err);
}

int kubernetes_discard(const struct engine *engine, const struct scratch *state,
		       struct vitro_error *err)
{
	AUTO_KUBECTL struct kubectl kubectl = { 0 };
	AUTO_POD struct pod pod = POD_INIT;
	struct vitro_error why;

	(void)engine;
	if (faccessat(state->dir, KUBERNETES, F_OK, 0) < 0)
		return 0;
	pod_init_sandbox(&pod, &kubectl, NULL, state);
	if (open_target(state->dir, KUBERNETES, &kubectl, &why) == 0 &&
	    kubectl_call(&kubectl, WORDS(DELETE_POD, pod.name), NULL, &why) == 0)
		return 0;
	return with_hint(error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
				   "the sandbox was removed, but its pod may still exist: %.800s",
				   why.message),
			 err, "once the cluster answers, `vitro prune` removes it");
}

static int prune_pods(const struct kubectl *kubectl, const char *selector, struct vitro_error *err)
{
	json_auto_t *pods = NULL;
	int count = 0;

	TRY(kubectl_call(kubectl, WORDS("get", "pods", selector, "--output=json"), &pods, err));
	FOR_EACH (pod, member(pods, "items")) {
		const json_t *metadata = member(pod, "metadata");
		const char *id = json_string_value(
			json_object_get(member(metadata, "annotations"), ID_ANNOTATION));
		const int may_exist = id ? sandbox_may_exist(id, err) : 1;

		TRY(may_exist);
		if (!may_exist)
			TRY(kubectl_call(kubectl, WORDS(DELETE_POD, text_at(metadata, "name")),
					 NULL, err));
		count += !may_exist;
	}
	return count;
}

/*
 * Removes the ConfigMaps of earlier versions. Nothing else needs this permission, so it may well
 * fail.
 */
static void prune_supervisors(const struct kubectl *kubectl, const char *selector)
{
	AUTO_FREE char *others =
		format_text("--field-selector=metadata.name!=%s", supervisor_volume_name().text);

	if (others)
		kubectl_call(kubectl, WORDS(KUBECTL_DELETE, "configmaps", selector, others), NULL,
			     NULL);
}

static int prune_namespace(const struct engine_cache *cache, const char *name,
			   struct vitro_error *err)
{
	AUTO_FREE char *selector = format_text("--selector=%s", cache->label);
	AUTO_KUBECTL struct kubectl kubectl = { 0 };
	int count;

	if (!selector)
		return error_no_memory(err);
	TRY(open_target(cache->dir, name, &kubectl, err));
	TRY(count = prune_pods(&kubectl, selector, err));
	prune_supervisors(&kubectl, selector);
	return count;
}

/* A cluster that no longer exists must not stop the others from being pruned. */
int kubernetes_prune(const struct engine *engine, bool is_named, struct vitro_error *err)
{
	AUTO_ENGINE_CACHE struct engine_cache cache = ENGINE_CACHE_INIT;
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int total = 0, failure = 0;

	if (!engine_cache_exists(engine->name))
		return 0;
	TRY(engine_cache_open(&cache, engine->name, err));
	if (walk_start(&walk, cache.dir, ".") < 0)
		return error_from_errno(err, "cannot read which clusters were used");
	while (walk_next(&walk, &entry) > 0) {
		const int count =
			starts_with(entry.name, TARGET_PREFIX)
				? prune_namespace(&cache, entry.name, failure ? NULL : err)
				: 0;

		if (count >= 0)
			total += count;
		else if (!failure)
			failure = count;
	}
	return failure && is_named ? failure : total;
}
