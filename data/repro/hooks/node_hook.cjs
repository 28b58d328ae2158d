// Copies an uncaught exception to vitro's private log. It only watches, and handles nothing.
"use strict";

const { writeFileSync } = require("fs");
const log = require("path").join(__dirname, "..", "logs", `node.${process.pid}`);

const oneLine = (text) => String(text).slice(0, 1000).replace(/[\0-\x1f]/g, " ");
const isError = (value) => Boolean(value) && typeof value.stack === "string" && "message" in value;

function describe(value) {
  if (!isError(value)) return [`ThrownValue: ${oneLine(require("util").inspect(value))}`];
  const type = (value.constructor && value.constructor.name) || value.name;
  // The stack begins with the message, whose lines may look like frames.
  const message = String(value.message);
  const start = value.stack.indexOf(message);
  const lines = value.stack.slice(start < 0 ? 0 : start + message.length).split("\n").slice(1);
  const frames = lines.filter((line) => line.startsWith("    at ")).slice(0, 256);
  return [`${oneLine(type)}: ${oneLine(message)}`, ...frames.map(oneLine)];
}

function rootCause(error) {
  for (const seen = new Set(); isError(error) && !seen.has(error); ) {
    seen.add(error);
    const next = Array.isArray(error.errors) ? error.errors[0] : error.cause;
    if (isError(next)) error = next;
  }
  return error;
}

function quietly(action) {
  try {
    action();
  } catch (_) {
    // An error here would replace the program's own.
  }
}

function logException(error) {
  const cause = rootCause(error);
  const lines = describe(error);

  if (isError(cause) && cause !== error) lines.push(`  [cause]: ${describe(cause).join("\n")}`);
  const text = `${lines.join("\n")}\nNode.js ${process.version}\n`;
  writeFileSync(log, `Uncaught ${text}`);
  if (!process.listenerCount("uncaughtException") && !process.hasUncaughtExceptionCaptureCallback())
    return;
  // The program handles it, unless its handler throws. Then neither of these runs.
  const markHandled = () => {
    process.removeListener("exit", markHandled);
    quietly(() => writeFileSync(log, `Passed to an uncaughtException handler: ${text}`));
  };
  process.prependListener("exit", markHandled);
  process.nextTick(markHandled);
}

// Ten frames often end inside a library.
if (Error.stackTraceLimit === 10) quietly(() => (Error.stackTraceLimit = 100));

// An error in a worker is thrown again in the main thread, unless the program handles it there.
quietly(() => {
  if (require("worker_threads").isMainThread)
    process.on("uncaughtExceptionMonitor", (error) => quietly(() => logException(error)));
});
