import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import { Worker } from "node:worker_threads";
import { expect, test } from "vitest";

const temporary = (): string => fs.mkdtempSync(`${os.tmpdir()}/sample`);

test("fetch", async () => {
  const server = http.createServer((_, response) => response.end("hello")).listen(0, "localhost");
  await once(server, "listening");
  const response = await fetch(`http://localhost:${server.address().port}`);
  expect(await response.text()).toBe("hello");
  server.close();
});

test("watch", async () => {
  const directory = temporary();
  const watcher = fs.watch(directory);
  fs.writeFileSync(`${directory}/new`, "");
  expect((await once(watcher, "change"))[1]).toBe("new");
  watcher.close();
});

test("copy", async () => {
  const copy = `${temporary()}/node`;
  await fs.promises.copyFile("/bin/sh", copy);
  expect(execFileSync(copy, ["-c", "cat"], { input: "é", encoding: "utf8" })).toBe("é");
});

test("worker", async () => {
  const worker = new Worker("require('worker_threads').parentPort.postMessage(7)", { eval: true });
  expect(await once(worker, "message")).toEqual([7]);
});

test("webassembly", () => {
  expect(new WebAssembly.Memory({ initial: 1, maximum: 65536 }).grow(1)).toBe(1);
});

test("machine", () => {
  expect(os.userInfo().username).toBe(process.env.USER);
  expect(os.cpus().length).toBeGreaterThan(0);
  expect(Object.keys(os.networkInterfaces())).toEqual(["lo"]);
});
