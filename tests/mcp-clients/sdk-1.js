// node sdk-1.js SERVER [ARG...]
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

import { serverParameters, tour } from "./tour.js";

const client = new Client({ name: "tour", version: "1" });
await client.connect(new StdioClientTransport(serverParameters()));
await tour(client);
