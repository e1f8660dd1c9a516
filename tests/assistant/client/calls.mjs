// Connects as the JSON in its argument says, makes the calls, and prints the tools' names and the results.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { server, calls } = JSON.parse(process.argv.at(-1));
const client = new Client({ name: "test", version: "1" });
await client.connect(
  server.url
    ? new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: server.headers } })
    : new StdioClientTransport(server),
);
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const results = [];
for (const [name, given] of calls) results.push(await client.callTool({ name, arguments: given }));
await client.close();
console.log(JSON.stringify({ tools, results }));
