// Scores rows with a tuidao model file, in a browser or under Node. `src/lib.rs` is its other half.

/**
 * Loads a model. `wasm` is the bytes of the module, or the compiled module, and `file` those of a model file.
 *
 * The result has the model's `kind`, `columns` and `classes`, and `score(rows)`. A row is an object if the
 * columns are `named`, and else an array of numbers. A damaged file or a bad row throws an `Error`.
 */
export async function loadModel(wasm, file) {
  const module = wasm instanceof WebAssembly.Module ? wasm : await WebAssembly.compile(wasm);
  const { exports } = await WebAssembly.instantiate(module);

  // A call may grow the memory, which empties any earlier view of it. Addresses arrive as signed numbers.
  const view = (address, length) => new Uint8Array(exports.memory.buffer, address >>> 0, length >>> 0);

  function call(name, request) {
    const room = exports.buffer_resize(request.length);
    if (room === 0) throw new Error("there is not enough memory");
    view(room, request.length).set(request);
    const answer = JSON.parse(new TextDecoder().decode(view(exports[name](), exports.buffer_len())));
    if ("error" in answer) throw new Error(answer.error);
    return answer.ok;
  }

  return {
    ...call("load", new Uint8Array(file)),
    score: (rows) => call("score", new TextEncoder().encode(JSON.stringify(rows, refuseInfinity))),
  };
}

// JSON would turn it into null, which is a gap.
function refuseInfinity(field, value) {
  if (value === Infinity || value === -Infinity) throw new Error(`a row has ${value} in "${field}"`);
  return value;
}
