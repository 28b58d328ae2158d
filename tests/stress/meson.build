errand_sources = files('errands.c', 'outing.c', 'site.c')

test(
  'scarcity',
  executable(
    'test_scarcity',
    ['test_scarcity.c', 'allocator.c'] + errand_sources,
    include_directories: internal_includes,
    dependencies: [cmocka_dep, libvitro_dep, jansson_dep, cc.find_library('dl', required: false)],
  ),
  suite: 'stress',
  timeout: 900,
)

# For `scripts/test --threads`. Unoptimised and with this build's helper, it is quick to compile.
executable(
  'test_crowd',
  ['test_crowd.c'] + errand_sources,
  library_sources,
  include_directories: internal_includes,
  dependencies: [cmocka_dep] + library_deps,
  c_args: ['-fsanitize=thread', '-g1'],
  link_args: '-fsanitize=thread',
  override_options: ['b_sanitize=none', 'optimization=0', 'debug=false'],
  build_by_default: false,
)
