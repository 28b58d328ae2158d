project(
  'vitro',
  'c',
  version: '0.1.0',
  meson_version: '>= 0.56',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wno-format-nonliteral',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wvla',
    '-fstack-clash-protection',
    '-fstack-protector-strong',
  ),
  language: 'c',
)

public_includes = include_directories('include')
jansson_dep = dependency('jansson', version: '>= 2.13')
subdir('src')

# With the library linked in, and Jansson where it can be, since loading either would cost a tenth
# of an exec.
linked_jansson_dep = dependency('jansson', static: true)
# Front ends share the library's base, json and fs code, which the installed archive hides.
front_ends = static_library(
  'front-ends',
  frontend_sources,
  include_directories: internal_includes,
  link_with: internals,
  dependencies: [linked_jansson_dep, dependency('threads')],
)
front_ends_dep = declare_dependency(
  link_with: front_ends,
  include_directories: internal_includes,
  dependencies: linked_jansson_dep,
)
vitro = executable('vitro', 'src/frontend/cli/main.c', dependencies: front_ends_dep, install: true)

install_headers('include/vitro.h')
install_subdir('schemas', install_dir: get_option('datadir') / 'vitro')
install_subdir('data/kubernetes', install_dir: get_option('datadir') / 'vitro')
import('pkgconfig').generate(
  libvitro,
  description: 'Run code that you do not trust, and learn exactly what it did',
  # Not a requirement, or pkg-config would want Jansson's headers, which no caller needs.
  libraries_private: '-ljansson',
)

subdir('data')
subdir('examples')
subdir('bench')
cmocka_dep = dependency('cmocka', required: get_option('tests'))
if cmocka_dep.found()
  subdir('tests')
endif
