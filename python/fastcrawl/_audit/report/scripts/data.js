// Unpacks the tables that blocks.py has packed. A column is unpacked only when a view asks for it.
"use strict";

const unpackedColumns = new Map();

/** The values in one block, which is a gzipped JSON array in Base64. */
function unpack(block) {
  const text = atob(block.textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function blocksOf(table, name) {
  return [...document.querySelectorAll(`script[data-column="${table}.${name}"]`)];
}

/** All the values of one column. */
function loadColumn(table, name) {
  const key = `${table}.${name}`;
  if (!unpackedColumns.has(key)) {
    const parts = Promise.all(blocksOf(table, name).map(unpack));
    unpackedColumns.set(key, parts.then((values) => [].concat(...values)));
  }
  return unpackedColumns.get(key);
}

/** Makes an object that has, for each name, what `load` gives for it. */
async function loadEach(names, load) {
  return Object.fromEntries(await Promise.all(names.map(async (name) => [name, await load(name)])));
}

/** Several columns, by name. */
function loadColumns(table, names) {
  return loadEach(names, (name) => loadColumn(table, name));
}

/** Several values of one row, by name. Only the blocks that hold the row are unpacked. */
function loadRow(table, names, row) {
  return loadEach(names, async (name) => {
    const block = blocksOf(table, name).findLast((each) => Number(each.dataset.start) <= row);
    return (await unpack(block))[row - Number(block.dataset.start)];
  });
}

/** Makes a function that calls `load` the first time, and always gives that result. */
function once(load) {
  let result;
  return () => (result ??= load());
}

/** The numbers of the rows of a column. */
function rowsOf(values) {
  return values.map((_, row) => row);
}
