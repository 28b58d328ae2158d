# Static and unsanitized, because it runs in images that hold no libc and under tight memory limits.
guest = executable(
  'guest',
  'guest.c',
  'consume.c',
  'files.c',
  'sockets.c',
  'syscalls.c',
  'waiting.c',
  dependencies: dependency('threads'),
  link_args: '-static',
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_pie=false'],
)
