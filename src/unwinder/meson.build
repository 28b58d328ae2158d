# vitro-unwind runs in any image, so it is static. libsupc++ has the C++ demangler. Some
# distributions have no static libdw, and vitro then reports that it cannot unwind.
unwinder_deps = []
foreach name : ['dw', 'elf', 'supc++', 'z', 'lzma', 'bz2']
  unwinder_deps += cc.find_library(name, static: true, required: get_option('unwinder'))
endforeach
has_unwinder = true
foreach dep : unwinder_deps
  has_unwinder = has_unwinder and dep.found()
endforeach

unwinder_stripped = []
if has_unwinder
  # Later versions of elfutils need it.
  unwinder_deps += cc.find_library('zstd', static: true, required: false)
  unwinder = executable(
    'vitro-unwind',
    files('main.c', 'modules.c', 'symbols.c', 'unwind.c'),
    objects: init.extract_objects(base_sources + fault_proto_sources),
    include_directories: internal_includes,
    dependencies: unwinder_deps,
    link_args: ['-static', '-Wl,--gc-sections', '-Wl,--wrap=dlopen'],
    override_options: ['b_sanitize=none', 'b_coverage=false', 'b_pie=false', 'optimization=s'],
  )
  unwinder_stripped = custom_target(
    'vitro-unwind.stripped',
    input: unwinder,
    output: 'vitro-unwind.stripped',
    command: [find_program('strip'), '-o', '@OUTPUT@', '@INPUT@'],
  )
endif
