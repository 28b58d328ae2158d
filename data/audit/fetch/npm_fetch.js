// Downloads an npm package and its dependencies, and leaves in the directory process.argv[2] a lock
// file and a cache from which `npm ci` can install them. It reads a request and prints a plan, both
// as src/workflow/audit/fetch/fetch.h describes them.
'use strict';
const childProcess = require('child_process');
const crypto = require('crypto');
const fs = require('fs');
const os = require('os');
const path = require('path');

const PARALLEL_DOWNLOADS = 15;

// --ignore-scripts does not stop `prepare` for a Git or a directory dependency, so npm loads this
// file too, and can then start nothing.
function forbidPrograms() {
  const prototype = childProcess.ChildProcess.prototype;
  const spawn = prototype.spawn;
  prototype.spawn = function (options) {
    const file = path.basename(options.file) === 'git' ? 'false' : 'true';
    return spawn.call(this, {...options, file, args: [file]});
  };
}

// npm makes one request at a time for each CPU but one, and so would wait for each in turn here.
function downloadInParallel() {
  os.availableParallelism = () => PARALLEL_DOWNLOADS + 1;
}

const readJson = file => JSON.parse(fs.readFileSync(file, 'utf8'));

function filesBelow(directory) {
  const entries = fs.existsSync(directory) ? fs.readdirSync(directory, {withFileTypes: true}) : [];
  return entries.flatMap(entry => {
    const file = path.join(directory, entry.name);
    return entry.isDirectory() ? filesBelow(file) : [file];
  });
}

function digest(algorithm, bytes) {
  return `${algorithm}-${crypto.createHash(algorithm).update(bytes).digest('base64')}`;
}

function contentPath(cache, integrity) {
  const [algorithm, base64] = integrity.split(/[- ]/);
  const hex = Buffer.from(base64, 'base64').toString('hex');
  return path.join(cache, '_cacache/content-v2', algorithm, hex.slice(0, 2), hex.slice(2, 4),
                   hex.slice(4));
}

// Maps the digests and the URL of each download to its file.
function indexCache(cache) {
  const files = new Map();
  for (const file of filesBelow(path.join(cache, '_cacache/content-v2'))) {
    const bytes = fs.readFileSync(file);
    for (const algorithm of ['sha1', 'sha256', 'sha512']) {
      files.set(digest(algorithm, bytes), file);
    }
  }
  for (const bucket of filesBelow(path.join(cache, '_cacache/index-v5'))) {
    for (const line of fs.readFileSync(bucket, 'utf8').split('\n').filter(Boolean)) {
      const {key, integrity} = JSON.parse(line.slice(line.indexOf('\t') + 1));
      if (integrity) {
        files.set(key.replace(/^.*?(?=https?:)/, ''), contentPath(cache, integrity));
      }
    }
  }
  return files;
}

function install(request, project, cache) {
  const settings = path.join(__dirname, 'npmrc');
  const {NODE_EXTRA_CA_CERTS, ...configuration} = request.settings;
  const lines = Object.entries(configuration).map(
    ([key, value]) => `${key}=${JSON.stringify(value)}\n`);
  fs.writeFileSync(settings, lines.join(''), {mode: 0o600});
  fs.mkdirSync(project);
  fs.writeFileSync(path.join(project, 'package.json'), '{"name": "audit", "private": true}');
  const spec = request.file ? `file:${request.file}`
                            : `${request.name}@${request.version || 'latest'}`;
  const done = childProcess.spawnSync('npm', [
    'install', '--ignore-scripts', '--no-bin-links', '--install-links=false', '--package-lock',
    '--save', '--save-exact', '--no-audit', '--no-fund', '--no-update-notifier', '--loglevel=error',
    '--fetch-retry-mintimeout=500', '--fetch-retry-maxtimeout=2000', '--userconfig', settings,
    '--cache', cache, '--', spec,
  ], {
    cwd: project,
    encoding: 'utf8',
    env: {
      ...(NODE_EXTRA_CA_CERTS && {NODE_EXTRA_CA_CERTS}),
      ...process.env,
      NODE_OPTIONS: `--require ${__filename}`,
      npm_config_allow_file: 'all',
      npm_config_allow_remote: 'all',
    },
  });
  if (done.error) {
    throw new Error(`cannot run npm: ${done.error.message}`);
  }
  if (/^npm \S+ command git |git dep|EALLOWGIT/m.test(done.stderr)) {
    const repository = done.stderr.match(/ls-remote (\S+)/);
    throw new Error(`it depends on the Git repository${repository ? ' ' + repository[1] : ''}, ` +
                    'which npm cannot fetch without running its code');
  }
  if (done.status !== 0) {
    const reasons = done.stderr.split('\n')
      .map(line => line.replace(/^npm \S+ ?((\d{3}|notarget) *)?/, ''));
    const isReason = line =>
      line && !/^(code|errno|syscall|A complete log|Note that|In most cases)/.test(line);
    throw new Error(reasons.filter(isReason).slice(0, 2).join(' '));
  }
}

