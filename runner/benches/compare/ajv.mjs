// node ajv.mjs json|jsonl SCHEMA FILE: prints what does not match, in clivet's words.
import { createReadStream, readFileSync } from "node:fs";
import process from "node:process";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";

const [mode, schema, file] = process.argv.slice(2);
const ajv = new Ajv2020();
formats.default(ajv);
const validate = ajv.compile(JSON.parse(readFileSync(schema, "utf8")));

if (mode === "json") {
  validate(JSON.parse(readFileSync(file, "utf8")));
  process.stdout.write(`${validate.errors?.[0].instancePath} does not match\n`);
} else {
  let failed = 0;
  let partial = "";
  for await (const chunk of createReadStream(file, "utf8")) {
    /** @type {string[]} */
    const lines = (partial + chunk).split("\n");
    partial = lines.pop() ?? "";
    for (const line of lines) {
      if (!validate(JSON.parse(line))) failed += 1;
    }
  }
  process.stdout.write(`(${failed} records do not match)\n`);
}
