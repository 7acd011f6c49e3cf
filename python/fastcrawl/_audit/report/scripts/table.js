// A table that sorts, filters and saves. It draws a hundred rows at a time, and keeps its state in the address.
"use strict";

const ROWS_SHOWN = 100;

/**
 * A table over columns of equal length. Its definition has:
 *
 * - `view` and `noun`: its name in the address, and what a row is.
 * - `columns`: by name, each with a `label`, `load()`, and perhaps `show(value, row)`, `isNumber` and `order(value)`.
 * - `shown(parameters)`: the names of the columns to draw. All of them are saved.
 * - `searched`: the names of the columns in which the search box looks.
 * - `menus`: each with a `name`, a `label`, its `options` as pairs of a value and a text, and perhaps `test(row, value)`.
 * - `scope(parameters)`: the `rows` to begin with, and perhaps a `note` to show above them.
 */
class DataTable {
  #definition;
  #parameters;
  #rows = [];
  #latestUpdate = 0;
  #note = element("div");
  #count = element("p", { role: "status", class: "dim" });
  #table = element("table", { class: "data" });
  #previous = element("button", { onclick: () => this.#turn(-1) }, "Previous");
  #next = element("button", { onclick: () => this.#turn(1) }, "Next");

  constructor(definition, parameters) {
    this.#definition = definition;
    this.#parameters = parameters;
  }

