// Connects to the URL given, or else starts `hlx` as an editor would, and makes the calls given on standard input.
// The client checks each result against the tool's output schema.
import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const client = new Client({ name: "test", version: "1" });
client.onerror = (error) => {
  console.error(error);
  process.exitCode = 1;
};
const url = process.argv[2];
await client.connect(url ? new StreamableHTTPClientTransport(new URL(url), {
  requestInit: { headers: { Authorization: "Bearer good-token", "X-Maestro-Token": "good-token" } },
}) : new StdioClientTransport({ command: "hlx", env: process.env }));

const { tools } = await client.listTools();
const results = [];
for (const call of JSON.parse(readFileSync(0, "utf8"))) {
  results.push(await client.callTool(call));
}
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), results }));
client.onerror = undefined; // closing aborts the last stream, which it would report
await client.close();
