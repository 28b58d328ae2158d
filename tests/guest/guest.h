/* The subcommands of the guest program. Each takes the arguments that follow its name. */
#ifndef GUEST_H
#define GUEST_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

/* Nothing here outlives this, so a test whose sandbox fails to end it still does no harm. */
#define LONGEST_LIFE_SECONDS 300

int guest_alloc(char **args);
int guest_alloc_leaderless(char **args);
int guest_alloc_vfork(char **args);
int guest_fill(char **args);
int guest_fill_unlinked(char **args);
int guest_fork(char **args);
int guest_reserve(char **args);
int guest_spin(char **args);

int guest_fallocate(char **args);
int guest_fallocate_modes(char **args);
int guest_inodes(char **args);
int guest_memfd(char **args);
int guest_rename(char **args);

int guest_connect(char **args);
int guest_connect_abstract(char **args);
int guest_listen(char **args);
int guest_listen_rudely(char **args);

int guest_syscall(char **args);
int guest_syscall_32(char **args);

int guest_debug(char **args);
int guest_exec_from_thread(char **args);
int guest_vfork(char **args);
int guest_wait_undisturbed(char **args);

/* Exits unless `text` is a number from 0 to `most`. */
long parse_number(const char *text, long most);
/* Prints "`what` ERRNO_NAME" and returns a failing exit status. */
int report_errno(const char *what);
_Noreturn void idle(void);

#endif
