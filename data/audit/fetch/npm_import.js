// Imports each package that is installed in the directory process.argv[2], dependencies first.
// src/workflow/audit/fetch/package_phases.c describes the other arguments and the output.
'use strict';
const asyncHooks = require('async_hooks');
const fs = require('fs');
const Module = require('module');
const net = require('net');
const path = require('path');

const LOAD_MS = 30000;
const STEP_WAIT_MS = 1000;
const LAST_WAIT_MS = 5000;
const MAX_MARKS = 5000;
const MAX_SUBPATHS = 20;

// Packages replace these, or look at them.
const {exit} = process;
const {writeSync} = fs;
const {connect} = net;
const {setImmediate, setTimeout, clearTimeout} = require('timers');
const [root, ...skipped] = process.argv.splice(2);

const packages = JSON.parse(fs.readFileSync(path.join(__dirname, 'packages.json'), 'utf8'));
const steps = new Map(packages.map(({location}, index) => [path.join(root, location), index + 1]));
let current = 0;
let marks = 0;

const say = text => writeSync(1, `\nvitro-import: ${text.replace(/\s+/g, ' ').slice(0, 300)}\n`);

// Returns the step that was under way.
function mark(step) {
  const previous = current;
  if (step !== current && marks <= MAX_MARKS) {
    connect(`/vitro-step/${marks === MAX_MARKS ? 0 : step}/${marks++}`).on('error', () => {});
  }
  current = step;
  return previous;
}

// One package can load a file of another that the other's own step did not.
const compile = Module.prototype._compile;
Module.prototype._compile = function (text, file, ...rest) {
  const directory = /^.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(file);
  const previous = mark((directory && steps.get(directory[0])) || current);
  try {
    return compile.call(this, text, file, ...rest);
  } finally {
    mark(previous);
  }
};

// A timer can outlast its step.
const timers = new Map();
const interrupted = [];
let isOwnTimer = false;
asyncHooks.createHook({
  init: (id, type) => type === 'Timeout' && !isOwnTimer && timers.set(id, current),
  before: id => timers.has(id) && interrupted.push(mark(timers.get(id))),
  after: id => timers.has(id) && interrupted.length && mark(interrupted.pop()),
}).enable();

function ownTimer(callback, ms) {
  isOwnTimer = true;
  const timer = setTimeout(callback, ms);
  isOwnTimer = false;
  return timer;
}

const busy = () => process.getActiveResourcesInfo ? process.getActiveResourcesInfo().length : 0;

async function settle(idle, ms) {
  const deadline = Date.now() + ms;
  await new Promise(resolve => setImmediate(resolve));
  await new Promise(resolve => setImmediate(resolve));
  while (busy() > idle && Date.now() < deadline) {
    await new Promise(resolve => ownTimer(resolve, 5));
    await new Promise(resolve => setImmediate(resolve));
  }
}

function entryPoints(directory, name) {
  const manifest = JSON.parse(fs.readFileSync(path.join(directory, 'package.json'), 'utf8'));
  const subpaths = Object.keys(Object(manifest.exports)).filter(key => key.startsWith('.'));
  if (subpaths.length > 0 && !subpaths.includes('.')) {
    return subpaths.filter(key => !/\*|\/$|\.(json|css)$/.test(key)).slice(0, MAX_SUBPATHS)
      .map(key => name + key.slice(1));
  }
  const hasCode = manifest.exports || manifest.main || fs.existsSync(`${directory}/index.js`);
  // Node has its own modules with the names of some packages.
  return !hasCode ? [] : Module.builtinModules.includes(name) ? [directory] : [name];
}

// A package can have one build for require() and another for import.
async function load(specifier, from) {
  const importer = new Module(from);
  let timer;
  let failure;
  compile.call(importer, 'module.exports = specifier => import(specifier)', from);
  try {
    Module.createRequire(from)(specifier);
  } catch (error) {
    failure = error || 'it threw';
  }
  // Importing a CommonJS file that has failed would run it again.
  if (failure && !/^ERR_(REQUIRE_|PACKAGE_PATH)/.test(failure.code)) {
    throw failure;
  }
  await Promise.race([
    importer.exports(specifier),
    new Promise((_, reject) => {
      timer = ownTimer(() => reject(new Error('it did not finish loading')), LOAD_MS);
    }),
  ]).catch(error => {
    if (failure) {
      throw error;
    }
  }).finally(() => clearTimeout(timer));
}

async function importPackage(step) {
  const directory = path.join(root, packages[step - 1].location);
  const [, parent, name] = /^(.*)\/node_modules\/(.*)$/.exec(directory);
  const idle = busy();
  if (!fs.existsSync(directory)) {
    say(`failed ${step} it was not installed`);
    return;
  }
  say(`step ${step}`);
  mark(step);
  // These listeners run in order, so this one comes before the package's own.
  process.on('exit', () => mark(step));
  try {
    for (const specifier of entryPoints(directory, name)) {
      await load(specifier, path.join(parent, 'index.js')).catch(
        error => error instanceof Exit || say(`failed ${step} ${error}`));
    }
  } catch (error) {
    say(`failed ${step} ${error}`);
  }
  await settle(idle, STEP_WAIT_MS);
}

class Exit extends Error {}

function inOrder(index, seen, order) {
  if (!seen.has(index)) {
    seen.add(index);
    packages[index].needs.forEach(needed => inOrder(needed, seen, order));
    order.push(index + 1);
  }
}

async function main() {
  const order = [];
  const seen = new Set([0]);
  packages.forEach((_, index) => inOrder(index, seen, order));
  process.exit = () => {
    throw new Exit('it called process.exit()');
  };
  process.setMaxListeners(0);
  process.on('uncaughtException', () => {}).on('unhandledRejection', () => {});
  // The streams are made on first use, and would then look like work that a package has begun.
  void [process.stdout, process.stderr];
  await settle(Infinity, 0);
  const idle = busy();
  for (const step of [...order, 1].filter(step => !skipped.includes(String(step)))) {
    await importPackage(step);
  }
  await settle(idle, LAST_WAIT_MS);
  say('done');
  process.exit = exit;
  process.exit(0);
}

main();
