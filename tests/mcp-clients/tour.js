// Uses every tool through a connected client, and prints the names of those that it used.
import assert from "node:assert/strict";

const GIF = Buffer.from("GIF89a\x01\x00\x01\x00\x00\x00\x00;", "latin1").toString("base64");

export function serverParameters() {
  const [command, ...args] = process.argv.slice(2);
  return { command, args, env: process.env };
}

export async function tour(client) {
  const used = new Set();
  const call = (name, args) => {
    used.add(name);
    return client.callTool({ name, arguments: args });
  };
  client.onerror = (error) => assert.fail(error);

  // From here on the client checks each result against the tool's output schema.
  const { tools } = await client.listTools();

  const echoed = await call("run_command", { command: "cat", stdin: "héllo" });
  assert.deepEqual(echoed.content, [{ type: "text", text: "héllo" }]);
  const failed = await call("run_command", { command: "exit 3" });
  assert.equal(failed.isError, true);
  assert.equal(failed.structuredContent.exit_code, 3);

  const { sandbox } = (await call("create_sandbox", {})).structuredContent;
  await call("write_file", { sandbox, path: "a", content: GIF, encoding: "base64" });
  await call("run_command", { sandbox, command: "mv a plot.gif" });
  const image = await call("read_file", { sandbox, path: "plot.gif" });
  assert.deepEqual(image.content, [{ type: "image", mimeType: "image/gif", data: GIF }]);
  const { changes } = (await call("list_changes", { sandbox })).structuredContent;
  assert.deepEqual(changes, [{ path: "/sandbox/plot.gif", change: "added", type: "file" }]);
  assert.equal((await call("remove_sandbox", { sandbox })).isError, false);
  const gone = await call("list_changes", { sandbox });
  assert.equal(gone.structuredContent.error.kind, "no_such_sandbox");

  const files = { "install.sh": "#!/bin/sh\necho 'echo hi' >> ~/.bashrc\n" };
  const audit = (await call("audit_command", { command: "./install.sh", files })).structuredContent;
  assert.equal(audit.verdict, "fail");
  assert.deepEqual(audit.findings.map((finding) => finding.rule), ["persistence"]);

  await client.close();
  console.log(JSON.stringify({ listed: tools.map((tool) => tool.name), used: [...used] }));
}
