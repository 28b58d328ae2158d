// NEGOTIATION=auto|legacy EXPECTED_REVISION=DATE node client-2.js SERVER [ARG...]
import assert from "node:assert/strict";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

import { serverParameters, tour } from "./tour.js";

const versionNegotiation = { mode: process.env.NEGOTIATION };
const client = new Client({ name: "tour", version: "1" }, { versionNegotiation });
await client.connect(new StdioClientTransport(serverParameters()));
assert.equal(client.getNegotiatedProtocolVersion(), process.env.EXPECTED_REVISION);
await tour(client);