const declared = entry =>
  Object.entries({...entry.dependencies, ...entry.optionalDependencies, ...entry.peerDependencies});

// Returns where Node finds `name` from the package at `from`.
function locate(entries, from, name) {
  for (let at = from; ; at = path.dirname(at)) {
    const location = path.join(at, 'node_modules', name);
    if (entries.has(location) || at === '.') {
      return entries.has(location) ? location : undefined;
    }
  }
}

// Only tarballs leave this sandbox. Their URLs do not, since a registry's URL may hold a token.
function exportTarballs(lock, cache, output, request) {
  const downloads = indexCache(cache);
  const urls = new Set(Object.values(lock.packages).flatMap(declared).map(([, spec]) => spec));
  for (const [location, entry] of Object.entries(lock.packages)) {
    delete entry.hasShrinkwrap;
    if (request.file && /^file:/.test(entry.resolved) &&
        path.basename(entry.resolved) === path.basename(request.file)) {
      entry.resolved = lock.packages[''].dependencies[nameAt(location)] = `file:${request.file}`;
    }
    if (!/^https?:/.test(entry.resolved)) {
      continue;
    }
    const keys = [...(entry.integrity || '').split(' '), entry.resolved];
    const file = keys.map(key => downloads.get(key)).find(Boolean);
    if (file) {
      entry.integrity = digest('sha512', fs.readFileSync(file));
      const copy = contentPath(path.join(output, 'cache'), entry.integrity);
      fs.mkdirSync(path.dirname(copy), {recursive: true});
      fs.copyFileSync(file, copy);
    }
    if (!urls.has(entry.resolved)) {
      entry.resolved = `https://registry.invalid/${entry.name || nameAt(location)}/-/package.tgz`;
    }
  }
}

const nameAt = location => location.replace(/^(.*\/)?node_modules\//, '');

// npm drops an optional dependency in silence if it cannot be fetched.
function findSkipped(entries, project) {
  return [...entries.keys()].flatMap(location => {
    const manifest = readJson(path.join(project, location, 'package.json'));
    return Object.entries(manifest.optionalDependencies || {})
      .filter(([name, spec]) => /^(?!npm:|file:).*[:/]/.test(spec) &&
                                !locate(entries, location, name))
      .map(([name, spec]) => `${name}, an optional dependency of ${manifest.name}, at ${spec}`);
  });
}

function main() {
  const output = process.argv[2];
  const request = readJson(0);
  const [project, cache] = ['project', 'cache'].map(name => path.join(__dirname, name));
  install(request, project, cache);

  const lock = readJson(path.join(project, 'package-lock.json'));
  if (!lock.packages) {
    throw new Error('it needs npm 7 or later');
  }
  exportTarballs(lock, cache, output, request);
  delete lock.dependencies;
  const {dependencies} = lock.packages[''];
  const root = `node_modules/${Object.keys(dependencies)[0]}`;
  const entries = new Map([[root, lock.packages[root]], ...Object.entries(lock.packages)].filter(
    ([location]) => /^node_modules\//.test(location) &&
                    fs.existsSync(path.join(project, location, 'package.json'))));
  const locations = [...entries.keys()];
  const indexes = new Map(locations.map((location, index) => [location, index]));
  const packages = [...entries].map(([location, entry]) => ({
    name: entry.name || nameAt(location),
    version: entry.version || '',
    location,
    needs: declared(entry).map(([name]) => indexes.get(locate(entries, location, name)))
      .filter(index => index !== undefined),
  }));
  const files = {
    'package.json': {name: 'audit', private: true, dependencies},
    'package-lock.json': {...lock, lockfileVersion: 3},
    'packages.json': packages,
  };
  for (const [name, value] of Object.entries(files)) {
    fs.writeFileSync(path.join(output, name), JSON.stringify(value));
  }
  // node-gyp would otherwise download the headers.
  const prefix = path.resolve(process.execPath, '../..');
  const hasHeaders = fs.existsSync(path.join(prefix, 'include/node/node.h'));
  console.log(JSON.stringify({
    packages: packages.map(({name, version}) => ({name, version})),
    commands: Object.keys(lock.packages[root].bin || {}).map(
      name => `node_modules/.bin/${path.basename(name)}`),
    env: hasHeaders ? [`npm_config_nodedir=${prefix}`] : [],
    skipped: findSkipped(entries, project),
  }));
}

if (require.main !== module) {
  forbidPrograms();
  downloadInParallel();
} else {
  try {
    main();
  } catch (error) {
    console.error(error.message);
    process.exitCode = 1;
  }
}
