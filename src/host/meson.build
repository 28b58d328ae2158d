host_sources = files(
  'helper.c',
  'home.c',
  'ids.c',
  'program.c',
  'scratch.c',
  'thread.c',
)

# .incbin is no dependency that a compiler reports, so the rule is spelled out.
helper_image = custom_target(
  input: ['helper_image.S', init_stripped],
  output: 'helper_image.o',
  command: cc.cmd_array() + ['-c', '-DINIT_FILE="@INPUT1@"', '@INPUT0@', '-o', '@OUTPUT@'],
)
