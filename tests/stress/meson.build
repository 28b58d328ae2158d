scenario_sources = files('scenarios.c', 'scenario_run.c', 'fixture.c')

test(
  'fault-injection',
  executable(
    'test_fault_injection',
    ['test_fault_injection.c', 'allocator.c'] + scenario_sources,
    include_directories: internal_includes,
    dependencies: [cmocka_dep, libvitro_dep, jansson_dep, cc.find_library('dl', required: false)],
  ),
  suite: 'stress',
  timeout: 900,
)

# For `scripts/test --threads`. Unoptimised and with this build's helper, it is quick to compile.
executable(
  'test_concurrency',
  ['test_concurrency.c'] + scenario_sources,
  library_sources,
  # With the library's generated headers, so that editors find them before this has been built.
  include_directories: [internal_includes, libvitro.private_dir_include()],
  dependencies: [cmocka_dep] + library_deps,
  c_args: ['-fsanitize=thread', '-g1'],
  link_args: '-fsanitize=thread',
  override_options: ['b_sanitize=none', 'optimization=0', 'debug=false'],
  build_by_default: false,
)
