// A form for one row of the chosen model, which is scored as it is typed.
// Names and levels come from the file, so they go into the page only as text.

import { loadModel } from "./tuidao.js";

const [picker, form, result, message] = ["file", "row", "result", "message"].map((id) =>
  document.getElementById(id),
);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function field({ name, holds, levels }, index) {
  const input = element("input", { placeholder: holds === "dates" ? "2024-02-29" : "missing" });
  input.setAttribute("list", `levels-${index}`);
  const options = levels.map((level) => element("option", { value: level }));
  return element("label", {}, name, input, element("datalist", { id: `levels-${index}` }, ...options));
}

// A model with named columns reads text as a number, a date or a level itself.
function rowOf(model) {
  const cells = [...form.querySelectorAll("input")].map((input) => input.value.trim() || null);
  if (model.named) return Object.fromEntries(model.columns.map(({ name }, j) => [name, cells[j]]));
  return cells.map((cell, j) => {
    const { name, levels } = model.columns[j];
    if (cell === null) return null;
    if (levels.length > 0) {
      const code = levels.map(String).indexOf(cell);
      return code < 0 ? null : code;
    }
    if (Number.isNaN(Number(cell))) throw new Error(`${name} needs a number`);
    return Number(cell);
  });
}

function show(model) {
  const [{ prediction, probabilities = [] }] = model.score([rowOf(model)]);
  const line = (name, value) => element("tr", {}, element("th", {}, name), element("td", {}, value));
  result.replaceChildren(
    line("Prediction", [prediction].flat().map(String).join(", ")),
    ...probabilities.map((share, k) => line(`P(${model.classes[k]})`, share.toFixed(4))),
  );
}

async function reportingErrors(work) {
  message.textContent = "";
  try {
    await work();
  } catch (error) {
    result.replaceChildren();
    message.textContent = error.message;
  }
}

async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot fetch ${url}: ${response.status}`);
  return response.arrayBuffer();
}

picker.onchange = () =>
  reportingErrors(async () => {
    form.replaceChildren();
    result.replaceChildren();
    if (picker.files.length === 0) return;
    const model = await loadModel(await download("tuidao_wasm.wasm"), await picker.files[0].arrayBuffer());
    form.replaceChildren(...model.columns.map(field));
    form.oninput = () => reportingErrors(() => show(model));
    form.onsubmit = (event) => event.preventDefault();
    message.textContent = `This is a ${model.kind}. Fill in a row.`;
  });
