#include "engine/engine.h"

#include <fcntl.h>
#include <string.h>

#include "engine/docker/docker.h"
#include "engine/kubernetes/kubernetes.h"
#include "engine/local/local.h"
#include "engine/native/native.h"

static const struct engine *const engines[] = { &native_engine, &docker_engine, &podman_engine,
						&local_engine, &kubernetes_engine };

struct engine_sessions {
	void *items[ARRAY_SIZE(engines)];
};

const struct engine *engine_at(size_t index)
{
	return index < ARRAY_SIZE(engines) ? engines[index] : NULL;
}

int engines_discard(const struct scratch *state, struct vitro_error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		if (engines[i]->discard)
			TRY(engines[i]->discard(engines[i], state, err));
	return 0;
}

int engine_find(const char *name, const struct engine **engine, struct vitro_error *err)
{
	const char *origin = name ? "" : " (from VITRO_ENGINE)";

	*engine = NULL;
	if (!name)
		name = getenv("VITRO_ENGINE");
	if (!name || (origin[0] && !name[0]) || strcmp(name, "auto") == 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		if (strcmp(engines[i]->name, name) == 0) {
			*engine = engines[i];
			return 0;
		}
	}
	return with_hint(error_set(err, VITRO_E_USAGE, "there is no engine '%s'%s", name, origin),
			 err, "the engines are auto, native, docker, podman, kubernetes and local");
}

struct engine_sessions *engine_sessions_new(void)
{
	struct engine_sessions *sessions = calloc(1, sizeof(*sessions));

	for (size_t i = 0; sessions && i < ARRAY_SIZE(engines); i++) {
		if (engines[i]->new_session && !(sessions->items[i] = engines[i]->new_session())) {
			engine_sessions_free(sessions);
			return NULL;
		}
	}
	return sessions;
}

void engine_sessions_reset(struct engine_sessions *sessions)
{
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		if (sessions->items[i])
			engines[i]->reset_session(sessions->items[i]);
}

void engine_sessions_free(struct engine_sessions *sessions)
{
	for (size_t i = 0; sessions && i < ARRAY_SIZE(engines); i++)
		if (sessions->items[i])
			engines[i]->free_session(sessions->items[i]);
	free(sessions);
}

void *engine_session(const struct engine_sessions *sessions, const struct engine *engine)
{
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		if (engines[i] == engine)
			return sessions->items[i];
	return NULL;
}

int marker_create(int dir, const char *name)
{
	AUTO_CLOSE int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return fd < 0 ? -1 : 0;
}

bool marker_exists(int dir, const char *name)
{
	return faccessat(dir, name, F_OK, 0) == 0;
}

int share_with_fork(int parent_dir, int dir, const char *name, struct vitro_error *err)
{
	if (linkat(parent_dir, name, dir, name, 0) < 0 && errno != ENOENT)
		return error_from_errno(err, "cannot give the fork its parent's file %s", name);
	return 0;
}
