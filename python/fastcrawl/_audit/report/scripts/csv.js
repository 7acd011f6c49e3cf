// Saves rows as CSV for spreadsheets, by the rules of `write_csv` in _export/tables.py.
"use strict";

const MAX_CELL_LENGTH = 32767;
const CONTROL = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/g;
const FORMULA = /^(?:[\t\r]|\s*(?![-+]\d+(?:[.,]\d+)*%?$)[=+\-@＝＋－＠])/;
const DOWNLOAD_MILLISECONDS = 60_000;

function csvCell(value) {
  if (typeof value === "number") return String(value);
  let text = String(value ?? "").replace(CONTROL, "\ufffd");
  if (FORMULA.test(text)) text = `'${text}`;
  if (text.length > MAX_CELL_LENGTH) text = `${text.slice(0, MAX_CELL_LENGTH - 1)}…`;
  return `"${text.replaceAll('"', '""')}"`;
}

function csvLine(values) {
  return `${values.map(csvCell).join(",")}\r\n`;
}

/** Downloads some rows of `columns`, which has the values of each column by its name. */
function saveCsv(fileName, columns, rows) {
  const values = Object.values(columns);
  const lines = rows.map((row) => csvLine(values.map((column) => column[row])));
  const file = new Blob(["\ufeff", csvLine(Object.keys(columns)), lines.join("")], { type: "text/csv" });
  const href = URL.createObjectURL(file);
  element("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MILLISECONDS);
}
