// Passes every request on, under a new CA whose certificate goes to the file that is named.
import { writeFileSync } from "node:fs";
import process from "node:process";
import { generateCACertificate, getLocal } from "mockttp";

const ca = process.argv[2];
const https = await generateCACertificate();
writeFileSync(ca, https.cert);
const server = getLocal({ https, recordTraffic: false });
await server.start();
await server.forAnyRequest().thenPassThrough();
process.stdout.write(`${JSON.stringify({ address: `127.0.0.1:${server.port}`, ca })}\n`);
