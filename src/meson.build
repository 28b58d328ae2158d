internal_includes = [public_includes, include_directories('.')]
version = configuration_data()
version.set_quoted('VITRO_VERSION', meson.project_version())
configure_file(output: 'version.h', configuration: version)

# base/missing.h supplies those that the C library lacks.
libc_features = configuration_data()
foreach symbol, header : {'fsopen': 'sys/mount.h', 'P_PIDFD': 'sys/wait.h'}
  libc_features.set10('HAVE_' + symbol.to_upper(), cc.has_header_symbol(header, symbol, args: '-D_GNU_SOURCE'))
endforeach
configure_file(output: 'libc_features.h', configuration: libc_features)
if not cc.has_header_symbol('unistd.h', 'close_range', args: '-D_GNU_SOURCE')
  error('vitro needs glibc 2.34 or later')
endif

# Makes the header "data/PATH.h" from data/PATH. The script describes the formats.
data_dir = meson.project_source_root() / 'data'
embed = generator(
  find_program('../scripts/lib/embed.py'),
  arguments: ['@INPUT@', '@OUTPUT@'],
  output: '@PLAINNAME@.h',
)

# The layers, from the lowest up. Each includes only those before it.
subdir('base')
subdir('json')
subdir('markup')
subdir('fs')
subdir('git')
subdir('net')
subdir('proto')
subdir('init')
subdir('secret_proxy')
subdir('unwinder')
subdir('host')
subdir('image')
subdir('project')
subdir('engine')
subdir('sandbox')
subdir('workflow')
subdir('frontend')

# These are loaded on first use, so only their headers are needed here.
library_deps = [jansson_dep, dependency('threads')]
foreach name : [
  'libarchive', 'libcrypto', 'libcurl', 'libgit2', 'libsystemd', 'md4c', 'yaml-0.1',
]
  library_deps += dependency(name).partial_dependency(compile_args: true, includes: true)
endforeach
# Its headers have a directory of their own, where the linters would otherwise check them.
library_deps += dependency('libxml-2.0').partial_dependency(compile_args: true).as_system()

library_sources = [
  base_sources + base_dynamic_sources + json_sources + markup_sources + fs_sources + tar_sources,
  net_sources + proto_sources + host_sources + image_sources + engine_sources + sandbox_sources,
  git_sources + project_sources + workflow_sources,
  init_bytes,
]
libvitro = shared_library(
  'vitro',
  library_sources,
  include_directories: internal_includes,
  dependencies: library_deps,
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'libvitro.map',
  link_depends: 'libvitro.map',
  version: meson.project_version(),
  soversion: 0,
  install: true,
)
libvitro_dep = declare_dependency(link_with: libvitro, include_directories: public_includes)

# For the command and the unit tests, which reach below the public header.
internals = static_library('internals', objects: libvitro.extract_all_objects(recursive: false))
internal_dep = declare_dependency(
  link_with: internals,
  include_directories: internal_includes,
  dependencies: library_deps,
)

# The static library is one object, so that its internal names cannot clash with a program's.
merged = custom_target(
  'merged.o',
  input: internals,
  output: 'merged.o',
  command: [cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@', '-Wl,--whole-archive', '@INPUT@'],
)
sealed = custom_target(
  'vitro.o',
  input: merged,
  output: 'vitro.o',
  command: [find_program('objcopy'), '--localize-hidden', '@INPUT@', '@OUTPUT@'],
)
libvitro_static = static_library('vitro', sealed, link_language: 'c', install: true)
