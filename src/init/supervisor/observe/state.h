/* The state that the parts of an observer share. */
#pragma once

#include "init/seccomp/watched_calls.h"
#include "init/supervisor/notify/install_filter.h"
#include "init/supervisor/notify/task.h"
#include "init/supervisor/observe/event_queue.h"
#include "init/supervisor/observe/resolve.h"

struct supervisor;
struct child;

/* A socket between its bind() and its listen(), or until the kernel has chosen its port. */
struct binding {
	uint64_t inode; /* 0 for a free entry */
	struct event event;
	uint64_t give_up_at; /* 0 until it listens */
};

struct sockets {
	const struct supervisor *sup;
	bool has_no_route;
	/*
	 * Bit sets by descriptor modulo 64: sockets connected to a name server, and those with no
	 * query yet.
	 */
	uint64_t to_name_servers;
	uint64_t awaiting_query;
	struct binding bindings[64];
	unsigned next_binding;
};

struct decoy {
	char *path;
	int fd; /* O_PATH: it keeps the inode's number from going to another file */
	struct stat st;
	int watch;
	uint64_t expected_opens; /* calls that were seen, and that inotify has yet to report */
	uint64_t readers;	 /* of those calls, the ones that read and have not closed */
	bool has_unexplained_open;
	bool has_unknown_reader;
};

struct decoys {
	const struct supervisor *sup;
	int events; /* inotify, or -1 */
	struct strlist paths;
	struct decoy *files;
	size_t count;
	struct strlist directories; /* in which every read is reported as a path */
	bool has_overflowed;
	uint64_t copies_before;
};

#define SHOWN_ARGV 4096

/* An exec that could not be read. Once it is over, /proc shows the new arguments to anyone. */
struct unread_exec {
	pid_t pid; /* 0 if there is none */
	int32_t command;
	char before[SHOWN_ARGV];
	ssize_t before_size;
	uint64_t give_up_at;
};

struct observer {
	struct event_queue queue;
	struct shared_page *shared_page;
	struct strlist argv;	 /* of the command's own program */
	bool has_begun;		 /* the calls are the workload's, and no longer vitro's */
	uint64_t tested_escapes; /* the escapes that are known to notify, by their place in the
				    table */
	int32_t command_count;
	uint64_t unreadable[TOPIC_COUNT];
	struct unread_exec unread_exec;
	struct sockets sockets;
	struct decoys decoys;

	uint64_t next_recheck; /* of ports that the kernel chose, and of an unread exec */
	uint64_t next_sample;
	int64_t cpu_before;
	int64_t cpu_so_far;
	uint64_t drained_at; /* 0 until the program has ended */
	bool has_listed_leftovers;
};

/* file_syscalls.c */
void observe_exec(struct observer *observer, struct task *task, const struct watched_call *call);
void observe_path(struct observer *observer, struct task *task, const struct watched_call *call);
void observe_escape(struct observer *observer, struct task *task, const struct watched_call *call);
/* Returns whether `path` leads anywhere, without following /proc's links out of the sandbox. */
bool path_exists(const char *path);

/* exec_context.c. Sets the fields of `event` that describe how the program `given` starts. */
int read_exec_context(struct task *task, const struct watched_call *call, const char *given,
		      struct event *event);

/* write_syscalls.c */
void observe_open(struct observer *observer, struct task *task, const struct watched_call *call);
void observe_write(struct observer *observer, struct task *task, const struct watched_call *call);

/* socket_syscalls.c. Returns true if the call is to succeed without being made. */
bool observe_socket_call(struct observer *observer, struct task *task, enum call_kind kind);
bool sockets_await_a_port(const struct sockets *sockets);
void sockets_find_ports(struct observer *observer, bool is_last_chance);
void sockets_release(struct sockets *sockets);

/* decoys.c */
void decoys_open(struct observer *observer, const struct supervisor *sup);
void decoys_check(struct observer *observer);
void decoys_see_open(struct observer *observer, struct task *task, const struct resolved *file,
		     bool reads);
void decoys_release(struct decoys *decoys);

/* sampler.c */
void sampler_take_sample(struct observer *observer, const struct supervisor *sup,
			 const struct child *child);
/*
 * Notes that the next exec of `pid` cannot be read. Returns false if one is already pending for it.
 */
bool unread_exec_begin(struct observer *observer, pid_t pid);
void unread_exec_follow(struct observer *observer);
/* Returns whether the command left any processes behind, and reports them if `queue` is set. */
bool find_leftovers(const struct supervisor *sup, const struct child *child,
		    struct event_queue *queue);
