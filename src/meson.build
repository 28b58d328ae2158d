internal_includes = [public_includes, include_directories('.')]
version = configuration_data()
version.set_quoted('VITRO_VERSION', meson.project_version())
configure_file(output: 'version.h', configuration: version)

subdir('base')
subdir('network')
subdir('protocol')
subdir('transfer')
subdir('init')
subdir('host')
subdir('archive')
subdir('image')
subdir('engine')
subdir('sandbox')
subdir('audit')
subdir('build')
subdir('cli')
subdir('mcp')

# These are loaded on first use, so only their headers are needed here.
library_deps = [jansson_dep, dependency('threads')]
foreach name : ['libarchive', 'libcrypto', 'libcurl', 'libsystemd']
  library_deps += dependency(name).partial_dependency(compile_args: true, includes: true)
endforeach

libvitro = both_libraries(
  'vitro',
  base_sources + dynamic_sources + protocol_sources + transfer_sources + host_sources,
  network_sources + archive_sources + image_sources + engine_sources + sandbox_sources,
  audit_sources,
  build_sources,
  helper_image,
  include_directories: internal_includes,
  dependencies: library_deps,
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'libvitro.map',
  link_depends: 'libvitro.map',
  version: meson.project_version(),
  soversion: 0,
  install: true,
)
libvitro_dep = declare_dependency(
  link_with: libvitro.get_shared_lib(),
  include_directories: public_includes,
)
# For unit tests, which reach below the public header.
internal_dep = declare_dependency(
  link_with: libvitro.get_static_lib(),
  include_directories: internal_includes,
  dependencies: library_deps,
)
