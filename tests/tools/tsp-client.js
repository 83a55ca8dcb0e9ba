/* Calls the real client of the Trace Server Protocol: tsp-client.js ADDRESS.
 * Each line on stdin is a method and its arguments, and each on stdout its answer. */
const { createInterface } = require("node:readline");
const { HttpTspClient, Query } = require("tsp-typescript-client");

const client = new HttpTspClient(process.argv[2]);

/** @param {unknown} word */
const asArgument = (word) => (word instanceof Object ? new Query(word) : word);

/** @type {(key: string, value: unknown) => unknown} */
const asNumber = (_, value) => (typeof value === "bigint" ? Number(value) : value);

(async () => {
  for await (const line of createInterface({ input: process.stdin })) {
    const [method, ...words] = JSON.parse(line);
    const answer = await Reflect.get(client, method).apply(client, words.map(asArgument));
    const [status, model] = [answer.getStatusCode(), answer.getModel() ?? null];
    console.log(JSON.stringify({ status, model }, asNumber));
  }
})();
