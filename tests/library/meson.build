library_test_deps = [cmocka_dep, libvitro_dep, dependency('threads')]
library_harness = static_library('harness', 'harness.c', dependencies: library_test_deps)

library_topics = ['settings', 'spec', 'run', 'process', 'threads', 'sandbox', 'caller', 'repro']
library_topics += ['cancel', 'context', 'events', 'registry', 'changes', 'agent', 'detached']
foreach topic : library_topics
  test(
    topic,
    executable(
      'test_' + topic,
      'test_' + topic + '.c',
      link_with: library_harness,
      dependencies: library_test_deps,
    ),
    # The cgroup v2 guest repeats the suite `cgroup`.
    suite: topic in ['run', 'process', 'sandbox'] ? ['library', 'cgroup'] : ['library'],
    timeout: 300,
  )
endforeach

# What only the workflows can ask for, so it reaches below the public header.
test(
  'observe',
  executable('test_observe', 'test_observe.c', 'harness.c', dependencies: [cmocka_dep, internal_dep]),
  suite: 'library',
  timeout: 300,
)

# The C compiler's driver also reads C++, so the build itself needs no second language.
header_compiler = meson.get_compiler('c').cmd_array()
foreach language, standard : {'c': 'c99', 'c++': 'c++11'}
  test(
    'header alone as ' + language,
    find_program('env'),
    args: header_compiler + [
      '-x', language, '-std=' + standard, '-fsyntax-only',
      '-Wall', '-Wextra', '-Wpedantic', '-Werror',
      '-I', meson.project_source_root() / 'include', files('header.c'),
    ],
    suite: 'unit',
  )
endforeach
