// A job's output as it grows, shown as a terminal would leave it.

import { Refusal, address, call } from "../lib/api.js";
import { $, pause } from "../lib/dom.js";

const KEPT_BYTES = 200_000;
const ESCAPES = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))/g;
const log = $("#log");
const read = (offset) => call("GET", address(`/api/jobs/${log.dataset.job}/log`, { offset }));

/** A carriage return begins its line again. */
const settled = (text) =>
  text
    .split("\n")
    .map((line) => line.split(/\r+(?=[^\r])/).at(-1))
    .join("\n");

let [text, offset] = ["", -KEPT_BYTES];
for (;;) {
  // New text would undo a selection.
  while (!getSelection().isCollapsed && log.contains(getSelection().anchorNode)) await pause(300);
  const piece = await read(offset).catch((error) =>
    error instanceof Refusal ? { text: "", offset } : Promise.reject(error),
  );
  // A job that prints faster than this reads is skipped ahead in.
  const behind = piece.text.length > KEPT_BYTES;
  offset = behind ? -KEPT_BYTES : piece.offset;
  if (piece.text) {
    const following = log.scrollTop + log.clientHeight >= log.scrollHeight - 30;
    log.textContent = text = settled((text + piece.text).replace(ESCAPES, "")).slice(-KEPT_BYTES);
    if (following) log.scrollTop = log.scrollHeight;
  }
  if (behind) text = "";
  // A job that has ended may be retried.
  await pause(piece.complete ? 2000 : 500);
}
