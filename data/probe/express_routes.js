// Node loads this before a web application that is probed. It makes Express name the route that
// took each request in a header, and list its routes at one path. route_hooks.c reads both.
'use strict';
const Module = require('module');

const HEADER = 'X-Vitro-Route';
const TABLE = '/.vitro-routes';
const ALL_METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'];
const UUID = '00000000-0000-4000-8000-000000000001';
const PARAMETER = /[:*](\w+)(?:\(((?:\\.|[^()\\]|\([^()]*\))*)\))?[?*+]?|\*|\((?:\?<(\w+)>)?((?:\\.|[^()\\])*)\)\??/g;

// Express keeps neither the path of a mounted router nor the application behind a mount.
const mounts = new WeakMap();
const allRoutes = new Set();
const requests = new WeakMap();
const patched = new WeakSet();

function sample(name, pattern, prefersNumber) {
  const values = prefersNumber || /(id|num|page|^n)$/i.test(name) ? ['1', 'test'] : ['test', '1'];
  if (!pattern) return values[0];
  const text = pattern.replace(/^\?:/, '');
  const length = Number((/\{(\d+)/.exec(text) || [0, 1])[1]);
  values.push('1'.repeat(Math.min(length, 64)), 'a'.repeat(Math.min(length, 64)), 'A', UUID, text.split('|')[0]);
  try {
    return values.find(value => new RegExp(`^(?:${text})$`).test(value)) || values[0];
  } catch (error) {
    return values[0];
  }
}

// Returns a path with each parameter replaced by what `fill` makes of its name and its pattern.
function render(path, fill) {
  const text = path instanceof RegExp
    ? path.source.replace(/\(\?[=!][^)]*\)/g, '').replace(/^\^|\$$/g, '')
      .replace(/(\.|\\[dw]|\[[^\]]*\])[+*](?![^(]*\))/g, '($&)')
    : String(path);
  const literal = part => part.replace(/[\\?+{}]/g, '');
  let result = '', end = 0;
  text.replace(PARAMETER, (match, name, pattern, groupName, group, at) => {
    result += literal(text.slice(end, at)) + fill(name || groupName || 'any', pattern || group);
    end = at + match.length;
  });
  return result + literal(text.slice(end));
}

function join(paths, fill) {
  const parts = paths.map(path => render(path, fill).replace(/^\/|\/$/g, '')).filter(Boolean);
  return '/' + parts.join('/');
}

const templateOf = paths => join(paths, name => `{${name}}`);
const listOf = value => [value].flat(Infinity);

function routerOf(handler) {
  if (handler.stack) return handler;
  if (!handler.handle || !handler.settings) return null;
  return handler.lazyrouter ? handler._router : handler.router;
}

// Calls `visit` with each layer, and with the paths that lead to it.
function walk(router, paths, visit) {
  for (const layer of (router && paths.length < 16 && router.stack) || []) {
    const mount = mounts.get(layer) || { path: '/' };
    for (const path of listOf(layer.route ? layer.route.path : mount.path)) {
      const inner = !layer.route && routerOf(mount.app || layer.handle);
      if (inner) walk(inner, [...paths, path], visit);
      else visit(layer, [...paths, path]);
    }
  }
}

// Beside handlers for single methods, one for all of them is only a step on the way.
function methodsOf(route) {
  const names = Object.keys(route.methods).filter(name => name !== '_all');
  return names.length === 0 || names.length > 20 ? ALL_METHODS : names.map(name => name.toUpperCase());
}

function describe(app) {
  const table = { framework: 'express', routes: [], links: [], gaps: [] };
  const unseen = new Set(allRoutes);
  walk(routerOf(app), [], (layer, paths) => {
    const examples = [false, true].map(flag => join(paths, (name, pattern) => sample(name, pattern, flag)));
    if (layer.route) table.routes.push({ path: templateOf(paths), methods: methodsOf(layer.route), examples });
    else table.links.push(examples[0]);
    unseen.delete(layer.route);
  });
  for (const route of unseen) {
    table.gaps.push({
      what: `${methodsOf(route).join(', ')} ...${templateOf(listOf(route.path).slice(0, 1))}`,
      why: 'its router is not mounted on the application that answers, or is called by a function',
    });
  }
  return table;
}

function fits(template, path) {
  const parts = template.split(/\{\w+\}/).map(part => part.replace(/[^\w/]/g, '\\$&').replace(/\/$/, '/?'));
  return new RegExp(`^${parts.join('.*')}/?$`, 'i').test(path);
}

// A route has several templates if it has several paths, or its router is mounted twice.
function noteRoute(route, request, response) {
  const state = requests.get(request);
  const known = [];
  walk(routerOf(state.app), [], (layer, paths) => layer.route === route && known.push(templateOf(paths)));
  const fitting = known.filter(template => fits(template, state.path));
  if (known.length === 0) known.push(templateOf([request.baseUrl || '', listOf(route.path)[0]]));
  state.templates.push(encodeURIComponent((fitting.length > 0 ? fitting : known)[0]));
  response.setHeader(HEADER, state.templates.join(','));
}

function wrap(owner, name, make) {
  owner[name] = make(owner[name]);
}

function splitUse(values) {
  return typeof listOf(values[0])[0] === 'function' ? ['/', listOf(values)] : [values[0], listOf(values.slice(1))];
}

function patch(express) {
  const router = express.Router.prototype.use ? express.Router.prototype : express.Router;
  wrap(router, 'use', use => function (...values) {
    const before = this.stack.length;
    const result = use.apply(this, values);
    for (const layer of this.stack.slice(before)) mounts.set(layer, { path: splitUse(values)[0] });
    return result;
  });
  wrap(router, 'route', route => function (...values) {
    const made = route.apply(this, values);
    allRoutes.add(made);
    return made;
  });
  wrap(express.application, 'use', use => function (...values) {
    const result = use.apply(this, values);
    const [path, handlers] = splitUse(values);
    routerOf(this).stack.slice(-handlers.length).forEach((layer, i) => mounts.set(layer, { path, app: handlers[i] }));
    return result;
  });
  wrap(express.application, 'handle', handle => function (request, response, ...rest) {
    if (!requests.has(request) && response.setHeader && !response.headersSent) {
      if (request.url === TABLE) return response.end(JSON.stringify(describe(this)));
      requests.set(request, { app: this, path: request.url.split('?')[0], templates: [] });
      response.setHeader(HEADER, '');
    }
    return handle.call(this, request, response, ...rest);
  });
  wrap(express.Route.prototype, 'dispatch', dispatch => function (request, response, ...rest) {
    try {
      if (requests.has(request) && !response.headersSent) noteRoute(this, request, response);
    } catch (error) {
      // A version that has changed must cost the route's name, and not the response.
    }
    return dispatch.call(this, request, response, ...rest);
  });
}

wrap(Module, '_load', load => function (name, ...rest) {
  const loaded = load.call(this, name, ...rest);
  if (/express/.test(name) && typeof loaded === 'function' && loaded.application && loaded.Router &&
      loaded.Route && !patched.has(loaded)) {
    patched.add(loaded);
    patch(loaded);
  }
  return loaded;
});
