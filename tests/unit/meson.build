# DIRECTORY/test_NAME.c tests src/DIRECTORY/NAME.c, and is the test DIRECTORY/NAME.
unit_tests = {
  'base': ['frame', 'relay', 'thread_pool', 'wire'],
  'base/secrets': ['mask', 'userinfo'],
  'base/text': ['flag_value', 'glob', 'invisible', 'line_reader', 'text_file', 'utf8'],
  'engine': ['private_files'],
  'engine/kubernetes': ['admission', 'pod_wait'],
  'frontend/cli/args': ['invocation', 'values'],
  'frontend/cli/output': ['text'],
  'fs': ['passwd', 'path', 'pending_file', 'program', 'remove', 'walk'],
  'fs/tar': ['tar'],
  'fs/transfer': ['extractor', 'fingerprint', 'sender', 'stream', 'tree_copy'],
  'git': ['line_diff'],
  'host': ['subprocess'],
  'image/oci': ['config', 'manifest', 'reference'],
  'image/registry': ['auth_challenge'],
  'init': ['tunnel'],
  'init/proxy': ['http'],
  'json': ['io', 'members', 'text'],
  'markup': ['template'],
  'net': ['address', 'allow_list', 'dns', 'endpoint'],
  'project': ['auto_run'],
  'sandbox': ['error_report'],
  'sandbox/files': ['diff', 'files'],
  'sandbox/observe': ['event_reader', 'shell_errors'],
  'sandbox/process': ['capture'],
  'sandbox/spec': ['env_file', 'setting_table', 'units'],
  'secret_proxy': ['scrubber'],
  'workflow/audit': ['compare'],
  'workflow/audit/fetch': ['config_files', 'package_spec'],
  'workflow/audit/attribution': ['attribution', 'evaluated_text'],
  'workflow/audit/collect': ['target'],
  'workflow/audit/credentials': ['tokens', 'uploads'],
  'workflow/audit/packages': ['declarations', 'packages'],
  'workflow/audit/skill': ['document', 'shell_example'],
  'workflow/audit/rules': ['persistence_rules', 'rules'],
  'workflow/build': ['dockerignore'],
  'workflow/build/detect': ['elf_file'],
  'workflow/probe': ['output_directory'],
  'workflow/probe/explore': ['config_path'],
  'workflow/probe/help': ['parse', 'pointers', 'sources'],
  'workflow/probe/web/parse': ['links', 'source'],
  'workflow/repro/minimize': ['cuts'],
  'workflow/repro/parse': ['parser'],
  'workflow/repro/parse/runtimes': ['reports'],
  'workflow/scheduler': ['scheduler'],
}

# With the parts of vitro-init that are under test, which the library does not have.
unit_support = static_library(
  'unit-support',
  'support/fake_supervisor.c',
  'support/temp_dir.c',
  '../../src/init/proxy/http.c',
  '../../src/init/proxy/value_watch.c',
  '../../src/init/supervisor/files/serve_tree.c',
  '../../src/init/supervisor/files/layer_walk.c',
  '../../src/init/supervisor/files/serve_contents.c',
  '../../src/init/supervisor/files/serve_copy.c',
  '../../src/init/supervisor/files/serve_diff.c',
  '../../src/init/supervisor/files/serve_index.c',
  '../../src/init/supervisor/files/serve_layer.c',
  '../../src/init/tunnel.c',
  scrubber_sources,
  dependencies: [cmocka_dep, internal_dep],
)
unit_dep = declare_dependency(link_with: unit_support, dependencies: internal_dep)

foreach directory, names : unit_tests
  foreach name : names
    test(
      directory / name,
      executable(
        'test-@0@-@1@'.format(directory.replace('/', '-'), name),
        '@0@/test_@1@.c'.format(directory, name),
        dependencies: [cmocka_dep, directory.startswith('frontend') ? front_ends_dep : unit_dep],
      ),
      suite: 'unit',
      timeout: 300,
    )
  endforeach
endforeach
