// Registering a dataset: files, roles, the split, and then its preparation.

import { Refusal, address, call, latest } from "../lib/api.js";
import { $, $$, debounced, element, on, pause } from "../lib/dom.js";
import { clearMistakes, markMistake, onSubmit, valuesOf } from "../lib/forms.js";
import { Preview, uploadTo } from "../lib/sources.js";

const LISTS = ["columns", "allow_leaks"];
const form = $("#register");
const previews = new Map(
  $$("[data-table]").map((holder) => [holder.dataset.table, new Preview(holder)]),
);
const field = (name) => form.elements.namedItem(name);
const kind = () => $("[name=kind]:checked").value;
const check = latest((spec) => call("POST", "/api/datasets/check", spec));
const pending = new Set();
const refusals = new Map();

function specOf() {
  const spec = valuesOf(form);
  for (const [table, preview] of previews) {
    if (!spec[table]?.path) continue;
    Object.assign(spec[table], preview.roles());
    for (const key of LISTS.filter((key) => spec[table][key]))
      spec[table][key] = spec[table][key].split(/\s*,\s*/);
  }
  return spec;
}

/** Fill in a guess, unless the field holds something that was typed. */
function suggest(name, value) {
  const input = field(name);
  if (input && input.value === (input.dataset.guess ?? ""))
    input.value = input.dataset.guess = value ?? "";
}

async function look(table) {
  const input = field(`${table}.columns`);
  if (input.value === input.dataset.guess) suggest(input.name, "");
  const { path, columns, separator, encoding, sheet, skip_first, skip_last } =
    specOf()[table] ?? {};
  const guess = await previews
    .get(table)
    .show(path, { columns, separator, encoding, sheet, skip_first, skip_last });
  suggest(input.name, guess?.headerless ? guess.columns.map(({ name }) => name).join(", ") : "");
  suggest(`${table}.positive_from`, guess?.positive_from);
  if (table === kind() && path)
    suggest(
      "name",
      path
        .split("/")
        .findLast((part) => /\w/.test(part))
        .split(".")[0],
    );
}

/** Do something for a source. Sending the form waits for it, and a refusal stays until it works. */
function workOn(input, work) {
  const [table] = input.name.split(".");
  const source = input.closest("[data-table]") ?? input;
  refusals.delete(source);
  const done = work().catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    error.key = field(`${table}.${error.key}`)?.name ?? input.name;
    refusals.set(source, error);
  });
  pending.add(done);
  done.finally(() => pending.delete(done)).then(summarise);
}

const firstRefusal = () => [...refusals.values()].find(({ key }) => field(key).matches(":enabled"));

function showSplit(spec) {
  const share = (key) => Number(spec[key] ?? field(`${kind()}.${key}`).placeholder) || 0;
  const shares = {
    train: 1 - share("valid_share") - share("test_share"),
    valid: share("valid_share"),
    test: share("test_share"),
  };
  const order = kind() === "events" ? { train: ", the oldest", test: ", the newest" } : {};
  const parts = Object.entries(shares).map(([name, share], place) => {
    const style = `flex: ${Math.max(share, 0)}; --colour: var(--run-${[0, 4, 2][place]})`;
    return element("span", { style }, `${name} ${Math.round(100 * share)}%${order[name] ?? ""}`);
  });
  const given = spec.split && [
    element("span", { style: "flex: 1" }, `As the column ${spec.split} says`),
  ];
  $(`[data-split=${kind()}]`).replaceChildren(...(given || parts));
}

async function summarise() {
  const spec = specOf();
  showSplit(spec[kind()] ?? {});
  const verdict = spec[kind()]?.path ? await check(spec) : { spec: "" };
  $("#equivalent").textContent = verdict.spec ?? "";
  const refusal = firstRefusal() ?? (verdict.error && new Refusal(verdict));
  if (refusal) markMistake(form, refusal, { focus: false });
  else clearMistakes(form);
}

async function prepare(id) {
  const status = $("#preparation");
  [status.hidden, $("a", status).href] = [false, address("/job", { id })];
  try {
    for (;;) {
      const { job, progress, last_words } = await call("GET", `/api/jobs/${id}`);
      if (job.state === "done") return;
      if (!["queued", "running"].includes(job.state)) {
        throw new Refusal({ error: last_words ?? job.reason ?? "The preparation was cancelled." });
      }
      $("span", status).textContent =
        progress?.stage ?? (job.waiting ? `Queued: ${job.waiting}` : "Preparing");
      if (progress?.share == null) $("progress", status).removeAttribute("value");
      else $("progress", status).value = progress.share;
      await pause(400);
    }
  } finally {
    status.hidden = true;
  }
}

on("change", "[name=kind]", () => {
  for (const part of $$("[data-kind]")) part.hidden = part.disabled = part.dataset.kind !== kind();
  summarise();
});

on("change", ".source input[type=file]", (picker) => {
  const [source, files] = [picker.closest(".source"), [...picker.files]];
  const [input, table] = [$("[name]", source), source.closest("[data-table]")?.dataset.table];
  if (!files.length) return;
  picker.value = "";
  workOn(input, async () => {
    input.value = await uploadTo(source, files, Number(form.dataset.largest));
    input.scrollLeft = input.scrollWidth;
    if (table) await look(table);
  });
});

on("change", "[data-table] input[name]", (input) =>
  workOn(input, () => look(input.closest("[data-table]").dataset.table)),
);

const recheck = debounced(300, summarise);
form.addEventListener("input", ({ target }) => {
  if (target.matches("[data-table] input, [type=file]")) return;
  refusals.delete(target);
  recheck();
});

onSubmit(form, async () => {
  while (pending.size) await Promise.allSettled(pending);
  if (firstRefusal()) throw firstRefusal();
  const spec = specOf();
  if (!spec[kind()]?.path)
    throw new Refusal({ error: "Upload a file, or give its path.", key: `${kind()}.path` });
  // A check that is still to come would wipe out what the preparation has to say.
  recheck.cancel();
  await prepare((await call("POST", "/api/datasets", spec)).id);
  location.href = address("/dataset", { name: spec.name });
});

summarise();