  async render() {
    await this.#update();
    const { view, menus } = this.#definition;
    const save = element("button", { onclick: () => this.#save() }, "Save as CSV");
    return [
      element("div", { class: "controls", role: "search" }, this.#searchBox(), menus.map((menu) => this.#menu(menu))),
      this.#note,
      element(
        "div",
        { class: "card flush" },
        element("div", { class: "toolbar" }, this.#count, element("div", {}, this.#previous, this.#next, save)),
        scrolling(`Table of ${view}`, this.#table),
      ),
    ];
  }

  #searchBox() {
    const { columns, searched } = this.#definition;
    const input = element("input", {
      type: "search",
      value: this.#parameters.get("search"),
      placeholder: searched.map((name) => columns[name].label).join(" or "),
      oninput: () => this.#change({ search: input.value }),
    });
    return element("label", { class: "search" }, "Search", input);
  }

  #menu({ name, label, options }) {
    const chosen = this.#parameters.get(name);
    // A link may choose a value that no row has.
    if (chosen && !options.some(([value]) => value === chosen)) options = [...options, [chosen, chosen]];
    const select = element(
      "select",
      { id: `menu-${name}`, onchange: () => this.#change({ [name]: select.value }) },
      options.map(([value, text]) => element("option", { value, selected: value === chosen }, text)),
    );
    return element("div", {}, element("label", { for: select.id }, label), select);
  }

  /** Sets parameters, in the address too. An empty value removes one. */
  #remember(changes) {
    for (const [name, value] of Object.entries(changes)) {
      if (value) this.#parameters.set(name, value);
      else this.#parameters.delete(name);
    }
    history.replaceState(history.state, "", viewAddress(this.#definition.view, this.#parameters));
  }

  #change(changes) {
    this.#remember({ ...changes, from: "" });
    return this.#update();
  }

  async #sortBy(name) {
    const { isNumber } = this.#definition.columns[name];
    const isDescending = this.#parameters.get("sort") === name ? !this.#parameters.has("descending") : isNumber;
    await this.#change({ sort: name, descending: isDescending ? "1" : "" });
    this.#table.querySelector("[aria-sort] button")?.focus();
  }

  async #turn(step) {
    const first = this.#firstShown() + step * ROWS_SHOWN;
    if (first < 0 || first >= this.#rows.length) return;
    this.#remember({ from: first });
    await this.#update(this.#rows);
    scrollTo(0, 0);
  }

  #firstShown() {
    const first = Number.parseInt(this.#parameters.get("from"));
    return first > 0 && first < this.#rows.length ? first : 0;
  }

  #load(names) {
    return loadEach(names, (name) => this.#definition.columns[name].load());
  }

  /** Draws the table. `sortedRows` spares the filtering and sorting, if those have not changed. */
  async #update(sortedRows) {
    const update = ++this.#latestUpdate;
    const [scope, values] = await Promise.all([
      this.#definition.scope(this.#parameters),
      this.#load(this.#definition.shown(this.#parameters)),
    ]);
    const rows = sortedRows ?? (await this.#sorted(await this.#filtered(scope.rows)));
    // A later update overtakes one that had to wait for a column.
    if (update !== this.#latestUpdate) return;
    this.#rows = rows;
    this.#note.replaceChildren(scope.note ?? "");
    this.#draw(values);
  }

  async #filtered(rows) {
    for (const { name, test } of this.#definition.menus) {
      const value = this.#parameters.get(name);
      if (value && test) rows = rows.filter((row) => test(row, value));
    }
    const words = this.#parameters.get("search")?.toLowerCase().match(/\S+/g);
    if (!words) return rows;
    const searched = Object.values(await this.#load(this.#definition.searched));
    return rows.filter((row) => words.every((word) => searched.some((each) => each[row]?.toLowerCase().includes(word))));
  }

  /** Sorts the rows. Those without a value come last in either direction. */
  async #sorted(rows) {
    const name = this.#parameters.get("sort");
    if (!Object.hasOwn(this.#definition.columns, name)) return rows;
    const { load, isNumber, order = isNumber ? Number : (value) => String(value).toLowerCase() } =
      this.#definition.columns[name];
    const keys = (await load()).map((value) => (value === null ? null : order(value)));
    const direction = this.#parameters.has("descending") ? -1 : 1;
    const known = rows.filter((row) => keys[row] !== null);
    known.sort((a, b) => (keys[a] === keys[b] ? 0 : keys[a] < keys[b] ? -direction : direction));
    return known.concat(rows.filter((row) => keys[row] === null));
  }

  #draw(values) {
    const names = Object.keys(values);
    const first = this.#firstShown();
    const shown = this.#rows.slice(first, first + ROWS_SHOWN);
    const lines = shown.map((row) => element("tr", {}, names.map((name) => this.#cell(name, values[name][row], row))));
    const nothing = element("tr", {}, element("td", { colspan: names.length, class: "empty" }, "Nothing matches."));
    this.#table.replaceChildren(
      element("thead", {}, element("tr", {}, names.map((name) => this.#header(name)))),
      element("tbody", {}, lines.length ? lines : nothing),
    );
    const total = counted(this.#rows.length, this.#definition.noun);
    const isPaged = shown.length < this.#rows.length;
    this.#count.textContent = isPaged ? `${number(first + 1)}–${number(first + shown.length)} of ${total}` : total;
    this.#previous.hidden = this.#next.hidden = !isPaged;
    // A button that is really disabled would lose the keyboard's focus.
    this.#previous.setAttribute("aria-disabled", first === 0);
    this.#next.setAttribute("aria-disabled", first + shown.length === this.#rows.length);
  }

  #header(name) {
    const { label, isNumber } = this.#definition.columns[name];
    const direction = this.#parameters.has("descending") ? "descending" : "ascending";
    return element(
      "th",
      { scope: "col", class: isNumber && "number", "aria-sort": this.#parameters.get("sort") === name && direction },
      element("button", { onclick: () => this.#sortBy(name) }, label),
    );
  }

  #cell(name, value, row) {
    const { isNumber, show = isNumber ? number : String } = this.#definition.columns[name];
    const content = value === null ? null : show(value, row);
    return element("td", { class: isNumber ? "number" : `column-${name}` }, element("div", {}, content));
  }

  async #save() {
    const { view, columns } = this.#definition;
    saveCsv(`${view}.csv`, await this.#load(Object.keys(columns)), this.#rows);
  }
}
