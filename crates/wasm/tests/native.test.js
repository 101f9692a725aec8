// WebAssembly gives the native results. `.ci/wasm` builds what this reads, and names the folder.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";

import { loadModel } from "../www/tuidao.js";

const read = (name) => readFileSync(join(process.env.TUIDAO_WASM_FILES, name));
const scorer = await WebAssembly.compile(read("tuidao_wasm.wasm"));
const native = JSON.parse(read("native.json"));

async function fitInWasm() {
  const { exports } = (await WebAssembly.instantiate(read("fits.wasm"))).instance;
  const start = exports.report();
  const bytes = new Uint8Array(exports.memory.buffer, start);
  const report = JSON.parse(new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0))));
  assert.equal(report.error, undefined);
  return report;
}

function assertClose(t, found, expected, tolerance) {
  assert.equal(found.length, expected.length);
  assert.ok(new Set(expected).size > 1, "the model gives every row the same");
  const errors = found.map((value, i) => Math.abs(value - expected[i]) / Math.max(1, Math.abs(expected[i])));
  const worst = Math.max(...errors);
  t.diagnostic(`largest difference ${worst}`);
  assert.ok(worst <= tolerance);
}

const fitted = await fitInWasm();

for (const [index, { name, file, outputs }] of native.models.entries()) {
  test(`${name}: a fit gives the native outputs`, (t) => {
    assertClose(t, fitted.models[index].outputs, outputs, 1e-9);
  });

  test(`${name}: the native file gives the native outputs`, async (t) => {
    const scores = (await loadModel(scorer, file)).score(native.rows);
    assertClose(t, scores.flatMap((row) => row.probabilities ?? row.prediction), outputs, 1e-12);
  });
}

test("the command's file scores named rows as the command does", async (t) => {
  const table = (text) => text.toString().trim().split("\n").map((line) => line.trim().split(","));
  const [names, ...cells] = table(read("customers.csv"));
  const rows = cells.map((row) => Object.fromEntries(names.map((name, j) => [name, row[j] || null])));
  const scores = (await loadModel(scorer, read("churn.tuidao"))).score(rows);
  const [headers, ...expected] = table(read("churn.csv"));
  assert.deepEqual(scores.map((row) => String(row.prediction)), expected.map((row) => row[0]));
  const probabilities = expected.flatMap((row) => row.filter((_, j) => headers[j].startsWith("p(")).map(Number));
  assertClose(t, scores.flatMap((row) => row.probabilities), probabilities, 1e-12);
});

test("a damaged file and a bad row are errors", async () => {
  const { file } = native.models[0];
  await assert.rejects(loadModel(scorer, file.slice(0, -1)), /cannot load/);
  const model = await loadModel(scorer, file);
  assert.throws(() => model.score([[1, 2]]), /2 columns/);
  assert.throws(() => model.score([[1, 2, 3, 4, null]]), /NaN/);
  assert.throws(() => model.score([[1, 2, 3, 4, Infinity]]), /Infinity/);
  assert.throws(() => model.score([{ a: 1 }]), /lists of numbers/);
  assert.deepEqual(model.score([]), []);
});
