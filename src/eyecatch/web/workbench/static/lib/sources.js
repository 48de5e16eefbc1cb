// A form's files: uploading them, and showing a table's first rows under their columns' roles.

import { Refusal, address, call, latest, upload } from "./api.js";
import { $, $$, element } from "./dom.js";

const SHARED_ROLES = ["categorical", "multi_valued", "numeric"];

/** Send files, with a progress bar, and return what a spec calls them. */
export async function uploadTo(source, files, largest) {
  const tooLarge = files.find((file) => file.size > largest);
  if (tooLarge) {
    throw new Refusal({
      error: `${tooLarge.name} is too large to upload. Copy it to the server, and give its path.`,
    });
  }
  const bar = Object.assign($("progress", source), { hidden: false, value: 0 });
  bar.max = files.reduce((sum, file) => sum + file.size, 0) || 1;
  try {
    const { id } = await call("POST", "/api/uploads");
    let [done, contents] = [0];
    for (const file of files) {
      contents = await upload(address(`/api/uploads/${id}`, { name: file.name }), file, (sent) => {
        bar.value = done + sent;
        // What is left is the unpacking, whose length isn't known.
        if (bar.value === bar.max) bar.removeAttribute("value");
      });
      done += file.size;
    }
    return contents[source.dataset.takes];
  } finally {
    bar.hidden = true;
  }
}

export class Preview {
  constructor(holder) {
    this.holder = holder;
    this.table = holder.dataset.table;
    [this.corrected, this.names] = [new Map(), []];
    this.ask = latest((look) => call("POST", "/api/previews", look));
    holder.addEventListener(
      "change",
      ({ target }) => target.matches("select") && this.keepSingle(target),
    );
  }

  /** Show the table, and return the guess. Roles that were corrected stay as they are. */
  async show(path, layout) {
    const place = $(".preview", this.holder);
    place.ariaBusy = true;
    try {
      const guess = path && (await this.ask({ table: this.table, path, layout }));
      place.replaceChildren(...(guess ? [this.tableOf(guess.columns)] : []));
      return guess;
    } catch (error) {
      place.replaceChildren();
      throw error;
    } finally {
      place.ariaBusy = false;
    }
  }

  /** Return the roles as a spec has them. */
  roles() {
    const roles = {};
    for (const { value: role, dataset } of $$("select", this.holder).filter((each) => each.value)) {
      roles[role] = SHARED_ROLES.includes(role)
        ? [...(roles[role] ?? []), dataset.column]
        : dataset.column;
    }
    return roles;
  }

  keepSingle(changed) {
    this.corrected.set(changed.dataset.column, changed.value);
    for (const other of $$("select", this.holder)) {
      if (other === changed || other.value !== changed.value || SHARED_ROLES.includes(other.value))
        continue;
      this.corrected.set(other.dataset.column, (other.value = ""));
    }
  }

  tableOf(columns) {
    const { corrected, names } = this;
    this.names = columns.map(({ name }) => name);
    // A column that has only been renamed keeps its correction.
    for (const [place, name] of names.length === columns.length ? names.entries() : []) {
      if (corrected.has(name) && !this.names.includes(name))
        corrected.set(this.names[place], corrected.get(name));
    }
    const roles = ["", ...this.holder.dataset.roles.split(" ")];
    const heading = ({ name, role, why_not }) => {
      const chosen = corrected.get(name) ?? role ?? "";
      const options = roles.map((each) =>
        element("option", { value: each, selected: each === chosen }, each || "ignored"),
      );
      const attributes = {
        "data-column": name,
        "aria-label": `Role of ${name}`,
      };
      const reason = why_not && element("small", {}, `It ${why_not}.`);
      return element(
        "th",
        { scope: "col" },
        element("strong", {}, name || "(no name)"),
        element("select", attributes, options),
        reason,
      );
    };
    const rows = columns[0].cells.map((_, row) =>
      element(
        "tr",
        {},
        columns.map(({ cells }) => element("td", {}, cells[row])),
      ),
    );
    return element(
      "table",
      {},
      element("thead", {}, element("tr", {}, columns.map(heading))),
      element("tbody", {}, rows),
    );
  }
}
