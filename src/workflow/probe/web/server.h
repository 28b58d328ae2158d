/* Starts a web application's process, waits for it to listen, and stops it and collects its log. */
#pragma once

#include "base/relay.h"
#include "sandbox/process/capture.h"
#include "workflow/probe/session.h"

struct server_stream {
	int fd;
	struct relay relay;
	struct capture capture;
};

/* A zeroed struct with only its session set is a server that is not running. */
struct server {
	struct probe_session *session;
	const struct vitro_sandbox *sandbox;
	struct vitro_process *process;
	struct vitro_cancel *cancel;
	struct server_stream streams[2];
	uint16_t port; /* 0 until it listens */
	bool has_ended;
};

/* Returns once the server listens, exits or times out. `env` has more variables, or is NULL. */
int server_start(struct server *server, const struct vitro_sandbox *sandbox,
		 const struct strlist *env, struct vitro_error *err);
bool server_accepts(const struct server *server);
void server_await_end(struct server *server, uint64_t most_ms);
/*
 * Waits `grace_ms` for the server to exit, then kills it. `*result` has its output. It stays NULL
 * if the sandbox was lost, which `loss` then describes.
 */
void server_stop(struct server *server, uint64_t grace_ms, struct vitro_result **result,
		 struct vitro_error *loss);
void server_release(struct server *server);

/*
 * These drain the server's output, or it would block when it prints. Their context is the server.
 */
void server_watch(void *context, struct loop *loop);
bool server_step(void *context, const struct loop *loop);
